package formula

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// settable is a statement that declares parameters or defines a constant.
type settable struct {
	from, to int // its bytes in the text
	names    []token
	// declared holds the text of each parameter's declaration, less the keyword. It is nil for a definition.
	declared []string
}

// noteSettable notes the statements that some tokens make.
func (f *Formula) noteSettable(statements []statement, tokens []token) {
	found := settable{from: tokens[0].from, to: tokens[len(tokens)-1].to}
	items, _ := split(tokens[1:], ",")
	for i, s := range statements {
		switch s := s.(type) {
		case declaration:
			item := items[i]
			found.declared = append(found.declared, f.text[item[0].from:item[len(item)-1].to])
			found.names = append(found.names, item[slices.IndexFunc(item, func(t token) bool { return t.at == s.name.at })])
		case definition:
			if !s.timed && tokens[1].is("=") {
				found.names = append(found.names, tokens[0])
			}
		}
	}
	if found.names != nil {
		f.settable = append(f.settable, found)
	}
}

// Text returns the formula as it was written, less any byte-order mark.
func (f *Formula) Text() string { return f.text }

// Set returns the formula with other values for some parameters, constants or [Formula.Needs].
// Each is an expression, such as "0.9" or "[1, 2]". A parameter becomes a constant, without its
// bounds. The rest of the text stays, each statement on its line.
func (f *Formula) Set(values map[string]string) (*Formula, error) {
	known, text, done := f.Needs(), "", 0
	for _, name := range known {
		if value, ok := values[name]; ok {
			text += fmt.Sprintf("`%s` = %s; ", name, value)
		}
	}
	for _, s := range f.settable {
		statements, changed := make([]string, len(s.names)), false
		for i, name := range s.names {
			known = append(known, name.text)
			if value, ok := values[name.text]; ok {
				statements[i], changed = f.text[name.from:name.to]+" = "+value, true
			} else if s.declared != nil {
				statements[i] = "param " + s.declared[i]
			}
		}
		if line := strings.Join(statements, "; "); changed {
			lost := strings.Count(f.text[s.from:s.to], "\n") - strings.Count(line, "\n")
			text, done = text+f.text[done:s.from]+line+strings.Repeat("\n", max(lost, 0)), s.to
		}
	}
	for _, name := range keys(values) {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("%s has no parameter or constant %s; %s", f.name, name, suggest(name, known, "it has: "+cmp.Or(listed(known), "none")))
		}
		if value := values[name]; strings.ContainsAny(value, "#;\r\n") {
			return nil, fmt.Errorf("the value of %s must be one expression, not %q", name, value)
		}
	}
	return Parse(f.name, text+f.text[done:])
}
