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

	"github.com/mote/mote/datasets/internal/celltext"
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

	return writeSteps(w, l, len(names), func(text []byte, step, end int) []byte { return d.appendRows(text, l, results, step, end) })
}

// writeSteps writes the text of each block of steps in turn, while the cores make that of the next ones.
func writeSteps(w io.Writer, l Layout, cells int, appendSteps func(text []byte, step, end int) []byte) error {
	steps, size := l.series().Steps(), max(blockCells/cells, 1)
	var ahead []chan []byte
	begin := func(text []byte, first int) {
		if first < steps {
			made := make(chan []byte, 1)
			ahead = append(ahead, made)
			go func() { made <- appendSteps(text[:0], first, min(first+size, steps)) }()
		}
	}
	reach := 2 * runtime.GOMAXPROCS(0)
	for i := range reach {
		begin(nil, i*size)
	}
	var err error
	for i := reach; len(ahead) > 0; i++ {
		text := <-ahead[0]
		if ahead = ahead[1:]; err == nil {
			_, err = w.Write(text)
			begin(text, i*size)
		}
	}
	return err
}

func (l Layout) namesSeries() bool { return l.SeriesNames != nil || l.series().Count() > 1 }

func (d delimited) appendRows(text []byte, l Layout, results []Result, step, end int) []byte {
	above := make([][]lastNumber, len(results))
	for i, r := range results {
		above[i] = make([]lastNumber, r.width())
	}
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
				text = d.appendStep(text, &results[i], step, above[i])
			}
			text = append(text, '\n')
		}
	}
	return text
}

func (d delimited) appendStep(text []byte, r *Result, step int, above []lastNumber) []byte {
	for i, value := range r.Values[step*len(r.Columns):][:len(r.Columns)] {
		text = append(text, byte(d))
		if value >= 0 && value < float64(len(r.Labels)) {
			text = appendText(text, r.Labels[int(value)])
		} else if !math.IsNaN(value) {
			text = above[i].append(text, value)
		}
	}
	return text
}

// lastNumber is where a column's latest number is in some text. A settled deviation repeats, and copying is quicker.
type lastNumber struct {
	value    float64
	from, to int
}

func (last *lastNumber) append(text []byte, x float64) []byte {
	if x == last.value && last.to > 0 {
		return append(text, text[last.from:last.to]...)
	}
	longer := celltext.AppendNumber(text, x)
	*last = lastNumber{x, len(text), len(longer)}
	return longer
}

// appendText quotes a user's text if need be. An apostrophe keeps a spreadsheet
// from running it as a formula.
func appendText(text []byte, cell string) []byte {
	cell = celltext.Guard(cell)
	for i := range len(cell) {
		// A spreadsheet may split at any of these, whatever the file's ending.
		if c := cell[i]; c < ' ' || c == '"' || c == ',' || c == ';' || c == '#' {
			return append(append(append(text, '"'), strings.ReplaceAll(cell, `"`, `""`)...), '"')
		}
	}
	return append(text, cell...)
}
