package structured

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/mle"
	"github.com/mote/mote/ssm/internal/recur"
	"github.com/mote/mote/ssm/kalman"
)

// The smoother gives the score by each element of each matrix (Koopman and Shephard 1992). The chain rule takes that
// through the stationary start, the expressions and the bounds.

// FitOptions adjusts [Fit].
type FitOptions struct {
	Starts int // counts the given model; by default, 4
	ssm.Limits
}

// Estimate is a fitted model. If its Stop is [ssm.Failed], Model is the start, marked as Unfitted.
type Estimate struct {
	Model Model
	ssm.Estimate
}

// Fit estimates the parameters by maximum likelihood: one model from all the series, or each of several from its own series.
// The starts share a structure, and the data is as for [Resolve].
func Fit(ctx context.Context, device lanes.Runner, data kalman.Data, starts []Model, o FitOptions) ([]Estimate, error) {
	const usualStarts, wordsAtOnce = 4, 1 << 22
	if len(starts) == 0 || slices.ContainsFunc(starts, func(m Model) bool { return m.structure != starts[0].structure }) {
		return nil, errors.New("a fit needs starts of one structure")
	}
	f := &fitter{structure: starts[0].structure, data: data, controls: starts[0].Controls(data.Inputs), pooled: len(starts) == 1}
	states, observed, _ := f.Dims()
	if _, err := recur.Match(data.Series, len(starts), observed); err != nil {
		return nil, err
	}
	if _, _, err := Resolve(starts, data, datasets.Series{}, 0); err != nil {
		return nil, err
	}
	search := mle.Search{Cost: f.costs, Starts: cmp.Or(o.Starts, usualStarts), Limits: o.Limits}
	for i, p := range starts[0].Parameters {
		if !p.Fixed {
			f.free, search.Names = append(f.free, i), append(search.Names, p.Name)
			search.Logarithmic = append(search.Logarithmic, p.Lower != nil && p.Upper != nil)
		}
	}
	if f.free == nil {
		return nil, errors.New("the model has no free parameter to fit")
	}
	search.Values = func(problem int, x []float64) []float64 { return lists.Pick(f.values(problem, x), f.free) }
	f.scorer = kalman.NewScorer(device, f.pattern(), search.Starts*data.Count())
	f.laneWords = 4 * (states + observed) * (states + observed)
	var estimates []Estimate
	for f.starts = range slices.Chunk(starts, max(wordsAtOnce/(search.Starts*(len(f.free)+8)*(len(f.free)+8)), 1)) {
		f.first = len(estimates)
		results, err := search.Maximise(ctx, f.problems(search.Starts))
		if err != nil {
			return nil, err
		}
		for i, r := range results {
			estimates = append(estimates, f.conclude(i, r))
		}
	}
	return estimates, nil
}

// fitter is one call of Fit.
type fitter struct {
	*structure
	data      kalman.Data
	controls  datasets.Series
	scorer    *kalman.Scorer
	free      []int // among the parameters
	pooled    bool
	laneWords int

	starts []Model // of the problems that are being solved
	first  int     // the series of the first of them
}

// pattern returns a model with neither 0 nor 1 in the place of an expression.
func (s *structure) pattern() kalman.Model {
	m := s.base.Clone()
	for _, p := range s.parts {
		for k := 0; k < len(p.places) && (p.name == kalman.Transition || p.name == kalman.Observation || p.name == kalman.Control); k++ {
			flat(m, p.name)[p.places[k]] = 0.5
		}
	}
	return m
}

func (f *fitter) seriesOf(problem int) []int {
	if f.pooled {
		return lists.Range(f.data.Count())
	}
	return []int{f.first + problem}
}

// axis maps a coordinate to a parameter, and gives the slope there. A lone bound is met at 0, by a square, so that a search can reach it.
func (p Parameter) axis(x float64) (value, slope float64) {
	switch low, high := p.bounds(); {
	case p.Lower != nil && p.Upper != nil:
		share := 1 / (1 + math.Exp(-x))
		return min(low+(high-low)*share, high), (high - low) * share * (1 - share)
	case p.Lower != nil:
		size := cmp.Or(p.Value-low, 1e-3*max(math.Abs(low), 1))
		return low + size*x*x, 2 * size * x
	case p.Upper != nil:
		size := cmp.Or(high-p.Value, 1e-3*max(math.Abs(high), 1))
		return high - size*x*x, -2 * size * x
	}
	return x, 1
}

// coordinate returns that of the parameter's value, moved by a standard normal number.
func (p Parameter) coordinate(z float64) float64 {
	const margin = 1e-4
	switch low, high := p.bounds(); {
	case p.Lower != nil && p.Upper != nil:
		share := min(max((p.Value-low)/(high-low), margin), 1-margin)
		return math.Log(share/(1-share)) + 1.5*z
	case p.Lower != nil || p.Upper != nil:
		return math.Exp(z)
	}
	return p.Value + z*cmp.Or(math.Abs(p.Value), 1)/2
}

// values returns those of all the parameters.
func (f *fitter) values(problem int, x []float64) []float64 {
	values := f.starts[problem].values()
	for j, i := range f.free {
		values[i], _ = f.starts[problem].Parameters[i].axis(x[j])
	}
	return values
}

func (f *fitter) problems(starts int) []mle.Problem {
	const candidatesForEach = 8
	problems := make([]mle.Problem, len(f.starts))
	for i, start := range f.starts {
		r := philox.Stream{Purpose: philox.Restarts}.Rand()
		for k := range 1 + candidatesForEach*(starts-1) {
			x := make([]float64, len(f.free))
			for j, at := range f.free {
				x[j] = start.Parameters[at].coordinate(float64(min(k, 1)) * r.NormFloat64())
			}
			problems[i].Candidates = append(problems[i].Candidates, x)
		}
		for _, series := range f.seriesOf(i) {
			problems[i].Steps += recur.Observed(datasets.NewSeries(f.data.Dim, f.data.At(series)))
		}
	}
	return problems
}

func (f *fitter) conclude(problem int, r mle.Result) Estimate {
	e, values := Estimate{Model: f.starts[problem], Estimate: r.Estimate}, 0
	for _, series := range f.seriesOf(problem) {
		for _, y := range f.data.At(series) {
			if !math.IsNaN(y) {
				values++
			}
		}
	}
	switch diffuse := len(slices.DeleteFunc(slices.Clone(f.base.Diffuse), func(is bool) bool { return !is })); {
	case e.Model.hopeless != "":
		e.Stop, e.Model.Unfitted = ssm.Failed, e.Model.hopeless
	case values < len(f.free)+diffuse:
		e.Stop, e.Model.Unfitted = ssm.Failed, "there are fewer values than unknowns"
	case e.Stop == ssm.Failed:
		e.Model.Unfitted = "no start gives the data a likelihood"
	default:
		e.Model.Unfitted, e.Model.Parameters = "", slices.Clone(e.Model.Parameters)
		for j, i := range f.free {
			p := &e.Model.Parameters[i]
			if p.Value, p.StandardError = e.Estimates[j].Value, nil; !math.IsNaN(e.Estimates[j].StandardError) {
				p.StandardError = new(e.Estimates[j].StandardError)
			}
		}
	}
	return e
}

// trial is a point of a problem, on one series.
type trial struct {
	point, series int
	values        []float64
}

// costs is a cost for package mle. It takes as many lanes at once as memory allows.
func (f *fitter) costs(ctx context.Context, problems []int, points, costs, gradients []float64) error {
	const wordsAtOnce = 1 << 22
	clear(costs)
	clear(gradients)
	dim, words := len(f.free), 0
	var trials []trial
	for i, problem := range problems {
		values := f.values(problem, points[i*dim:][:dim])
		for _, series := range f.seriesOf(problem) {
			trials, words = append(trials, trial{i, series, values}), words+f.laneWords
			for _, p := range f.varying {
				words += 2 * len(flat(f.base, p.name)) * f.data.Len(series)
			}
			if words < wordsAtOnce {
				continue
			}
			if err := f.score(ctx, trials, costs, gradients); err != nil {
				return err
			}
			trials, words = nil, 0
		}
	}
	if err := f.score(ctx, trials, costs, gradients); err != nil {
		return err
	}
	for k := range gradients {
		_, slope := f.starts[problems[k/dim]].Parameters[f.free[k%dim]].axis(points[k])
		gradients[k] *= slope
	}
	return nil
}

// wanted returns the parts whose gradients the chain rule needs.
func (s *structure) wanted() (parts []kalman.Part) {
	for _, p := range s.parts {
		parts = append(parts, p.name)
	}
	if len(s.settling) > 0 {
		parts = append(parts, kalman.Transition, kalman.ProcessNoise, kalman.InitialCovariance)
	}
	if len(s.settling) > 0 && s.base.StateOffset != nil {
		parts = append(parts, kalman.InitialMean, kalman.StateOffset)
	}
	return parts
}

// score adds some trials to their points' costs, and to the gradients by the free parameters.
func (f *fitter) score(ctx context.Context, trials []trial, costs, gradients []float64) error {
	trials, models, data, series := f.prepare(trials, costs)
	var parts []kalman.Part
	if len(gradients) > 0 {
		parts = f.wanted()
	}
	g, err := f.scorer.Gradient(ctx, data, series, models, parts...)
	if err != nil {
		return err
	}
	for lane, t := range trials {
		costs[t.point] -= g.LogLikelihoods[lane]
		if parts == nil || g.Failures[lane] != nil || f.data.Len(t.series) == 0 {
			continue
		}
		f.unsettle(models[lane], func(name kalman.Part) []float64 { return g.Parts[name].At(lane) })
		sum := make([]float64, len(t.values))
		for _, p := range f.parts {
			by := g.Parts[p.name]
			_ = f.walk(p, t.values, f.data.Inputs, t.series, by.Len(lane), func(step int, point []float64) error {
				p.addGradient(sum, point, by.At(lane)[step*by.Dim:])
				return nil
			})
		}
		for j, i := range f.free {
			gradients[t.point*len(f.free)+j] -= sum[i]
		}
	}
	return nil
}

// prepare returns the trials that have valid models, with their lanes. The others get an infinite cost.
func (f *fitter) prepare(all []trial, costs []float64) (trials []trial, models []kalman.Model, data kalman.Data, series []int) {
	varying := make([][]float64, len(f.varying))
	var shared kalman.Model
	var invalid error
	for i, t := range all {
		if i == 0 || t.point != all[i-1].point {
			shared, invalid = f.at(t.values)
		}
		m, err, longer := shared, invalid, slices.Clone(varying)
		if f.Varies() {
			m = m.Clone()
		}
		for k := 0; k < len(varying) && err == nil; k++ {
			if longer[k], err = f.appendSteps(varying[k], f.varying[k], t.values, f.data.Inputs, t.series, f.data.Len(t.series)); err == nil {
				makeTypical(m, f.varying[k], longer[k][len(varying[k]):])
			}
		}
		if err != nil {
			costs[t.point] = math.Inf(1)
			continue
		}
		trials, models, series, varying = append(trials, t), append(models, m), append(series, t.series), longer
	}
	if !f.Varies() || trials == nil {
		return trials, models, kalman.Data{Series: f.data.Series, Inputs: f.controls}, series
	}
	// The matrices that vary go by series, so each lane needs a copy of its own.
	data = kalman.Data{Series: pick(f.data.Series, series), Inputs: pick(f.controls, series), Varying: map[kalman.Part]datasets.Series{}}
	for k, p := range f.varying {
		data.Varying[p.name] = datasets.Series{Values: varying[k], Offsets: data.Offsets, Dim: len(flat(f.base, p.name))}
	}
	return trials, models, data, lists.Range(len(series))
}

func pick(s datasets.Series, series []int) datasets.Series {
	if s.Dim == 0 {
		return s
	}
	picked := make([][]float64, len(series))
	for k, i := range series {
		picked[k] = s.At(i)
	}
	return datasets.NewSeries(s.Dim, picked...)
}
