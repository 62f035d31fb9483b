package advice_test

import (
	"fmt"
	"strings"

	"github.com/mote/mote/advice"
)

// One warning reads as Go, and as a front end words it.
func Example() {
	warning := advice.Warnf("ambiguous", "the first row may be a header: set %v", advice.Option("Header").To("yes"))
	wrapped := fmt.Errorf("sales.csv: %w", warning)
	fmt.Println(warning.Kind)
	fmt.Println(wrapped)
	fmt.Println(advice.Word(wrapped, func(s advice.Setting) string {
		return fmt.Sprintf("%s=%q", strings.ToLower(string(s.Option)), s.Value)
	}))
	// Output:
	// ambiguous
	// sales.csv: the first row may be a header: set Header: "yes"
	// sales.csv: the first row may be a header: set header="yes"
}
