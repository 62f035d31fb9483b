package cpu

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"unsafe"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels/cpu/internal/jit"
	"github.com/mote/mote/kernels/cpu/internal/simd"
	"github.com/mote/mote/kernels/lanes"
)

// worthPairing is the rows for each thread that repay compiling twice the code.
var worthPairing = 1 << 16

// targetFor narrows the vectors of a long job that would leave cores idle, and widens those of a large one.
func (d *Device) targetFor(job lanes.Job, longest int) jit.Target {
	const worthSharing = 1 << 19 // instructions
	n, p := len(job.Lengths), job.Passes[0].Program
	// A small sampler's step costs the same in any vector, and each width must be compiled.
	const small = 1024 // words
	if n < 8*d.threads.size && n > 2 && (!p.Paced || len(p.State) > small) && max(longest, job.Outlook) > worthSharing/p.Cost() {
		n = numeric.CeilDiv(n, d.threads.size)
	}
	t := jit.NewTarget(d.set.Lanes/2, p, n)
	// Two passes gain only if they are small, and the rows between them do not crowd the cache.
	const fewWords, cached = 12, 1 << 13
	words := job.TemporaryWords()
	light := len(job.Passes) == 1 || words <= fewWords && words*longest <= cached
	each := len(job.Lengths) / d.threads.size
	if each >= 2*t.Lanes && each*max(job.Lengths[0], job.Outlook) >= worthPairing && light {
		t = t.Paired(p)
	}
	paced := slices.ContainsFunc(job.Passes, func(p lanes.Pass) bool { return p.Program.Paced })
	for slot, s := range job.Streams {
		if s.Temporary() && slot < 64 && !paced {
			t.Packed |= 1 << slot
		} else if t.Lanes == 1 && len(job.Passes) == 1 && slot < min(len(p.Slots), 64) && passesCache(s, p.Slots[slot]) {
			t.Streamed |= 1 << slot
		}
	}
	return t
}

// passesCache reports whether a stream is only written, in whole cache lines, and is too large to be worth caching.
func passesCache(s lanes.Stream, use lanes.Slot) bool {
	const cached, line = 1 << 22, 8 // words
	return len(s.Values) > cached && !use.Read && use.Dim%line == 0 && uintptr(unsafe.Pointer(&s.Values[0]))%(8*line) == 0
}

// RunLanes implements [lanes.Runner]. A thread takes a vector of lanes of like length
// through all the passes, while their rows are in its cache.
func (d *Device) RunLanes(ctx context.Context, job lanes.Job) error {
	if job.Passes[0].Program.Team > 0 {
		return d.runTeams(ctx, job)
	}
	order := make([]int, len(job.Lengths))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(job.Lengths[b], job.Lengths[a]) })
	t := d.targetFor(job, job.Lengths[order[0]])
	return parallel.WorkersOn(d.threads.workers, numeric.CeilDiv(len(order), t.Lanes), func() func(int) error {
		w := newLaneWorker(job, t)
		return func(group int) error { return w.run(ctx, order[group*t.Lanes:min((group+1)*t.Lanes, len(order))]) }
	})
}

// Capacity implements [lanes.Runner].
func (d *Device) Capacity() lanes.Capacity {
	return lanes.Capacity{Lanes: 8 * d.threads.size, Threads: d.threads.workers}
}

type laneWorker struct {
	lanes.Job
	jit.Target
	temporaries [][]float64
}

func newLaneWorker(job lanes.Job, t jit.Target) *laneWorker {
	return &laneWorker{Job: job, Target: t, temporaries: make([][]float64, len(job.Streams))}
}

// rooms holds the memory of temporary streams, which costs a short job more to get than to use.
var rooms = sync.Pool{New: func() any { return new([]float64) }}

// reserveTemporaries gives like workers room for that many steps. The caller puts it back in rooms.
func reserveTemporaries(steps int, workers ...*laneWorker) (room *[]float64, err error) {
	room = rooms.Get().(*[]float64)
	rows := steps * workers[0].Lanes
	if *room, err = memory.Reuse("the work on these series", *room, len(workers)*rows*workers[0].TemporaryWords()); err != nil {
		return nil, err
	}
	rest := *room
	for _, w := range workers {
		for i, s := range w.Streams {
			if s.Temporary() {
				words := rows * w.Slot(i).Dim
				w.temporaries[i], rest = rest[:words], rest[words:]
			}
		}
	}
	return room, nil
}

// run takes a group of lanes, longest first.
func (w *laneWorker) run(ctx context.Context, group []int) error {
	room, err := reserveTemporaries(w.Lengths[group[0]], w)
	if err != nil {
		return err
	}
	defer rooms.Put(room)
	for _, pass := range w.Passes {
		m := jit.New(pass.Program, w.Target)
		m.Cancelled = ctx.Err
		if err := w.pass(ctx, pass, m, group); err != nil {
			return err
		}
		m.Release()
	}
	return nil
}

// pass keeps the lanes at the same row, so in reverse the shorter ones join late. Machine code
// cannot be interrupted, so it runs only until a lane joins or ends, or for about a millisecond.
func (w *laneWorker) pass(ctx context.Context, pass lanes.Pass, m *jit.Machine, group []int) error {
	const instructionsAtOnce = 1 << 20
	for begun, done := 0, 0; ; {
		steps, going := max(instructionsAtOnce/m.Cost, 1), false
		for ; begun < len(group); begun++ {
			if wait := w.Lengths[group[0]] - w.Lengths[group[begun]] - done; pass.Reverse && wait > 0 {
				steps, going = min(steps, wait), true
				break
			}
			w.begin(m, pass, group, begun)
		}
		for at, lane := range group[:begun] {
			switch {
			case !m.Running(at):
			case m.Left(at) > 0:
				going = true
				if !pass.Program.Paced {
					steps = min(steps, m.Left(at))
				}
			default:
				m.Idle(at)
				if pass.Final != nil {
					m.State(at, pass.Final[lane*len(pass.Program.State):])
				}
			}
		}
		if err := ctx.Err(); err != nil || !going {
			return err
		}
		m.Run(steps)
		done += steps
	}
}

func (w *laneWorker) begin(m *jit.Machine, pass lanes.Pass, group []int, at int) {
	lane := group[at]
	m.Begin(at, w.Model(lane), w.First(pass, lane), w.Lengths[lane])
	for i, s := range pass.Program.Slots {
		if s.Dim == 0 || w.Lengths[lane] == 0 {
			continue
		}
		starts, team := w.Streams[i].Starts, pass.Program.Team
		if !s.Read && starts != nil && team > 0 && lane%team > 0 && starts[lane] == starts[lane-1] {
			m.Discard(at, i) // one of the team-mates that share a row writes it, so that threads do not race
			continue
		}
		rows, first, advance := w.temporaries[i], at*w.Lengths[group[0]], s.Dim
		if w.Packs(i) {
			first, advance = 0, s.Dim*w.Lanes
		} else if !w.Streams[i].Temporary() {
			rows, first = w.Streams[i].Values, w.Streams[i].Starts[lane]
		}
		if pass.Reverse {
			m.Aim(at, i, rows[(first+w.Lengths[lane]-1)*advance:], -advance)
		} else {
			m.Aim(at, i, rows[first*advance:], advance)
		}
	}
}

// Stepper runs a lane program on one lane, a step at a time, and allocates nothing.
// It needs no device, and serves one goroutine at a time.
type Stepper struct {
	// Rows holds a row of each stream: fill those that the program reads, then call Step.
	Rows    [][]float64
	machine *jit.Machine
}

// NewStepper starts from the state of the program's first model.
func NewStepper(p *lanes.Program) *Stepper {
	s := &Stepper{machine: jit.New(p, jit.NewTarget(simd.Available()[0].Lanes/2, p, 1))}
	s.machine.Begin(0, 0, p.Initial[0], 0)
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

// Rewind goes back to a state that [Stepper.State] copied.
func (s *Stepper) Rewind(state []float64) { s.machine.Begin(0, 0, state, 0) }
