package datasets

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/mote/mote/internal/memory"
)

// arrayTable reads a .npy file [time], [series,time] or [series,time,dim].
func arrayTable(in *input, o TableOptions) (*Table, error) {
	if o.Loose && len(o.Inputs) > 0 {
		return nil, &NoColumnError{Name: o.Inputs[0]}
	}
	if o.Series != "" || o.Index != "" || len(o.Columns) > 0 && !o.Loose || len(o.Inputs) > 0 {
		return nil, errors.New("a .npy file has no named columns; leave the names out, or save the data as CSV")
	}
	a, err := readArray(in, acceptSeries)
	if err != nil {
		return nil, err
	}
	count, steps, dim := 1, a.shape[0], 1
	if len(a.shape) > 1 {
		count, steps = a.shape[0], a.shape[1]
		dim = a.len() / count / steps
	}
	values, offsets := make([]float64, 0, a.len()), make([]int, count+1)
	for i := range count {
		for j := range steps * dim {
			value := a.at(i*steps*dim + j)
			if math.IsInf(value, 0) {
				return nil, fmt.Errorf("series %d, step %d (counting from 0) is infinite; use NaN for a missing value", i, j/dim)
			}
			if o.Text && value == -1 { // the padding of integer results
				value = math.NaN()
			}
			values = append(values, value)
		}
		end := len(values)
		for end > offsets[i]*dim && math.IsNaN(values[end-1]) {
			end--
		}
		offsets[i+1] = (end + dim - 1) / dim
		values = values[:offsets[i+1]*dim]
	}
	t := &Table{Series: Series{values, offsets, dim}, Columns: numbered(dim), Padded: steps}
	if o.Text && dim == 1 {
		t.Symbols = numberSymbols(values)
	}
	return t, nil
}

func acceptSeries(h header) error {
	switch {
	case len(h.shape) < 1 || len(h.shape) > 3:
		return fmt.Errorf("the array has shape %v; save [time], [series,time] or [series,time,dim]", h.shape)
	case slices.Contains(h.shape, 0):
		return fmt.Errorf("the array has no steps (shape %v); save one with values", h.shape)
	}
	return memory.Check("the series", product(append([]int{h.dtype.size + 8}, h.shape...)...))
}

// numbered returns the names of columns that have none.
func numbered(count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = strconv.Itoa(i + 1)
	}
	return names
}

// numberSymbols returns the distinct values in order, and replaces each by its rank.
func numberSymbols(values []float64) []string {
	var distinct []float64
	ranks := map[float64]float64{}
	for _, value := range values {
		if _, seen := ranks[value]; !seen && !math.IsNaN(value) {
			ranks[value] = 0
			distinct = append(distinct, cmp.Or(value, 0)) // -0 is 0
		}
	}
	slices.Sort(distinct)
	symbols := make([]string, len(distinct))
	for rank, value := range distinct {
		ranks[value], symbols[rank] = float64(rank), string(appendNumber(nil, value))
	}
	for i, value := range values {
		if !math.IsNaN(value) {
			values[i] = ranks[value]
		}
	}
	return symbols
}
