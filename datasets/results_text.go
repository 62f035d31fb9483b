package datasets

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mote/mote/datasets/internal/celltext"
	"github.com/mote/mote/internal/nulljson"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/parallel"
)

// blockCells is about how many cells one thread formats at a time.
var blockCells = 1 << 16

// delimited writes text with itself between the cells.
type delimited byte

// WriteRows writes a part of the table that [WriteResults] would write to a .csv or .tsv at path. Only the first has the header.
func WriteRows(w io.Writer, path string, first bool, layout Layout, results ...Result) error {
	if err := layout.check(results); err != nil {
		return err
	}
	if strings.EqualFold(filepath.Ext(path), ".tsv") {
		return delimited('\t').writeRows(w, first, layout, results)
	}
	return delimited(',').writeRows(w, first, layout, results)
}

func (d delimited) write(w io.Writer, l Layout, results []Result) error {
	return d.writeRows(w, true, l, results)
}

func (d delimited) writeRows(w io.Writer, header bool, l Layout, results []Result) (err error) {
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
	for i, name := range names {
		names[i] = celltext.Quote(name)
	}
	if header {
		_, err = fmt.Fprintln(w, strings.Join(names, string(rune(d))))
	}

	// The threads format a few blocks of steps at a time, so memory is bounded.
	blocks, size, steps := make([][]byte, 4*parallel.Threads()), max(blockCells/len(names), 1), l.series().Steps()
	for first := 0; first < steps && err == nil; first += size * len(blocks) {
		parallel.Each(len(blocks), func(i int) {
			blocks[i] = d.appendRows(blocks[i][:0], l, results, first+i*size, min(first+(i+1)*size, steps))
		})
		for i := 0; i < len(blocks) && err == nil; i++ {
			_, err = w.Write(blocks[i])
		}
	}
	return err
}

func (l Layout) namesSeries() bool { return l.SeriesNames != nil || l.series().Count() > 1 }

func (d delimited) appendRows(text []byte, l Layout, results []Result, step, end int) []byte {
	next, _ := slices.BinarySearch(l.Offsets, step+1)
	for series := next - 1; step < end; series++ {
		var prefix string
		if l.SeriesNames != nil {
			prefix = celltext.Quote(l.SeriesNames[series]) + string(rune(d))
		} else if l.namesSeries() {
			prefix = strconv.Itoa(series) + string(rune(d))
		}
		origin := l.Offsets[series]
		if l.FirstStep != nil {
			origin -= l.FirstStep[series]
		}
		for ; step < min(end, l.Offsets[series+1]); step++ {
			text = append(text, prefix...)
			if l.Index != nil {
				text = append(text, celltext.Quote(l.Index.At(step))...)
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
			text = append(text, celltext.Quote(r.Labels[int(value)])...)
		} else if !math.IsNaN(value) {
			text = celltext.AppendNumber(text, value)
		}
	}
	return text
}

// WriteJSON writes one JSON object on a line: the fields, and by Name each result that has an entry
// for each step, as lists [series][time]…. A number that is not finite is null. A table's
// index is such lists too, of text, under "times".
func WriteJSON(w io.Writer, fields map[string]any, layout Layout, results ...Result) error {
	if err := layout.check(results); err != nil {
		return err
	}
	all := map[string]any{}
	if layout.timed() {
		all["times"] = stepLists{layout.series(), func(e *jsontext.Encoder, step int) error {
			return e.WriteToken(jsontext.String(layout.Index.At(step)))
		}}
	}
	maps.Copy(all, fields)
	for _, r := range results {
		width := r.width()
		if !r.PerSeries {
			all[r.Name] = stepLists{layout.series(), func(e *jsontext.Encoder, step int) error {
				return writeEntry(e, r.Values[step*width:][:width], r.Shape)
			}}
		}
	}
	return json.MarshalEncode(jsontext.NewEncoder(w, nulljson.Options), all)
}

// stepLists streams a list for each series, with an entry for each of its steps.
type stepLists struct {
	series Series
	entry  func(e *jsontext.Encoder, step int) error
}

func (l stepLists) MarshalJSONTo(e *jsontext.Encoder) error {
	return writeList(e, l.series.Count(), func(i int) error {
		return writeList(e, l.series.Len(i), func(step int) error { return l.entry(e, l.series.Offsets[i]+step) })
	})
}

func writeEntry(e *jsontext.Encoder, values []float64, shape []int) error {
	switch {
	case len(shape) > 0:
		size := len(values) / max(shape[0], 1)
		return writeList(e, shape[0], func(i int) error { return writeEntry(e, values[i*size:][:size], shape[1:]) })
	case numeric.NotFinite(values[0]):
		return e.WriteToken(jsontext.Null)
	}
	return e.WriteValue(celltext.AppendNumber(e.AvailableBuffer(), values[0]))
}

func writeList(e *jsontext.Encoder, length int, element func(i int) error) error {
	err := e.WriteToken(jsontext.BeginArray)
	for i := 0; i < length && err == nil; i++ {
		err = element(i)
	}
	if err != nil {
		return err
	}
	return e.WriteToken(jsontext.EndArray)
}
