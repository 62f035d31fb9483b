package cpu

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
)

func TestLanes(t *testing.T) {
	for _, set := range InstructionSets() {
		d := open(t, Options{Instructions: set, Threads: 3})
		for seed := range 60 {
			t.Run(fmt.Sprint(set, "/", seed), func(t *testing.T) {
				if err := (conformance.LaneCase{Seed: seed}).Check(d); err != nil {
					t.Error(err)
				}
			})
		}
	}
}

func TestLanesInPairsOfRegisters(t *testing.T) {
	defer func(old int) { worthPairing = old }(worthPairing)
	for _, set := range InstructionSets()[:len(InstructionSets())-1] { // plain Go has none
		d := open(t, Options{Instructions: set, Threads: 1})
		for _, seed := range []int{2, 10, 15, 19, 22, 26, 49} { // recursions, samplers, teams and gradients of many lanes
			got, want := conformance.LaneCase{Seed: seed}.Job(), conformance.LaneCase{Seed: seed}.Job()
			for i, job := range []lanes.Job{got, want} {
				worthPairing, job.Passes = i*math.MaxInt, job.Passes[:1]
				if err := lanes.Run(t.Context(), d, job); err != nil {
					t.Fatal(err)
				}
			}
			if !slices.Equal(got.Passes[0].Final, want.Passes[0].Final) || !slices.Equal(got.Streams[2].Values, want.Streams[2].Values) {
				t.Errorf("%s, seed %d: pairs give other results", set, seed)
			}
		}
	}
}

func TestLanesInStretchesOfTime(t *testing.T) {
	defer func(old int) { lanes.MaxTemporaryWords = old }(lanes.MaxTemporaryWords)
	lanes.MaxTemporaryWords = 1
	d := open(t, Options{})
	for _, c := range conformance.LaneTable() {
		if err := c.Check(d); err != nil {
			t.Errorf("%v: %v", c, err)
		}
	}
}

func TestJobsThatDoNotFitAreRefused(t *testing.T) {
	d := open(t, Options{})
	for i, spoil := range []func(*lanes.Job){
		func(j *lanes.Job) { j.Lengths[2] += 1000 },
		func(j *lanes.Job) { j.Lengths[0] = -1 },
		func(j *lanes.Job) { j.Models[0] = 9 },
		func(j *lanes.Job) { j.Streams[0] = lanes.Stream{} },
		func(j *lanes.Job) { j.Streams = j.Streams[:2] },
		func(j *lanes.Job) { j.Passes[0].Final = j.Passes[0].Final[1:] },
	} {
		job := conformance.LaneCase{Seed: 1}.Job()
		if spoil(&job); lanes.Run(t.Context(), d, job) == nil {
			t.Errorf("job %d ran", i)
		}
	}
}

func TestAHugeStreamIsWrittenPastTheCache(t *testing.T) {
	const dim, steps = 16, 1<<18 + 1
	b := lanes.NewBuilderIn(1, lanes.Layout{Wide: true})
	row := b.State(1, dim, lanes.Filled(dim, 0))
	row.Fill(func(_, j lanes.Index) lanes.Value { return b.Add(row.Get(j), b.Number(j)) })
	b.Write(0, row)
	d, room, passes := open(t, Options{}), make([]float64, dim*steps+1), []lanes.Pass{{Program: b.Finish()}}
	for _, values := range [][]float64{room[:dim*steps], room[1:]} { // the second is not aligned
		if err := lanes.Run(t.Context(), d, lanes.Job{Lengths: []int{steps}, Streams: []lanes.Stream{{Values: values, Starts: []int{0}}}, Passes: passes}); err != nil {
			t.Fatal(err)
		}
		for i, v := range values {
			if v != float64(i%dim*(i/dim+1)) {
				t.Fatalf("word %d is %v", i, v)
			}
		}
	}
}

func TestExpAndLog(t *testing.T) {
	b := lanes.NewBuilder(1, true)
	x := b.Read(0, 1, 1).Get(lanes.I(0))
	b.Write(1, b.Scalar(b.Exp(x)))
	b.Write(2, b.Scalar(b.Log(x)))
	s, r := NewStepper(b.Finish()), philox.Stream{}.Rand()
	inputs := []float64{0, 1, -1, math.Inf(1), math.Inf(-1), math.NaN(), -1e300, 1e300, 709, -707, 1 + 1e-12}
	for range 100_000 {
		inputs = append(inputs, 1400*(r.Float64()-0.5), r.NormFloat64(), math.Exp(1400*(r.Float64()-0.5)))
	}
	for _, x := range inputs {
		s.Rows[0][0] = x
		s.Step()
		for i, want := range []float64{math.Exp(x), math.Log(x)} {
			got := s.Rows[1+i][0]
			if nearOverflow := i == 0 && x > 709.4; got != want && !(math.Abs(got/want-1) < 7e-16) && !(math.IsNaN(got) && math.IsNaN(want)) && !nearOverflow {
				t.Fatalf("function %d of %v is %v, want %v", i, x, got, want)
			}
		}
	}
	s.Rows[0][0] = 0x1p-1070
	if s.Step(); !(math.Abs(s.Rows[2][0]+1070*math.Ln2) < 1e-12) {
		t.Errorf("the log of a subnormal is %v", s.Rows[2][0])
	}
}

// collatz counts the steps from each of n numbers down to 1, and adds what a call makes of each odd one on the way.
func collatz(n, carries int, wide bool, offset *float64) *lanes.Program {
	b := lanes.NewBuilderIn(1, lanes.Layout{Wide: wide})
	row, shift := b.Read(0, 1, n), b.Param(1, 1, func(int) []float64 { return []float64{*offset} }).Get(lanes.I(0))
	counts, sums := b.NewArray(1, n), b.Vector(n, func(lanes.Index) lanes.Value { return shift })
	for _, calls := range []bool{false, true} { // a call keeps the turns apart
		b.Across(n, func(j lanes.Index) {
			start := append(slices.Repeat([]lanes.Value{b.Const(0)}, carries), row.Get(j))
			above := func(v []lanes.Value) lanes.Test { return lanes.Test{X: b.Const(1), Compare: lanes.Less, Y: v[carries]} }
			last := b.While(200, start, above, func(_ lanes.Index, v []lanes.Value) {
				x := v[carries]
				half := b.Mul(x, b.Const(0.5))
				odd := lanes.Test{X: b.Floor(half), Compare: lanes.Less, Y: half}
				if calls {
					b.When(odd, func() {
						sums.Put(j, b.Add(sums.Get(j), b.Call(b.Scalar(x), 1, func(in, out []float64) { out[0] = -in[0] }).Get(lanes.I(0))))
					})
				}
				for k := range carries {
					v[k] = b.Add(v[k], b.Const(float64(k+1)))
				}
				v[carries] = b.Select(odd, b.MulAdd(x, b.Const(3), b.Const(1)), half)
			})
			total := b.Const(0)
			for _, v := range last[:carries] {
				total = b.Add(total, v)
			}
			if !calls {
				counts.Put(j, total)
			}
		})
	}
	b.Write(1, b.Vector(n, func(j lanes.Index) lanes.Value { return b.Add(counts.Get(j), sums.Get(j)) }))
	return b.Finish()
}

func TestNestedGuardsCallsAndReloads(t *testing.T) {
	for _, set := range InstructionSets() {
		d := open(t, Options{Instructions: set, Threads: 2})
		for trial := range 24 {
			n, carries, count, shift := []int{1, 3, 6, 21}[trial%4], []int{1, 9, 40}[trial%3], 1+trial%5*2, 2.0
			in, out := lanes.Stream{Values: make([]float64, count*n)}, make([]float64, count*n)
			for i := range in.Values {
				in.Values[i] = float64(i%90 + 1)
			}
			for lane := range count {
				in.Starts = append(in.Starts, lane)
			}
			p := collatz(n, carries, trial >= 12, &shift)
			for ; shift < 4 && p.Reload(); shift++ {
				job := lanes.Job{Lengths: slices.Repeat([]int{1}, count), Streams: []lanes.Stream{in, {Values: out, Starts: in.Starts}}, Passes: []lanes.Pass{{Program: p}}}
				if err := lanes.Run(t.Context(), d, job); err != nil {
					t.Fatal(err)
				}
				for i, start := range in.Values {
					want := shift
					for x := int(start); x > 1; x = []int{x / 2, 3*x + 1}[x%2] {
						want += float64(carries*(carries+1)/2 - x%2*x)
					}
					if out[i] != want {
						t.Fatalf("%s, trial %d: result %d is %v, want %v", set, trial, i, out[i], want)
					}
				}
			}
			if shift != 4 {
				t.Fatal("a new table was refused")
			}
		}
	}
}
