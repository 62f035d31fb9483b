package formula

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Formula is a model's text, checked as far as it can be without data.
type Formula struct {
	name, text string
	settable   []settable
	statements []statement
	needs      []string
	warnings   []string
	schedule   *schedule // if it has states
}

// Load reads a formula from a file in UTF-8, or in UTF-16 with a byte-order mark.
func Load(path string) (*Formula, error) {
	text, err := readStart(path, MaxBytes+1)
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return Parse(path, string(text))
}

func readStart(path string, bytes int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), bytes))
}

// Parse reads a formula. The name is for messages. A mistake is an [*Error].
func Parse(name, text string) (*Formula, error) {
	f, problems := &Formula{name: name, text: text}, &faults{name: name}
	r := newResolver(problems)
	lines := scan(problems, text)
	s, times := syntax{faults: problems, names: r, timed: slices.ContainsFunc(lines, isOfStates)}, &timeline{}
	if s.timed {
		times = newTimeline(r, lines)
	}
	for _, tokens := range lines {
		for _, statement := range s.statements(tokens) {
			if problems.err != nil {
				break
			}
			if s.timed {
				statement = times.place(statement)
			}
			statement.resolve(r)
			f.noteSettable(statement, tokens)
			f.statements = append(f.statements, statement)
		}
	}
	if s.timed && problems.err == nil {
		f.schedule = times.schedule()
	}
	if problems.err != nil {
		return nil, problems.err
	}
	for _, s := range f.statements {
		if d, ok := s.(definition); ok && !r.used[d.name.text] {
			problems.warn(d.name.at, "%s is never used; report it, or remove it", d.name.text)
		}
	}
	f.needs, f.warnings = r.needs, problems.warnings
	return f, nil
}

// Warnings names the definitions that are never used.
func (f *Formula) Warnings() []string { return slices.Clone(f.warnings) }

// Needs returns the names that must come from data, in order of first use, less its [Formula.Columns]. It is never nil.
func (f *Formula) Needs() []string { return slices.Clone(f.needs) }
