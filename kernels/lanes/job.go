package lanes

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/internal/memory"
)

// Runner is a device's part in running lane programs. Callers use [Run].
type Runner interface {
	// RunLanes runs a job that has been checked.
	RunLanes(ctx context.Context, job Job) error
	Capacity() Capacity
}

// Job is some passes over the same lanes.
type Job struct {
	Lengths []int    // steps, by lane
	Models  []int    // by lane; nil if all have the first
	Streams []Stream // by slot
	Passes  []Pass
	// Outlook, if known, is about how many steps a lane takes in all the jobs of these programs.
	// It tells a device how much compiling is worth.
	Outlook int
}

// Stream is a row for each step of each lane. Lanes may share rows that they only read,
// and team-mates those that they write alike.
// The zero Stream is temporary: it carries rows from one pass to a later one.
type Stream struct {
	Values []float64
	Starts []int // each lane's first row
}

// Temporary reports whether the device holds the stream.
func (s Stream) Temporary() bool { return s.Starts == nil }

// Pass is a run of a program over all the steps.
type Pass struct {
	Program *Program
	Reverse bool
	// Initial, if set, replaces the program's first states, and Final, if set, gets the
	// last. Both are [lane][len(Program.State)], and they may be the same.
	Initial, Final []float64
}

// Model returns a lane's model.
func (j Job) Model(lane int) int {
	if j.Models == nil {
		return 0
	}
	return j.Models[lane]
}

// First returns a lane's first state in a pass.
func (j Job) First(p Pass, lane int) []float64 {
	if n := len(p.Program.State); p.Initial != nil {
		return p.Initial[lane*n:][:n]
	}
	return p.Program.Initial[j.Model(lane)]
}

// Slot returns how the passes together use a stream.
func (j *Job) Slot(i int) (all Slot) {
	for p := range j.Passes {
		if slots := j.Passes[p].Program.Slots; i < len(slots) {
			all = Slot{max(slots[i].Dim, all.Dim), all.Read || slots[i].Read && !all.Written, all.Written || slots[i].Written}
		}
	}
	return all
}

// Slots returns each stream's [Job.Slot].
func (j Job) Slots() []Slot {
	slots := make([]Slot, len(j.Streams))
	for i := range slots {
		slots[i] = j.Slot(i)
	}
	return slots
}

// TemporaryWords returns the size of one step of all the temporary streams.
func (j Job) TemporaryWords() (words int) {
	for i := range j.Streams {
		if j.Streams[i].Temporary() {
			words += j.Slot(i).Dim
		}
	}
	return words
}

// MaxWords bounds a lane's memory, and an eighth of a table, so that addresses fit 32 bits.
const MaxWords = 1 << 24

// check keeps machine code inside the job's memory.
func (j Job) check() error {
	for _, p := range j.Passes {
		if err := p.Program.Err(); err != nil {
			return err
		}
		if p.Program.Memory > MaxWords || len(p.Program.Tables[0]) > 8*MaxWords {
			return fmt.Errorf("the model is too large: it may work on %d numbers, and hold %d", MaxWords, 8*MaxWords)
		}
		for _, states := range [][]float64{p.Initial, p.Final} {
			if states != nil && len(states) != len(j.Lengths)*len(p.Program.State) {
				return errors.New("a pass needs a state for each lane")
			}
		}
		if !j.fitsTeams(p.Program) {
			return errors.New("the lanes do not make whole teams, each of one length and model")
		}
		if len(p.Program.Slots) > len(j.Streams) || j.Models != nil && len(j.Models) != len(j.Lengths) ||
			slices.ContainsFunc(j.Models, func(m int) bool { return m < 0 || m >= len(p.Program.Tables) }) {
			return errors.New("a program lacks a stream, or a lane a model")
		}
	}
	for i, s := range j.Streams {
		slot := j.Slot(i)
		fits := s.Temporary() && !slot.Read || slot.Dim == 0 || len(s.Starts) >= len(j.Lengths)
		for lane, n := range j.Lengths {
			fits = fits && n >= 0 && (s.Temporary() || slot.Dim == 0 || s.Starts[lane] >= 0 && s.Starts[lane]+n <= len(s.Values)/slot.Dim)
		}
		for _, p := range j.Passes {
			fits = fits && (i >= len(p.Program.Slots) || p.Program.Slots[i].Dim == 0 || p.Program.Slots[i].Dim == slot.Dim)
		}
		if !fits {
			return fmt.Errorf("stream %d does not fit its lanes", i)
		}
	}
	return nil
}

func (j Job) fitsTeams(p *Program) bool {
	size := p.Team
	fits := size == j.Passes[0].Program.Team && (size == 0 || size%TeamUnit == 0 && len(j.Lengths)%size == 0 && !p.Wide && !p.Paced)
	for lane := 0; fits && size > 0 && lane < len(j.Lengths); lane++ {
		fits = j.Lengths[lane] == j.Lengths[lane-lane%size] && (len(j.Models) != len(j.Lengths) || j.Model(lane) == j.Model(lane-lane%size))
	}
	return fits
}

// MaxTemporaryWords bounds a lane's temporary streams, and a sixteenth of a team's, in a job of a forward and a reverse pass.
// They may still hold the square root of the steps.
var MaxTemporaryWords = 1 << 22

// Run runs a job on a device.
func Run(ctx context.Context, device Runner, j Job) error {
	if err := j.check(); err != nil || len(j.Lengths) == 0 || len(j.Passes) == 0 {
		return err
	}
	words := j.TemporaryWords()
	longest, stretch := slices.Max(j.Lengths), max(MaxTemporaryWords/max(words*max(j.Passes[0].Program.Team/16, 1), 1), 16)
	stretch = max(stretch, int(math.Sqrt(float64(longest)))) // or the states kept between them would outgrow the rows
	if words == 0 || longest <= stretch || len(j.Passes) != 2 || j.Passes[0].Reverse || !j.Passes[1].Reverse {
		return device.RunLanes(ctx, j)
	}
	return j.runInStretches(ctx, device, longest, stretch)
}

// runInStretches keeps the forward state at the start of each stretch of time, and
// makes a stretch's temporary rows again when the reverse pass comes to it.
func (j Job) runInStretches(ctx context.Context, device Runner, longest, stretch int) error {
	forward, reverse := j.Passes[0], j.Passes[1]
	if err := memory.Check("the work on these series", 8*int64(longest/stretch+3)*int64(len(j.Lengths)*len(forward.Program.State))); err != nil {
		return err
	}
	var states [2][]float64
	for i, p := range j.Passes {
		for lane := range j.Lengths {
			states[i] = append(states[i], j.First(p, lane)...)
		}
	}
	var saved [][]float64
	short := (stretch - longest%stretch) % stretch // the first is short, since the last alone runs once
	for first := -short; first < longest; first += stretch {
		if saved = append(saved, slices.Clone(states[0])); first+stretch < longest {
			if err := device.RunLanes(ctx, j.during(first, stretch, Pass{forward.Program, false, states[0], states[0]})); err != nil {
				return err
			}
		}
	}
	for i, state := range slices.Backward(saved) {
		err := device.RunLanes(ctx, j.during(i*stretch-short, stretch, Pass{forward.Program, false, state, forward.Final}, Pass{reverse.Program, true, states[1], states[1]}))
		if forward.Final = nil; err != nil {
			return err
		}
	}
	copy(reverse.Final, states[1])
	return nil
}

func (j Job) during(first, steps int, passes ...Pass) Job {
	first, steps = max(first, 0), steps+min(first, 0)
	part := Job{Lengths: slices.Clone(j.Lengths), Models: j.Models, Streams: slices.Clone(j.Streams), Passes: passes}
	for i := range part.Streams {
		part.Streams[i].Starts = slices.Clone(j.Streams[i].Starts)
	}
	for lane, n := range j.Lengths {
		part.Lengths[lane] = min(max(n-first, 0), steps)
		for _, s := range part.Streams {
			if !s.Temporary() {
				s.Starts[lane] += min(first, n)
			}
		}
	}
	return part
}
