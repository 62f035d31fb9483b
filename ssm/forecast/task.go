package forecast

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/ssm"
)

// task is the work on one series.
type task struct {
	*Result
	asked  Model
	series *series // nil once the result is complete
	// under returns the series under a transform.
	under   func(Transform) *series
	fits    []*fit // that make the forecast
	weights []float64
	simpler []*fit // to try in turn, while there are no fits
}

func (t *task) note(format string, args ...any) {
	t.Note = strings.TrimPrefix(t.Note+"; "+fmt.Sprintf(format, args...), "; ")
}

func (t *task) fail(step int, reason string) {
	t.Failure, t.series = &ssm.Failure{Step: step, Reason: reason}, nil
}

// newTask prepares a series, or completes the result of one that needs no fit.
func newTask(data Data, i int, o Options, result *Result) *task {
	t := &task{Result: result}
	t.Forecast = newBand(o.Steps, math.NaN())
	t.asked, _ = data.modelOf(i, o.Model) // It has been checked.
	raw, regressors := data.At(i), []float64(nil)
	if dim := data.Regressors.Dim; dim > 0 {
		raw, regressors = slices.Clone(raw), data.Regressors.At(i)
		if o.Steps > 0 {
			regressors = slices.Concat(regressors, data.Future.At(i))
		}
		for at, x := range regressors {
			if !numeric.Finite(x) && at/dim >= len(raw) {
				t.fail(at/dim, fmt.Sprintf("the regressor %.40q is missing in the future", data.Names[at%dim]))
				return t
			} else if !numeric.Finite(x) {
				raw[at/dim] = math.NaN()
			}
		}
	}
	const largest = 1e150 // whose square is finite
	if step := slices.IndexFunc(raw, func(y float64) bool { return math.Abs(y) > largest }); step >= 0 {
		t.fail(step, "the value is infinite, or too large")
		return t
	}
	first := slices.IndexFunc(raw, numeric.Finite)
	if first < 0 {
		t.fail(0, "the series has no values")
		return t
	}
	t.under = func(transform Transform) *series {
		return newSeries(raw, transform, data.Names, data.Drifting, regressors)
	}
	if !slices.ContainsFunc(raw, func(y float64) bool { return numeric.Finite(y) && y != raw[first] }) {
		t.holdConstant(raw[first], len(observed(raw)))
		return t
	}
	transform := t.asked.Transform
	if !transform.admits(raw) {
		t.note("a value is not positive, so the series was not transformed")
		transform = Transform{}
	} else if transform.Chosen {
		transform = Transform{BoxCox: true, Power: guerrero(raw, t.asked.shortestPeriod())}
	}
	t.series = t.under(transform)
	return t
}

// shortestPeriod returns that of the model's seasons, to the nearest step, or 1.
func (m Model) shortestPeriod() int {
	shortest := 1
	for i, s := range m.Seasons {
		if period := int(math.Round(s.Period)); i == 0 || period < shortest {
			shortest = period
		}
	}
	return shortest
}

func (t *task) holdConstant(value float64, seen int) {
	reach := 0.0
	switch {
	case seen == 1:
		t.note("the series has one value, which says nothing of its spread")
		reach = math.Inf(1)
	case value == 0:
		t.note("the series is all zeros, so its intervals have no width")
	default:
		t.note("the series is constant, so its intervals have no width")
	}
	for h := range t.Forecast.Mean {
		t.Forecast.set(h, value, value-reach, value+reach, 1)
	}
}

// spareValues is how many more values than unknowns a model needs.
const spareValues = 2

// bears reports whether a series is long enough for its model.
func (f *fit) bears() bool {
	for _, s := range f.model.Seasons {
		if float64(f.series.span) <= s.Period || s.Harmonics == 0 && float64(f.series.seen) <= s.Period {
			return false
		}
	}
	return f.freedom() >= f.unknowns()+spareValues
}

// ladder returns the fits that a series can bear: of a model, then with its longest seasons left out one by one, then
// of a local level, and last of a random walk.
func ladder(s *series, m Model, o Options) (fits []*fit) {
	try := func(s *series, m Model) {
		const thorough = 5 // times the usual starts
		f := newFit(s, m, 1)
		if !f.bears() {
			return
		}
		if f.starts = f.process.starts(s, o.Starts); o.Starts == 0 && len(f.starts) > 1 {
			f.starts = f.process.starts(s, thorough*len(f.starts))
		}
		fits = append(fits, f)
	}
	for m.Kind != Auto {
		try(s, m)
		if len(m.Seasons) == 0 {
			break
		}
		longest := slices.MaxFunc(m.Seasons, func(a, b Season) int { return cmp.Compare(a.Period, b.Period) })
		m.Seasons = slices.DeleteFunc(slices.Clone(m.Seasons), func(s Season) bool { return s == longest })
		if was := m.Order; m.period() == 1 && was.seasonal() { // A seasonal difference followed the level too.
			m.Order = Order{AR: was.AR, Differences: max(was.Differences, min(was.SeasonalDifferences, 1)), MA: was.MA}
		}
	}
	s = s.withoutRegressors()
	try(s, Model{Kind: Level})
	return append(fits, newFit(s, Model{Kind: ARIMA, Order: Order{Differences: 1}}, 1))
}

// run completes the results of some tasks.
func (e *Engine) run(ctx context.Context, tasks []*task, o Options) error {
	tasks = slices.DeleteFunc(tasks, func(t *task) bool { return t.series == nil })
	if o.Model.Kind == Auto {
		if err := e.choose(ctx, tasks, o); err != nil {
			return err
		}
	}
	if err := e.descendLadders(ctx, tasks, o); err != nil {
		return err
	}
	var all []*fit
	for _, t := range tasks {
		t.conclude(o)
		all = append(all, t.fits...)
	}
	if !o.Details {
		return nil
	}
	stencils, err := e.stencils(ctx, all)
	if err != nil {
		return err
	}
	information := informations(stencils)
	for _, t := range tasks {
		for i, f := range t.fits {
			t.Fits[i].Estimates = f.estimates(information[f][0], information[f][1])
			t.Fits[i].addDetails(f)
		}
	}
	return nil
}

// descendLadders gives each task that has no fits the first sound one of its ladder.
func (e *Engine) descendLadders(ctx context.Context, tasks []*task, o Options) error {
	pending := slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool { return t.fits != nil })
	for _, t := range pending {
		t.simpler = ladder(t.series, t.asked, o)
	}
	for len(pending) > 0 {
		fits := make([]*fit, len(pending))
		for i, t := range pending {
			fits[i], t.simpler = t.simpler[0], t.simpler[1:]
		}
		problems := alone(fits)
		if o.Pool {
			_, problems = grouped(fits, func(f *fit) string { return fmt.Sprint(f.process, f.regressors()) })
		}
		if err := e.fitAndPredict(ctx, problems, o); err != nil {
			return err
		}
		for i, t := range pending {
			if fits[i].sound() {
				t.accept(fits[i])
			} else if len(t.simpler) == 0 {
				t.fail(0, "no model gives the series a likelihood")
			}
		}
		pending = slices.DeleteFunc(pending, func(t *task) bool { return t.fits != nil || t.Failure != nil })
	}
	return nil
}

func (e *Engine) fitAndPredict(ctx context.Context, problems [][]*fit, o Options) error {
	if err := e.maximise(ctx, problems, o.Limits); err != nil {
		return err
	}
	return e.predict(ctx, slices.Concat(problems...), o.Steps)
}

func (t *task) accept(f *fit) {
	t.fits, t.weights = []*fit{f}, []float64{1}
	m, asked := f.model, t.asked
	if m.Kind != asked.Kind || m.Order != asked.Order || len(m.Seasons) != len(asked.Seasons) || m.Drift != asked.Drift ||
		m.Cycle != asked.Cycle || len(f.series.regressors) != len(t.series.regressors) {
		t.note("%d values in %d steps do not pin down %v, so the model is %v", t.series.seen, len(t.series.raw), asked, m)
	}
}

// conclude sets the result from the task's fits.
func (t *task) conclude(o Options) {
	if t.fits == nil {
		return
	}
	for i, f := range t.fits {
		t.Fits = append(t.Fits, Fit{
			Model: f.model, Weight: t.weights[i], LogLikelihood: f.logLikelihood, Stop: f.stop,
			Parameters: f.unknowns() - len(f.unidentified), Values: f.values,
		})
	}
	main := t.fits[0]
	for _, j := range main.unidentified {
		if x := main.series.design(main.model, 0)[main.series.drifting+j]; x.component == regressionName {
			t.note("the regressor %.40q adds nothing to the rest of the model, so its weight is 0", x.name)
		}
	}
	if slices.ContainsFunc(t.fits, func(f *fit) bool { return f.bridged }) {
		t.note("some steps of the season never have a value, so their forecasts repeat the step before, with wide intervals")
	}
	if o.Model.Kind == Auto {
		t.Forecast = combine(t.fits, t.weights, o.Level)
	} else {
		t.Forecast = main.forecast(o.Level, false)
	}
}

func (r *Fit) addDetails(f *fit) {
	s := f.series
	r.fit = f
	r.Predictions = slices.Repeat([]float64{math.NaN()}, len(s.raw))
	r.Residuals = slices.Clone(r.Predictions)
	for step := range s.values {
		r.Residuals[s.offset+step] = f.standardised(step)
		if known := len(s.regressors) == 0 || numeric.Finite(s.values[step]); known && f.variances[step] <= vague {
			r.Predictions[s.offset+step] = s.restore(f.means[step])
		}
	}
	r.LjungBox = ljungBox(r.Residuals, min(f.model.shortestPeriod(), MaxStates), len(f.x))
}
