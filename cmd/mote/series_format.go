package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/printable"
	"github.com/mote/mote/ssm/markov"
)

// mostShown is how many states a list, a printed matrix or a bar chart holds.
const mostShown = 20

func stateNames(chain markov.Chain) []string {
	names := make([]string, len(chain.Start))
	for i := range names {
		names[i] = chain.Name(i)
	}
	return names
}

func pick[T any](all []T, places []int) (picked []T) {
	for _, i := range places {
		picked = append(picked, all[i])
	}
	return picked
}

// stateTable has a row for each state.
func stateTable(names, headings []string, columns ...[]float64) string {
	return labelledTable("state", "%.6g", names, headings, columns...)
}

func labelledTable(corner, format string, names, headings []string, columns ...[]float64) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprint(w, corner)
	for _, heading := range headings {
		_, _ = fmt.Fprint(w, "\t", printable.Line(heading))
	}
	for i, name := range names {
		_, _ = fmt.Fprint(w, "\n", printable.Line(name))
		for _, column := range columns {
			_, _ = fmt.Fprintf(w, "\t"+format, column[i])
		}
	}
	_ = w.Flush() // a Builder cannot fail
	return text.String()
}

func transitionTable(names []string, p *mat.Dense) string {
	if len(names) > mostShown {
		return fmt.Sprintf("The matrix of %s is too wide to print: --out and --json hold it.", plural(len(names), "state"))
	}
	headings := make([]string, len(names))
	for i, name := range names {
		headings[i] = "to " + name
	}
	return stateTable(names, headings, matrixRows(mat.DenseCopyOf(p.T()))...)
}

func matrixRows(m *mat.Dense) [][]float64 {
	return slices.Collect(slices.Chunk(m.RawMatrix().Data, m.RawMatrix().Cols))
}

// finite returns nil in place of a number that JSON cannot hold.
func finite(x float64) any {
	if math.IsInf(x, 0) || math.IsNaN(x) {
		return nil
	}
	return x
}

// numbers prepares values for JSON, as nested lists if each entry has a shape.
func numbers(values []float64, shape ...int) []any {
	size := 1
	for _, n := range shape {
		size *= n
	}
	list := make([]any, len(values)/size)
	for i := range list {
		if len(shape) == 0 {
			list[i] = finite(values[i])
		} else {
			list[i] = numbers(values[i*size:][:size], shape[1:]...)
		}
	}
	return list
}

// numbered names n columns: the noun alone, or with numbers from 1.
func numbered(noun string, n int) []string {
	names := slices.Repeat([]string{noun}, n)
	for i := 0; i < n && n > 1; i++ {
		names[i] = fmt.Sprint(noun, "_", i+1)
	}
	return names
}

func affixed(prefix string, names []string, suffix string) []string {
	longer := make([]string, len(names))
	for i, name := range names {
		longer[i] = prefix + name + suffix
	}
	return longer
}

type textIndex []string

func (names textIndex) At(step int) string { return names[step] }
