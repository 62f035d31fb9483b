package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/calendar"
	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/kalman"
)

type kalmanForecast struct {
	kalmanFlags
	Steps  int     `default:"10" placeholder:"N" help:"Steps to look ahead (default: 10)."`
	Level  float64 `default:"0.95" placeholder:"P" help:"Probability that each interval holds (default: 0.95)."`
	Future string  `placeholder:"FILE" help:"The --input columns for the steps ahead, matched by series and time if it has them."`
	Assume string  `placeholder:"INPUTS" help:"Without --future, take the inputs ahead as zero, or as the last ones: zero or last."`
	resultFlags
}

func (kalmanForecast) Help() string {
	return "The forecasts are of the observations, with their noise.\n\nExample:\n\n\tmote kalman forecast nile.csv --steps 20 --level 0.8 --plot nile.png"
}

func (c *kalmanForecast) Run(ctx context.Context, g *globals) error {
	if !(c.Level > 0 && c.Level < 1) {
		return usagef("--level must lie between 0 and 1, as 0.95 does, not %v", c.Level)
	}
	if err := cmp.Or(asUsage(config.OneOf("--assume", cmp.Or(c.Assume, "zero"), "zero", "last")), positive("--steps", &c.Steps), c.check(c.Data, c.Model, c.Future)); err != nil {
		return err
	}
	return c.open(ctx, g, c.Model == "", func(job *kalmanJob) error {
		inputs, err := c.inputs(ctx, g, job.table)
		if err != nil {
			return err
		}
		if err := c.start(ctx, g, job); err != nil {
			return err
		}
		spread := max(kalmanSpread(c.Out), kalman.Variances)
		f, err := job.Forecast(ctx, job.data, c.Steps, inputs, spread)
		if err != nil {
			return err
		}
		columns, dim := job.table.Columns, job.table.Dim
		results := kalmanResults("", columns, f.Observations, spread)
		lower, upper := interval(results[0].Values, results[1].Values, c.Level)
		results = append(results,
			datasets.Result{Name: "lower", Columns: affixed("", columns, "_lower"), Shape: []int{dim}, Values: lower},
			datasets.Result{Name: "upper", Columns: affixed("", columns, "_upper"), Shape: []int{dim}, Values: upper})
		for _, state := range kalmanResults("state_", kalmanNames(job.models), f.States, spread) {
			state.Columns = nil
			results = append(results, state)
		}
		o, err := job.outcome(g, f.Scores, results...)
		if err != nil {
			return err
		}
		o.layout, o.fields["level"] = job.table.Ahead(c.Steps), c.Level
		o.warnUnbounded()
		if err := c.plot(job.table, results[0].Values, lower, upper); err != nil {
			return err
		}
		return o.deliver(g, c.Out)
	})
}

// inputs returns those of the steps ahead. The first forecast takes the data's last, so one step needs none.
func (c *kalmanForecast) inputs(ctx context.Context, g *globals, table *datasets.Table) (none datasets.Series, err error) {
	switch {
	case c.Future != "" && c.Assume != "":
		return none, usagef("give --future or --assume, not both")
	case table.Inputs.Dim == 0 && (c.Future != "" || c.Assume != ""):
		return none, usagef("--future and --assume need the --input columns")
	case table.Inputs.Dim == 0:
		return none, nil
	case c.Future != "":
		future, err := c.readFuture(ctx, g, table.InputNames)
		if err != nil {
			return none, err
		}
		inputs, err := ssm.FutureInputs(table, future, c.Steps)
		if err != nil {
			return none, fmt.Errorf("%s: %w", c.Future, err)
		}
		return inputs, nil
	case c.Assume == "" && c.Steps > 1:
		return none, usagef("the forecast needs %s for the steps ahead: give a file with --future, or add --assume zero or --assume last", shortList(table.InputNames))
	}
	inputs, err := ssm.LastInputs(table.Inputs, c.Steps)
	if c.Assume != "last" {
		clear(inputs.Values)
	}
	return inputs, err
}

// readFuture reads the file as the data was read, but that it may lack the columns of series and times.
func (c *kalmanForecast) readFuture(ctx context.Context, g *globals, columns []string) (*datasets.Table, error) {
	flags := dataFlags{Data: c.Future, Column: columns, Series: c.Series, Index: c.Index}
	flags.Dates, flags.Calendar = c.Dates, calendar.EachRow
	if c.Calendar == calendar.FileOrder {
		flags.Calendar = calendar.FileOrder
	}
	for {
		table, err := flags.read(ctx, g, datasets.TableOptions{})
		switch missing, ok := errors.AsType[*tables.NoColumnError](err); {
		case ok && flags.Series != "" && missing.Name == flags.Series:
			flags.Series = ""
		case ok && flags.Index != "" && missing.Name == flags.Index:
			flags.Index = ""
		default:
			return table, err
		}
	}
}

// repeated returns a batch that is n copies of one series.
func repeated(one datasets.Series, n int) (datasets.Series, error) {
	if err := memory.Check("the inputs", int64(min(8*float64(n)*float64(len(one.Values)+4), 0x1p62))); err != nil {
		return datasets.Series{}, err
	}
	return datasets.NewSeries(one.Dim, slices.Repeat([][]float64{one.Values}, n)...), nil
}

func (c *kalmanForecast) plot(table *datasets.Table, means, lower, upper []float64) error {
	if c.Plot == "" {
		return nil
	}
	return chart.Intervals(c.Plot, panels(table, "Forecast", func(data chart.Panel, i, d int) chart.IntervalPanel {
		size := c.Steps * table.Dim
		column := func(values []float64) []float64 { return chart.Column(values[i*size:][:size], table.Dim, d) }
		return chart.IntervalPanel{Panel: data, First: table.Len(i), Mean: column(means), Lower: column(lower), Upper: column(upper),
			MeanName: "forecast", BandName: fmt.Sprintf("%.6g%% interval", 100*c.Level)}
	}))
}
