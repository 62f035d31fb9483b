package cpu

import (
	"fmt"
	"testing"

	"github.com/mote/mote/kernels/conformance"
)

func open(t testing.TB, options Options) *Device {
	t.Helper()
	d, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.Close() })
	return d
}

func TestConformance(t *testing.T) {
	for _, set := range InstructionSets() {
		for _, threads := range []int{1, 2, 7} {
			t.Run(fmt.Sprint(set, "/", threads), func(t *testing.T) {
				d := open(t, Options{Threads: threads, Instructions: set})
				for _, c := range conformance.Table() {
					if err := c.Check(d); err != nil {
						t.Errorf("%v: %v", c, err)
					}
				}
			})
		}
	}
}
