package particle

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

// Then no two lanes can mark one offspring's place, and none is left without a mark before it.
func TestEachLanesRunningSumEndsWhereTheNextBegins(t *testing.T) {
	const team, perLane = 512, 8
	b := lanes.NewBuilderIn(1, lanes.Layout{Team: team, Unroll: 1})
	p := &program{Builder: b, variant: variant{Options: Options{Particles: team * perLane}, layout: layout{team, perLane}}}
	terms := b.Read(0, 1, perLane)
	sum := p.onGrid(p.fold([]lanes.Value{b.Const(0)}, func(k lanes.Index, own []lanes.Value) { own[0] = b.Add(own[0], terms.Get(k)) })[0])
	earlier, _ := b.Scan(false, sum)
	b.Write(1, p.runningSum(terms, sum, earlier[0]))

	random, exact := rand.New(rand.NewPCG(1, 2)), 0.0
	weights, running, starts := make([]float64, team*perLane), make([]float64, team*(perLane+1)), make([]int, team)
	for i := range weights {
		weights[i] = math.Pow(random.Float64(), 9)
		starts[i/perLane] = i / perLane
		exact += weights[i]
	}
	device, err := cpu.New(cpu.Options{Threads: 1})
	if err != nil {
		t.Fatal(err)
	}
	if err := lanes.Run(t.Context(), device, lanes.Job{
		Lengths: slices.Repeat([]int{1}, team), Passes: []lanes.Pass{{Program: b.Finish()}},
		Streams: []lanes.Stream{{Values: weights, Starts: starts}, {Values: running, Starts: starts}},
	}); err != nil {
		t.Fatal(err)
	}
	for next := perLane + 1; next < len(running); next += perLane + 1 {
		if running[next-1] != running[next] {
			t.Fatalf("a lane ends at %v, and the next begins at %v", running[next-1], running[next])
		}
	}
	if total := running[len(running)-1]; !slices.IsSorted(running) || !(math.Abs(total-exact) < 1e-9) {
		t.Errorf("the sum falls somewhere, or ends at %v and not %v", total, exact)
	}
}
