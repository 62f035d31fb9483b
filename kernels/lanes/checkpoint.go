package lanes

// A forward and a reverse pass over T steps need all T rows of the streams between them. Where those are too many, time is cut
// into stretches: the forward pass keeps only its state at the start of each, and runs a stretch again when the reverse pass
// comes to it. Stretches of √T steps need the least memory, for twice the forward work (Grice, Hughey and Speck 1997).

import (
	"context"
	"math"
	"slices"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/numeric"
)

// MaxTemporaryWords bounds a lane's temporary streams, and a sixteenth of a team's, in a job of a forward and a reverse pass.
// They may still hold the square root of the steps, or what a GPU has room for.
var MaxTemporaryWords = 1 << 22

// stretch returns the most steps to run at once.
func (j Job) stretch(device Runner, longest int) int {
	const shortest, warp = 16, 32
	words := j.TemporaryWords() * max(j.Passes[0].Program.Team/16, 1)
	if words == 0 || len(j.Passes) != 2 || j.Passes[0].Reverse || !j.Passes[1].Reverse {
		return longest
	}
	room := device.Capacity().Words / j.TemporaryWords() / numeric.RoundUp(len(j.Lengths), warp)
	return max(MaxTemporaryWords/words, room, shortest, int(math.Sqrt(float64(longest))))
}

func (j Job) runWithCheckpoints(ctx context.Context, device Runner, longest, stretch int) error {
	forward, reverse := j.Passes[0], j.Passes[1]
	stretches, words := numeric.CeilDiv(longest, stretch), len(j.Lengths)*len(forward.Program.State)
	if err := memory.Check("the work on these series", 8*int64(stretches+2)*int64(words)); err != nil {
		return err
	}
	// The first stretch is the short one, since the last alone runs once.
	run := func(i int, passes ...Pass) error {
		end := longest - (stretches-1-i)*stretch
		return device.RunLanes(ctx, j.during(max(end-stretch, 0), end, passes))
	}
	checkpoints := [][]float64{j.firstStates(forward)}
	for i := range stretches - 1 {
		checkpoints = append(checkpoints, make([]float64, words))
		if err := run(i, Pass{Program: forward.Program, Initial: checkpoints[i], Final: checkpoints[i+1]}); err != nil {
			return err
		}
	}
	states := j.firstStates(reverse)
	for i, checkpoint := range slices.Backward(checkpoints) {
		forward.Initial = checkpoint
		if err := run(i, forward, Pass{Program: reverse.Program, Reverse: true, Initial: states, Final: states}); err != nil {
			return err
		}
		forward.Final = nil
	}
	copy(reverse.Final, states)
	return nil
}

func (j Job) firstStates(p Pass) (states []float64) {
	for lane := range j.Lengths {
		states = append(states, j.First(p, lane)...)
	}
	return states
}

// during returns the job of some passes over the steps from first to end.
func (j Job) during(first, end int, passes []Pass) Job {
	part := Job{Lengths: make([]int, len(j.Lengths)), Models: j.Models, Streams: slices.Clone(j.Streams), Passes: passes}
	for i := range part.Streams {
		part.Streams[i].Starts = slices.Clone(j.Streams[i].Starts)
	}
	for lane, n := range j.Lengths {
		part.Lengths[lane] = min(n, end) - min(n, first)
		for _, s := range part.Streams {
			if !s.Temporary() {
				s.Starts[lane] += min(n, first)
			}
		}
	}
	return part
}
