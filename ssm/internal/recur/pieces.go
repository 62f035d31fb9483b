package recur

import (
	"context"
	"slices"

	"github.com/mote/mote/kernels/lanes"
)

// A few long series would leave most lanes idle, so they are cut into pieces that run side
// by side. A filter usually forgets: a short run up to a cut gives the state there. That is
// only a guess, so each piece must end in the state that its neighbour began with, or
// else the series run whole.

const (
	// FewLanes is the number of series from which none is cut.
	FewLanes = 8

	shortestCut               = 1024 // a shorter series gains little, and keeps the bits that it has in any batch
	shortestPiece, usualPiece = 128, 8192
	mostStateWords            = 1 << 22 // of all the pieces
)

// Joint says how the pieces of a pass fit together.
type Joint struct {
	// Sums is how many words at the front of the state add up over time. The others are forgotten.
	Sums int
	// Kept is how many words after those keep the values that the first piece gives them.
	Kept int
	// Add adds the sums of a state to those of another.
	Add func(total, part []float64)
	// Agree reports whether two states at a cut differ by no more than rounding, their sums apart.
	// It is also given the forward pass's state there.
	Agree func(ended, began, forward []float64) bool
}

// WorthCutting asks more of lanes that could run wide, since short pieces are half run-up.
func WorthCutting(lengths []int, wide bool) bool {
	if len(lengths) == 0 || len(lengths) >= FewLanes {
		return false
	}
	return slices.Max(lengths) >= 4*shortestCut || !wide && slices.Max(lengths) >= shortestCut
}

// RunInPieces reports whether it has done a job of a forward pass, whose state starts with a
// tally, and perhaps a reverse one. It has not if a piece failed.
func RunInPieces(ctx context.Context, device lanes.Runner, job lanes.Job, joints ...Joint) (bool, error) {
	total := 0
	for _, n := range job.Lengths {
		total += n
	}
	longest := max(total/16, shortestPiece)
	size := usualPiece
	for _, pass := range job.Passes {
		size = max(size, total/(mostStateWords/len(pass.Program.State)+1))
	}
	for runUp := max(min(longest, size)/8, shortestPiece/2); ; runUp = min(8*runUp, longest/2) { // a slow filter needs longer
		c, size := cutting{device: device, job: job, joints: joints, runUp: runUp}, min(8*runUp, longest)
		for lane, n := range job.Lengths {
			for i, parts := 0, max(n/size, 1); i < parts; i++ {
				c.pieces = append(c.pieces, Piece{lane, i * n / parts, (i + 1) * n / parts})
			}
		}
		if done, err := c.run(ctx); done || err != nil || 4*runUp > longest {
			return done, err
		}
	}
}

type cutting struct {
	device lanes.Runner
	job    lanes.Job
	joints []Joint // by pass
	pieces []Piece // of each lane, in order
	runUp  int
}

// over returns the job on some pieces. Those at which a pass starts have the job's first state, and the others empty sums.
func (c cutting) over(pieces []Piece) lanes.Job {
	passes := make([]lanes.Pass, len(c.job.Passes))
	for i, pass := range c.job.Passes {
		var first []float64
		for _, p := range pieces {
			sums := c.joints[i].Sums
			if c.starts(pass, p) {
				sums = 0
			}
			first = append(append(first, pass.Program.Initial[c.job.Model(p.Lane)][:sums]...), c.job.First(pass, p.Lane)[sums:]...)
		}
		passes[i] = lanes.Pass{Program: pass.Program, Reverse: pass.Reverse, Initial: first, Final: make([]float64, len(first))}
	}
	return Cut(c.job, pieces, passes...)
}

func (c cutting) starts(pass lanes.Pass, p Piece) bool {
	return !pass.Reverse && p.From == 0 || pass.Reverse && p.To == c.job.Lengths[p.Lane]
}

func (c cutting) run(ctx context.Context) (bool, error) {
	var cuts []int // the pieces that follow one
	var before, after []Piece
	for i, p := range c.pieces {
		if p.From > 0 {
			cuts = append(cuts, i)
			before, after = append(before, Piece{p.Lane, p.From - c.runUp, p.From}), append(after, Piece{p.Lane, p.From, p.From + c.runUp})
		}
	}
	whole, leading, trailing := c.over(c.pieces), c.over(before), c.over(after)
	guess := func(pass int, to lanes.Job, piece int, from lanes.Job, cut int) {
		p, sums := to.Passes[pass], c.joints[pass].Sums
		copy(StateOf(p, p.Initial, piece)[sums:], StateOf(p, from.Passes[pass].Final, cut)[sums:])
	}
	leading.Passes = leading.Passes[:1]
	err := lanes.Run(ctx, c.device, leading)
	for cut, i := range cuts {
		guess(0, whole, i, leading, cut)
		guess(0, trailing, cut, leading, cut)
	}
	if len(whole.Passes) > 1 && err == nil {
		err = lanes.Run(ctx, c.device, trailing)
		for cut, i := range cuts {
			guess(1, whole, i-1, trailing, cut)
		}
	}
	if err == nil {
		err = lanes.Run(ctx, c.device, whole)
	}
	if err != nil || !c.fits(whole) {
		return false, err
	}
	c.join(whole)
	return true, nil
}

func (c cutting) fits(whole lanes.Job) bool {
	for i, piece := range c.pieces {
		forward := StateOf(whole.Passes[0], whole.Passes[0].Initial, i)
		for p, pass := range whole.Passes {
			if p == 0 && Failed(StateOf(pass, pass.Final, i)) ||
				piece.From > 0 && !c.joints[p].Agree(StateOf(pass, pass.Final, i-1+p), StateOf(pass, pass.Initial, i-p), forward) {
				return false
			}
		}
	}
	return true
}

// join gives each lane the sums of its pieces, and the rest of the state in which its last one ended.
func (c cutting) join(whole lanes.Job) {
	for p, pass := range c.job.Passes {
		order, joint := slices.All(c.pieces), c.joints[p]
		if pass.Reverse {
			order = slices.Backward(c.pieces)
		}
		for i, piece := range order {
			total, part := StateOf(pass, pass.Final, piece.Lane), StateOf(pass, whole.Passes[p].Final, i)
			if c.starts(pass, piece) {
				copy(total, part)
			} else {
				joint.Add(total[:joint.Sums], part[:joint.Sums])
				copy(total[joint.Sums+joint.Kept:], part[joint.Sums+joint.Kept:])
			}
		}
	}
}
