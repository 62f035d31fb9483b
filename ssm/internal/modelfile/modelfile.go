// Package modelfile reads and writes the JSON files of state-space models.
package modelfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/disk"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/internal/utf"
)

// Load reads a file that holds one model, or a list with one for each series.
func Load[M any](path string, parse func([]byte) (M, error)) ([]M, error) {
	data, err := disk.ReadFile(path)
	if err != nil {
		return nil, err
	}
	data = utf.Bytes(data)
	// Parsing holds a few copies of the text, and of each number as rows grow and are joined.
	if err := memory.Check(path, 10*int64(len(data))+16*int64(bytes.Count(data, []byte(",")))); err != nil {
		return nil, err
	}
	var list []json.RawMessage
	if text := bytes.TrimSpace(data); !bytes.HasPrefix(text, []byte("[")) || json.Unmarshal(text, &list) != nil {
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

// Unmarshal is the body of a model's UnmarshalJSON. It leaves the model alone for null, or on an error.
func Unmarshal[M any](data []byte, dst *M, parse func([]byte) (M, error)) error {
	if string(data) == "null" {
		return nil
	}
	model, err := parse(data)
	if err == nil {
		*dst = model
	}
	return err
}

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

// Format returns indented JSON with a row of a matrix on each line.
func Format(file any) (text []byte, err error) {
	indented, err := json.MarshalIndent(file, "", "  ")
	if err != nil {
		return nil, err
	}
	// No string holds a line break, so each of these pieces but the first starts inside a list.
	for i, piece := range bytes.Split(indented, []byte("[\n")) {
		switch end := bytes.IndexAny(piece, `]{"`); {
		case i == 0:
			text = append(text, piece...)
		case end >= 0 && piece[end] == ']' && !bytes.Contains(piece[:end], []byte("[")):
			text = fmt.Appendf(text, "[%s%s", bytes.Join(bytes.Fields(piece[:end]), []byte(" ")), piece[end:])
		default:
			text = fmt.Appendf(text, "[\n%s", piece)
		}
	}
	return append(text, '\n'), nil
}
