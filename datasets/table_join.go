package datasets

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// dictionary numbers texts in order of first appearance.
type dictionary struct {
	texts []string
	ids   map[string]int32
	last  int32 // the likeliest to come next
}

func (d *dictionary) id(text string) int32 {
	if d.ids == nil {
		d.ids = map[string]int32{}
	} else if d.texts[d.last] == text {
		return d.last
	}
	id, ok := d.ids[text]
	if !ok {
		id = int32(len(d.texts))
		d.ids[text], d.texts = id, append(d.texts, text)
	}
	d.last = id
	return id
}

// adopt adds the texts of a stretch's dictionary to d, and renumbers its ids to match.
func adopt[T int32 | float64](d *dictionary, local dictionary, ids []T) {
	renumbered := make([]T, len(local.texts))
	for i, text := range local.texts {
		renumbered[i] = T(d.id(text))
	}
	for i, id := range ids {
		ids[i] = renumbered[int(id)]
	}
}

// table joins the parsed stretches.
func (p *tableParser) table(body rowScanner, stretches []stretch) (*Table, error) {
	var series, symbols dictionary
	for _, s := range stretches {
		if p.series != noColumn {
			adopt(&series, s.series, p.seriesOf[s.first:][:s.rows])
		}
		if p.symbolic {
			adopt(&symbols, s.symbols, p.numbers[s.first:][:s.rows])
		}
	}
	starts := closeUp(p.starts, 1, stretches)
	if len(starts) == 0 {
		return nil, errNoRows
	}
	if err := p.refuseTotal(body, starts[len(starts)-1]); err != nil {
		return nil, err
	}
	values, inputs := closeUp(p.numbers, len(p.values), stretches), closeUp(p.controls, len(p.inputs), stretches)
	offsets := []int{0, len(starts)}
	if p.series != noColumn {
		ids := closeUp(p.seriesOf, 1, stretches)
		offsets = offsetsOf(ids, len(series.texts))
		if !slices.IsSorted(ids) {
			starts, values, inputs = regroup(starts, ids, offsets), regroup(values, ids, offsets), regroup(inputs, ids, offsets)
		}
	}

	t := &Table{Series: Series{values, offsets, len(p.values)}, SeriesNames: series.texts}
	t.source = rowSource{body.text, starts, body.separator, p.index}
	for _, column := range p.values {
		t.Columns = append(t.Columns, p.names[column])
	}
	if p.index != noColumn {
		t.Index, t.IndexName = &t.source, cmp.Or(p.names[p.index], "index")
	}
	if p.inputs != nil {
		t.Inputs = Series{inputs, offsets, len(p.inputs)}
	}
	if p.symbolic {
		var ranks []float64
		t.Symbols, ranks = rankSymbols(symbols.texts, p.mark)
		for i, id := range values {
			values[i] = ranks[int(id)]
		}
	}
	return t, nil
}

// refuseTotal catches a spreadsheet's last row, which an index would let pass for a step.
func (p *tableParser) refuseTotal(body rowScanner, last int) error {
	if p.index == noColumn {
		return nil
	}
	body.at = last
	if cell := body.next(nil)[p.index]; matches([]string{"total", "totals", "grand total", "sum", "mean", "average"}, cell) != nil {
		return fmt.Errorf("line %d: the row %q is a summary and not a step; remove it", lineAt(body.text, last), cell)
	}
	return nil
}

// closeUp removes the room left by lines that were not rows.
func closeUp[T any](array []T, width int, stretches []stretch) []T {
	end := 0
	for _, s := range stretches {
		if end != s.first*width {
			copy(array[end:], array[s.first*width:][:s.rows*width])
		}
		end += s.rows * width
	}
	return array[:end]
}

func offsetsOf(ids []int32, count int) []int {
	offsets := make([]int, count+1)
	for _, id := range ids {
		offsets[id+1]++
	}
	for i := range count {
		offsets[i+1] += offsets[i]
	}
	return offsets
}

// regroup puts interleaved rows together by series, keeping their order.
func regroup[T any](array []T, ids []int32, offsets []int) []T {
	grouped, next, width := make([]T, len(array)), slices.Clone(offsets), len(array)/len(ids)
	for row, id := range ids {
		copy(grouped[next[id]*width:], array[row*width:][:width])
		next[id]++
	}
	return grouped
}

// rankSymbols sorts distinct cells, and gives each its rank, or NaN if it is missing.
func rankSymbols(cells []string, mark byte) (symbols []string, ranks []float64) {
	ranks = make([]float64, len(cells))
	numeric := true
	for i, cell := range cells {
		value, ok := parseNumber(cell, mark)
		ranks[i], numeric = value, numeric && ok && !math.IsInf(value, 0)
	}
	if numeric {
		return numberSymbols(ranks), ranks
	}
	symbols = slices.DeleteFunc(slices.Clone(cells), isMissing)
	slices.Sort(symbols)
	for i, cell := range cells {
		if rank, found := slices.BinarySearch(symbols, cell); found {
			ranks[i] = float64(rank)
		}
	}
	return symbols, ranks
}
