package tables

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/celltext"
	"github.com/mote/mote/datasets/internal/input"
	"github.com/mote/mote/datasets/internal/ndarray"
	"github.com/mote/mote/datasets/internal/tabular"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/parallel"
)

// arrayTable reads a .npy file [time], [series,time], [time,dim] or [series,time,dim].
func arrayTable(in *input.File, o datasets.TableOptions) (*datasets.Table, error) {
	if o.Loose && len(o.Inputs) > 0 {
		return nil, &NoColumnError{Name: o.Inputs[0]}
	}
	if o.Series != "" || o.Index != "" || len(o.Columns) > 0 && !o.Loose || len(o.Inputs) > 0 {
		return nil, errors.New("a .npy file has no named columns; leave the names out, or save the data as CSV")
	}
	a, err := ndarray.Take(in, acceptSeries)
	if err != nil {
		return nil, err
	}
	count, steps, dim, err := axesOf(o, a.Shape)
	if err != nil {
		return nil, err
	}
	values, err := a.Floats()
	if err != nil {
		return nil, err
	}
	for i, value := range values {
		if math.IsInf(value, 0) {
			return nil, fmt.Errorf("series %d, step %d (counting from 0) is infinite; use NaN for a missing value", i/dim/steps, i/dim%steps)
		}
		if o.Text && value == -1 { // the padding of integer results
			values[i] = math.NaN()
		}
	}
	// Only an array with an axis of series is padded. In any other, a NaN at the end is a missing value.
	padded := len(a.Shape) == 3 || len(a.Shape) == 2 && a.Shape[0] == count
	offsets := make([]int, count+1)
	for i := range count {
		series := values[i*steps*dim:][:steps*dim]
		end := len(series)
		for padded && end > 0 && math.IsNaN(series[end-1]) {
			end--
		}
		offsets[i+1] = offsets[i] + (end+dim-1)/dim
		if offsets[i] < i*steps {
			copy(values[offsets[i]*dim:offsets[i+1]*dim], series)
		}
	}
	values = values[:offsets[count]*dim]
	t := &datasets.Table{Columns: tabular.Numbered(dim), Padded: steps}
	t.Series = datasets.Series{Values: values, Offsets: offsets, Dim: dim}
	if o.Text && dim == 1 {
		t.Symbols = numberSymbols(values)
	}
	return t, nil
}

// axesOf returns the sizes of an array as [series,time,dim].
func axesOf(o datasets.TableOptions, shape []int) (count, steps, dim int, err error) {
	// Data sets seldom have more measurements at a step than this, or batches fewer steps.
	const mostDims = 32
	if err := advice.OneOf(rowsOption, o.Rows, "series", "time"); err != nil {
		return 0, 0, 0, err
	}
	switch len(shape) {
	case 1:
		return 1, shape[0], 1, nil
	case 3:
		return shape[0], shape[1], shape[2], nil
	}
	rows, columns := shape[0], shape[1]
	dim = cmp.Or(o.Dim, len(o.Columns))
	if o.Text {
		dim = 1
	}
	switch {
	case o.Rows == "time", o.Rows == "" && (columns == dim || columns == 1):
		return 1, rows, columns, nil
	case o.Rows == "" && dim == 0 && columns <= mostDims && rows > 2*columns:
		return 0, 0, 0, fmt.Errorf("an array of shape (%d, %d) could be one series with %[2]d values at each step, "+
			"or %[1]d series of %[2]d steps; %[3]w", rows, columns, ErrAxes)
	}
	return rows, columns, 1, nil
}

func acceptSeries(h ndarray.Header) error {
	switch {
	case len(h.Shape) < 1 || len(h.Shape) > 3:
		return fmt.Errorf("the array has shape %v; save [time], [time,dim], [series,time] or [series,time,dim]", h.Shape)
	case slices.Contains(h.Shape, 0):
		return fmt.Errorf("the array has no steps (shape %v); save one with values", h.Shape)
	}
	return memory.Check("the series", ndarray.Product(append([]int{h.Dtype.Size + 8}, h.Shape...)...))
}

// numberSymbols returns the distinct values in order, and replaces each by its rank.
func numberSymbols(values []float64) (symbols []string) {
	ranks := map[float64]float64{}
	for _, value := range values {
		if _, seen := ranks[value]; !seen && !math.IsNaN(value) {
			ranks[value] = 0
		}
	}
	for rank, value := range slices.Sorted(maps.Keys(ranks)) {
		ranks[value] = float64(rank)
		symbols = append(symbols, celltext.Spell(value))
	}
	parallel.Spans(len(values), 10, func(from, to int) {
		for i := from; i < to; i++ {
			if rank, ok := ranks[values[i]]; ok {
				values[i] = rank
			}
		}
	})
	return symbols
}
