package datasets

import (
	"encoding/json"
	"io"
	"maps"
	"math"
	"slices"
	"sort"

	"github.com/mote/mote/internal/nulljson"
)

// WriteJSON writes one JSON object on a line: the fields, and by Name each result that has an entry
// for each step, as lists [series][time]…. A number that is not finite is null. A table's
// index is such lists too, of text, under "times".
func WriteJSON(w io.Writer, fields map[string]any, layout Layout, results ...Result) error {
	if err := layout.check(results); err != nil {
		return err
	}
	all := map[string]any{}
	if layout.timed() {
		all["times"] = layout
	}
	maps.Copy(all, fields)
	for _, r := range results {
		if !r.PerSeries {
			all[r.Name] = r
		}
	}
	text := []byte{'{'}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		name, _ := json.Marshal(key) // a string cannot fail
		text = append(append(text, name...), ':')
		var err error
		switch value := all[key].(type) {
		case Result:
			text, err = writeLists(w, text, layout, value.width(), value.entries)
		case Layout:
			text, err = writeLists(w, text, layout, 1, value.timeEntries)
		default:
			var encoded []byte
			encoded, err = nulljson.Marshal(value)
			text = append(text, encoded...)
		}
		if text = append(text, ','); err != nil {
			return err
		}
	}
	_, err := w.Write(append(text[:len(text)-1], "}\n"...))
	return err
}

// appendEntryFunc appends the JSON of a step. It serves one block of steps, in order.
type appendEntryFunc func(text []byte, step int) []byte

func (r Result) entries() appendEntryFunc {
	above := make([]lastNumber, r.width())
	return func(text []byte, step int) []byte {
		return appendEntry(text, r.Values[step*len(above):][:len(above)], r.Shape, above)
	}
}

func (l Layout) timeEntries() appendEntryFunc {
	return func(text []byte, step int) []byte {
		time, _ := json.Marshal(l.Index.At(step)) // a string cannot fail
		return append(text, time...)
	}
}

// writeLists writes some text and then an entry of that many cells for each step, all but the end that it returns.
func writeLists(w io.Writer, before []byte, l Layout, cells int, entries func() appendEntryFunc) (end []byte, err error) {
	if _, err = w.Write(append(before, "[["...)); err == nil {
		err = writeSteps(w, l, cells, func(text []byte, step, end int) []byte { return appendEntries(text, l, entries(), step, end) })
	}
	end, _ = appendBreaks(nil, l.cutsFrom(l.series().Steps()), l.series().Steps())
	return append(end, "]]"...), err
}

// cutsFrom returns the steps at which one series follows another, from that one on.
func (l Layout) cutsFrom(step int) []int {
	cuts := l.Offsets[1 : len(l.Offsets)-1]
	return cuts[sort.SearchInts(cuts, step):]
}

// appendBreaks starts a list for each series that is cut off at a step, and returns the later cuts.
func appendBreaks(text []byte, cuts []int, step int) ([]byte, []int) {
	for ; len(cuts) > 0 && cuts[0] == step; cuts = cuts[1:] {
		text = append(text, "],["...)
	}
	return text, cuts
}

func appendEntries(text []byte, l Layout, entry appendEntryFunc, step, end int) []byte {
	for cuts := l.cutsFrom(step); step < end; step++ {
		before := len(text)
		if text, cuts = appendBreaks(text, cuts, step); len(text) == before && step > 0 {
			text = append(text, ',')
		}
		text = entry(text, step)
	}
	return text
}

func appendEntry(text []byte, values []float64, shape []int, above []lastNumber) []byte {
	if len(shape) == 0 && math.Abs(values[0]) <= math.MaxFloat64 {
		return above[0].append(text, values[0])
	} else if len(shape) == 0 {
		return append(text, "null"...)
	}
	text = append(text, '[')
	for i, size := 0, len(values)/shape[0]; i < len(values); i += size {
		text = append(appendEntry(text, values[i:i+size], shape[1:], above[i:]), ',')
	}
	text[len(text)-1] = ']'
	return text
}
