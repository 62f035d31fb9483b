package main

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/internal/printable"
)

// aligned lays out cells that end in tabs.
func aligned(lines []string) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprint(w, strings.Join(lines, "\n"))
	_ = w.Flush() // a Builder cannot fail
	return text.String()
}

// labelledTable has a row for each name.
func labelledTable(corner, format string, names, headings []string, columns ...[]float64) string {
	lines := []string{corner}
	for _, heading := range headings {
		lines[0] += "\t" + printable.Line(heading)
	}
	for i, name := range names {
		line := printable.Line(name)
		for _, column := range columns {
			line += fmt.Sprintf("\t"+format, column[i])
		}
		lines = append(lines, line)
	}
	return aligned(lines)
}

// stateTable has a row for each state.
func stateTable(names, headings []string, columns ...[]float64) string {
	return labelledTable("state", "%.6g", names, headings, columns...)
}

func transitionTable(names []string, p *mat.Dense) string {
	if len(names) > phrase.MostShown {
		return fmt.Sprintf(flagged("The matrix of %s is too wide to print: --out and --json hold it."), phrase.Count(len(names), "state"))
	}
	return stateTable(names, phrase.Affixed("to ", names, ""), matrixColumns(p)...)
}

func matrixColumns(m *mat.Dense) [][]float64 {
	columns := make([][]float64, m.RawMatrix().Cols)
	for j := range columns {
		columns[j] = mat.Col(nil, j, m)
	}
	return columns
}
