// Package modelfile reads and writes the JSON files of state-space models.
package modelfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/parallel"
)

// Load reads a file that holds one model, or a list with one for each series.
func Load[M any](path string, parse func([]byte) (M, error)) ([]M, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var list []json.RawMessage
	if text := bytes.TrimLeft(data, "\uFEFF"+space); !bytes.HasPrefix(text, []byte("[")) || json.Unmarshal(text, &list) != nil {
		list = []json.RawMessage{data}
	} else if len(list) == 0 {
		return nil, fmt.Errorf("%s: the list of models is empty", path)
	}
	models, errs := make([]M, len(list)), make([]error, len(list))
	parallel.Each(len(list), func(i int) { models[i], errs[i] = parse(list[i]) })
	for i, err := range errs {
		if err != nil && len(list) > 1 {
			return nil, fmt.Errorf("%s, model %d: %w", path, i, err)
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return models, nil
}

// Strings hold no line breaks, so this finds only arrays.
var flatLists, breaks = regexp.MustCompile(`\[\n[-+.,\w\s]*\]`), regexp.MustCompile(`\n\s*`)

// Format returns JSON with a row of a matrix on each line.
func Format(file any) ([]byte, error) {
	data, err := json.Marshal(file)
	if err != nil {
		return nil, err
	}
	outline, rows := lift(data)
	var indented bytes.Buffer
	err = json.Indent(&indented, outline, "", "  ")
	outline = flatLists.ReplaceAllFunc(indented.Bytes(), func(list []byte) []byte { return spaced(breaks.ReplaceAll(list, nil)) })
	all := lifted{texts: rows}
	return append(replaceRows(outline, func(number []byte) []byte { return spaced(all.text(number)) }), '\n'), err
}

func spaced(list []byte) []byte { return bytes.ReplaceAll(list, []byte(","), []byte(", ")) }

// Reader turns rows into matrices, and keeps the first mistake.
type Reader struct{ Err error }

// Matrix returns nil for no rows.
func (r *Reader) Matrix(name string, rows [][]float64) *mat.Dense {
	for i, row := range rows {
		if r.Err == nil && (len(row) != len(rows[0]) || len(row) == 0) {
			r.Err = fmt.Errorf("%s[%d] has %d values: each row needs as many as the first, and at least one", name, i, len(row))
		}
	}
	if len(rows) == 0 || r.Err != nil {
		return nil
	}
	return mat.NewDense(len(rows), len(rows[0]), slices.Concat(rows...))
}

// Vector returns nil for a key that is absent, and refuses an empty list.
func (r *Reader) Vector(name string, values []float64) []float64 {
	if r.Err == nil && values != nil && len(values) == 0 {
		r.Err = fmt.Errorf("%s is empty: give its values, or remove it for zeros", name)
	}
	return values
}

// Rows is the inverse of [Reader.Matrix].
func Rows(m *mat.Dense) (rows [][]float64) {
	for i := 0; m != nil && i < m.RawMatrix().Rows; i++ {
		rows = append(rows, m.RawRowView(i))
	}
	return rows
}
