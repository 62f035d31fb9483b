package particle

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/ssm/internal/recur"
)

// MaxRepeated is the most filters, in all, that [Engine.Repeat] runs.
const MaxRepeated = 1 << 24

// Repeated is the scores of filters that each ran several times.
type Repeated struct {
	// Scores has the log of each filter's mean likelihood, which is still unbiased. A filter fails only if it
	// did every time. Invalid counts all the runs, and Effective is that of the first.
	Scores
	Runs [][]float64 // the log-likelihoods, [filter][run]
	// Spreads is their standard deviation for each filter: NaN if there was one run, or any failed.
	Spreads []float64
}

// Repeat scores each filter that many times, with other random numbers, all in one batch.
// progress is nil, or as in [Wanted].
func (e *Engine) Repeat(ctx context.Context, b Batch, times int, progress func(done, total int)) (Repeated, error) {
	b, err := e.checked(b)
	if err != nil {
		return Repeated{}, err
	}
	n := len(b.Filters)
	if err := config.Within("the number of repeats", times, 1, max(MaxRepeated/n, 1)); err != nil {
		return Repeated{}, err
	}
	b.Filters = slices.Repeat(b.Filters, times)
	all, err := e.posterior(ctx, b, Wanted{Progress: progress}, score)
	if err != nil {
		return Repeated{}, err
	}
	offsets := all.Effective.Offsets[:n+1]
	r := Repeated{Scores: Scores{recur.NewScores(n), make([]int, n), datasets.Series{Values: all.Effective.Values[:offsets[n]], Offsets: offsets, Dim: 1}}}
	for i := range n {
		runs := make([]float64, times)
		for k := range runs {
			runs[k], r.Invalid[i] = all.LogLikelihoods[k*n+i], r.Invalid[i]+all.Invalid[k*n+i]
		}
		if r.LogLikelihoods[i] = floats.LogSumExp(runs) - math.Log(float64(times)); r.LogLikelihoods[i] == impossible {
			r.Failures[i] = all.Failures[i]
		}
		r.Runs, r.Spreads = append(r.Runs, runs), append(r.Spreads, stat.StdDev(runs, nil))
	}
	return r, nil
}
