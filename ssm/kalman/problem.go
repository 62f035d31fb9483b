package kalman

import (
	"encoding/binary"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/bfgs"
	"github.com/mote/mote/ssm/internal/recur"
)

// problem is one likelihood to maximise: that of a component of a model, on one series or on several together.
type problem struct {
	component
	chart
	series  []int    // of the fit's data
	surveys []survey // of the component's columns
	steps   int      // at which one of those is observed
	spare   int      // values beyond those that the diffuse states take up
	// rounding is about how wrong a log-likelihood may be.
	rounding float64
	trend    *trendModel // nil if the model needs the general filter
	scalable bool        // no noise is held, so one factor on them all can be estimated at once
	rungs    int         // the starts of [problem.ladder]
	shape    string      // problems of one shape can share a job

	first int // the place of its first series in the data that [gather] returns

	best    bfgs.Run
	reached []float64 // the cost at which each start ended
	spiked  bool      // some start found that the likelihood has no bound
}

func newProblem(data Data, series []int, c component, start Model, surveys []survey, free partSet) *problem {
	p := &problem{component: c, chart: newChart(start, free), series: series, surveys: surveys, best: bfgs.Run{Cost: math.Inf(1)}}
	p.spare = spareValues(data.Series, series, c.columns, start.diffuseStates())
	longest := 1
	for _, i := range series {
		longest = max(longest, data.Len(i))
		for row := range slices.Chunk(data.At(i), data.Dim) {
			if slices.ContainsFunc(c.columns, func(column int) bool { return !math.IsNaN(row[column]) }) {
				p.steps++
			}
		}
	}
	p.scale(surveys, data.inputSizes(series), longest)
	for i, s := range surveys {
		// Each prediction error loses the last digit of its value, and each term of the sum its own.
		size, count := s.largest, float64(s.count)
		if start.absorbsShift(i) {
			size = s.spread
		}
		p.rounding += 2e-16*size*math.Sqrt(count/s.variance()) + 1e-15*count
	}
	p.scalable = (free.has(ProcessNoise, ProcessScale) || mat.Max(start.ProcessNoise) == 0) && (free.has(ObservationNoise) || mat.Max(start.ObservationNoise) == 0)
	p.trend, p.rungs = asTrend(&p.chart, free), p.countRungs()
	p.shape = p.describe()
	return p
}

// describe returns a key for the model's sizes, filter, kind of starts and coordinates.
func (p *problem) describe() string {
	s, order := p.start.sizes(), 0
	if p.trend != nil {
		order = p.trend.order
	}
	key := make([]byte, 0, 64)
	add := func(numbers ...int) {
		for _, n := range numbers {
			key = binary.AppendUvarint(key, uint64(n))
		}
	}
	add(s.states, s.seen, order, p.rungs, int(indicator(p.scalable)))
	for _, c := range p.coordinates {
		add(slices.Index(Parts(), c.part), c.row, c.col)
	}
	return string(key)
}

// gather copies the series and columns of problems of one shape, and tells each where its own begin.
// Where that leaves the likelihood as it is, a column is measured from its first value, so that an offset costs no digits.
func gather(data Data, problems []*problem) (own Data, err error) {
	var lengths []int
	for _, p := range problems {
		p.first = len(lengths)
		for _, i := range p.series {
			lengths = append(lengths, data.Len(i))
		}
	}
	if own.Series, err = recur.NewSeries(lengths, len(problems[0].columns)); err != nil {
		return own, err
	}
	if data.Inputs.Dim > 0 {
		if own.Inputs, err = recur.NewSeries(lengths, data.Inputs.Dim); err != nil {
			return own, err
		}
	}
	for _, p := range problems {
		for j, column := range p.columns {
			centred := p.start.absorbsShift(j)
			for k, i := range p.series {
				copyColumn(own.Series, p.first+k, j, data.At(i), data.Dim, column, centred)
			}
		}
		for k := 0; k < len(p.series) && data.Inputs.Dim > 0; k++ {
			copy(own.Inputs.At(p.first+k), data.Inputs.At(p.series[k]))
		}
	}
	return own, nil
}

func copyColumn(dst datasets.Series, series, to int, values []float64, dim, from int, centred bool) {
	origin, own := 0.0, dst.At(series)
	if at := nextObserved(values, dim, from); centred && at < len(values) {
		origin = values[at]
	}
	for t := range len(values) / dim {
		own[t*dst.Dim+to] = values[t*dim+from] - origin
	}
}

// sameMaximum is the difference in log-likelihood within which two starts agree. It is ten times what a
// converged start may fall short by, and far below any that a test of two models could tell.
const sameMaximum = 10 * bfgs.Negligible

// record takes in a finished run. Of runs that reach one maximum the first to converge is kept,
// so that parameters which the data cannot tell apart stay near the given start.
func (p *problem) record(r bfgs.Run) {
	p.reached = append(p.reached, r.Cost)
	margin := max(100*r.Tolerance, p.rounding)
	switch converged, before := r.Stop == ssm.Converged, p.best.Stop == ssm.Converged; {
	case r.Stop == ssm.Unbounded: // any other end is a better estimate, however high this one is
		p.reached[len(p.reached)-1], p.spiked, margin = math.Inf(1), true, math.Inf(1)
	case p.best.Stop == ssm.Unbounded:
		margin = math.Inf(-1)
	case converged && !before:
		margin = -bfgs.Negligible
	case before && !converged:
		margin = bfgs.Negligible
	}
	if p.best.X == nil || r.Cost < p.best.Cost-margin {
		p.best = r
		p.best.X, p.best.Trace = slices.Clone(r.X), slices.Clone(r.Trace)
	}
}

// settled reports whether further starts would add little: two have agreed, or the best was cut short.
func (p *problem) settled() bool { return p.agreed() > 1 || p.best.Stop == ssm.Capped }

// agreed counts the starts that reached the best maximum.
func (p *problem) agreed() (n int) {
	for _, cost := range p.reached {
		if cost <= p.best.Cost+max(sameMaximum, 10*p.best.Tolerance) {
			n++
		}
	}
	return n
}
