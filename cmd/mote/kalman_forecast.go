package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/ssm/kalman"
)

type kalmanForecast struct {
	kalmanFlags
	Steps  int     `default:"10" placeholder:"N" help:"Steps to look ahead (default: 10)."`
	Level  float64 `default:"0.95" placeholder:"P" help:"Probability that each interval holds (default: 0.95)."`
	Future string  `placeholder:"FILE" help:"The --input columns for the steps ahead, the same for every series (default: zeros)."`
	resultFlags
}

func (kalmanForecast) Help() string {
	return "The forecasts are of the observations, with their noise.\n\nExample:\n\n\tmote kalman forecast nile.csv --steps 20 --level 0.8 --plot nile.png"
}

func (c *kalmanForecast) Run(ctx context.Context, g *globals) error {
	if !(c.Level > 0 && c.Level < 1) {
		return usagef("--level must lie between 0 and 1, as 0.95 does, not %v", c.Level)
	}
	if c.Future != "" && c.Input == nil {
		return usagef("--future needs the --input columns")
	}
	if err := cmp.Or(positive("--steps", &c.Steps), c.check(c.Data, c.Model, c.Future)); err != nil {
		return err
	}
	return c.run(ctx, g, func(job *kalmanJob) error {
		inputs, err := c.inputs(ctx, g, job.table.Count())
		if err != nil {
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
		o.layout, o.fields["level"] = layoutAhead(job.table, f.Observations.Means.Offsets), c.Level
		o.warnUnbounded()
		if err := c.plot(job.table, results[0].Values, lower, upper); err != nil {
			return err
		}
		return o.deliver(g, c.Out)
	})
}

func (c *kalmanForecast) inputs(ctx context.Context, g *globals, series int) (datasets.Series, error) {
	if c.Future == "" {
		if c.Input != nil && c.Steps > 1 {
			g.note("Taking the inputs after the data as zero: give them with --future")
		}
		return datasets.Series{}, nil
	}
	table, err := datasets.ReadTable(ctx, c.Future, datasets.TableOptions{Columns: c.Input})
	if err != nil {
		return datasets.Series{}, err
	}
	if table.Count() != 1 || table.Steps() != c.Steps {
		return datasets.Series{}, fmt.Errorf("%s has %s: give one row for each of the %d --steps", c.Future, extent(table.Series), c.Steps)
	}
	return repeated(table.Series, series)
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

// layoutAhead numbers the steps after each series. It carries on an index of evenly spaced whole numbers, such as years.
func layoutAhead(table *datasets.Table, offsets []int) datasets.Layout {
	layout := datasets.Layout{Offsets: offsets, SeriesNames: table.SeriesNames}
	var index textIndex
	even := table.Index != nil
	for i := range table.Count() {
		layout.FirstStep = append(layout.FirstStep, table.Len(i))
		var last, gap int
		if even {
			last, gap, even = spacing(table, i)
		}
		for step := 1; even && step <= offsets[i+1]-offsets[i]; step++ {
			index = append(index, strconv.Itoa(last+step*gap))
		}
	}
	if even {
		layout.Index, layout.IndexName, layout.FirstStep = index, table.IndexName, nil
	}
	return layout
}

func spacing(table *datasets.Table, series int) (last, gap int, even bool) {
	for step := range table.Len(series) {
		now, err := strconv.Atoi(table.Index.At(table.Offsets[series] + step))
		if err != nil || step > 1 && now-last != gap {
			return 0, 0, false
		}
		last, gap = now, now-last
	}
	return last, gap, table.Len(series) > 1 && gap != 0
}
