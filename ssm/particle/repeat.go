package particle

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/lists"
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
	filters, err := b.filters(e.model)
	if err != nil {
		return Repeated{}, err
	}
	n := len(filters)
	if err := advice.Within("Repeats", times, 1, max(MaxRepeated/n, 1)); err != nil {
		return Repeated{}, err
	}
	b.Filters = slices.Repeat(filters, times)
	all, err := e.newRun(new(Posterior), b, Wanted{Progress: progress}, scoring)
	if err != nil {
		return Repeated{}, err
	}
	effective := all.result.Effective
	effective.Values, effective.Offsets = effective.Values[:effective.Offsets[n]], effective.Offsets[:n+1]
	r := Repeated{newScores(n, effective), make([][]float64, n), make([]float64, n)}
	err = all.withReruns(&r.Scores, func(filters []int) error {
		var runs []int
		for _, i := range filters {
			for k := range times {
				runs = append(runs, i+k*n)
			}
		}
		if err := all.sweep(ctx, runs); err != nil {
			return err
		}
		for own := range slices.Chunk(runs, times) {
			r.pool(all, own)
		}
		return nil
	})
	return r, err
}

// pool takes in the runs of one filter, whose number is that of the first. A run that has collapsed is still
// unbiased, so it counts. But if such runs have most of the likelihood, and only a few of them do, the mean is no better.
func (r *Repeated) pool(all *run, runs []int) {
	const fewestRuns = 20 // effective ones, as for a filter's particles
	filter, p := runs[0], all.result
	logs := lists.Pick(p.LogLikelihoods, runs)
	times, total := float64(len(logs)), floats.LogSumExp(logs)
	r.Runs[filter] = logs
	r.Spreads[filter] = stat.StdDev(logs, nil)
	r.Particles[filter] = all.Particles
	r.Invalid[filter] = 0

	var squares, collapsed float64 // the sum of the runs' squared shares of the likelihood, and the share of those that collapsed
	var own float64                // the mean of their estimated variances
	var failure *ssm.Failure
	for _, k := range runs {
		r.Invalid[filter] += p.Invalid[k]
		share := math.Exp(p.LogLikelihoods[k] - total)
		squares += share * share
		if f := all.firstFailure(k); f != nil {
			failure = cmp.Or(failure, f)
			collapsed += share
		}
		if p.Failures[k] == nil {
			own += logVariance(p.LogLikelihoodErrors[k]) / times
		}
	}
	if total == impossible || collapsed > 0.5 && 1/squares < fewestRuns {
		r.fail(filter, failure)
		return
	}
	// Few runs say little of their spread, so the variance is at least that of a mean of log-normals with the runs' own.
	variance := own + math.Log1p(math.Expm1(-own)*(1-1/times))
	if spread := (times*squares - 1) / (times - 1); times > 1 && !(variance > spread) { // Unchecked runs have none of their own.
		variance = max(spread, 0)
	}
	r.Failures[filter] = nil
	r.LogLikelihoods[filter] = total - math.Log(times)
	r.LogLikelihoodErrors[filter] = logError(variance)
}
