package kalman

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
)

// plan is an estimate in the making: the problems that its components pose, or why it has failed.
type plan struct {
	Estimate
	start    Model
	problems []*problem
	exact    []int // the columns that the model predicts without error
	empty    []int // and those that have no values
}

func (p *plan) fail(format string, args ...any) {
	p.Failure, p.problems = &ssm.Failure{Reason: fmt.Sprintf(format, args...)}, nil
}

// nameOf words a column for a message.
func (m Model) nameOf(column int) string {
	if m.Columns == nil {
		return "column " + strconv.Itoa(column+1)
	}
	return fmt.Sprintf("column %.40q", m.Columns[column])
}

// plan divides the fit of one model to some series.
func (f *fitter) plan(start Model, series []int) *plan {
	free := partSet(f.Free)
	p := &plan{Estimate: Estimate{Model: start.complete(free)}, start: start}
	p.Model.Unfitted = ""
	for _, i := range series {
		p.Steps += recur.Observed(oneSeries(f.data.Series, i))
	}
	if p.Steps == 0 {
		p.fail("there are no values to fit")
		return p
	}
	surveys := make([]survey, f.data.Dim)
	for i := range surveys {
		surveys[i] = surveyColumn(f.data.Series, series, i)
	}
	for _, c := range f.components(p, series, surveys) {
		problem := f.newProblem(series, c, c.of(p.Model), lists.Pick(surveys, c.columns))
		if f.tooShort(p, problem) {
			return p
		}
		p.problems, p.Parameters = append(p.problems, problem), p.Parameters+len(problem.coordinates)
	}
	return p
}

// components returns those that need a search. It settles the others: a column without values keeps
// its start, and one that lies on its trend gets no noise.
func (f *fitter) components(p *plan, series []int, surveys []survey) (all []component) {
	free := partSet(f.Free)
	var scaled component
	for _, c := range f.independent(p.Model) {
		own, column := c.of(p.Model), c.columns[0]
		switch {
		case !slices.ContainsFunc(c.columns, func(i int) bool { return surveys[i].count > 0 }):
			p.empty = append(p.empty, c.columns...)
		case len(c.columns) == 1 && free.silences(own) && surveys[column].polynomial(f.trendOrder(own)) &&
			spareValues(f.data.Series, series, c.columns, len(c.states)) > len(c.states): // as many as a search would need
			p.exact = append(p.exact, column)
			for _, part := range free {
				own.Part(part).Zero()
			}
			c.put(p.Model, own, free)
		case free.has(ProcessScale) && mat.Max(own.ProcessNoise) > 0:
			scaled = scaled.with(c)
		default:
			all = append(all, c)
		}
	}
	if scaled.columns != nil {
		all = append(all, scaled)
	}
	return all
}

// independent returns the components of a model. It has only one if a part varies, which could link any of them.
func (f *fitter) independent(m Model) []component {
	if len(f.data.Varying) > 0 {
		s := m.sizes()
		return []component{{lists.Range(s.states), lists.Range(s.obsDim)}}
	}
	return m.components(f.Free)
}

// trendOrder is [Model.trendOrder], and 0 if a part varies.
func (f *fitter) trendOrder(m Model) int {
	if len(f.data.Varying) > 0 {
		return 0
	}
	return m.trendOrder(f.Free)
}

// silences reports whether a fit could take away all of a model's noises and control.
func (s partSet) silences(m Model) bool {
	return s.has(ProcessNoise, ProcessScale) && s.has(ObservationNoise) && (m.Control == nil || s.has(Control))
}

// tooShort fails the plan if a problem has fewer values than unknowns, or one of its columns has none to spare.
func (f *fitter) tooShort(p *plan, problem *problem) bool {
	diffuse, count := countTrue(problem.start.Diffuse), 0
	for _, s := range problem.surveys {
		count += s.count
	}
	subject := "the data"
	if len(problem.columns) < f.data.Dim {
		subject = p.Model.nameOf(problem.columns[0])
	}
	if unknowns := len(problem.coordinates); problem.spare < unknowns {
		p.fail("%s has too few values to fit: %d, for %d unknowns", subject, count, unknowns+max(count-problem.spare, diffuse))
		return true
	}
	for i, column := range problem.columns {
		ownNoise := problem.order > 0 && partSet(f.Free).has(ObservationNoise)
		if ownNoise && spareValues(f.data.Series, problem.series, []int{column}, problem.order) == 0 {
			p.fail("%s has too few values to fit its noise: %d", p.Model.nameOf(column), problem.surveys[i].count)
			return true
		}
	}
	return false
}

// failIfCollapsed fails a plan whose search has left no column any noise. It stopped at arbitrary tiny ones.
// A column that is constant needs no search, and its noises are exactly 0.
func (p *plan) failIfCollapsed() {
	if len(p.problems) > 0 && len(p.exact)+len(p.empty) == p.Model.sizes().obsDim {
		p.fail("the noises collapsed to zero: the model predicts every value exactly, so there is no error to estimate")
	}
}

// hopeless reports whether no start has given the data a likelihood.
func (p *problem) hopeless() bool { return math.IsInf(p.best.Cost, 1) }

// conclude puts the solutions of the problems together.
func (f *fitter) conclude(p *plan) Estimate {
	p.Method, p.Stop = cmp.Or(f.Method, Direct), ssm.Converged
	if slices.ContainsFunc(p.problems, (*problem).hopeless) {
		p.fail("no start gives the data a likelihood: an observation without variance is not as predicted, or the state overflows")
	}
	if p.problems == nil {
		p.Trace = []float64{0} // an observation without variance adds nothing
	}
	for _, problem := range p.problems {
		own := problem.model(problem.best.X)
		p.exact = append(p.exact, problem.collapsed(own)...) // before the start, which may be p.Model, changes
		problem.put(p.Model, own, f.Free)
		p.add(problem)
		if problem.method == EM {
			p.Method = EM
		}
	}
	if p.Failure == nil {
		p.failIfCollapsed()
	}
	if p.Failure == nil && !p.Model.inRange() {
		p.fail("a variance is above %g: rescale the data", mostVariance)
	}
	if p.Failure != nil {
		p.Model, p.Report = p.start, ssm.Report{LogLikelihood: math.Inf(-1), Stop: ssm.Failed, Steps: p.Steps}
		p.Warnings = []advice.Warning{advice.Warnf(ssm.NotConverged, "%s", p.Failure.Reason)}
		p.Model.Unfitted = p.Failure.Reason
		return p.Estimate
	}
	p.warn()
	return p.Estimate
}

func (p *plan) warn() {
	const (
		spiked = "the likelihood grows without bound toward a model that predicts the first observation exactly, " +
			"so the fit kept the best start that did not go there, if any: " +
			"hold the observation matrix and the initial covariance to rule that out"
		exact = "the noises of %s collapsed to zero: the model predicts it exactly, so its intervals have no width"
		empty = "%s has no values, so its part of the model is still the start"
	)
	if slices.ContainsFunc(p.problems, func(p *problem) bool { return p.spiked }) {
		p.Warnings = append(p.Warnings, advice.Warnf(ssm.Degenerate, spiked))
	}
	for _, column := range p.exact {
		p.Warnings = append(p.Warnings, advice.Warnf(ssm.Degenerate, exact, p.Model.nameOf(column)))
	}
	for _, column := range p.empty {
		p.Warnings = append(p.Warnings, advice.Warnf(ssm.Unobserved, empty, p.Model.nameOf(column)))
	}
}

// add takes a solved problem into the report. The starts are those of the problem on which the fewest agreed.
func (p *plan) add(problem *problem) {
	best := problem.best
	for len(p.Trace) < len(best.Trace) {
		p.Trace = append(p.Trace, p.LogLikelihood)
	}
	for i := range p.Trace {
		p.Trace[i] -= best.Trace[min(i, len(best.Trace)-1)]
	}
	p.LogLikelihood -= best.Cost
	if best.Stop != ssm.Converged && (p.Stop == ssm.Converged || p.Stop == ssm.Capped) {
		p.Stop = best.Stop
	}
	if agreed := problem.agreed(); len(problem.coordinates) > 0 && (p.Starts == 0 || agreed < p.Agreed) {
		p.Starts, p.Agreed = len(problem.reached), agreed
	}
}

// collapsed returns the columns whose noises the search has driven toward 0, along which the likelihood has no maximum.
func (p *problem) collapsed(fitted Model) (columns []int) {
	system := fitted.system()
	for i, s := range p.surveys {
		least := s.rounding()
		if p.best.Stop != ssm.Converged {
			least = max(least, 1e-16*s.variance()) // half the digits of the data's changes
		}
		if noise := system.freshVariance(i); s.count > 0 && noise <= least && noise < p.system.freshVariance(i) {
			columns = append(columns, p.columns[i])
		}
	}
	return columns
}
