package analysis

import (
	"context"
	"errors"
	"fmt"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/calendar"
	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/session"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/kalman"
)

// Horizon says what to forecast.
type Horizon struct {
	Steps  int
	Level  float64       // the probability that each interval holds, such as 0.95
	Spread kalman.Spread // asks for covariances too; there are always variances
	// Future holds the inputs of the steps ahead. It is read as the data is, and matched by series and time if it has them.
	Future Data
	Assume string // without Future, takes the inputs ahead as "zero", or as the "last" ones
}

const (
	futureOption advice.Option = "Future"
	assumeOption advice.Option = "Assume"
)

func (o Horizon) check() error {
	switch {
	case !(o.Level > 0 && o.Level < 1):
		return advice.Usagef("%v must lie between 0 and 1, as 0.95 does, not %v", advice.Option("Level"), o.Level)
	case o.Steps < 1:
		return advice.Usagef("%v must be positive, not %v", advice.Option("Steps"), o.Steps)
	case o.Future.given() && o.Assume != "":
		return advice.Usagef("give %v or %v, not both", futureOption, assumeOption)
	}
	return advice.OneOf(assumeOption, o.Assume, "zero", "last")
}

// Forecast predicts the observations after the data, with their noise: "means", "standard_deviations", and the "lower"
// and "upper" ends of the intervals. The moments of the states follow, with the prefix "state_".
func (k Kalman) Forecast(ctx context.Context, o Horizon) (*Result, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	job, err := k.open(ctx, !k.Model.given())
	if err != nil {
		return nil, err
	}
	ahead := o
	if job.structures != nil && job.structures[0].Regressors() != nil { // They act on their own step, so the last needs its own too.
		ahead.Steps++
	}
	inputs, err := job.inputsAhead(ctx, ahead)
	if err != nil {
		return nil, err
	}
	if err := job.start(ctx); err != nil {
		return nil, err
	}
	if job.structures != nil {
		if inputs, err = job.resolveAhead(inputs, o.Steps); err != nil {
			return nil, err
		}
	}
	spread, table := max(o.Spread, kalman.Variances), job.table
	f, err := job.engine.Forecast(ctx, job.batch(), o.Steps, inputs, spread)
	if err != nil {
		return nil, err
	}
	arrays := momentArrays("", table.Columns, f.Observations, spread)
	means := arrays[0].Values
	lower, upper := interval(means, arrays[1].Values, o.Level)
	arrays = append(arrays, vectors("lower", table.Columns, "_lower", lower), vectors("upper", table.Columns, "_upper", upper))
	for _, states := range momentArrays("state_", kalmanStates(job.models), f.States, spread) {
		states.Columns = nil
		arrays = append(arrays, states)
	}
	r := job.result(f.Scores, arrays...)
	r.Layout, r.Fields["level"] = table.Ahead(o.Steps), o.Level
	r.plot = func(_ context.Context, path string) error {
		return chart.Series(path, panels(table, "Forecast", func(p *chart.Panel, i, d int) {
			size := o.Steps * table.Dim
			column := func(values []float64) []float64 { return chart.Column(values[i*size:][:size], table.Dim, d) }
			p.First, p.Mean, p.Lower, p.Upper = table.Len(i), column(means), column(lower), column(upper)
			p.MeanName, p.BandName = "forecast", fmt.Sprintf("%.6g%% interval", 100*o.Level)
		}))
	}
	return r, nil
}

// inputsAhead returns those of the forecast's steps. The first takes the data's last input, so one step needs none.
func (job *kalmanJob) inputsAhead(ctx context.Context, o Horizon) (none datasets.Series, err error) {
	switch table := job.table; {
	case table.Inputs.Dim == 0 && (o.Future.given() || o.Assume != ""):
		return none, advice.Usagef("%v and %v need the %v columns", futureOption, assumeOption, inputsOption)
	case table.Inputs.Dim == 0:
		return none, nil
	case o.Future.given():
		future, err := readFuture(ctx, job.Session, job.Data, table, o.Future)
		if err != nil {
			return none, err
		}
		inputs, err := ssm.FutureInputs(table, future, o.Steps)
		if err != nil {
			err = fmt.Errorf("%v: %w", o.Future, err)
		}
		return inputs, err
	case o.Assume == "" && o.Steps > 1:
		return none, errNoFuture(table.InputNames)
	}
	return o.assumed(job.table.Inputs)
}

func errNoFuture(columns []string) error {
	return advice.Usagef("the forecast needs %s for the steps ahead: give a file with %v, or add %v or %v",
		phrase.List(columns), futureOption, assumeOption.To("zero"), assumeOption.To("last"))
}

// assumed returns the inputs ahead, without a future.
func (o Horizon) assumed(past datasets.Series) (datasets.Series, error) {
	inputs, err := ssm.LastInputs(past, o.Steps)
	if o.Assume != "last" {
		clear(inputs.Values)
	}
	return inputs, err
}

// readFuture reads a file as the data's table was read, but that it may lack the columns of series and times.
func readFuture(ctx context.Context, s session.Session, data Data, table *datasets.Table, d Data) (*datasets.Table, error) {
	d.Columns, d.Series, d.Index = table.InputNames, data.Series, data.Index
	d.Dates, d.Calendar = data.Dates, calendar.EachRow
	if data.Calendar == calendar.FileOrder {
		d.Calendar = calendar.FileOrder
	}
	for {
		future, err := readTable(ctx, s, d)
		switch lack, lacks := errors.AsType[*tables.NoColumnError](err); {
		case lacks && d.Series != "" && lack.Name == d.Series:
			d.Series = ""
		case lacks && d.Index != "" && lack.Name == d.Index:
			d.Index = ""
		default:
			return future, err
		}
	}
}
