package hmm

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// worthCutting also cuts a long series among many, if it would keep most of 64 cores waiting and the chain mixes.
func (e *Engine) worthCutting(lengths []int, wide bool) bool {
	const long, cores = 1 << 14, 64
	if len(lengths) < recur.FewLanes {
		return recur.WorthCutting(lengths, wide)
	}
	total := 0
	for _, n := range lengths {
		total += n
	}
	return slices.Max(lengths) >= max(long, total/cores) && !slices.ContainsFunc(e.programs.Models, func(m Model) bool {
		classes, _ := m.Classes()
		return len(classes) != 1 || classes[0].Period != 1
	})
}

// runInPieces reports whether it has done the job. sums gives, for each pass, how many
// words at the front of its state add up over time.
func runInPieces(ctx context.Context, device lanes.Runner, job lanes.Job, s space, sums []int) (bool, error) {
	joint := func(sums int, add func(total, part []float64)) recur.Joint {
		return recur.Joint{Sums: sums, Add: add, Agree: func(ended, began, _ []float64) bool {
			return slices.EqualFunc(ended[sums:], began[sums:], s.agree)
		}}
	}
	return recur.RunInPieces(ctx, device, job, joint(sums[0], joinTallies), joint(sums[1], floats.Add))
}

func joinTallies(total, part []float64) {
	recur.JoinTallies(total, part)
	total[doubtWord] = min(total[doubtWord], part[doubtWord])
}

// agree allows for rounding, but not where that could break a tie between paths.
func (s space) agree(a, b float64) bool {
	if s == scaled {
		return math.Abs(a-b) <= 1e-12*a
	}
	return a == b || s == logarithmic && math.Abs(a-b) <= 1e-12
}
