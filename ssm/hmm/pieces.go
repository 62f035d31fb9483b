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

// worthCutting asks more of lanes that could run wide, since short pieces are half run-up.
func worthCutting(lengths []int, wide bool) bool {
	if len(lengths) == 0 || len(lengths) >= fewLanes {
		return false
	}
	return slices.Max(lengths) >= 4*shortestCut || !wide && slices.Max(lengths) >= shortestCut
}

// cut returns the pieces of each lane in order, and the number of steps to run up in.
func cut(lengths []int) (pieces []recur.Piece, runUp int) {
	total := 0
	for _, n := range lengths {
		total += n
	}
	size := min(max(total/16, shortestPiece), usualPiece)
	for lane, n := range lengths {
		for i, parts := 0, max(n/size, 1); i < parts; i++ {
			pieces = append(pieces, recur.Piece{Lane: lane, From: i * n / parts, To: (i + 1) * n / parts})
		}
	}
	return pieces, max(size/8, shortestPiece/2)
}

// over returns the job on some pieces, with each pass at its program's first state.
func over(job lanes.Job, pieces []recur.Piece) lanes.Job {
	passes := make([]lanes.Pass, len(job.Passes))
	for i, pass := range job.Passes {
		var first []float64
		for _, p := range pieces {
			first = append(first, job.First(pass, p.Lane)...)
		}
		passes[i] = lanes.Pass{Program: pass.Program, Reverse: pass.Reverse, Initial: first, Final: make([]float64, len(first))}
	}
	return recur.Cut(job, pieces, passes...)
}

// runInPieces reports whether it has done the job. sums gives, for each pass, how many
// words at the front of its state add up over time; the others are forgotten.
func runInPieces(ctx context.Context, device lanes.Runner, job lanes.Job, s space, sums []int) (bool, error) {
	pieces, runUp := cut(job.Lengths)
	var cuts []int // the pieces that follow one
	var before, after []recur.Piece
	for i, p := range pieces {
		if p.From > 0 {
			cuts = append(cuts, i)
			before = append(before, recur.Piece{Lane: p.Lane, From: p.From - runUp, To: p.From})
			after = append(after, recur.Piece{Lane: p.Lane, From: p.From, To: p.From + runUp})
		}
	}
	whole, leading, trailing := over(job, pieces), over(job, before), over(job, after)
	leading.Passes = leading.Passes[:1]
	if err := lanes.Run(ctx, device, leading); err != nil {
		return false, err
	}
	forward := whole.Passes[0]
	for c, i := range cuts {
		guess := recur.StateOf(forward, leading.Passes[0].Final, c)[sums[0]:]
		copy(recur.StateOf(forward, forward.Initial, i)[sums[0]:], guess)
		copy(recur.StateOf(forward, trailing.Passes[0].Initial, c)[sums[0]:], guess)
	}
	if len(job.Passes) > 1 {
		if err := lanes.Run(ctx, device, trailing); err != nil {
			return false, err
		}
		for c, i := range cuts {
			reverse := whole.Passes[1]
			copy(recur.StateOf(reverse, reverse.Initial, i-1)[sums[1]:], recur.StateOf(reverse, trailing.Passes[1].Final, c)[sums[1]:])
		}
	}
	if err := lanes.Run(ctx, device, whole); err != nil {
		return false, err
	}
	for _, i := range cuts {
		for p, pass := range whole.Passes {
			ended, began := i-1+p, i-p
			if !slices.EqualFunc(recur.StateOf(pass, pass.Final, ended)[sums[p]:], recur.StateOf(pass, pass.Initial, began)[sums[p]:], s.agree) {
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
func joinSums(job, whole lanes.Job, pieces []recur.Piece, sums []int) bool {
	for i, p := range pieces {
		for n, pass := range job.Passes {
			total, part := recur.StateOf(pass, pass.Final, p.Lane), recur.StateOf(pass, whole.Passes[n].Final, i)
			switch {
			case n == 0 && recur.Failed(part):
				return false
			case p.From == 0:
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
