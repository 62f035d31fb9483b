package cpu

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/kernels/cpu/internal/jit"
	"github.com/mote/mote/kernels/cpu/internal/simd"
	"github.com/mote/mote/kernels/lanes"
)

// target returns the narrowest vectors that hold that many lanes.
func target(set *simd.Set, n int) jit.Target {
	t := jit.Target{Vector: set.Lanes / 2, Lanes: 2}
	for t.Lanes < min(n, cmp.Or(t.Vector, 8)) {
		t.Lanes *= 2
	}
	return t
}

// RunLanes implements [lanes.Runner]. A thread takes a vector of lanes of like length
// through all the passes, while their rows are in its cache.
func (d *Device) RunLanes(ctx context.Context, job lanes.Job) error {
	order := make([]int, len(job.Lengths))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(job.Lengths[b], job.Lengths[a]) })
	t := target(d.set, len(order))
	var taken atomic.Int64
	work := func() error {
		w := laneWorker{Job: job, slots: job.Slots(), temporaries: make([][]float64, len(job.Streams))}
		for _, p := range job.Passes {
			w.machines = append(w.machines, jit.New(p.Program, t))
		}
		for {
			first := int(taken.Add(int64(t.Lanes))) - t.Lanes
			if first >= len(order) {
				return nil
			}
			if err := w.run(ctx, order[first:min(first+t.Lanes, len(order))]); err != nil {
				return err
			}
		}
	}
	var others errgroup.Group
	for range min(d.team.size, ceilDiv(len(order), t.Lanes)) - 1 {
		others.Go(work)
	}
	return cmp.Or(work(), others.Wait())
}

type laneWorker struct {
	lanes.Job
	slots       []lanes.Slot
	machines    []*jit.Machine
	temporaries [][]float64
}

// run takes a group of lanes, longest first.
func (w *laneWorker) run(ctx context.Context, group []int) error {
	steps := 0
	for _, lane := range group {
		steps += w.Lengths[lane]
	}
	for i, s := range w.slots {
		if w.Streams[i].Temporary() && len(w.temporaries[i]) < steps*s.Dim {
			var err error
			if w.temporaries[i], err = memory.Floats("the work on these series", steps*s.Dim); err != nil {
				return err
			}
		}
	}
	for i, pass := range w.Passes {
		if err := w.pass(ctx, pass, w.machines[i], group); err != nil {
			return err
		}
	}
	return nil
}

func (w *laneWorker) pass(ctx context.Context, pass lanes.Pass, m *jit.Machine, group []int) error {
	before := 0 // steps of the group's earlier lanes
	for at, lane := range group {
		m.Begin(at, w.Model(lane), w.First(pass, lane))
		w.aim(m, pass, at, lane, before)
		before += w.Lengths[lane]
	}
	const instructionsAtOnce = 1 << 20
	done, stride := 0, max(instructionsAtOnce/m.Cost, 1)
	for at, lane := range slices.Backward(group) {
		for done < w.Lengths[lane] {
			if err := ctx.Err(); err != nil {
				return err
			}
			steps := min(w.Lengths[lane]-done, stride)
			m.Run(steps)
			done += steps
		}
		if m.Idle(at); pass.Final != nil {
			m.State(at, pass.Final[lane*len(pass.Program.State):])
		}
	}
	return nil
}

func (w *laneWorker) aim(m *jit.Machine, pass lanes.Pass, at, lane, before int) {
	for i, s := range pass.Program.Slots {
		if s.Dim == 0 || w.Lengths[lane] == 0 {
			continue
		}
		rows, first, advance := w.temporaries[i], before, s.Dim
		if !w.Streams[i].Temporary() {
			rows, first = w.Streams[i].Values, w.Streams[i].Starts[lane]
		}
		if pass.Reverse {
			first, advance = first+w.Lengths[lane]-1, -advance
		}
		m.Aim(at, i, rows[first*s.Dim:], advance)
	}
}

// Stepper runs a lane program on one lane, a step at a time, and allocates nothing.
type Stepper struct {
	// Rows holds a row of each stream: fill those that the program reads, then call Step.
	Rows    [][]float64
	machine *jit.Machine
}

// NewStepper starts from the state of the program's first model.
func NewStepper(p *lanes.Program) *Stepper {
	s := &Stepper{machine: jit.New(p, target(simd.Available()[0], 1))}
	for i, slot := range p.Slots {
		s.Rows = append(s.Rows, make([]float64, slot.Dim))
		s.machine.Aim(0, i, s.Rows[i], 0)
	}
	return s
}

// Step takes one step.
func (s *Stepper) Step() { s.machine.Run(1) }

// State copies the state.
func (s *Stepper) State(dst []float64) { s.machine.State(0, dst) }
