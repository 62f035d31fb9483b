package datasets

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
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

	byTime *timeOrder // of its table's rows, until they are put in it; nil if they need not move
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

// ErrNotWanted is the [Variable.Err] of what [ReadVariables] was not asked for.
var ErrNotWanted = errors.New("it was not among the names to read")

// ReadVariables reads Stan's JSON, or the columns of any table that [ReadTable] reads. Names
// match exactly. A wanted name that the file lacks is left out, and the file's other names have
// no values, so that the caller can suggest one. If wanted is nil, all are read, and a fault in
// one of them is its [Variable.Err]. Rows with distinct dates are put in order of time.
func ReadVariables(ctx context.Context, path string, wanted []string) (Variables, error) {
	return ReadVariableFiles(ctx, []string{path}, wanted, FileOptions{})
}

// ReadVariableFiles is [ReadVariables] over several files. A name that two of them hold is a
// fault of that variable. If several give arrays, rows keep their order, since one file's may belong to another's.
func ReadVariableFiles(ctx context.Context, paths, wanted []string, o FileOptions) (Variables, error) {
	r := variableReader{FileOptions: o, wanted: wanted}
	all, holders, withArrays := Variables{}, map[string]string{}, map[string]bool{}
	for _, path := range paths {
		variables, err := readFile(ctx, path, func(in *input) (Variables, error) { return r.decode(ctx, in) })
		if err != nil {
			return nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			v := variables[name]
			if holder, twice := holders[name]; twice && r.wants(name) {
				v = Variable{Err: fmt.Errorf("%.40q is in both %s and %s; rename or remove one", name, holder, SourceName(path))}
				if wanted != nil {
					return nil, v.Err
				}
			}
			all[name], holders[name] = v, SourceName(path)
			if len(v.Shape) > 0 {
				withArrays[path] = true
			}
		}
	}
	for name, v := range all {
		all[name] = v.inOrderOfTime(len(withArrays) == 1).from(holders[name])
	}
	return all, nil
}

// from puts the name of its file before each of a variable's notes.
func (v Variable) from(source string) Variable {
	v.Notes = slices.Clone(v.Notes)
	for i, note := range v.Notes {
		v.Notes[i] = source + ": " + note
	}
	return v
}

// variableReader reads the wanted variables of a file.
type variableReader struct {
	FileOptions
	wanted []string
}

func (r variableReader) wants(name string) bool {
	return r.wanted == nil || slices.Contains(r.wanted, name)
}

// startsJSON matches an object, or a list, but not a header such as "[mg],y".
var startsJSON = regexp.MustCompile(`^\s*(\{|\[\s*[-\d\[\]{"])`)

func (r variableReader) decode(ctx context.Context, in *input) (Variables, error) {
	if in.startsWith(npyMagic) {
		return nil, errors.New("a .npy file names no variables; save the data as JSON or CSV")
	}
	content, err := in.content()
	if err != nil {
		return nil, err
	}
	var variables Variables
	if startsJSON.MatchString(content) {
		variables, err = r.members(content)
	} else {
		variables, err = r.columns(ctx, content)
	}
	if err != nil {
		return nil, err
	}
	for _, name := range r.wanted {
		if err := variables[name].Err; err != nil {
			return nil, err
		}
	}
	return variables, ctx.Err()
}
