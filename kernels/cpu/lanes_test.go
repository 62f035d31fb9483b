package cpu

import (
	"math"
	"testing"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/conformance"
	"github.com/mote/mote/kernels/lanes"
)

func TestLanes(t *testing.T) {
	for _, set := range InstructionSets() {
		d := open(t, Options{Instructions: set, Threads: 3})
		defer d.team.stop()
		for seed := range 60 {
			if err := (conformance.LaneCase{Seed: seed}).Check(d); err != nil {
				t.Errorf("%s, seed %d: %v", set, seed, err)
			}
		}
	}
}

func TestLanesInStretchesOfTime(t *testing.T) {
	defer func(old int) { lanes.MostTemporaryWords = old }(lanes.MostTemporaryWords)
	lanes.MostTemporaryWords = 1
	d := open(t, Options{})
	defer d.team.stop()
	for _, c := range conformance.LaneTable() {
		if err := c.Check(d); err != nil {
			t.Errorf("%v: %v", c, err)
		}
	}
}

func TestJobsThatDoNotFitAreRefused(t *testing.T) {
	d := open(t, Options{})
	defer d.team.stop()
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
	b := lanes.NewBuilder(1, false)
	b.Wide = true
	row := b.State(1, dim, lanes.Filled(dim, 0))
	row.Fill(func(_, j lanes.Index) lanes.Value { return b.Add(row.Get(j), b.Number(j)) })
	b.Write(0, row)
	d, room, passes := open(t, Options{}), make([]float64, dim*steps+1), []lanes.Pass{{Program: b.Finish()}}
	defer d.team.stop()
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
