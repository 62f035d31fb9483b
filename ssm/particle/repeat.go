package particle

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/internal/nulljson"
	"github.com/mote/mote/ssm"
)

// MaxRepeated is the most filters, in all, that [Engine.Repeat] runs.
const MaxRepeated = 1 << 24

// Repeated is the scores of filters that each ran several times.
type Repeated struct {
	// Scores has the log of each filter's mean likelihood, which is still unbiased. A filter fails if that
	// rests on a few runs that collapsed. Invalid counts all the runs, and Effective is that of the first.
	Scores
	Runs [][]float64 // the log-likelihoods, [filter][run]
	// Spreads is their standard deviation for each filter: NaN if there was one run, or any had only zero weights.
	Spreads []float64
}

// MarshalJSON writes null for a number that is not finite.
func (r Repeated) MarshalJSON() ([]byte, error) { return nulljson.Struct(r) }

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
	all := b
	all.Filters = slices.Repeat(b.Filters, times)
	runs, err := e.run(ctx, all, Wanted{Progress: progress}, score)
	if err != nil {
		return Repeated{}, err
	}
	effective := runs.result.Effective
	offsets := effective.Offsets[:n+1]
	r := Repeated{Scores: e.newScores(n, datasets.Series{Values: effective.Values[:offsets[n]], Offsets: offsets, Dim: 1})}
	for i := range n {
		r.pool(i, runs)
	}
	if err := r.rerunFailed(ctx, runs, b); err != nil {
		return Repeated{}, err
	}
	return r, nil
}

// pool takes in the runs of the next filter, which lie as many apart as there are filters.
//
// A run that has collapsed is still unbiased, so it counts. But if such runs
// have most of the likelihood, and only a few of them do, the mean is no better.
func (r *Repeated) pool(filter int, all *run) {
	const fewestRuns = 20 // effective ones, as for a filter's particles
	p, n := &all.result, len(r.Invalid)
	var logs []float64
	for k := filter; k < len(p.LogLikelihoods); k += n {
		logs = append(logs, p.LogLikelihoods[k])
		r.Invalid[filter] += p.Invalid[k]
	}
	r.Runs, r.Spreads = append(r.Runs, logs), append(r.Spreads, stat.StdDev(logs, nil))
	times, total := float64(len(logs)), floats.LogSumExp(logs)

	var squares, collapsed, own float64 // the sum of the squared shares, the share of collapsed runs, and the mean estimated variance
	var failure *ssm.Failure
	for i, log := range logs {
		k, share := filter+i*n, math.Exp(log-total)
		squares += share * share
		if f := all.firstFailure(k); f != nil {
			failure, collapsed = cmp.Or(failure, f), collapsed+share
		}
		if log > impossible {
			own += logVariance(p.LogLikelihoodErrors[k]) / times
		}
	}
	if total == impossible || collapsed > 0.5 && 1/squares < fewestRuns {
		r.LogLikelihoods[filter], r.LogLikelihoodErrors[filter], r.Failures[filter] = impossible, math.NaN(), failure
		return
	}
	// Few runs say little of their spread, so the variance is at least that of a mean of log-normals with the runs' own.
	variance := own + math.Log1p(math.Expm1(-own)*(1-1/times))
	if spread := (times*squares - 1) / (times - 1); times > 1 && !(variance > spread) { // unchecked runs have none of their own
		variance = max(spread, 0)
	}
	r.LogLikelihoods[filter], r.LogLikelihoodErrors[filter] = total-math.Log(times), logError(variance)
}
