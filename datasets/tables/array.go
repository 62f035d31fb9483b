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
	"github.com/mote/mote/internal/numeric"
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
	distinct, err := checkSteps(values, steps, dim, o.Text)
	if err != nil {
		return nil, err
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
		t.Symbols = numberSymbols(values, distinct)
	}
	return t, nil
}

// checkSteps refuses infinities. If the values are symbols, it makes -1 missing, since that pads integer results, and returns the others in order.
func checkSteps(values []float64, steps, dim int, symbols bool) (distinct []float64, err error) {
	const span, infinity = 1 << 16, 0x7ff << 52
	found := make([][]float64, numeric.CeilDiv(len(values), span))
	err = parallel.Try(len(found), func(part int) error {
		some := values[part*span : min((part+1)*span, len(values))]
		for i, value := range some {
			if math.Float64bits(value)<<1 == infinity<<1 {
				at := (part*span + i) / dim
				return fmt.Errorf("series %d, step %d (counting from 0) is infinite; use NaN for a missing value", at/steps, at%steps)
			}
		}
		if symbols {
			found[part] = symbolsIn(some)
		}
		return nil
	})
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(found...)))), err
}

func symbolsIn(values []float64) []float64 {
	var seen [256]bool // A map takes longer than a step of a filter, so the usual symbols skip it.
	distinct := map[float64]bool{}
	for i, value := range values {
		switch small := uint8(int64(value)); {
		case float64(small) == value && seen[small]:
		case value == -1:
			values[i] = math.NaN()
		case !math.IsNaN(value):
			distinct[value], seen[small] = true, seen[small] || float64(small) == value
		}
	}
	return slices.Collect(maps.Keys(distinct))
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

// numberSymbols spells the distinct values, which are in order, and replaces each value by its rank.
func numberSymbols(values, distinct []float64) (symbols []string) {
	ranks, ranked := map[float64]float64{}, true // as 0, 1, 2 are already
	for rank, value := range distinct {
		ranks[value], ranked = float64(rank), ranked && value == float64(rank)
		symbols = append(symbols, celltext.Spell(value))
	}
	if ranked {
		return symbols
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
