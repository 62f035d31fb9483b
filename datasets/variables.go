package datasets

import (
	"errors"
	"slices"
)

// Variable is a named value of a model's data. NaN is a missing value.
type Variable struct {
	Shape  []int     // empty for a scalar
	Values []float64 // the last axis varies fastest
	// Levels are the sorted, distinct cells of a column of text, or of ids that would merge as
	// numbers. Values then count them from 1.
	Levels []string
	// Err says why a variable that the file names has no Values.
	Err error
	// Notes say what was decided about the table that it is a column of, such as the order of its rows.
	Notes []string
}

// Variables are a model's data, by name.
type Variables map[string]Variable

// Notes returns the [Variable.Notes] of all, each once.
func (all Variables) Notes() (notes []string) {
	for _, v := range all {
		notes = append(notes, v.Notes...)
	}
	slices.Sort(notes)
	return slices.Compact(notes)
}

// ErrNotWanted is the [Variable.Err] of what tables.ReadVariables was not asked for.
var ErrNotWanted = errors.New("it was not among the names to read")
