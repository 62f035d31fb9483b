package datasets

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// Variable is a named value of a model's data. NaN is a missing value.
type Variable struct {
	Shape  []int     // empty for a scalar
	Values []float64 // the last axis varies fastest
	// Levels are the sorted, distinct cells of a column of text. Values then count them from 1.
	Levels []string
	// Err says why a variable that the file names has no Values.
	Err error
}

// Variables are a model's data, by name.
type Variables map[string]Variable

// ErrNotWanted is the [Variable.Err] of what [ReadVariables] was not asked for.
var ErrNotWanted = errors.New("it was not among the names to read")

// ReadVariables reads Stan's JSON, or the columns of a text table, which may be gzipped and are
// told apart by content. Names match exactly. A wanted name that the file lacks is left out, and
// the file's other names have no values, so that the caller can suggest one. If wanted is nil,
// all are read, and a fault in one of them is its [Variable.Err].
func ReadVariables(ctx context.Context, path string, wanted []string) (Variables, error) {
	return readFile(ctx, path, func(in *input) (Variables, error) { return decodeVariables(ctx, in, wanted) })
}

// ReadVariableFiles is [ReadVariables] over several files. A name that two of them hold is a
// fault of that variable.
func ReadVariableFiles(ctx context.Context, paths, wanted []string) (Variables, error) {
	all, holders := Variables{}, map[string]string{}
	for _, path := range paths {
		variables, err := ReadVariables(ctx, path, wanted)
		if err != nil {
			return nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			v := variables[name]
			if holder, twice := holders[name]; twice && !errors.Is(v.Err, ErrNotWanted) {
				v = Variable{Err: fmt.Errorf("%.40q is in both %s and %s; rename or remove one", name, holder, path)}
				if wanted != nil {
					return nil, v.Err
				}
			}
			all[name], holders[name] = v, path
		}
	}
	return all, nil
}

// variableReader reads one of the variables in a file.
type variableReader func(name string) (Variable, error)

func decodeVariables(ctx context.Context, in *input, wanted []string) (Variables, error) {
	if in.startsWith(npyMagic) {
		return nil, errors.New("a .npy file names no variables; save the data as JSON or CSV")
	}
	text, err := readText(in)
	if err != nil {
		return nil, err
	}
	var names []string
	var read variableReader
	if start := strings.TrimSpace(text); strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[") {
		names, read, err = jsonVariables(text)
	} else {
		names, read, err = columnVariables(ctx, text, wanted)
	}
	if err != nil {
		return nil, err
	}
	variables := Variables{}
	for _, name := range names {
		v := Variable{Err: ErrNotWanted}
		if wanted == nil || slices.Contains(wanted, name) {
			if v, err = read(name); err != nil && wanted != nil {
				return nil, err
			}
			v.Err = err
		}
		variables[name] = v
	}
	return variables, ctx.Err()
}

func columnVariables(ctx context.Context, text string, wanted []string) ([]string, variableReader, error) {
	h, body, err := readHead(text, TableOptions{Columns: wanted})
	if err != nil {
		return nil, nil, err
	}
	names := slices.DeleteFunc(slices.Clone(h.names), func(name string) bool { return name == "" })
	var numeric []string
	for column, name := range h.names {
		if name != "" && (wanted == nil || slices.Contains(wanted, name)) && !startsWithText(body, column) {
			numeric = append(numeric, name)
		}
	}
	// The numbers take one pass. If that fails, a pass for each column shows which are at fault.
	var numbers *Table
	if numeric != nil {
		numbers, _ = textTable(ctx, text, TableOptions{Columns: numeric, flat: true})
	}
	return names, func(name string) (v Variable, err error) {
		t, column := numbers, slices.Index(numeric, name)
		if t == nil || column < 0 {
			if t, err = textTable(ctx, text, TableOptions{Columns: []string{name}, Text: column < 0, flat: true}); err != nil {
				return v, err
			}
			column = 0
		}
		return t.variable(column), nil
	}, nil
}

// startsWithText reports whether a column's first cell that is not missing is a word.
func startsWithText(s rowScanner, column int) bool {
	for cells := []string(nil); s.more(); {
		if cells = s.next(cells[:0]); column < len(cells) && !isMissing(cells[column]) {
			return isWord(cells[column])
		}
	}
	return false
}

func (t *Table) variable(column int) Variable {
	v := Variable{Shape: []int{t.Steps()}, Values: make([]float64, t.Steps()), Levels: t.Symbols}
	logical := len(t.Symbols) > 0 && !slices.ContainsFunc(t.Symbols, func(s string) bool { return matches([]string{"true", "false"}, s) == nil })
	for i := range v.Values {
		switch x := t.Values[i*t.Dim+column]; {
		case t.Symbols == nil || math.IsNaN(x):
			v.Values[i] = x
		case !logical:
			v.Values[i] = x + 1
		case strings.EqualFold(t.Symbols[int(x)], "true"):
			v.Values[i] = 1
		}
	}
	if logical {
		v.Levels = nil
	}
	return v
}
