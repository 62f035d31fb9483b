package tables

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/bundle"
	"github.com/mote/mote/datasets/internal/input"
	"github.com/mote/mote/datasets/internal/ndarray"
)

// ReadVariables reads Stan's JSON, R's dump format, or the columns of any table that [Read] reads. Names
// match exactly. A wanted name that the file lacks is left out, and the file's other names have
// no values, so that the caller can suggest one. If wanted is nil, all are read, and a fault in
// one of them is its [datasets.Variable.Err]. Rows with distinct dates are put in order of time.
func ReadVariables(ctx context.Context, path string, wanted []string) (datasets.Variables, error) {
	return ReadVariableFiles(ctx, []string{path}, wanted, datasets.FileOptions{})
}

// ReadVariableFiles is [ReadVariables] over several files. A name that two of them hold is a
// fault of that variable. If several give arrays, rows keep their order, since one file's may belong to another's.
func ReadVariableFiles(ctx context.Context, paths, wanted []string, o datasets.FileOptions) (datasets.Variables, error) {
	orders := map[string]*timeOrder{} // by file
	all, holders, withArrays := datasets.Variables{}, map[string]string{}, map[string]bool{}
	for _, path := range paths {
		r := &variableReader{FileOptions: o, wanted: wanted}
		variables, err := input.Read(ctx, path, func(in *input.File) (datasets.Variables, error) { return r.decode(ctx, in) })
		if err != nil {
			return nil, err
		}
		orders[datasets.SourceName(path)] = r.byTime
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			v := variables[name]
			if holder, twice := holders[name]; twice && r.wants(name) {
				v = datasets.Variable{Err: fmt.Errorf("%.40q is in both %s and %s; rename or remove one",
					name, holder, datasets.SourceName(path))}
				if wanted != nil {
					return nil, v.Err
				}
			}
			all[name], holders[name] = v, datasets.SourceName(path)
			if len(v.Shape) > 0 {
				withArrays[path] = true
			}
		}
	}
	for name, v := range all {
		all[name] = notedFrom(holders[name], orders[holders[name]].apply(v, len(withArrays) == 1))
	}
	return all, nil
}

// notedFrom puts the name of its file before each of a variable's notes.
func notedFrom(source string, v datasets.Variable) datasets.Variable {
	v.Notes = slices.Clone(v.Notes)
	for i, note := range v.Notes {
		v.Notes[i] = source + ": " + note
	}
	return v
}

// variableReader reads the wanted variables of a file.
type variableReader struct {
	datasets.FileOptions
	wanted []string
	byTime *timeOrder // of a table whose rows are not in order of time
}

func (r *variableReader) wants(name string) bool {
	return r.wanted == nil || slices.Contains(r.wanted, name)
}

// startsJSON matches an object, or a list, but not a header such as "[mg],y".
var startsJSON = regexp.MustCompile(`^\s*(\{|\[\s*[-\d\[\]{"])`)

func (r *variableReader) decode(ctx context.Context, in *input.File) (datasets.Variables, error) {
	if in.StartsWith(ndarray.NPYMagic) {
		return nil, errors.New("a .npy file names no variables; save the data as JSON or CSV")
	}
	content, err := in.Content()
	if err != nil {
		return nil, err
	}
	var variables datasets.Variables
	switch {
	case strings.HasPrefix(content, bundle.Magic):
		variables, err = r.bundled(ctx, content)
	case startsJSON.MatchString(content):
		variables, err = r.members(content)
	case startsDump.MatchString(content):
		variables, err = r.assignments(content)
	default:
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
