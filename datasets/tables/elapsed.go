package tables

import (
	"errors"
	"slices"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/tabular"
)

// elapsedName is that of the input which [datasets.TimeOptions] may find from the times.
const elapsedName = "dt"

var errNoTimes = advice.Errorf("%w: name one with %v, or add a column dt",
	errors.New("the model needs the time between rows, and there is no column of times"), advice.Option("Index"))

// derivedInput returns the place of the input that must come from the times, or -1.
func derivedInput(o datasets.TableOptions, header []string) int {
	if !o.Elapsed || tabular.Matches(header, elapsedName) != nil {
		return -1
	}
	return slices.Index(o.Inputs, elapsedName)
}

// givenInputs returns the others.
func givenInputs(o datasets.TableOptions, header []string) []string {
	if at := derivedInput(o, header); at >= 0 {
		return slices.Delete(slices.Clone(o.Inputs), at, at+1)
	}
	return o.Inputs
}

// insertElapsed gives a table that input.
func insertElapsed(t *datasets.Table, at int) error {
	if t.Timeline() == nil {
		return errNoTimes
	}
	elapsed, err := t.Timeline().Elapsed()
	if err != nil {
		return err
	}
	dim := t.Inputs.Dim
	values := make([]float64, 0, len(elapsed)*(dim+1))
	for step, dt := range elapsed {
		row := t.Inputs.Values[step*dim:][:dim]
		values = append(append(append(values, row[:at]...), dt), row[at:]...)
	}
	t.Inputs = datasets.Series{Values: values, Offsets: t.Offsets, Dim: dim + 1}
	t.InputNames = slices.Insert(t.InputNames, at, elapsedName)
	return nil
}
