package datasets

import (
	"cmp"
	"io"
	"math"
	"runtime"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// blockCells is about how many cells one core formats at a time.
var blockCells = 1 << 17

// delimited writes text with itself between the cells.
type delimited byte

func (d delimited) write(w io.Writer, l Layout, results []Result) error {
	results = slices.DeleteFunc(slices.Clone(results), func(r Result) bool { return len(r.Columns) == 0 || r.PerSeries })
	names := []string{"step"}
	if l.Index != nil {
		names[0] = cmp.Or(l.IndexName, "index")
	}
	if l.namesSeries() {
		names = []string{"series", names[0]}
	}
	for _, r := range results {
		names = append(names, r.Columns...)
	}
	var head []byte
	for _, name := range names {
		head = append(appendText(head, name), byte(d))
	}
	head[len(head)-1] = '\n'
	if _, err := w.Write(head); err != nil {
		return err
	}

	steps, size := l.series().Steps(), max(blockCells/len(names), 1)
	blocks := make([][]byte, 4*runtime.GOMAXPROCS(0))
	for first := 0; first < steps; first += size * len(blocks) {
		_ = inParallel(len(blocks), func(i int) error {
			blocks[i] = d.appendRows(blocks[i][:0], l, results, first+i*size, min(first+(i+1)*size, steps))
			return nil
		})
		for _, block := range blocks {
			if _, err := w.Write(block); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l Layout) namesSeries() bool { return l.SeriesNames != nil || l.series().Count() > 1 }

func (d delimited) appendRows(text []byte, l Layout, results []Result, step, end int) []byte {
	for series := sort.SearchInts(l.Offsets, step+1) - 1; step < end; series++ {
		var prefix []byte
		if l.SeriesNames != nil {
			prefix = append(appendText(nil, l.SeriesNames[series]), byte(d))
		} else if l.namesSeries() {
			prefix = append(strconv.AppendInt(nil, int64(series), 10), byte(d))
		}
		origin := l.Offsets[series]
		if l.FirstStep != nil {
			origin -= l.FirstStep[series]
		}
		for ; step < min(end, l.Offsets[series+1]); step++ {
			text = append(text, prefix...)
			if l.Index != nil {
				text = appendText(text, l.Index.At(step))
			} else {
				text = strconv.AppendInt(text, int64(step-origin), 10)
			}
			for i := range results {
				text = d.appendStep(text, &results[i], step)
			}
			text = append(text, '\n')
		}
	}
	return text
}

func (d delimited) appendStep(text []byte, r *Result, step int) []byte {
	for _, value := range r.Values[step*len(r.Columns):][:len(r.Columns)] {
		text = append(text, byte(d))
		if value >= 0 && value < float64(len(r.Labels)) {
			text = appendText(text, r.Labels[int(value)])
		} else if !math.IsNaN(value) {
			text = appendNumber(text, value)
		}
	}
	return text
}

// appendNumber appends the fewest digits that read back as x.
func appendNumber(text []byte, x float64) []byte {
	switch size := math.Abs(x); {
	case size < 1e15 && x == math.Trunc(x):
		return strconv.AppendInt(text, int64(x), 10)
	case size >= 1e-4 && size < 1e15:
		return strconv.AppendFloat(text, x, 'f', -1, 64)
	}
	return strconv.AppendFloat(text, x, 'e', -1, 64)
}

// appendText quotes a user's text if need be. An apostrophe keeps a spreadsheet
// from running it as a formula.
func appendText(text []byte, cell string) []byte {
	if cell != "" && strings.IndexByte("=+-@\t\r", cell[0]) >= 0 && !isNumber(cell) {
		cell = "'" + cell
	}
	for i := range len(cell) {
		// A spreadsheet may split at any of these, whatever the file's ending.
		if c := cell[i]; c < ' ' || c == '"' || c == ',' || c == ';' || c == '#' {
			return append(append(append(text, '"'), strings.ReplaceAll(cell, `"`, `""`)...), '"')
		}
	}
	return append(text, cell...)
}
