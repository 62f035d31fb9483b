package datasets

import (
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/datasets/calendar"
	"github.com/mote/mote/internal/parallel"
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

// adopt adds the texts of a stretch's dictionary to d, and returns their ids there.
func (d *dictionary) adopt(local dictionary) []int32 {
	ids := make([]int32, len(local.texts))
	for i, text := range local.texts {
		ids[i] = d.id(text)
	}
	return ids
}

// table joins the parsed stretches.
func (p *tableParser) table(body rowScanner, stretches []stretch, o TableOptions) (*Table, error) {
	var series dictionary
	var symbols []string
	if p.symbolic {
		symbols = p.rank(stretches)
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
		var grouped bool
		if offsets, grouped = offsetsOf(&series, stretches); !grouped {
			starts, values, inputs = regroup(starts, stretches, offsets), regroup(values, stretches, offsets), regroup(inputs, stretches, offsets)
		}
	}

	t := &Table{Series: Series{values, offsets, len(p.values)}, SeriesNames: series.texts, Symbols: symbols}
	for _, column := range p.values {
		t.Columns = append(t.Columns, p.names[column])
	}
	if p.inputs != nil {
		t.Inputs = Series{inputs, offsets, len(p.inputs)}
		for _, column := range p.inputs {
			t.InputNames = append(t.InputNames, p.names[column])
		}
	}
	rows := rowText{line: func(row int) int { return lineAt(body.text, starts[row]) }}
	if p.index != noColumn && !o.flat {
		rows.indices = []calendar.Column{{Name: p.names[p.index], At: (&rowSource{body.text, starts, body.separator, p.index}).At}}
	}
	return t, t.arrange(rows, o)
}

// rank returns the symbols in order, and replaces each stretch's own numbers for them by their ranks.
func (p *tableParser) rank(stretches []stretch) []string {
	var all dictionary
	ids := make([][]int32, len(stretches))
	for i, s := range stretches {
		ids[i] = all.adopt(s.symbols)
	}
	symbols, ranks := rankSymbols(all.texts, p.mark)
	parallel.Each(len(stretches), func(i int) {
		values := p.numbers[stretches[i].first:][:stretches[i].rows]
		for row, id := range values {
			values[row] = ranks[ids[i][int(id)]]
		}
	})
	return symbols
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

// offsetsOf numbers the series of all the runs alike. It reports whether each one's rows are together.
func offsetsOf(series *dictionary, stretches []stretch) (offsets []int, grouped bool) {
	offsets, grouped = []int{0}, true
	for _, s := range stretches {
		ids := series.adopt(s.series)
		for i, r := range s.runs {
			id := int(ids[r.series])
			if id+1 == len(offsets) {
				offsets = append(offsets, 0)
			}
			s.runs[i].series, grouped = int32(id), grouped && id+2 == len(offsets)
			offsets[id+1] += int(r.rows)
		}
	}
	for i := range len(offsets) - 1 {
		offsets[i+1] += offsets[i]
	}
	return offsets, grouped
}

// regroup puts interleaved rows together by series, keeping their order.
func regroup[T any](array []T, stretches []stretch, offsets []int) []T {
	grouped, next, width := make([]T, len(array)), slices.Clone(offsets), len(array)/offsets[len(offsets)-1]
	for i := 0; i < len(stretches) && width > 0; i++ {
		for _, r := range stretches[i].runs {
			array = array[copy(grouped[next[r.series]*width:], array[:int(r.rows)*width]):]
			next[r.series] += int(r.rows)
		}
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
