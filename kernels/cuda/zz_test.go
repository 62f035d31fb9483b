//go:build gpu

package cuda

import (
	"os"
	"regexp"
	"testing"

	"github.com/mote/mote/internal/conformance"
)

func TestZZ(t *testing.T) {
	re := regexp.MustCompile(os.Getenv("ZZ"))
	var cs []conformance.Case
	for _, c := range conformance.Table() {
		if re.MatchString(c.String()) {
			cs = append(cs, c)
		}
	}
	d := open(t, Options{BF16: os.Getenv("BF") != ""})
	t.Log(d.Traits(), len(cs))
	for _, c := range cs {
		if err := c.Check(d); err != nil {
			t.Errorf("%v: %.900v", c, err)
		}
	}
}
