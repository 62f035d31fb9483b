package conformance

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/lanes"
)

// LaneCase is a random lane program, of which there is one for each seed. A device must
// give exactly the bits that running its instructions in plain Go gives.
type LaneCase struct{ Seed int }

// LaneTable returns the lane cases that every device must pass.
func LaneTable() (cases []LaneCase) {
	for seed := range 12 {
		cases = append(cases, LaneCase{seed})
	}
	return cases
}

func (c LaneCase) String() string { return fmt.Sprint("lanes ", c.Seed) }

const (
	laneInput = iota
	laneTape
	laneOutput
)

// Job returns a new copy of the case's job: a forward and a reverse pass over ragged lanes.
func (c LaneCase) Job() lanes.Job {
	r := philox.Stream{Seed: uint64(c.Seed), Purpose: philox.Testing}.Rand()
	count, models, dim := []int{1, 3, 37, 8}[c.Seed%4], 1+c.Seed%3, []int{1, 5, 12, 2, 47}[c.Seed%5]
	job, steps := lanes.Job{Streams: make([]lanes.Stream, 3)}, 0
	var starts []int
	for lane := range count {
		job.Lengths, job.Models = append(job.Lengths, (r.IntN(20)+1)*min((lane+1)%7, 1)), append(job.Models, r.IntN(models))
		starts = append(starts, steps)
		steps += job.Lengths[lane] + lane%2 // gaps, which must stay as they are
	}
	for _, slot := range []int{laneInput, laneOutput} {
		job.Streams[slot] = lanes.Stream{Values: randomNumbers(r, steps*dim), Starts: starts}
	}
	for pass := range 2 {
		p := randomProgram(r, models, dim, dim <= 12 && c.Seed%2 == 0, pass)
		job.Passes = append(job.Passes, lanes.Pass{Program: p, Reverse: pass == 1, Final: make([]float64, count*len(p.State))})
	}
	return job
}

func randomNumbers(r *rand.Rand, n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = []float64{r.NormFloat64(), r.NormFloat64(), r.NormFloat64(), 0, 1}[r.IntN(5)]
	}
	return values
}

// randomProgram keeps more values alive than there are registers.
func randomProgram(r *rand.Rand, models, dim int, unroll bool, from int) *lanes.Program {
	b := lanes.NewBuilder(models, unroll)
	random := func(n int) func(int) []float64 { return func(int) []float64 { return randomNumbers(r, n) } }
	state, table, row := b.State(dim, dim, random(dim*dim)), b.Param(dim, dim, random(dim*dim)), b.Read(from, 1, dim)
	looked := b.Lookup(table, b.Mul(row.Get(lanes.I(0)), b.Const(3)))
	bounded := func(x lanes.Value) lanes.Value { return b.Max(b.Min(x, b.Const(4)), b.Const(-4)) }
	mix := func(values []lanes.Value, n int) []lanes.Value {
		for range n {
			pick := func() lanes.Value { return values[r.IntN(len(values))] }
			x, y, z := pick(), pick(), pick()
			values = append(values, bounded([]lanes.Value{
				b.Add(x, y), b.Sub(x, y), b.Mul(x, y), b.Div(x, y), b.MulAdd(x, y, z), b.MulSub(x, y, z), b.Sqrt(b.Abs(x)), b.Exp(x), b.Log(x),
				b.Select(lanes.Test{X: x, Compare: lanes.Compare(r.IntN(3)), Y: y}, z, pick()),
			}[r.IntN(10)]))
		}
		return values
	}
	outer := mix([]lanes.Value{row.Get(lanes.I(dim - 1)), looked.Get(lanes.I(0)), state.Get(lanes.I(0)), table.Get(lanes.I(0))}, 60)
	product := b.Product(state, table.T())
	carried := b.Reduce(dim, outer[:1+r.IntN(12)], func(i lanes.Index, carried []lanes.Value) {
		inner := mix(slices.Concat(carried, outer, []lanes.Value{row.Get(i), looked.Get(i), table.At(i, i)}), 20)
		if dim%2 == 1 { // a loop within the loop
			inner[len(inner)-1] = b.Over(dim, lanes.Largest, func(k lanes.Index) lanes.Value { return b.Add(product.At(i, k), inner[len(inner)-2]) })
		}
		for j := range carried {
			carried[j] = bounded(b.MulAdd(carried[j], b.Const(0.5), inner[len(inner)-1-j]))
		}
	})
	total := b.Const(0)
	for _, v := range slices.Concat(outer, carried) {
		total = b.Add(total, v)
	}
	state.Fill(func(i, j lanes.Index) lanes.Value {
		return bounded(b.MulAdd(product.At(j, i), b.Const(0.3), row.Get(j)))
	})
	b.Write(from+1, b.Vector(dim, func(j lanes.Index) lanes.Value {
		return b.MulAdd(total, b.Const(0.01), b.Add(state.At(j, j), looked.Get(j)))
	}))
	return b.Finish()
}

// Check runs the case on a device.
func (c LaneCase) Check(device kernels.Device) error {
	got, want := c.Job(), c.Job()
	if err := lanes.Run(context.Background(), device, got); err != nil {
		return err
	}
	for lane := range want.Lengths {
		runLane(want, lane)
	}
	results := func(j lanes.Job) []float64 {
		return slices.Concat(j.Streams[laneInput].Values, j.Streams[laneOutput].Values, j.Passes[0].Final, j.Passes[1].Final)
	}
	wanted := results(want)
	for i, v := range results(got) {
		if v != wanted[i] {
			return fmt.Errorf("result %d is %v, and should be %v", i, v, wanted[i])
		}
	}
	return nil
}

// runLane is the reference for lane programs.
func runLane(job lanes.Job, lane int) {
	n, dim := job.Lengths[lane], job.Slots()[laneTape].Dim
	streams := [][]float64{laneTape: make([]float64, n*dim), laneOutput: nil}
	for _, slot := range []int{laneInput, laneOutput} {
		streams[slot] = job.Streams[slot].Values[job.Streams[slot].Starts[lane]*dim:]
	}
	for _, pass := range job.Passes {
		p := pass.Program
		l := laneReference{p, p.Tables[job.Model(lane)], slices.Repeat([]float64{math.NaN()}, p.Memory), make([]float64, len(p.Code)), streams, 0}
		for i, word := range p.State {
			l.memory[word] = job.First(pass, lane)[i]
		}
		for step := range n {
			if l.time = step; pass.Reverse {
				l.time = n - 1 - step
			}
			l.block(0, nil)
		}
		for i, word := range p.State {
			pass.Final[lane*len(p.State)+i] = l.memory[word]
		}
	}
}

type laneReference struct {
	*lanes.Program
	table, memory, values []float64
	streams               [][]float64
	time                  int
}

// block runs from a line to the end of its loop, and returns that line.
func (l laneReference) block(line int, counters []int) int {
	for ; line < len(l.Code) && l.Code[line].Op != lanes.OpEnd; line++ {
		in, v := &l.Code[line], l.values
		at := in.At.Offset
		for depth, i := range counters {
			at += i * in.At.Strides[depth]
		}
		switch a := v[in.Args[0]]; in.Op {
		case lanes.OpParam:
			v[line] = l.table[at]
		case lanes.OpLoad:
			v[line] = l.memory[at]
		case lanes.OpCarry:
			v[line] = a
		case lanes.OpNext:
			v[in.Args[0]] = v[in.Args[1]]
		case lanes.OpStore:
			l.memory[at] = a
		case lanes.OpRead:
			copy(l.memory[at:at+in.N], l.streams[in.Slot][l.time*in.N:])
		case lanes.OpWrite:
			copy(l.streams[in.Slot][l.time*in.N:], l.memory[at:at+in.N])
		case lanes.OpLookup:
			copy(l.memory[at:at+in.N], l.table[in.Slot+int(a)*in.N:])
		case lanes.OpLoop:
			top := line + 1
			for i := range in.N {
				line = l.block(top, append(counters, i))
			}
		default:
			v[line] = in.Evaluate(a, v[in.Args[1]], v[in.Args[2]], v[in.Args[3]])
		}
	}
	return line
}
