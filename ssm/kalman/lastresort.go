package kalman

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
)

// precisely does a task with the precise filter, on the CPU. A forecast has results for the steps of future, which follow the batch's.
// faded says that a diffuse state may have faded past what the forms hold.
func (e *Engine) precisely(ctx context.Context, b batch, future Data, v variant, faded bool) (o outcome, err error) {
	lengths, dims := b.Lengths, [slots]int{}
	spreadDim := func(n int) int { return [...]int{0, n, n * n}[v.spread] }
	if v.task != score {
		dims[meanSlot], dims[spreadSlot] = e.states, spreadDim(e.states)
	}
	switch v.task {
	case forecast:
		lengths, dims[seenMeanSlot], dims[seenSpreadSlot] = recur.Pick(recur.Lengths(future.Series), b.series), e.seen, spreadDim(e.seen)
	case expect:
		dims[lagSlot] = e.states * e.states
	}
	for slot, dim := range dims {
		if dim > 0 && err == nil {
			o.results[slot], err = recur.NewSeries(lengths, dim)
		}
	}
	if err != nil {
		return o, err
	}
	o.Scores = recur.NewScores(len(b.series))
	errs := make([]error, len(b.series))
	parallel.Each(len(b.series), func(lane int) {
		l := preciseLane{variant: v, faded: faded, to: &o, lane: lane, data: joined(b.series[lane], b.data, future)}
		if v.task == forecast {
			l.first = b.Lengths[lane]
		}
		errs[lane] = l.run(ctx, e.given[b.Model(lane)])
	})
	return o, cmp.Or(errs...)
}

// joined returns one series, followed by its future if that is not empty.
func joined(series int, past, future Data) Data {
	join := func(a, b datasets.Series) datasets.Series {
		switch {
		case a.Dim == 0:
			return a
		case b.Dim == 0:
			return datasets.NewSeries(a.Dim, a.At(series))
		}
		return datasets.NewSeries(a.Dim, slices.Concat(a.At(series), b.At(series)))
	}
	return Data{join(past.Series, future.Series), join(past.Inputs, future.Inputs)}
}

// preciseLane writes one lane of an outcome.
type preciseLane struct {
	variant
	to          *outcome
	lane, first int // first is the step at which the results start
	data        Data
	faded       bool
}

func (l preciseLane) run(ctx context.Context, m Model) error {
	logLikelihood, failure, err := l.widen(ctx, m)
	l.to.LogLikelihoods[l.lane], l.to.Failures[l.lane] = logLikelihood, failure
	if failure != nil {
		l.to.LogLikelihoods[l.lane] = math.Inf(-1)
		from := max(failure.Step-l.first, 0)
		if l.task >= smooth {
			from = 0
		}
		for _, s := range l.to.results {
			recur.Spoil(s, l.lane, from)
		}
	}
	return err
}

// widen tries wider priors until one is clearly infinite, or the work is too much.
func (l preciseLane) widen(ctx context.Context, m Model) (float64, *ssm.Failure, error) {
	if m.Unfitted != "" {
		return 0, &ssm.Failure{Reason: m.Unfitted}, nil
	}
	for exponent, work := firstExponent, 0.0; ; exponent *= 2 {
		f := newPreciseFilter(m, exponent)
		f.work += work
		switch failure, err := l.try(ctx, f); {
		case errors.Is(err, errTooFaint) && !m.diffuse():
			return 0, &ssm.Failure{Reason: errTooFine.Error()}, nil
		case errors.Is(err, errTooFaint):
			return 0, &ssm.Failure{Reason: err.Error()}, nil
		case !errors.Is(err, errUnclear):
			return f.logLikelihood, failure, err
		}
		work = f.work
	}
}

func (l preciseLane) try(ctx context.Context, f *preciseFilter) (*ssm.Failure, error) {
	if all := f.states + f.seen; l.task >= smooth {
		const bytesForElement = 1000 // of two covariances, with the collector's slack
		if memory.Check("", int64(l.data.Steps()*all*all)*bytesForElement) != nil {
			return nil, errTooFaint
		}
	}
	var steps []preciseStep
	failure, err := f.run(ctx, l.data, 0, func(t int, s preciseStep) {
		switch {
		case l.task >= smooth:
			steps = append(steps, s)
		case l.task != score && t >= l.first:
			l.write(f, meanSlot, spreadSlot, t, s.filtered)
		}
		if l.task == forecast && t >= l.first {
			offset := bigColumn(orZeros(f.model.ObservationOffset, f.seen)...)
			seen := gaussian{f.plus(offset, f.observation, s.filtered.mean), f.times(f.observation, s.filtered.covariance, f.observation.transposed())}
			l.write(f, seenMeanSlot, seenSpreadSlot, t, seen)
		}
	})
	if failure != nil || err != nil {
		return failure, err
	}
	if l.faded && f.mayHaveFaded() {
		return nil, errUnclear
	}
	return nil, f.smooth(ctx, steps, l.spread, l.task == expect, func(t int, smoothed gaussian, lag bigMatrix) {
		l.write(f, meanSlot, spreadSlot, t, smoothed)
		for i := range l.row(lagSlot, t) {
			l.row(lagSlot, t)[i] = lag.at(i/f.states, i%f.states)
		}
	})
}

func (l preciseLane) row(slot, t int) []float64 {
	s := l.to.results[slot]
	if s.Dim == 0 {
		return nil
	}
	return s.At(l.lane)[(t-l.first)*s.Dim:][:s.Dim]
}

func (l preciseLane) write(f *preciseFilter, means, spreads, t int, g gaussian) {
	f.moments(g, l.row(means, t), l.row(spreads, t), l.spread)
}

// moments rounds the first of a Gaussian's variables, as many as there is room for.
func (f *preciseFilter) moments(g gaussian, means, spreads []float64, spread Spread) {
	for i := range means {
		means[i] = g.mean.at(i, 0)
	}
	for at := range spreads {
		i, j := at/len(means), at%len(means)
		if spread == Variances {
			i, j = at, at
		}
		spreads[at] = f.limit(g.covariance, i, j)
	}
}

// limit returns an element of a covariance, as infinite or zero if that is what it stands for.
func (f *preciseFilter) limit(covariance bigMatrix, i, j int) float64 {
	v := covariance.at(i, j)
	switch {
	case v != 0 && f.anyDiffuse() && covariance.values[i*covariance.cols+j].MantExp(nil) > f.exponent/2:
		return math.Copysign(math.Inf(1), v)
	case math.Abs(v) < recur.InfinitesimalBelow:
		return 0
	}
	return v
}
