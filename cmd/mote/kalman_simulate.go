package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/ssm/kalman"
)

type kalmanSimulate struct {
	simulateFlags
	Inputs string   `placeholder:"FILE" help:"Control inputs, a row for each step, the same for every series (default: zeros)."`
	Input  []string `sep:"none" placeholder:"NAME" help:"A column of --inputs; repeat it for several (default: all)."`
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
	models, err := kalman.Load(c.Model)
	if err != nil {
		return err
	}
	n, dim, controls := models[0].Dims()
	if slices.ContainsFunc(models, func(m kalman.Model) bool { a, b, c := m.Dims(); return a != n || b != dim || c != controls }) {
		return fmt.Errorf("%s: the models differ in size: simulate them apart", c.Model)
	}
	inputs, err := c.readInputs(ctx, g, controls)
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
	}
	columns := numbered("y", dim)
	if err := kalmanPlotSimulation(c.Plot, &datasets.Table{Series: data, Columns: columns}, models, states); err != nil {
		return err
	}
	return c.write(g, data, datasets.Result{Name: "observations", Columns: columns, Shape: []int{dim}, Values: data.Values},
		datasets.Result{Name: "states", Columns: affixed("true_", kalmanNames(models), ""), Shape: []int{n}, Values: states.Values}, more...)
}

// readInputs returns nil without --inputs, whose rows otherwise set the length.
func (c *kalmanSimulate) readInputs(ctx context.Context, g *globals, controls int) (*datasets.Table, error) {
	if c.Inputs == "" {
		return nil, nil
	}
	table, err := datasets.ReadTable(ctx, c.Inputs, datasets.TableOptions{Columns: c.Input})
	switch {
	case errors.Is(err, datasets.ErrColumns):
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
