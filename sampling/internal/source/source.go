// Package source ties a front end's errors and warnings to places in a model's text.
package source

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hbollon/go-edlib"

	"github.com/mote/mote/advice"
)

// Position is a line and a column. Both count from 1, and a column counts characters.
type Position struct{ Line, Column int }

// Start is blamed for a fault of the whole text.
var Start = Position{1, 1}

// Error is a mistake in a model, or a misfit between it and its data.
type Error struct {
	Name         string // of the file; empty for an expression
	Line, Column int    // from 1, in characters
	Message      string
}

func (e *Error) Error() string {
	if e.Name == "" {
		return fmt.Sprintf("column %d: %s", e.Column, e.Message)
	}
	return fmt.Sprintf("%s: line %d, column %d: %s", e.Name, e.Line, e.Column, e.Message)
}

// Faults keeps the first mistake in a text, so that the code that finds them need not unwind, and every warning.
type Faults struct {
	File     string
	Err      error
	Warnings []advice.Warning
}

// Errorf returns an [*Error] of this text.
func (f *Faults) Errorf(at Position, format string, args ...any) error {
	return &Error{f.File, at.Line, at.Column, fmt.Sprintf(format, args...)}
}

// Fail notes a mistake.
func (f *Faults) Fail(at Position, format string, args ...any) {
	if f.Err == nil {
		f.Err = f.Errorf(at, format, args...)
	}
}

// Warn notes what is allowed, but is likely a mistake.
func (f *Faults) Warn(kind advice.Kind, at Position, format string, args ...any) {
	f.Warnings = append(f.Warnings, advice.Warning{Kind: kind, Err: f.Errorf(at, format, args...)})
}

// Suggest offers the known name that is nearest to a wrong one, or else gives the fallback.
// Near means an edit for about every three characters, and three edits at most.
func Suggest(wrong string, known []string, fallback string) string {
	best, least := "", min((utf8.RuneCountInString(wrong)+1)/3, 3)+1
	for _, name := range slices.Sorted(slices.Values(known)) {
		if name == wrong || len(name) > 2*len(wrong)+4 {
			continue
		}
		if d := edlib.OSADamerauLevenshteinDistance(strings.ToLower(wrong), strings.ToLower(name)); d < least {
			best, least = name, d
		}
	}
	if best == "" {
		return fallback
	}
	return "did you mean " + best + "?"
}

// From blanks a text before a byte, so that the column of a mistake in the rest is that of the whole text.
func From(text string, start int) string {
	return strings.Repeat(" ", utf8.RuneCountInString(text[:start])) + text[start:]
}

// MistakeIn blames an error, if there is one, on the text of an option. what is an [advice.Option], or else some words.
func MistakeIn(what any, text string, err error) error {
	if err == nil {
		return nil
	}
	return advice.Usagef("%v %.60q: %w", what, text, err)
}
