package analysis

import (
	"context"
	"errors"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/ssm/particle"
)

// Simulate draws "observations" and hidden "states". It needs no data, but a formula with inputs needs their file.
func (p Particle) Simulate(ctx context.Context, o Simulation) (*Result, error) {
	p.Data = o.InputFile // Its options also serve the constants.
	source, model, err := p.load(ctx, false)
	if err != nil {
		return nil, err
	}
	sim := simulator{source: p.Model, series: []string{""}}
	if sim.inputs, sim.inputNames, err = p.readInputs(ctx, o.InputFile, source); err != nil {
		return nil, err
	}
	device, err := p.Open(kernels.Work{}) // The time goes to writing the result.
	if err != nil {
		return nil, err
	}
	engine, err := particle.New(device, model, particle.Options{Seed: p.Seed})
	if err != nil {
		return nil, err
	}
	sim.observations = vectors("observations", model.Observed, "", nil)
	sim.states = vectors("states", phrase.Affixed("true_", model.States, ""), "", nil)
	sim.draw = func(_ int, _ uint64, lengths []int, inputs datasets.Series) (_, _ datasets.Series, _ error) {
		return engine.Simulate(ctx, lengths, inputs, nil)
	}
	sim.plot = func(path string, table *datasets.Table, states datasets.Series) error {
		return plotClouds(path, "Simulation", table, model.States, datasets.Series{}, states)
	}
	return sim.run(p.Seed, o)
}

// readInputs returns the formula's inputs and their names, if it has any.
func (p Particle) readInputs(ctx context.Context, d Data, source *formula.Formula) (none datasets.Series, names []string, err error) {
	_, names = source.Columns()
	switch {
	case len(names) == 0 && d.given():
		return none, nil, advice.Usagef("%v takes no inputs: leave out %v", p.Model, inputFileOption)
	case len(names) == 0:
		return none, nil, nil
	case !d.given():
		err := source.ColumnError(names[0], names[0]+" is an input")
		return none, nil, advice.Usagef("%w; give a table of its values with %v", err, inputFileOption)
	}
	d.Columns, d.Loose = names, true
	table, err := readTable(ctx, p.Session, d)
	switch lack, lacks := errors.AsType[*tables.NoColumnError](err); {
	case lacks:
		return none, nil, source.ColumnError(lack.Name, err.Error())
	case err != nil:
		return none, nil, err
	case table.Count() != 1 || table.Dim != len(names):
		return none, nil, source.ColumnError(names[0], d.String()+" must be one series, with a column for each of the inputs "+phrase.List(names))
	}
	return table.Series, names, nil
}
