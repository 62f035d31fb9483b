package examples_test

import (
	"fmt"
	"log"

	"github.com/mote/mote/examples"
	"github.com/mote/mote/sampling/formula"
)

func Example() {
	f, err := formula.Parse("eight_schools.mote", examples.EightSchools)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(f.Needs())
	// Output: [J y sigma]
}
