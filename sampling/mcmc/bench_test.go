package mcmc

import (
	"fmt"
	"testing"

	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/sampling/formula"
)

func BenchmarkEightSchools(b *testing.B) {
	f := must(formula.Load("../../examples/eight_schools.mote"))
	model := must(f.Bind(must(tables.ReadVariables(b.Context(), "../../examples/eight_schools.json", f.Needs()))))
	d := device(b, cpu.Options{})
	for _, chains := range []int{4, 256} {
		b.Run(fmt.Sprint(chains, " chains"), func(b *testing.B) {
			for b.Loop() {
				must(Run(b.Context(), d, model, Options{Chains: chains}))
			}
		})
	}
}
