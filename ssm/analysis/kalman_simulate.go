package analysis

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/tables"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/kalman"
)

// Simulate draws "observations" and hidden "states" from k.Model. Without an input file, the inputs are zeros.
// It needs neither data nor a device.
func (k Kalman) Simulate(ctx context.Context, o Simulation) (*Result, error) {
	if o.InputFile.Inputs != nil && !o.InputFile.given() {
		return nil, advice.Usagef("%v needs a file of %v", inputsOption, inputFileOption)
	}
	models, err := k.loadFitted()
	if err != nil {
		return nil, err
	}
	_, dim, controls := models[0].Dims()
	sim := simulator{source: k.Model, inputNames: models[0].Inputs}
	if o.InputFile.given() {
		table, err := k.readInputs(ctx, o.InputFile, models[0])
		if err != nil {
			return nil, err
		}
		sim.inputs, sim.inputNames = table.Series, table.Columns
	} else if controls > 0 {
		k.Note("Taking the inputs as zero: give them with %v", inputFileOption)
	}
	for _, m := range models {
		sim.series = append(sim.series, m.Series)
	}
	sim.observations = vectors("observations", columnsOf(models[0].Names, "y", dim), "", nil)
	sim.states = vectors("states", phrase.Affixed("true_", kalmanStates(models), ""), "", nil)
	sim.draw = func(i int, seed uint64, lengths []int, inputs datasets.Series) (_, _ datasets.Series, _ error) {
		return models[i].Simulate(seed, lengths, inputs)
	}
	sim.plot = func(path string, table *datasets.Table, states datasets.Series) error {
		return chart.Series(path, panels(table, "Simulation", func(p *chart.Panel, i, d int) {
			p.Mean, p.MeanName = signalOf(modelOf(models, i), d).means(states, i), "without noise"
		}))
	}
	return sim.run(k.Seed, o)
}

// loadFitted returns the models, less any that only hold the place of a named series.
func (k Kalman) loadFitted() ([]kalman.Model, error) {
	models, err := k.Model.load(loadConstant)
	if err != nil {
		return nil, err
	}
	n, dim, controls := models[0].Dims()
	for _, m := range models {
		if states, observed, inputs := m.Dims(); states != n || observed != dim || inputs != controls {
			return nil, fmt.Errorf("%v: the models differ in size: simulate them apart", k.Model)
		}
		if !slices.Equal(m.Columns, models[0].Columns) || !slices.Equal(m.Inputs, models[0].Inputs) {
			return nil, fmt.Errorf("%v: the models name different columns: simulate them apart", k.Model)
		}
	}
	fitted := slices.DeleteFunc(slices.Clone(models), func(m kalman.Model) bool { return m.Unfitted != "" && m.Series != "" })
	if len(fitted) == 0 || len(fitted) == len(models) {
		return models, nil
	}
	k.Warn(advice.Warnf(Dropped, "%v: leaving out %d series that could not be fitted", k.Model, len(models)-len(fitted)))
	return fitted, nil
}

// readInputs returns a table whose values are the model's inputs.
func (k Kalman) readInputs(ctx context.Context, d Data, model kalman.Model) (*datasets.Table, error) {
	names := ssm.Names{Columns: model.Inputs}
	d.Columns, d.Inputs = d.Inputs, nil
	d.TableOptions = names.Select(d.TableOptions)
	table, err := readTable(ctx, k.Session, d)
	if errors.Is(err, tables.ErrColumns) {
		return nil, advice.Errorf("%v has columns that cannot all be inputs: choose among them with %v", d, inputsOption)
	} else if err != nil {
		return nil, err
	}
	if _, _, controls := model.Dims(); table.Dim != controls || table.Count() != 1 {
		return nil, advice.Errorf("%v takes one series of %s, and %v has %d of %d: choose with %v",
			k.Model, phrase.Count(controls, "input"), d, table.Count(), table.Dim, inputsOption)
	}
	_, err = ssm.Match(table, []ssm.Names{names})
	return table, err
}
