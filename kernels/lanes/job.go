package lanes

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mote/mote/internal/ir"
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
	if p.Initial == nil {
		return p.Program.Initial[j.Model(lane)]
	}
	n := len(p.Program.State)
	return p.Initial[lane*n:][:n]
}

// Slot returns how the passes together use a stream. It counts as read only if that is before a pass has written it.
func (j *Job) Slot(i int) (all Slot) {
	for p := range j.Passes {
		if slots := j.Passes[p].Program.Slots; i < len(slots) {
			all.Dim = max(slots[i].Dim, all.Dim)
			all.Read = all.Read || slots[i].Read && !all.Written
			all.Written = all.Written || slots[i].Written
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
const MaxWords = ir.MaxWords

// Run runs a job on a device.
func Run(ctx context.Context, device Runner, j Job) error {
	if err := j.check(); err != nil || len(j.Lengths) == 0 || len(j.Passes) == 0 {
		return err
	}
	longest := slices.Max(j.Lengths)
	if stretch := j.stretch(device, longest); stretch < longest {
		return j.runWithCheckpoints(ctx, device, longest, stretch)
	}
	return device.RunLanes(ctx, j)
}

// check keeps machine code inside the job's memory.
func (j Job) check() error {
	for _, pass := range j.Passes {
		p := pass.Program
		fits := func(states []float64) bool { return states == nil || len(states) == len(j.Lengths)*len(p.State) }
		unknown := func(model int) bool { return model < 0 || model >= len(p.Tables) }
		switch {
		case p.Err() != nil:
			return p.Err()
		case !fits(pass.Initial) || !fits(pass.Final):
			return errors.New("a pass needs a state for each lane")
		case len(p.Slots) > len(j.Streams) || j.Models != nil && len(j.Models) != len(j.Lengths) || slices.ContainsFunc(j.Models, unknown):
			return errors.New("a program lacks a stream, or a lane a model")
		case !j.fitsTeams(p):
			return errors.New("the lanes do not make whole teams, each of one length and model")
		}
	}
	if slices.ContainsFunc(j.Lengths, func(n int) bool { return n < 0 }) {
		return errors.New("a lane has a negative length")
	}
	for i := range j.Streams {
		if !j.fitsStream(i) {
			return fmt.Errorf("stream %d does not fit its lanes", i)
		}
	}
	return nil
}

func (j Job) fitsStream(i int) bool {
	s, slot := j.Streams[i], j.Slot(i)
	for _, p := range j.Passes {
		if slots := p.Program.Slots; i < len(slots) && slots[i].Dim != 0 && slots[i].Dim != slot.Dim {
			return false
		}
	}
	if slot.Dim == 0 || s.Temporary() {
		return slot.Dim == 0 || !slot.Read
	}
	rows := len(s.Values) / slot.Dim
	for lane, n := range j.Lengths {
		if lane >= len(s.Starts) || s.Starts[lane] < 0 || s.Starts[lane]+n > rows {
			return false
		}
	}
	return true
}

func (j Job) fitsTeams(p *Program) bool {
	size := p.Team
	if size != j.Passes[0].Program.Team {
		return false
	}
	if size == 0 {
		return true
	}
	for _, list := range [][]int{j.Lengths, j.Models} {
		for team := range slices.Chunk(list, size) {
			if !slices.Equal(team[1:], team[:len(team)-1]) {
				return false
			}
		}
	}
	return size%TeamUnit == 0 && len(j.Lengths)%size == 0 && !p.Wide && !p.Paced
}
