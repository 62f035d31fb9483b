package particle

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/nulljson"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
)

// Scores is the status of each filter, and an estimate of its log-likelihood, whose exponential is unbiased.
type Scores struct {
	ssm.Scores
	// LogLikelihoodErrors is the Monte Carlo error of each: a root mean square, which includes the bias of the log.
	LogLikelihoodErrors []float64
	// Particles is how many each filter had in its last run.
	Particles []int
	// Invalid counts, over all steps, the particles whose state or weight was NaN or infinite. They got no weight.
	Invalid []int
	// Effective is the effective sample size at each step, before any resampling.
	Effective datasets.Series
}

func newScores(n int, effective datasets.Series) Scores {
	return Scores{recur.NewScores(n), make([]float64, n), make([]int, n), make([]int, n), effective}
}

// TotalError returns the Monte Carlo error of the whole batch's log-likelihood.
func (s Scores) TotalError() float64 {
	variance := 0.0
	for _, e := range s.LogLikelihoodErrors {
		variance += logVariance(e)
	}
	return logError(variance)
}

// logError returns the root mean square error of a log-likelihood of that variance.
// The likelihood is unbiased and about log-normal, so its log is too low by half the variance.
func logError(variance float64) float64 { return math.Sqrt(variance + variance*variance/4) }

// logVariance is the inverse of logError.
func logVariance(e float64) float64 { return 2 * e * e / (1 + math.Hypot(1, e)) }

// MarshalJSON writes null for a number that is not finite.
func (s Scores) MarshalJSON() ([]byte, error) { return nulljson.Struct(s) }

// Wanted is what to tell of each step, beyond the moments.
type Wanted struct {
	Quantiles []float64 // their probabilities
	Cloud     int       // particles of equal weight, to draw a picture of
	Paths     int       // of a smoother: whole trajectories, at most one for each particle
	// Progress, if set, is told how many steps are done, of all the filters.
	Progress func(done, total int)
}

// needsParticles reports whether the lanes must write out all their particles.
func (w Wanted) needsParticles() bool { return len(w.Quantiles) > 0 || w.Cloud > 0 || w.Paths > 0 }

// Posterior is the distribution of the states, with a series for each filter. What a failure leaves undefined is NaN.
type Posterior struct {
	Scores
	Means, Variances datasets.Series
	MeanErrors       datasets.Series // the Monte Carlo standard error of each mean
	Quantiles        datasets.Series // [state][quantile] at each step
	Cloud            datasets.Series // [particle][state] at each step
	Paths            datasets.Series // path p of filter i is series i·Wanted.Paths + p
	// Variety is about the effective number of particles that a smoother's paths pass through at each
	// step. Where moves have little noise it can be tiny, and the results rough, whatever Effective is.
	Variety datasets.Series
}

// MarshalJSON writes null for a number that is not finite.
func (p Posterior) MarshalJSON() ([]byte, error) { return nulljson.Struct(p) }

// allocate sizes the results, and leaves empty those that are not wanted.
func (r *run) allocate() (err error) {
	var lengths, pathLengths []int
	for _, f := range r.filters {
		lengths = append(lengths, r.data.Len(f.Series))
		pathLengths = append(pathLengths, slices.Repeat([]int{r.data.Len(f.Series)}, r.Paths)...)
	}
	resize := func(s *datasets.Series, wanted bool, lengths []int, dim int) {
		if !wanted {
			*s = datasets.Series{}
		} else if err == nil {
			err = recur.Resize(s, lengths, dim)
		}
	}
	p, dim := r.result, len(r.model.States)
	p.Scores = newScores(len(lengths), p.Effective)
	resize(&r.status, true, lengths, statusWords)
	resize(&p.Effective, true, lengths, 1)
	resize(&p.Means, r.task != scoring, lengths, dim)
	resize(&p.Variances, r.task != scoring, lengths, dim)
	resize(&p.MeanErrors, r.task != scoring, lengths, dim)
	resize(&p.Variety, r.task == smoothing, lengths, 1)
	resize(&p.Quantiles, len(r.Quantiles) > 0, lengths, dim*len(r.Quantiles))
	resize(&p.Cloud, r.Cloud > 0, lengths, dim*r.Cloud)
	resize(&p.Paths, r.Paths > 0, pathLengths, dim)
	return err
}

func (r *run) statusAt(filter, step int) []float64 { return r.status.At(filter)[step*statusWords:] }

// addUp makes a filter's scores from the status of its steps, and fails it where all its weights were zero.
func (r *run) addUp(filter int) {
	p := r.result
	p.Failures[filter] = nil
	p.LogLikelihoods[filter] = 0
	p.Invalid[filter] = 0
	p.Particles[filter] = r.Particles
	if r.Unchecked {
		recur.Spoil(p.MeanErrors, filter, 0)
	}
	for step := range r.status.Len(filter) {
		status := r.statusAt(filter, step)
		p.LogLikelihoods[filter] += status[incrementWord]
		p.LogLikelihoodErrors[filter] = logError(status[varianceWord])
		p.Invalid[filter] += int(status[invalidWord])
		p.Effective.At(filter)[step] = status[effectiveWord]
		if !(status[incrementWord] > impossible) {
			reason := r.whyWeightless(r.filters[filter].Series, step, int(status[invalidWord]))
			r.fail(filter, &ssm.Failure{Step: step, Reason: reason})
			return
		}
	}
}

func (r *run) whyWeightless(series, step, invalid int) string {
	for j, name := range r.model.Inputs {
		if v := r.data.Inputs.At(series)[step*r.data.Inputs.Dim+j]; invalid > 0 && !numeric.Finite(v) {
			return fmt.Sprintf("the input %s is missing or infinite", name)
		}
	}
	if invalid > 0 {
		return fmt.Sprintf("the weights collapsed, and the state or weight of %d particles is NaN or infinite: "+
			"check the model's scales and logarithms", invalid)
	}
	var seen []string
	for j, name := range r.model.Observed {
		if v := r.data.At(series)[step*r.data.Dim+j]; !math.IsNaN(v) {
			seen = append(seen, fmt.Sprintf("%s = %v", name, v))
		}
	}
	const few = 4
	if len(seen) > few {
		seen = append(seen[:few], "…")
	}
	return fmt.Sprintf("the weights collapsed: the observation (%s) is impossible under every particle; "+
		"check that its distribution can give that value, or use more particles or heavier tails", strings.Join(seen, ", "))
}

func (s *Scores) fail(filter int, f *ssm.Failure) {
	s.Failures[filter] = f
	s.LogLikelihoods[filter] = impossible
	s.LogLikelihoodErrors[filter] = math.NaN()
}

// fail sets to NaN what a failure leaves undefined.
func (r *run) fail(filter int, f *ssm.Failure) {
	p, from := r.result, f.Step
	p.fail(filter, f)
	recur.Spoil(p.Effective, filter, from)
	if r.task == smoothing {
		from = 0
	}
	for _, s := range []datasets.Series{p.Means, p.Variances, p.MeanErrors, p.Quantiles, p.Cloud, p.Variety} {
		recur.Spoil(s, filter, from)
	}
	for path := range r.Paths {
		recur.Spoil(p.Paths, filter*r.Paths+path, 0)
	}
}
