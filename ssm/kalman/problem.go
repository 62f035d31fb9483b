package kalman

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/bfgs"
	"github.com/mote/mote/ssm/internal/recur"
)

// problem is one likelihood to maximise: that of a component of a model, on one series or on several together.
type problem struct {
	component
	*chart
	blocks  []problemBlock
	method  Method
	series  []int    // of the fit's data
	surveys []survey // of the component's columns
	centred []bool   // of each of those, that it is measured from its first value, so that an offset costs no digits
	steps   int      // at which one of those is observed
	spare   int      // values beyond those that the diffuse states take up
	// rounding is about how wrong a log-likelihood may be.
	rounding float64
	order    int  // see [Model.trendOrder]
	scalable bool // no noise is held, so one factor on them all can be estimated at once
	rungs    int  // the starts of [problem.ladder]
	shape    shape
	key      string // problems with one key can share a job

	first int // the place of its first lane's series in the data that [gather] returns

	best    bfgs.Run
	reached []float64 // the cost at which each start ended
	spiked  bool      // some start found that the likelihood has no bound
}

// problemBlock is some columns of a problem that are independent of the others at any point, and so have their own lanes.
type problemBlock struct {
	*chart
	columns []int // among the problem's
}

// lanes returns how many a point takes.
func (p *problem) lanes() int { return len(p.series) * len(p.blocks) }

// mostDirect is the most parameters for which the default is BFGS alone. With more, EM comes near the maximum sooner.
const mostDirect = 40

func (f *fitter) newProblem(series []int, c component, start Model, surveys []survey) *problem {
	data, free := f.data, partSet(f.Free)
	p := &problem{component: c, chart: newChart(start, free), series: series, surveys: surveys, best: bfgs.Run{Cost: math.Inf(1)}}
	p.spare = spareValues(data.Series, series, c.columns, countTrue(start.Diffuse))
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
		p.centred = append(p.centred, len(data.Varying) == 0 && start.absorbsShift(i))
		if p.centred[i] {
			size = s.spread
		}
		p.rounding += 2e-16*size*math.Sqrt(count/s.variance()) + 1e-15*count
	}
	p.scalable = (free.has(ProcessNoise, ProcessScale) || mat.Max(start.ProcessNoise) == 0) &&
		(free.has(ObservationNoise) || mat.Max(start.ObservationNoise) == 0)
	p.order, p.rungs = f.trendOrder(start), p.countRungs()
	p.method = cmp.Or(f.Method, Direct)
	if f.Method == "" && len(p.coordinates) > mostDirect && p.order == 0 && len(data.Varying) == 0 {
		p.method = EM
	}
	p.blocks = []problemBlock{{p.chart, lists.Range(len(c.columns))}}
	if p.order > 0 && len(c.columns) > 1 && p.method == Direct {
		p.splitColumns(free)
	}
	p.describe()
	return p
}

// splitColumns gives each column of a preset a block. They share only a ProcessScale.
func (p *problem) splitColumns(free partSet) {
	p.blocks = nil
	for _, c := range p.start.components(free) {
		b := problemBlock{newChart(c.of(p.start), free), c.columns}
		for i, at := range b.coordinates {
			if at.part != ProcessScale {
				rows, columns := c.indices(at.part, p.system.inputs)
				at.row, at.col = rows[at.row], columns[at.col]
			}
			b.places[i] = slices.Index(p.coordinates, at)
			b.axes = append(b.axes, p.axes[b.places[i]])
		}
		p.blocks = append(p.blocks, b)
	}
}

// describe sets the shape of the problem's lanes, and a key for that, its kind of search and its coordinates.
func (p *problem) describe() {
	var systems []*system
	for _, b := range p.blocks {
		systems = append(systems, b.system)
	}
	p.shape = shapeOf(systems...)
	key := make([]byte, 0, 64)
	add := func(numbers ...int) {
		for _, n := range numbers {
			key = binary.AppendUvarint(key, uint64(n))
		}
	}
	add(p.shape.states, p.shape.obsDim, p.shape.unknowns, len(p.blocks), p.order, p.rungs)
	add(int(indicator(p.scalable)), int(indicator(p.shape.exact)))
	for _, id := range patterned {
		for at, v := range p.shape.pattern[id] {
			if p.wanted()[id] {
				p.shape.pattern[id][at], v = math.NaN(), math.NaN()
			}
			add(slices.Index([]float64{0, 1}, v) + 1)
		}
	}
	for _, c := range p.coordinates {
		add(slices.Index(Parts(), c.part), c.row, c.col)
	}
	p.key = string(key)
}

// gather returns a series for each lane of problems of one key, and tells each problem where its own begin.
func gather(data Data, problems []*problem) (own Data, err error) {
	var series []int
	for _, p := range problems {
		p.first = len(series)
		for _, i := range p.series {
			series = append(series, slices.Repeat([]int{i}, len(p.blocks))...)
		}
	}
	if own.Series, err = recur.NewSeries(lists.Pick(recur.Lengths(data.Series), series), problems[0].shape.obsDim); err != nil {
		return own, err
	}
	for _, p := range problems {
		for k := range p.lanes() {
			for to, j := range p.blocks[k%len(p.blocks)].columns {
				copyColumn(own.Series, p.first+k, to, data.At(series[p.first+k]), data.Dim, p.columns[j], p.centred[j])
			}
		}
	}
	own.Inputs, own.Varying = pickSeries(data.Inputs, series, 0), data.pickVarying(series, 0)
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
