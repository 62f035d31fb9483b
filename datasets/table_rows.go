package datasets

import (
	"context"
	"fmt"
	"slices"

	"github.com/mote/mote/datasets/calendar"
	"github.com/mote/mote/datasets/tabular"
)

// rowTable reads a file that has a row for each step.
func rowTable(ctx context.Context, content string, o TableOptions) (*Table, error) {
	f, err := tabular.Open(ctx, content, tabular.Options{
		Choices: o.FileOptions,
		Names:   slices.Concat(o.Columns, o.Inputs, []string{o.Series, o.Index}),
		Symbols: o.Text || o.Words,
		Known:   o.Known,
	})
	if err != nil {
		return nil, err
	}
	r, err := o.assign(f)
	if err != nil {
		return nil, err
	}
	o.Text = o.Text || o.Words && len(r.values) == 1 && areWords(f.Top(r.values[0]))
	// With no time or series to say otherwise, an empty row is a step.
	request := tabular.Request{
		Numbers: [][]int{r.inputs, r.values}, Labels: r.series, Texts: r.indices,
		Series: r.series, KeepEmpty: r.series == nil && r.indices == nil,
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

	t := &Table{Columns: namesAt(f, r.values), InputNames: namesAt(f, r.inputs), Warnings: f.Warnings}
	values := c.Numbers[1]
	if o.Text {
		symbols := c.Labels[len(r.series)]
		t.Symbols, values = symbols.Symbols(c.Mark, o.Known)
		t.Warnings = append(t.Warnings, doubtNA(symbols, t.Symbols, o.Known)...)
	}
	g := grouping{offsets: []int{0, len(c.Lines)}}
	if r.series != nil {
		series := c.Labels[0]
		if blank := slices.Index(series.Distinct, ""); blank >= 0 {
			line := c.Lines[slices.Index(series.Codes, int32(blank))]
			return nil, fmt.Errorf("line %d, column %.40q: the cell is empty; name the series in every row", line, f.Names[r.series[0]])
		}
		t.SeriesNames, g = series.Distinct, groupBy(series)
	}
	t.Series = g.series(values, len(r.values))
	if r.inputs != nil {
		t.Inputs = g.series(c.Numbers[0], len(r.inputs))
	}
	lines := c.Lines
	rows := rowText{
		indices: g.columns(f, r.indices, c.Texts),
		line:    func(row int) int { return int(lines[g.fileRow(row)]) },
		others: func() []calendar.Column {
			unused := r.unused(f)
			c, err := f.Read(ctx, tabular.Request{Texts: unused, Series: r.series})
			if err != nil || len(c.Lines) != len(lines) {
				return nil // They would only have improved a message.
			}
			return g.columns(f, unused, c.Texts)
		},
	}
	if !f.Header && o.Index == "" && len(rows.indices) > 0 {
		rows.indices[0].Name = "index"
		if f.Kind(r.indices[0]) == tabular.Date {
			rows.indices[0].Name = "date"
		}
	}
	return t, t.arrange(rows, o)
}

// areWords is false if any cell is a number, so that a slip among numbers stays an error.
func areWords(cells []string) bool {
	return !slices.ContainsFunc(cells, tabular.IsNumber) && slices.ContainsFunc(cells, func(cell string) bool { return !tabular.IsSlip(cell) })
}

// doubtNA warns of NA among codes of two capitals, where it may be North America or Namibia.
func doubtNA(column tabular.Labels, symbols, known []string) []string {
	unlike := func(symbol string) bool {
		return len(symbol) != 2 || min(symbol[0], symbol[1]) < 'A' || max(symbol[0], symbol[1]) > 'Z'
	}
	if known != nil || len(symbols) == 0 || !slices.Contains(column.Distinct, "NA") || slices.ContainsFunc(symbols, unlike) {
		return nil
	}
	return []string{"NA was taken as a missing value: if it is a symbol, list the symbols or put another name in its place"}
}

// grouping puts each series' rows together, in the file's order.
type grouping struct {
	offsets []int
	rows    []int32 // of the file, for each grouped row; nil if they are the same
}

func groupBy(series tabular.Labels) grouping {
	g := grouping{offsets: make([]int, len(series.Distinct)+1)}
	for _, code := range series.Codes {
		g.offsets[code+1]++
	}
	for i := range series.Distinct {
		g.offsets[i+1] += g.offsets[i]
	}
	if slices.IsSorted(series.Codes) {
		return g
	}
	g.rows = make([]int32, len(series.Codes))
	next := slices.Clone(g.offsets)
	for row, code := range series.Codes {
		g.rows[next[code]] = int32(row)
		next[code]++
	}
	return g
}

func (g grouping) fileRow(row int) int {
	if g.rows == nil {
		return row
	}
	return int(g.rows[row])
}

func (g grouping) series(values []float64, dim int) Series {
	if g.rows == nil {
		return Series{values, g.offsets, dim}
	}
	grouped := make([]float64, 0, len(values))
	for _, row := range g.rows {
		grouped = append(grouped, values[int(row)*dim:][:dim]...)
	}
	return Series{grouped, g.offsets, dim}
}

func (g grouping) columns(f *tabular.File, places []int, texts []tabular.Text) (columns []calendar.Column) {
	for i, text := range texts {
		columns = append(columns, calendar.Column{Name: f.Names[places[i]], At: func(row int) string { return text.At(g.fileRow(row)) }})
	}
	return columns
}
