package tables

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/calendar"
	"github.com/mote/mote/datasets/internal/celltext"
	"github.com/mote/mote/datasets/internal/tabular"
)

// openRows finds the columns of a file, of which that many lines below the header have been left out, and their roles.
func openRows(ctx context.Context, content string, skipped int, o datasets.TableOptions) (*tabular.File, roles, error) {
	f, err := tabular.Open(ctx, content, tabular.Options{
		FileOptions: o.FileOptions,
		Names:       slices.Concat(o.Columns, o.Inputs, []string{o.Series, o.Index}),
		Symbols:     o.Text || o.Words,
		Known:       o.Known,
		Skipped:     skipped,
	})
	if err != nil {
		return nil, roles{}, err
	}
	o.Inputs = givenInputs(o, f.Names)
	r, err := assignRoles(o, f)
	return f, r, err
}

// rowTable reads a file that has a row for each step.
func rowTable(ctx context.Context, content string, skipped int, o datasets.TableOptions) (*datasets.Table, error) {
	f, r, err := openRows(ctx, content, skipped, o)
	if err != nil {
		return nil, err
	}
	derived := derivedInput(o, f.Names)
	if derived >= 0 {
		o.Calendar = calendar.EachRow
	}
	o.Text = o.Text || o.Words && len(r.values) == 1 && areWords(f.Top(r.values[0]))
	// With no time or series to say otherwise, an empty row is a step.
	request := tabular.Request{
		Numbers: [][]int{r.inputs, r.values}, Labels: r.series, Texts: r.indices,
		Series: r.series, KeepEmpty: len(r.series)+len(r.indices) == 0,
	}
	if o.Text {
		request.Numbers[1], request.Labels = nil, slices.Concat(r.series, r.values)
	}
	c, err := f.Read(ctx, request)
	if err != nil {
		return nil, err
	}
	if err := c.FirstFault(); err != nil {
		return nil, err
	}

	t := &datasets.Table{Columns: namesAt(f, r.values), InputNames: namesAt(f, r.inputs), Header: f.Names}
	doubts := f.Warnings
	values := c.Numbers[1]
	if o.Text {
		symbols := c.Labels[len(r.series)]
		t.Symbols, values = symbols.Symbols(c.Mark, o.Known)
		doubts = append(doubts, warnOfNA(symbols, t.Symbols, o.Known)...)
	}
	g := grouping{offsets: []int{0, len(c.Lines)}}
	if r.series != nil {
		series := c.Labels[0]
		if blank := slices.Index(series.Distinct, ""); blank >= 0 {
			line := c.Lines[slices.Index(series.Codes, int32(blank))]
			return nil, fmt.Errorf("line %d, column %.40q: the cell is empty; name the series in every row", line, f.Names[r.series[0]])
		}
		t.SeriesNames, t.SeriesBy, g = series.Distinct, f.Names[r.series[0]], groupBy(series)
	}
	t.Series = g.series(values, len(r.values))
	if r.inputs != nil {
		t.Inputs = g.series(c.Numbers[0], len(r.inputs))
	}
	for _, doubt := range slices.Concat(doubts, warnOfNearDuplicates(t.SeriesNames), warnOfNearDuplicates(t.Symbols)) {
		t.Warnings = append(t.Warnings, advice.Warnf(datasets.Ambiguous, "%s", doubt))
	}
	t.Lines = grouped(g, c.Lines, 1)
	rows := calendar.Rows{
		Offsets: t.Offsets,
		Chosen:  o.Index != "",
		Line:    func(row int) int { return int(t.Lines[row]) },
		Indices: g.columns(f, r.indices, c.Texts),
		Others: func() []calendar.Column {
			unused := r.unused(f)
			c, err := f.Read(ctx, tabular.Request{Texts: unused, Series: r.series})
			if err != nil || len(c.Lines) != len(t.Lines) {
				return nil // They would only have improved a message.
			}
			return g.columns(f, unused, c.Texts)
		},
	}
	if !f.Header && o.Index == "" && len(rows.Indices) > 0 {
		rows.Indices[0].Name = "index"
		if f.Kind(r.indices[0]) == tabular.Date {
			rows.Indices[0].Name = "date"
		}
	}
	if err := arrange(t, rows, o); err != nil || derived < 0 {
		return t, err
	}
	return t, insertElapsed(t, derived)
}

// areWords is false if any cell is a number, so that a typo among numbers stays an error.
func areWords(cells []string) bool {
	return !slices.ContainsFunc(cells, celltext.IsNumber) && slices.ContainsFunc(cells, isWord)
}

// warnOfNA warns of NA among codes of two capitals, where it may be North America or Namibia.
func warnOfNA(column tabular.Labels, symbols, known []string) []string {
	unlike := func(symbol string) bool {
		return len(symbol) != 2 || min(symbol[0], symbol[1]) < 'A' || max(symbol[0], symbol[1]) > 'Z'
	}
	if known != nil || len(symbols) == 0 || !slices.Contains(column.Distinct, "NA") || slices.ContainsFunc(symbols, unlike) {
		return nil
	}
	return []string{"NA was taken as a missing value: if it is a symbol, list the symbols or put another name in its place"}
}

// warnOfNearDuplicates warns of two labels that are probably one, typed in two ways. Short codes such as a and A are often meant to differ.
func warnOfNearDuplicates(labels []string) []string {
	const shortest = 3
	seen := make(map[string]string, len(labels))
	for _, label := range labels {
		plain := strings.ToLower(strings.TrimSuffix(norm.NFKC.String(label), "."))
		if twin, ok := seen[plain]; ok && utf8.RuneCountInString(plain) >= shortest {
			return []string{fmt.Sprintf("%.40q and %.40q were kept apart: if they are the same, spell them alike", twin, label)}
		}
		seen[plain] = label
	}
	return nil
}

func isWord(cell string) bool { return !celltext.IsTypo(cell) }
