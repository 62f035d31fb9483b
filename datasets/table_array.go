package datasets

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/parallel"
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
	values, err := a.floats()
	if err != nil {
		return nil, err
	}
	const piece = 1 << 16
	err = parallel.Try((len(values)+piece-1)/piece, func(p int) error {
		for i, value := range values[p*piece : min((p+1)*piece, len(values))] {
			if i += p * piece; math.Abs(value) > math.MaxFloat64 {
				return fmt.Errorf("series %d, step %d (counting from 0) is infinite; use NaN for a missing value", i/dim/steps, i/dim%steps)
			} else if o.Text && value == -1 { // the padding of integer results
				values[i] = math.NaN()
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	offsets := make([]int, count+1)
	for i := range count {
		series := values[i*steps*dim:][:steps*dim]
		end := len(series)
		for end > 0 && math.IsNaN(series[end-1]) {
			end--
		}
		if offsets[i+1] = offsets[i] + (end+dim-1)/dim; offsets[i] < i*steps {
			copy(values[offsets[i]*dim:offsets[i+1]*dim], series)
		}
	}
	values = values[:offsets[count]*dim]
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

// smallCodes is how many whole numbers, from 0, are looked up in an array. Most symbols are such, and a map is slow.
const smallCodes = 1024

func smallCode(value float64) (code int, ok bool) {
	code = int(value) & (smallCodes - 1)
	return code, float64(code) == value
}

// numberSymbols returns the distinct values in order, and replaces each by its rank.
func numberSymbols(values []float64) []string {
	var seen [smallCodes]atomic.Bool
	var adding sync.Mutex
	ranks := map[float64]float64{}
	parallel.Spans(len(values), 2, func(from, to int) {
		found := map[float64]float64{}
		for _, value := range values[from:to] {
			if code, ok := smallCode(value); ok && !seen[code].Load() {
				seen[code].Store(true)
				found[float64(code)] = 0 // -0 is 0
			} else if !ok && !math.IsNaN(value) {
				found[value] = 0
			}
		}
		adding.Lock()
		defer adding.Unlock()
		maps.Copy(ranks, found)
	})
	var smallRanks [smallCodes]float64
	symbols := make([]string, len(ranks))
	for rank, value := range slices.Sorted(maps.Keys(ranks)) {
		ranks[value], symbols[rank] = float64(rank), string(appendNumber(nil, value))
		if code, ok := smallCode(value); ok {
			smallRanks[code] = float64(rank)
		}
	}
	parallel.Spans(len(values), 2, func(from, to int) {
		for i := from; i < to; i++ {
			if code, ok := smallCode(values[i]); ok {
				values[i] = smallRanks[code]
			} else if !math.IsNaN(values[i]) {
				values[i] = ranks[values[i]]
			}
		}
	})
	return symbols
}
