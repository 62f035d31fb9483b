package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/ssm/particle"
)

type particleSimulate struct {
	formulaFlags
	extentFlags
	Inputs string `placeholder:"FILE" help:"The formula's inputs: a row for each step, the same for every series."`
	Hidden bool   `help:"Put the hidden states in a CSV too. A .npz and JSON always have them."`
	fileFlags
	timeFlags
	resultFlags
}

func (particleSimulate) Help() string {
	return "Example:\n\n\tmote particle simulate --model volatility.mote --length 500 --out returns.csv"
}

func (c *particleSimulate) Run(ctx context.Context, g *globals) error {
	flags := &simulateFlags{c.Model, c.extentFlags, c.Hidden, c.resultFlags}
	if err := flags.check(c.sources(c.Inputs)...); err != nil {
		return err
	}
	source, model, err := c.load(ctx, g, c.fileFlags, false)
	if err != nil {
		return err
	}
	inputs, err := c.readInputs(ctx, g, source)
	if err != nil {
		return err
	}
	if inputs.Dim > 0 {
		flags.Length = new(inputs.Steps())
	}
	words := len(model.States) + len(model.Observed)
	lengths, err := flags.lengths(1, 2*words)
	if err == nil && inputs.Dim > 0 {
		inputs, err = repeated(inputs, len(lengths))
	}
	if err != nil {
		return err
	}
	states, data, err := simulateParticles(ctx, g, model, lengths, inputs)
	if err != nil {
		return err
	}
	if err := plotClouds(c.Plot, "Simulation", &datasets.Table{Series: data, Columns: model.Observed}, model.States, datasets.Series{}, states); err != nil {
		return err
	}
	var more []datasets.Result
	if inputs.Dim > 0 {
		more = append(more, datasets.Result{Name: "inputs", Columns: model.Inputs, Shape: []int{inputs.Dim}, Values: inputs.Values})
	}
	return flags.write(g, data, datasets.Result{Name: "observations", Columns: model.Observed, Shape: []int{data.Dim}, Values: data.Values},
		datasets.Result{Name: "states", Columns: affixed("true_", model.States, ""), Shape: []int{states.Dim}, Values: states.Values}, more...)
}

func simulateParticles(ctx context.Context, g *globals, model *particle.Model, lengths []int, inputs datasets.Series) (states, data datasets.Series, err error) {
	device, err := g.open(0) // the time goes to writing the result
	if err != nil {
		return states, data, err
	}
	engine, err := particle.New(device, model, particle.Options{Seed: g.seed()})
	if err == nil {
		states, data, err = engine.Simulate(ctx, lengths, inputs, nil)
	}
	return states, data, cmp.Or(unlessOverflow(err), device.Close())
}

// readInputs returns the zero value for a formula that has none. Their rows otherwise set the length.
func (c *particleSimulate) readInputs(ctx context.Context, g *globals, source *formula.Formula) (none datasets.Series, err error) {
	_, names := source.Columns()
	switch {
	case len(names) == 0 && c.Inputs != "":
		return none, usagef("%s takes no inputs: leave out --inputs", c.Model)
	case len(names) == 0:
		return none, nil
	case c.Inputs == "":
		return none, asUsage(source.ColumnError(names[0], names[0]+" is an input; give a table of its values with --inputs"))
	}
	flags := dataFlags{Data: c.Inputs, fileFlags: c.fileFlags, timeFlags: c.timeFlags}
	table, err := flags.read(ctx, g, datasets.TableOptions{Columns: names, Loose: true})
	if lack, ok := errors.AsType[*tables.NoColumnError](err); ok {
		return none, source.ColumnError(lack.Name, err.Error())
	}
	switch {
	case err != nil:
		return none, err
	case table.Count() != 1 || table.Dim != len(names):
		return none, source.ColumnError(names[0], c.Inputs+" must be one series, with a column for each of the inputs "+shortList(names))
	case valueOr(c.Length, table.Steps()) != table.Steps():
		return none, usagef("%s has %s: leave out --length", c.Inputs, extent(table.Series))
	}
	return table.Series, nil
}
