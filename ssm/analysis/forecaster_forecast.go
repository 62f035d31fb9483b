package analysis

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/outputs"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/ranks"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/forecast"
)

// forecasts gathers those of a table's parts.
type forecasts struct {
	outcomes
	arrays     [4][]float64 // the fields of [forecast.Band], as [step][column]
	times      datasets.Times
	dated      bool
	accuracies []forecast.Accuracy
	panels     []chart.Panel
}

// Forecast predicts the values after the data: "means", "standard_deviations", and the "lower" and "upper" ends of the
// intervals. A large table is read in parts. The field "model_names" names each fit's model.
func (f Forecaster) Forecast(ctx context.Context, o Horizon) (*Result, error) {
	job, err := f.newJob()
	if err != nil {
		return nil, err
	}
	if err := job.checkHorizon(o); err != nil {
		return nil, err
	}
	job.options.Steps, job.options.Level = o.Steps, o.Level
	var all *forecasts
	gather := func(w io.Writer) (err error) {
		all, err = job.gather(ctx, o, w)
		return err
	}
	streams := outputs.HasEnding(job.Out, ".csv", ".tsv")
	err = job.inPartsOrWhole(func() error {
		switch {
		case !streams:
			return gather(nil)
		case job.Ranks.Rank() > 0:
			return gather(io.Discard)
		}
		return atomicfile.Write(job.Out, gather)
	})
	if err != nil {
		return nil, err
	}
	r := all.result()
	if r.Fields["level"] = o.Level; streams {
		r.written = job.Out
	} else {
		layout, arrays, labels := all.take(all.table, job.options)
		r.Layout, r.Arrays, r.labels = layout, append(arrays, r.Arrays...), labels
	}
	r.plot = func(_ context.Context, path string) error { return chart.Series(path, all.panels) }
	if job.Backtest > 0 {
		r.addBacktest(all.accuracies, job.Backtest, o)
	}
	return r, nil
}

// gather forecasts each part of the table. It writes the rows of each at once, unless w is nil.
func (job *forecastJob) gather(ctx context.Context, o Horizon, w io.Writer) (*forecasts, error) {
	all := new(forecasts)
	var future *datasets.Table
	var misfit error // of the future, which is no fault until all is read, since a series may go on in a later part
	err := job.eachPart(ctx, func(table *datasets.Table) (err error) {
		if future == nil && o.Future.given() {
			if future, err = readFuture(ctx, job.Session, job.Data, table, o.Future); err != nil {
				return err
			}
		}
		var ahead datasets.Series
		if misfit == nil {
			ahead, misfit = o.regressors(table, future, all.table == nil)
		}
		if misfit != nil {
			return nil
		}
		first := all.table == nil
		if err := job.forecastPart(ctx, all, table, ahead, o); err != nil || w == nil {
			return err
		}
		layout, arrays, labels := all.take(table, job.options)
		return datasets.WriteRows(w, job.Out, first, layout, slices.Concat(arrays, labels)...)
	})
	return all, cmp.Or(err, misfit)
}

// take returns the forecasts that have been added since the last call, which are those of a table, and lets them go.
func (all *forecasts) take(table *datasets.Table, o forecast.Options) (layout datasets.Layout, arrays, labels []datasets.Result) {
	if layout = table.Ahead(o.Steps); all.dated {
		layout.Index, layout.IndexName = all.times, table.IndexName
	}
	for i, name := range []string{"means", "standard_deviations", "lower", "upper"} {
		arrays = append(arrays, vectors(name, table.Columns, []string{"", "_sd", "_lower", "_upper"}[i], all.arrays[i]))
	}
	if o.Model.Kind == forecast.Auto {
		labels = append(labels, all.modelColumn(layout))
	}
	all.arrays, all.times = [4][]float64{}, nil
	return layout, arrays, labels
}

func (job *forecastJob) checkHorizon(o Horizon) error {
	const mostOrigins = 10_000
	switch ahead := o.Future.given() || o.Assume != ""; {
	case len(job.Data.Inputs) == 0 && ahead:
		return advice.Usagef("%v and %v need the %v columns", futureOption, assumeOption, regressorOption)
	case len(job.Data.Inputs) > 0 && !ahead:
		return errNoFuture(job.Data.Inputs)
	case job.Pool && job.Ranks.Size() > 1:
		return advice.Usagef("ranks fit their series apart, so %v needs one process", poolOption)
	}
	if err := advice.Within("Backtest", job.Backtest, 0, mostOrigins); err != nil {
		return err
	}
	return o.check()
}

// share is a rank's results.
type share struct {
	Results    []forecast.Result
	Accuracies []forecast.Accuracy
}

// regressors returns those of the steps after a table, from the future if there is one.
// A series that the future lacks fails by itself, but a future that serves none of the first part is the wrong file.
func (o Horizon) regressors(table, future *datasets.Table, first bool) (ahead datasets.Series, err error) {
	if o.Assume != "" {
		return o.assumed(table.Inputs)
	} else if future == nil {
		return ahead, nil
	}
	ahead, served, err := ssm.FutureRegressors(table, future, o.Steps)
	if err != nil && (!errors.As(err, new(ssm.AbsenceError)) || first && served == 0) {
		return ahead, fmt.Errorf("%v: %w", o.Future, err)
	}
	return ahead, nil
}

func (job *forecastJob) forecastPart(ctx context.Context, all *forecasts, table *datasets.Table, ahead datasets.Series, o Horizon) error {
	data, err := job.open(table, ahead)
	if err != nil {
		return err
	}
	var own share
	if data = data.Part(job.Ranks.Part(data.Count())); data.Count() > 0 {
		own.Results, err = job.engine.Forecast(ctx, data, job.options)
	}
	if err == nil && data.Count() > 0 && job.Backtest > 0 {
		own.Accuracies, err = job.engine.Backtest(ctx, data, job.options, job.Backtest)
	}
	if err != nil {
		return err
	}
	if own, err = own.joined(job.Ranks); err != nil {
		return err
	}
	all.add(table, own, o)
	return nil
}

// joined returns the shares of all the ranks. They travel as gob, since JSON has no NaN.
func (s share) joined(group *ranks.Group) (all share, err error) {
	if group.Size() == 1 {
		return s, nil
	}
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(s); err != nil {
		return all, err
	}
	each, err := ranks.Collect(group, encoded.Bytes())
	for i := 0; i < len(each) && err == nil; i++ {
		var one share
		err = gob.NewDecoder(bytes.NewReader(each[i])).Decode(&one)
		all.Results, all.Accuracies = append(all.Results, one.Results...), append(all.Accuracies, one.Accuracies...)
	}
	return all, err
}

func (all *forecasts) add(table *datasets.Table, s share, o Horizon) {
	dim, layout := table.Dim, table.Ahead(o.Steps)
	if all.panels == nil {
		all.panels = panels(table, "Forecast", func(p *chart.Panel, i, d int) {
			band := s.Results[i*dim+d].Forecast
			p.First, p.Mean, p.Lower, p.Upper = table.Len(i), band.Mean, band.Lower, band.Upper
			p.Joined, p.MeanName, p.BandName = true, "forecast", fmt.Sprintf("%.6g%% interval", 100*o.Level)
		})
	}
	all.outcomes.add(table, s.Results)
	all.accuracies = append(all.accuracies, s.Accuracies...)
	for series := range slices.Chunk(s.Results, dim) {
		for h := range o.Steps {
			for _, r := range series {
				for a, values := range [4][]float64{r.Forecast.Mean, r.Forecast.Deviation, r.Forecast.Lower, r.Forecast.Upper} {
					all.arrays[a] = append(all.arrays[a], values[h])
				}
			}
		}
	}
	times := make(datasets.Times, table.Count()*o.Steps)
	if layout.Index != nil {
		all.dated = true
		parallel.Spans(len(times), 200, func(from, to int) {
			for step := from; step < to; step++ {
				times[step] = layout.Index.At(step)
			}
		})
	}
	all.times = append(all.times, times...)
}

func (r *Result) addBacktest(each []forecast.Accuracy, origins int, o Horizon) {
	mean, series := forecast.MeanAccuracy(each)
	r.Fields["backtest"], r.Fields["backtests"] = mean, each
	if series == 0 {
		r.warn(Dropped, "no series is long enough for a backtest of %s", phrase.Count(o.Steps, "step"))
		return
	}
	r.Summary += fmt.Sprintf("\nBacktest of %d series, from %s %s apart:\n"+
		"                 MASE  %.6g%% intervals held\nthis model      %.3f  %.1f%%\nseasonal naive  %.3f  %.1f%%",
		series, phrase.Count(origins, "origin"), phrase.Count(o.Steps, "step"), 100*o.Level,
		mean.MASE, 100*mean.Coverage, mean.NaiveMASE, 100*mean.NaiveCoverage)
}
