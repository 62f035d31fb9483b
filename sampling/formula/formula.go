package formula

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/mote/mote/internal/utf"
)

// Formula is a model's text, checked as far as it can be without data.
type Formula struct {
	name, text string
	settable   []settable
	statements []statement
	needs      []string
	indexers   [][]string // the names of data that index each vector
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
	return io.ReadAll(io.LimitReader(utf.Reader(file), bytes))
}

// Parse reads a formula. The name is for messages. A mistake is an [*Error].
func Parse(name, text string) (*Formula, error) {
	text = string(utf.Bytes([]byte(text)))
	f, problems := &Formula{name: name, text: text}, &faults{name: name}
	r := newResolver(problems)
	lines := scan(problems, text)
	s, times := syntax{faults: problems, names: r, timed: slices.ContainsFunc(lines, isOfStates)}, &timeline{}
	if s.timed {
		times = newTimeline(r, lines)
	}
	for _, tokens := range lines {
		if problems.err != nil {
			break
		}
		statements := s.statements(tokens)
		if problems.err != nil {
			problems.nameForeign(tokens)
		}
		for _, statement := range statements {
			if problems.err != nil {
				break
			}
			if s.timed {
				statement = times.place(statement)
			}
			statement.resolve(r)
			f.statements = append(f.statements, statement)
		}
		if problems.err == nil {
			f.noteSettable(f.statements[len(f.statements)-len(statements):], tokens)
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
	for _, name := range keys(r.indexers) {
		f.indexers = append(f.indexers, r.indexers[name])
	}
	f.needs, f.warnings = r.needs, problems.warnings
	return f, nil
}

// Warnings names the definitions that are never used.
func (f *Formula) Warnings() []string { return slices.Clone(f.warnings) }

// Needs returns the names to read from data, in order of first use, less its [Formula.Columns]. They
// include the constants that it uses, such as pi, since data may give those other values. It is never nil.
func (f *Formula) Needs() []string { return slices.Clone(f.needs) }

// Required returns the [Formula.Needs] that have no value without data.
func (f *Formula) Required() []string {
	return slices.DeleteFunc(f.Needs(), func(name string) bool { return constants[name] != 0 })
}
