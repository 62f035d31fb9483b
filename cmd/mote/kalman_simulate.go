package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/kalman"
)

type kalmanSimulate struct {
	simulateFlags
	Inputs string   `placeholder:"FILE" help:"Control inputs, a row for each step, the same for every series (default: zeros)."`
	Input  []string `sep:"none" placeholder:"NAME" help:"A column of --inputs; repeat it for several (default: the model's, or else all)."`
}

func (kalmanSimulate) Help() string {
	return "Example:\n\n\tmote kalman simulate --model tracking.json --length 200 --out flight.csv"
}

func (c *kalmanSimulate) Run(ctx context.Context, g *globals) error {
	if c.Input != nil && c.Inputs == "" {
		return usagef("--input needs a file of --inputs")
	}
	if err := c.check(c.Inputs); err != nil {
		return err
	}
	models, err := c.load(g)
	if err != nil {
		return err
	}
	n, dim, controls := models[0].Dims()
	inputs, err := c.readInputs(ctx, g, models[0])
	if err != nil {
		return err
	}
	states, data, err := c.draw(g, len(models), n+dim, func(i int, seed uint64, lengths []int) (_, _ datasets.Series, err error) {
		var each datasets.Series
		if inputs != nil {
			if each, err = repeated(inputs.Series, len(lengths)); err != nil {
				return each, each, err
			}
		}
		return models[i].Simulate(seed, lengths, each)
	})
	if err != nil {
		return err
	}
	var more []datasets.Result
	if inputs != nil {
		more = append(more, datasets.Result{Name: "inputs", Columns: inputs.Columns, Shape: []int{controls}, Values: slices.Repeat(inputs.Values, data.Count())})
	} else if models[0].Inputs != nil { // the other verbs will look for these columns
		more = append(more, datasets.Result{Name: "inputs", Columns: models[0].Inputs, Shape: []int{controls}, Values: make([]float64, data.Steps()*controls)})
	}
	columns := simulatedColumns(models[0].Names, "y", dim)
	if err := kalmanPlotSimulation(c.Plot, &datasets.Table{Series: data, Columns: columns, SeriesNames: c.names}, models, states); err != nil {
		return err
	}
	return c.write(g, data, datasets.Result{Name: "observations", Columns: columns, Shape: []int{dim}, Values: data.Values},
		datasets.Result{Name: "states", Columns: affixed("true_", kalmanNames(models), ""), Shape: []int{n}, Values: states.Values}, more...)
}

// load returns the models, less any that only hold the place of a named series.
func (c *kalmanSimulate) load(g *globals) ([]kalman.Model, error) {
	models, err := kalman.Load(c.Model)
	if err != nil {
		return nil, err
	}
	n, dim, controls := models[0].Dims()
	for _, m := range models {
		if states, seen, inputs := m.Dims(); states != n || seen != dim || inputs != controls {
			return nil, fmt.Errorf("%s: the models differ in size: simulate them apart", c.Model)
		}
		if !slices.Equal(m.Columns, models[0].Columns) || !slices.Equal(m.Inputs, models[0].Inputs) {
			return nil, fmt.Errorf("%s: the models name different columns: simulate them apart", c.Model)
		}
	}
	fitted := slices.DeleteFunc(slices.Clone(models), func(m kalman.Model) bool { return m.Unfitted != "" && m.Series != "" })
	if len(fitted) > 0 && len(fitted) < len(models) {
		g.note("Warning: %s: leaving out %d series that could not be fitted", c.Model, len(models)-len(fitted))
		models = fitted
	}
	c.names = simulatedSeries(models)
	return models, nil
}

// readInputs returns nil without --inputs, whose rows otherwise set the length.
func (c *kalmanSimulate) readInputs(ctx context.Context, g *globals, model kalman.Model) (*datasets.Table, error) {
	_, _, controls := model.Dims()
	if c.Inputs == "" {
		if controls > 0 {
			g.note("Taking the inputs as zero: give them with --inputs")
		}
		return nil, nil
	}
	names := ssm.Names{Columns: model.Inputs} // they are this table's values
	table, err := tables.Read(ctx, c.Inputs, names.Select(datasets.TableOptions{Columns: c.Input}))
	if err == nil {
		_, err = ssm.Match(table, []ssm.Names{names})
	}
	switch {
	case errors.Is(err, tables.ErrColumns):
		return nil, fmt.Errorf("%w with --input", err)
	case err != nil:
		return nil, err
	case table.Dim != controls || table.Count() != 1:
		return nil, fmt.Errorf("%s takes one series of %s, and %s has %d of %d: choose with --input", c.Model, plural(controls, "input"), c.Inputs, table.Count(), table.Dim)
	case valueOr(c.Length, table.Steps()) != table.Steps():
		return nil, usagef("%s has %s: leave out --length", c.Inputs, extent(table.Series))
	}
	c.Length = new(table.Steps())
	return table, explainRead(g, c.Inputs, table, nil)
}
