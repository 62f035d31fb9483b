package forecast

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/nulljson"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
)

// Data is series of one value a step, and what is known beside them.
type Data struct {
	datasets.Series
	// Regressors act on the value at their own step, and Future has them for the steps of a forecast.
	// A step that lacks one is missing.
	Regressors, Future datasets.Series
	Names              []string // of the regressors
	Drifting           int      // how many of the first regressors have weights that drift, in a structural model
	// Periods may give, for each series, the steps in each season that its dates suggest, shortest first.
	Periods func(series int) []float64
}

// Part returns a run of the series, without copying them.
func (d Data) Part(first, count int) Data {
	part := d
	for _, s := range []*datasets.Series{&part.Series, &part.Regressors, &part.Future} {
		if s.Count() == 0 {
			continue
		}
		start := s.Offsets[first]
		s.Values, s.Offsets = s.Values[start*s.Dim:s.Offsets[first+count]*s.Dim], slices.Clone(s.Offsets[first:][:count+1])
		for i := range s.Offsets {
			s.Offsets[i] -= start
		}
	}
	part.Periods = func(i int) []float64 { return d.periods(first + i) }
	return part
}

// Options say what to fit, and what to return.
type Options struct {
	Model Model
	Steps int     // to forecast; may be 0
	Level float64 // the probability that each interval holds; by default, 0.95
	// Pool gives all the series the same coefficients, or ratios of variances. Each keeps its own scale and weights.
	Pool    bool
	Starts  int  // of each fit; by default, 10 to 75 if its likelihood may have several maxima
	Details bool // asks for the fields of [Fit] that say so
	ssm.Limits
	Done func(series int) // if set, is told how many series are done
}

// Result is what became of one series.
type Result struct {
	// Fits has the series' model, or for [Auto] the ones that were combined, weightiest first. A constant series has none.
	Fits     []Fit
	Forecast Band
	Note     string       // why the model is not the one that was asked for
	Failure  *ssm.Failure // why there is no forecast, which is then NaN
}

// Fit is a fitted model.
type Fit struct {
	Model         Model
	Weight        float64 // in the forecast
	LogLikelihood float64 // of the transformed series, with an exact diffuse start as KFAS counts it
	Parameters    int     // that were estimated
	Values        int     // that the likelihood counts
	Stop          ssm.Stop

	// These need [Options.Details].
	Estimates   []Estimate
	Predictions []float64 // of each step from the ones before it; NaN while the start is diffuse
	Residuals   []float64 // their standardised errors
	LjungBox    LjungBox

	fit *fit
}

// LjungBox is a test of whether residuals are autocorrelated. A small PValue says that the model has missed something.
type LjungBox struct {
	Statistic float64 `json:"statistic"`
	Lags      int     `json:"lags"`
	PValue    float64 `json:"p_value"`
}

// MarshalJSON writes null for a number that is not finite.
func (r Result) MarshalJSON() ([]byte, error) { return nulljson.Struct(r) }

// AIC returns Akaike's information criterion.
func (f Fit) AIC() float64 { return 2*float64(f.Parameters) - 2*f.LogLikelihood }

// AICc returns AIC with its correction for short series.
func (f Fit) AICc() float64 { return aicc(f.LogLikelihood, f.Parameters, f.Values) }

// BIC returns the Bayesian information criterion.
func (f Fit) BIC() float64 {
	return float64(f.Parameters)*math.Log(float64(f.Values)) - 2*f.LogLikelihood
}

// Name returns that of the series' model, with " & " between those of a combination.
func (r Result) Name() (name string) {
	if r.Fits == nil && r.Failure == nil {
		return "constant"
	}
	for i, f := range r.Fits {
		if i > 0 {
			name += " & "
		}
		name += f.Model.String()
	}
	return name
}

// Engine fits models on a device. It compiles each filter at first use, so keep it for many calls.
type Engine struct {
	device    lanes.Runner
	compiling sync.Mutex
	programs  lanes.Cache
}

// New returns an engine.
func New(device lanes.Runner) *Engine { return &Engine{device: device} }

// Forecast fits each series, and predicts the steps after it. A series that cannot bear the model gets a simpler one, and a
// Note. A series' result does not depend on the others, unless they are pooled.
func (e *Engine) Forecast(ctx context.Context, data Data, o Options) ([]Result, error) {
	o.Level, o.Limits = o.level(), recur.WithDefaults(o.Limits)
	if err := o.check(data); err != nil {
		return nil, err
	}
	results, chunks := make([]Result, data.Count()), e.chunks(data, o)
	var counting sync.Mutex
	done := 0
	err := parallel.WorkersOn(max(e.device.Capacity().Threads, 1), len(chunks), func() func(int) error {
		return func(c int) error {
			tasks := make([]*task, len(chunks[c]))
			for i, series := range chunks[c] {
				tasks[i] = newTask(data, series, o, &results[series])
			}
			err := e.run(ctx, tasks, o)
			counting.Lock()
			defer counting.Unlock()
			if done += len(tasks); o.Done != nil {
				o.Done(done)
			}
			return err
		}
	})
	return results, err
}

// chunks divides the series into groups that are fitted together: enough to fill the lanes until nearly all have converged,
// and few enough to stay in a cache. Series of like lengths go together.
func (e *Engine) chunks(data Data, o Options) [][]int {
	order := make([]int, data.Count())
	for i := range order {
		order[i] = i
	}
	if o.Pool {
		return [][]int{order}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(data.Len(b), data.Len(a)) })
	const mostSeries, fewestSeries, mostSteps, rounds = 128, 8, 1 << 16, 4
	scale, size := lanes.JobScale(e.device), len(order)
	if threads := e.device.Capacity().Threads; threads > 0 {
		size = max(len(order)/(rounds*threads), fewestSeries)
	}
	var chunks [][]int
	for len(order) > 0 {
		n := min(len(order), size, mostSeries*scale*scale, max(mostSteps*scale*scale/(data.Len(order[0])+o.Steps+1), fewestSeries))
		chunks, order = append(chunks, order[:n]), order[n:]
	}
	return chunks
}

const mostSteps, mostStarts = 1_000_000, 1024

func (o Options) level() float64 { return cmp.Or(o.Level, 0.95) }

func (o Options) check(data Data) error {
	m, regressors := o.Model, data.Regressors.Dim
	err := cmp.Or(data.Check(), m.Check(), advice.Within("Steps", o.Steps, 0, mostSteps), advice.Within("Starts", o.Starts, 0, mostStarts),
		advice.CheckRange("the number of regressors", regressors, 0, MaxRegressors))
	switch {
	case err != nil:
		return err
	case data.Dim != 1:
		return fmt.Errorf("a series has one value at each step, not %d", data.Dim)
	case !(o.level() > 0 && o.level() < 1):
		return fmt.Errorf("the level of an interval must lie between 0 and 1, not %v", o.Level)
	case o.Pool && m.Kind == Auto:
		return advice.Usagef("auto chooses for each series by itself, so %v needs a model by name", advice.Option("Pool"))
	case data.Drifting != 0 && !m.structural():
		return advice.Usagef("only level, trend and damped take %v weights", advice.Option("Drifting"))
	case len(data.Names) != regressors || data.Drifting < 0 || data.Drifting > regressors:
		return fmt.Errorf("there are %d regressors, with %d names, of which %d drift", regressors, len(data.Names), data.Drifting)
	case regressors > 0 && (data.Regressors.Check() != nil || !slices.Equal(data.Regressors.Offsets, data.Offsets)):
		return errors.New("the regressors need a row for each step of each series")
	}
	for i := range data.Count() {
		if regressors > 0 && o.Steps > 0 && !hasRows(data.Future, i, o.Steps, regressors) {
			return fmt.Errorf("the future needs a row of the regressors for each of the %d steps of each series", o.Steps)
		}
		// A series of one step has no calendar, and needs no model.
		if _, err := data.modelOf(i, m); err != nil && data.Len(i) > 1 {
			return err
		}
	}
	return memory.Check("the forecasts", 32*int64(data.Count())*int64(o.Steps))
}

func hasRows(s datasets.Series, series, rows, dim int) bool {
	return s.Dim == dim && series < s.Count() && s.Len(series) == rows && s.Offsets[series] >= 0 && s.Offsets[series+1]*dim <= len(s.Values)
}

func (d Data) periods(series int) []float64 {
	if d.Periods == nil {
		return nil
	}
	return d.Periods(series)
}

// modelOf returns a series' model, with the seasons that it takes from the dates, and without any that do nothing.
func (d Data) modelOf(series int, m Model) (Model, error) {
	periods := d.periods(series)
	lacksLag := m.Order.seasonal() && len(m.Seasons) == len(m.harmonics())
	switch {
	case m.Kind == Auto && m.Seasons == nil:
		for _, period := range periods {
			m.Seasons = append(m.Seasons, Season{Period: period})
		}
	case lacksLag && len(periods) > 0:
		m.Seasons = append([]Season{{Period: math.Round(periods[0])}}, m.Seasons...)
	}
	m.Seasons = slices.DeleteFunc(slices.Clone(m.Seasons), func(s Season) bool {
		return s.Period < 2 || s.Harmonics == 0 && m.Kind == ARIMA && !m.Order.seasonal()
	})
	if m.Order.seasonal() && m.period() < 2 {
		return m, advice.Usagef("%v needs a season, and the data's times give none: add one such as %v", m, advice.Option("Season").To(12))
	}
	return m, advice.Usage(m.checkSize(d.Regressors.Dim-d.Drifting, d.Drifting))
}
