package formula

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/internal/utf"
	"github.com/mote/mote/sampling/formula/internal/syntax"
	"github.com/mote/mote/sampling/internal/source"
)

// Error is a mistake in a formula, or a misfit between it and its data. It has the
// fields Name (of the file; empty for an expression), Line, Column and Message.
type Error = source.Error

// The kinds of warning. The Err of each is an [*Error].
const (
	Unused     advice.Kind = "unused"      // a definition is never used
	Hidden     advice.Kind = "hidden"      // a name of the formula hides the data's, or the data's hides a constant
	TwinGroups advice.Kind = "twin groups" // two cells of text are nearly the same
	Unbounded  advice.Kind = "unbounded"   // a parameter can take impossible values
	NoJacobian advice.Kind = "no jacobian" // the left of a ~ is a nonlinear function of parameters
	Truncated  advice.Kind = "truncated"   // a bound cuts a prior by an amount that depends on parameters
	Refitted   advice.Kind = "refitted"    // a prediction lacks one of the fit's [Summaries]
)

// Formula is a model's text, checked as far as it can be without data.
type Formula struct {
	name, text string
	statements []syntax.Statement
	settable   []syntax.Line // those that declare parameters or define a constant
	needs      []string
	indexers   map[string][]string // the names of data that index each vector
	warnings   []advice.Warning
	schedule   *schedule // if it has states
}

// Load reads a formula from a file in UTF-8, or in UTF-16 with a byte-order mark.
func Load(path string) (*Formula, error) {
	text, err := source.Read(path, syntax.MaxBytes+1)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

// Parse reads a formula. The name is for messages. A mistake is an [*Error].
func Parse(name, text string) (*Formula, error) {
	f := &Formula{name: name, text: string(utf.Bytes([]byte(text)))}
	r := newResolver(&source.Faults{File: name})
	parser := syntax.NewParser(r.Faults, f.text)
	var times *timeline
	if parser.HasState {
		times = newTimeline(r, parser.IndexedBy(clock))
	}
	var open *recurrence // whose lines may go on
	finish := func() {
		if open != nil {
			r.recurrence(open)
			f.statements, open = append(f.statements, open), nil
		}
	}
	for line := range parser.Lines(r.isNew) {
		if !parser.HasState && isElement(line.Statements[0]) {
			open = cmp.Or(open, &recurrence{})
			open.lines = append(open.lines, line.Statements[0].(syntax.Definition))
			continue
		}
		finish()
		for _, s := range line.Statements {
			if parser.HasState {
				s = times.place(s)
			}
			r.statement(s)
			f.statements = append(f.statements, s)
		}
		_, isParam := line.Statements[0].(syntax.Param)
		d, isConstant := f.statements[len(f.statements)-1].(syntax.Definition)
		if isParam || isConstant && d == line.Statements[0] { // The timeline has changed one that has a time.
			f.settable = append(f.settable, line)
		}
	}
	finish()
	if parser.HasState && r.Err == nil {
		f.schedule = times.schedule()
	}
	if r.Err != nil {
		return nil, r.Err
	}
	for _, name := range r.definitions {
		if !r.used[name.Text] {
			r.Warn(Unused, name.At, "%s is never used; report it, or remove it", name.Text)
		}
	}
	f.needs, f.indexers, f.warnings = r.needs, r.indexers, r.Warnings
	return f, nil
}

// Warnings names the definitions that are never used.
func (f *Formula) Warnings() []advice.Warning { return slices.Clone(f.warnings) }

// Needs returns the names to read from data, in order of first use, less its [Formula.Columns]. They
// include the constants that it uses, such as pi, since data may give those other values. It is never nil.
func (f *Formula) Needs() []string { return append([]string{}, f.needs...) }

// Required returns the [Formula.Needs] that have no value without data.
func (f *Formula) Required() []string {
	return slices.DeleteFunc(f.Needs(), func(name string) bool { return constants[name] != 0 })
}

// Text returns the formula as it was written, less any byte-order mark.
func (f *Formula) Text() string { return f.text }

// Set returns the formula with other values for some parameters, constants or [Formula.Needs].
// Each is an expression, such as "0.9" or "[1, 2]". A parameter becomes a constant, without its
// bounds. The rest of the text stays, each statement on its line.
func (f *Formula) Set(values map[string]string) (*Formula, error) {
	known := f.Needs()
	text, copied := "", 0
	for _, name := range known {
		if value, ok := values[name]; ok {
			text += fmt.Sprintf("`%s` = %s; ", name, value)
		}
	}
	for _, line := range f.settable {
		names, written := withValues(line, values)
		known = append(known, names...)
		if written != "" {
			lost := strings.Count(f.text[line.From:line.To], "\n") - strings.Count(written, "\n")
			text += f.text[copied:line.From] + written + strings.Repeat("\n", max(lost, 0))
			copied = line.To
		}
	}
	for _, name := range keys(values) {
		if !slices.Contains(known, name) {
			mend := source.Suggest(name, known, "it has: "+cmp.Or(phrase.List(known), "none"))
			return nil, fmt.Errorf("%s has no parameter or constant %s; %s", f.name, name, mend)
		}
		if strings.ContainsAny(values[name], "#;\r\n") {
			return nil, fmt.Errorf("the value of %s must be one expression, not %q", name, values[name])
		}
	}
	return Parse(f.name, text+f.text[copied:])
}

// withValues returns the names that a line gives, and the line with their new values, or "" if none has one.
func withValues(line syntax.Line, values map[string]string) (names []string, text string) {
	statements, changed := make([]string, len(line.Statements)), false
	for i, s := range line.Statements {
		var name *node
		switch s := s.(type) {
		case syntax.Param:
			name, statements[i] = s.Name, "param "+s.Text
		case syntax.Definition:
			name = s.Name
		}
		names = append(names, name.Text)
		if value, ok := values[name.Text]; ok && name.Quoted {
			statements[i], changed = "`"+name.Text+"` = "+value, true
		} else if ok {
			statements[i], changed = name.Text+" = "+value, true
		}
	}
	if !changed {
		return names, ""
	}
	return names, strings.Join(statements, "; ")
}

func keys[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }
