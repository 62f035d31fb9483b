package hmm

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// A few long series would leave most lanes idle, so they are cut into pieces that run side
// by side. An HMM usually forgets: a short run up to a cut gives the state there. That is
// only a guess, so each piece must end in the state that its neighbour began with, or
// else the series run whole.

const (
	fewLanes                  = 8
	shortestCut               = 1024 // a shorter series gains little, and keeps the bits that it has in any batch
	shortestPiece, usualPiece = 128, 8192
)

// piece is some steps of a lane.
type piece struct{ lane, from, to int }

// cut returns the pieces of each lane in order, and the number of steps to run up in.
func cut(lengths []int) (pieces []piece, runUp int) {
	total := 0
	for _, n := range lengths {
		total += n
	}
	size := min(max(total/16, shortestPiece), usualPiece)
	for lane, n := range lengths {
		for i, parts := 0, max(n/size, 1); i < parts; i++ {
			pieces = append(pieces, piece{lane, i * n / parts, (i + 1) * n / parts})
		}
	}
	return pieces, max(size/8, shortestPiece/2)
}

// over returns the job on some pieces, with each pass at its program's first state.
func over(job lanes.Job, pieces []piece) lanes.Job {
	part := lanes.Job{Streams: make([]lanes.Stream, len(job.Streams)), Passes: make([]lanes.Pass, len(job.Passes))}
	for _, p := range pieces {
		part.Lengths, part.Models = append(part.Lengths, p.to-p.from), append(part.Models, job.Model(p.lane))
		for i, s := range job.Streams {
			if !s.Temporary() {
				part.Streams[i] = lanes.Stream{Values: s.Values, Starts: append(part.Streams[i].Starts, s.Starts[p.lane]+p.from)}
			}
		}
		for i, pass := range job.Passes {
			part.Passes[i].Initial = append(part.Passes[i].Initial, job.First(pass, p.lane)...)
		}
	}
	for i, pass := range job.Passes {
		first := part.Passes[i].Initial
		part.Passes[i] = lanes.Pass{Program: pass.Program, Reverse: pass.Reverse, Initial: first, Final: make([]float64, len(first))}
	}
	return part
}

func stateOf(pass lanes.Pass, states []float64, lane int) []float64 {
	return states[lane*len(pass.Program.State):][:len(pass.Program.State)]
}

// runInPieces reports whether it has done the job. sums gives, for each pass, how many
// words at the front of its state add up over time; the others are forgotten.
func runInPieces(ctx context.Context, device lanes.Runner, job lanes.Job, s space, sums []int) (bool, error) {
	if n := len(job.Lengths); n == 0 || n >= fewLanes || slices.Max(job.Lengths) < shortestCut {
		return false, nil
	}
	pieces, runUp := cut(job.Lengths)
	var cuts []int // the pieces that follow one
	var before, after []piece
	for i, p := range pieces {
		if p.from > 0 {
			cuts, before, after = append(cuts, i), append(before, piece{p.lane, p.from - runUp, p.from}), append(after, piece{p.lane, p.from, p.from + runUp})
		}
	}
	whole, leading, trailing := over(job, pieces), over(job, before), over(job, after)
	leading.Passes = leading.Passes[:1]
	if err := lanes.Run(ctx, device, leading); err != nil {
		return false, err
	}
	forward := whole.Passes[0]
	for c, i := range cuts {
		guess := stateOf(forward, leading.Passes[0].Final, c)[sums[0]:]
		copy(stateOf(forward, forward.Initial, i)[sums[0]:], guess)
		copy(stateOf(forward, trailing.Passes[0].Initial, c)[sums[0]:], guess)
	}
	if len(job.Passes) > 1 {
		if err := lanes.Run(ctx, device, trailing); err != nil {
			return false, err
		}
		for c, i := range cuts {
			reverse := whole.Passes[1]
			copy(stateOf(reverse, reverse.Initial, i-1)[sums[1]:], stateOf(reverse, trailing.Passes[1].Final, c)[sums[1]:])
		}
	}
	if err := lanes.Run(ctx, device, whole); err != nil {
		return false, err
	}
	for _, i := range cuts {
		for p, pass := range whole.Passes {
			ended, began := i-1+p, i-p
			if !slices.EqualFunc(stateOf(pass, pass.Final, ended)[sums[p]:], stateOf(pass, pass.Initial, began)[sums[p]:], s.agree) {
				return false, nil
			}
		}
	}
	return joinSums(job, whole, pieces, sums), nil
}

// agree allows for rounding, and no more.
func (s space) agree(a, b float64) bool {
	if s == scaled {
		return math.Abs(a-b) <= 1e-12*a
	}
	return a == b || math.Abs(a-b) <= 1e-12
}

// joinSums gives each lane the sums of its pieces, unless one has failed.
func joinSums(job, whole lanes.Job, pieces []piece, sums []int) bool {
	for i, p := range pieces {
		for n, pass := range job.Passes {
			total, part := stateOf(pass, pass.Final, p.lane), stateOf(pass, whole.Passes[n].Final, i)
			switch {
			case n == 0 && recur.Failed(part):
				return false
			case p.from == 0:
				copy(total, part)
			case n == 0:
				recur.JoinTallies(total, part)
				total[doubtWord] = min(total[doubtWord], part[doubtWord])
			default:
				floats.Add(total[:sums[n]], part[:sums[n]])
			}
		}
	}
	return true
}
