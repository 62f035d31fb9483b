package analysis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/disk"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/ranks"
	"github.com/mote/mote/session"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/forecast"
	"github.com/mote/mote/ssm/kalman"
	"github.com/mote/mote/ssm/structured"
)

// Forecaster is the models of package forecast and their data. Each column of each series gets a fit of its own.
// Lists of those fits go series by series, and in each column by column.
type Forecaster struct {
	session.Session
	Data      Data
	Preset    string   // a name that [forecast.Parse] reads; by default, "level"
	Season    []string // such as "12" or "365.25:3"; auto and arima take theirs from the dates if there are none
	Regressor []string // columns that act on the value at their own step
	Drifting  []string // more such columns, whose weights drift
	Transform string   // "log", "boxcox", or a Box-Cox power
	Pool      bool     // gives all the series the same coefficients
	Backtest  int      // rolling origins at which [Forecaster.Forecast] also scores the model
	Restarts  int      // by default, as the model needs
	ssm.Limits
	// Ranks, if set, share the series of [Forecaster.Forecast]. Each must make the same call, and gets the whole result.
	Ranks *ranks.Group

	// Out, if it is a .csv or .tsv file, gets the forecasts part by part, so that they need no memory. The result then has no arrays.
	Out string

	partBytes int // by default, [tables.PartBytes]
}

// Simplified is the kind of a warning that a series got a simpler model than was asked for.
const Simplified advice.Kind = "simplified"

const (
	presetOption    advice.Option = "Preset"
	regressorOption advice.Option = "Regressor"
)

// Needed reports whether the options ask for more than the presets of [Kalman] give.
func (f Forecaster) Needed() bool {
	name := strings.ToLower(strings.TrimSpace(f.Preset))
	return name == string(forecast.Auto) || name == string(forecast.Damped) || strings.Contains(name, string(forecast.ARIMA)) ||
		strings.Contains(name, "+") || len(f.Season)+len(f.Regressor)+len(f.Drifting) > 0 || f.Transform != "" || f.Backtest != 0
}

// forecastJob is one call of a Forecaster.
type forecastJob struct {
	Forecaster
	options  forecast.Options
	engine   *forecast.Engine
	done     int  // series
	expected int  // series in all the parts, going by the first
	whole    bool // the table cannot be read in parts
}

func (f Forecaster) newJob() (*forecastJob, error) {
	if structured.IsFactor(f.Preset) || f.Preset == string(kalman.ConstantVelocity) {
		return nil, advice.Usagef("%v takes no %v, %v, %v, %v or %v", presetOption.To(f.Preset), advice.Option("Season"),
			regressorOption, advice.Option("Drifting"), advice.Option("Transform"), advice.Option("Backtest"))
	}
	m, err := forecast.Parse(cmp.Or(f.Preset, string(forecast.Level)))
	if err != nil {
		return nil, advice.Usagef("%v: %w", presetOption, err)
	}
	for _, text := range f.Season {
		season, err := forecast.ParseSeason(text)
		if err != nil {
			return nil, advice.Usagef("%v: %w", advice.Option("Season"), err)
		}
		m.Seasons = append(m.Seasons, season)
	}
	if f.Transform != "" {
		if m.Transform, err = forecast.ParseTransform(f.Transform); err != nil {
			return nil, advice.Usagef("%v: %w", advice.Option("Transform"), err)
		}
	}
	if f.Data.Table == nil && len(f.Data.Inputs) > 0 {
		return nil, advice.Usagef("%v takes no %v, which drives a state: name the column with %v", m, inputsOption, regressorOption)
	}
	lag := slices.IndexFunc(m.Seasons, func(s forecast.Season) bool { return s.Harmonics == 0 && s.Period > 1 })
	if o := m.Order; m.Kind == forecast.ARIMA && lag >= 0 && o.SeasonalAR+o.SeasonalDifferences+o.SeasonalMA == 0 {
		f.Note("%v has no seasonal orders, so the season %v does nothing: add some such as (0,1,1), or harmonics", m, m.Seasons[lag])
	}
	f.Data.Inputs, f.Data.InputGaps = slices.Concat(f.Drifting, f.Regressor), true
	for i, name := range f.Data.Inputs {
		if slices.ContainsFunc(slices.Concat(f.Data.Inputs[:i], f.Data.Columns), func(other string) bool { return strings.EqualFold(name, other) }) {
			return nil, advice.Usagef("the column %.40q is named twice: give it one use", name)
		}
	}
	return &forecastJob{Forecaster: f, options: forecast.Options{Model: m, Pool: f.Pool, Starts: f.Restarts, Limits: f.Limits}}, advice.Usage(m.Check())
}

// eachPart calls visit with the table, or with runs of its series if it is large.
func (job *forecastJob) eachPart(ctx context.Context, visit func(*datasets.Table) error) error {
	d, told := job.Data, false
	if d.Table != nil || job.Pool || job.whole {
		table, err := readTable(ctx, job.Session, d)
		if err != nil {
			return err
		}
		return visit(table)
	}
	if err := d.checkTimes(); err != nil {
		return err
	}
	bytes := cmp.Or(job.partBytes, tables.PartBytes)
	return tables.ReadParts(ctx, d.Path, d.TableOptions, bytes, func(table *datasets.Table) error {
		if info, err := disk.Stat(d.Path); err == nil && job.done == 0 {
			job.expected = int(info.Size() * int64(table.Count()*table.Dim) / int64(bytes))
		}
		told = told || tellOfTable(job.Session, d, table)
		return visit(table)
	})
}

// inPartsOrWhole calls run, and calls it again on the whole table if the rows turn out not to be grouped by series.
func (job *forecastJob) inPartsOrWhole(run func() error) error {
	err := run()
	if !errors.Is(err, tables.ErrScattered) {
		return err
	}
	if info, failure := disk.Stat(job.Data.Path); failure != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("%w: sort them, or give a file that can be read twice", err)
	}
	job.Note("The rows of %v are not grouped by series, so it is read whole", job.Data)
	job.whole, job.done, job.expected = true, 0, 0
	return run()
}

// open returns a table's data, with a series for each column of each of its own. The first call chooses the device.
func (job *forecastJob) open(table *datasets.Table, future datasets.Series) (forecast.Data, error) {
	dim := table.Dim
	data := forecast.Data{Series: table.Series, Names: table.InputNames, Drifting: len(job.Drifting)}
	if table.Inputs.Dim > 0 {
		data.Regressors, data.Future = repeatEach(table.Inputs, dim), repeatEach(future, dim)
	}
	if dim > 1 {
		columns := make([][]float64, table.Count()*dim)
		for i := range columns {
			columns[i] = chart.Column(table.At(i/dim), dim, i%dim)
		}
		data.Series = datasets.NewSeries(1, columns...)
	}
	if times := table.Timeline(); times != nil {
		data.Periods = func(i int) []float64 { return times.Periods(i / dim) }
	}
	before := job.done
	job.done += data.Count()
	job.options.Done = func(series int) {
		job.Report(session.Progress{Fraction: float64(before+series) / float64(max(job.done, job.expected)), Count: float64(before + series), Units: "series"})
	}
	if job.engine != nil {
		return data, nil
	}
	noteColumns(job.Session, job.Data, table)
	job.Report(session.Progress{Units: "series"})
	// Each point of a search sends a lane's whole state to a GPU and back, which takes about as long as a core takes to run it.
	const secondsOfAStep, numbersOfASeries = 1e-6, 2e4
	series := float64(data.Count())
	device, err := job.Open(kernels.Work{Seconds: secondsOfAStep * float64(data.Steps()), Lanes: series, Numbers: numbersOfASeries * series})
	job.engine = forecast.New(device)
	return data, err
}

// repeatEach returns each series that many times.
func repeatEach(s datasets.Series, times int) datasets.Series {
	if times == 1 {
		return s
	}
	each := make([][]float64, s.Count()*times)
	for i := range each {
		each[i] = s.At(i / times)
	}
	return datasets.NewSeries(s.Dim, each...)
}
