package datasets

import (
	"encoding/json"
	"io"
	"maps"
	"math"
	"slices"
	"sort"
)

// WriteJSON writes one JSON object on a line: the fields, and by Name each result that has an entry
// for each step, as lists [series][time]…. A number that is not finite is null.
func WriteJSON(w io.Writer, fields map[string]any, layout Layout, results ...Result) error {
	if err := layout.check(results); err != nil {
		return err
	}
	results = slices.DeleteFunc(slices.Clone(results), func(r Result) bool { return r.PerSeries })
	others := map[string]any{}
	maps.Copy(others, fields)
	for _, r := range results {
		delete(others, r.Name)
	}
	text, err := json.Marshal(others)
	if err != nil {
		return err
	}
	text = text[:len(text)-1]
	for i, r := range results {
		if i+len(others) > 0 {
			text = append(text, ',')
		}
		name, _ := json.Marshal(r.Name) // a string cannot fail
		if _, err := w.Write(slices.Concat(text, name, []byte(":[["))); err != nil {
			return err
		}
		if err := writeSteps(w, layout, r.width(), func(text []byte, step, end int) []byte { return appendEntries(text, layout, r, step, end) }); err != nil {
			return err
		}
		text, _ = appendBreaks(nil, layout.cutsFrom(layout.series().Steps()), layout.series().Steps())
		text = append(text, "]]"...)
	}
	_, err = w.Write(append(text, "}\n"...))
	return err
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

func appendEntries(text []byte, l Layout, r Result, step, end int) []byte {
	above := make([]lastNumber, r.width())
	for cuts := l.cutsFrom(step); step < end; step++ {
		before := len(text)
		if text, cuts = appendBreaks(text, cuts, step); len(text) == before && step > 0 {
			text = append(text, ',')
		}
		text = appendEntry(text, r.Values[step*len(above):][:len(above)], r.Shape, above)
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
