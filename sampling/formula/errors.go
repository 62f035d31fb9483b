package formula

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hbollon/go-edlib"
)

// Limits on what a formula may ask for.
const (
	MaxBytes      = 1 << 20    // of its text
	MaxNesting    = 64         // of brackets
	MaxOperations = 5_000      // however long their vectors are
	MaxColumns    = 1_000_000  // elements of the parameters and the reported values together
	MaxElements   = 50_000_000 // of one vector or matrix, of all that is computed from data, and of all that is stored
)

// Limits on a state-space model, whose steps are written out.
const (
	MaxStateElements  = 256
	MaxChoices        = 256     // for an index that changes from step to step
	MaxStepOperations = 100_000 // counting each element of a vector
)

// Error is a mistake in a formula, or a misfit between it and its data.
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

type position struct{ line, column int }

// faults keeps the first mistake, so that the code that finds them need not unwind.
type faults struct {
	name     string
	err      error
	warnings []string
}

func (f *faults) describe(at position, format string, args ...any) error {
	return &Error{f.name, at.line, at.column, fmt.Sprintf(format, args...)}
}

func (f *faults) fail(at position, format string, args ...any) {
	if f.err == nil {
		f.err = f.describe(at, format, args...)
	}
}

func (f *faults) warn(at position, format string, args ...any) {
	f.warnings = append(f.warnings, f.describe(at, format, args...).Error())
}

// suggest offers the known name that is nearest to a wrong one, or else gives the advice.
func suggest(wrong string, known []string, advice string) string {
	length := utf8.RuneCountInString(wrong)
	best, least := "", min((length+1)/3, 3)+1
	for _, name := range slices.Sorted(slices.Values(known)) {
		if name == wrong || len(name) > 2*len(wrong)+4 {
			continue
		}
		if d := edlib.OSADamerauLevenshteinDistance(strings.ToLower(wrong), strings.ToLower(name)); d < least {
			best, least = name, d
		}
	}
	if best == "" {
		return advice
	}
	return "did you mean " + best + "?"
}

// listed joins the first few names.
func listed(names []string) string {
	const most = 12
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, strings.Join(strings.Fields(fmt.Sprintf("%.40s", name)), " "))
	}
	if len(names) > most {
		shown = append(shown, "…")
	}
	return strings.Join(shown, ", ")
}

func keys[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
