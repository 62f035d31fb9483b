package tabular

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/mote/mote/datasets/internal/celltext"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/parallel"
)

// Request says which columns to read, by their places in [File.Names], and as what.
type Request struct {
	Numbers [][]int // each group becomes one array, [row][column]
	Labels  []int
	Texts   []int
	// Series are the columns that name series. One of those may be the total of the others.
	Series []int
	// KeepEmpty makes a row of bare separators, or a blank line in a lone column, a row of missing values.
	KeepEmpty bool
}

// Columns are what a [Request] asked for, in its order.
type Columns struct {
	Lines   []int32 // each row's line in the file, from 1
	Numbers [][]float64
	Labels  []Labels
	Texts   []*Text
	Mark    byte // the decimal mark
	// Faults name, by column, the first cell that is not a finite number. Such cells are NaN.
	Faults map[int]error
	HasIDs map[int]bool // the columns of numbers that have a cell for which [celltext.IsID] holds

	suspects map[label][]int32 // the rows that may be totals
}

// Read reads columns. It fails on a ragged row or a total, and leaves the caller to judge the Faults.
func (f *File) Read(ctx context.Context, r Request) (*Columns, error) {
	c, err := f.read(ctx, r, nil)
	if err != nil || f.totals == "keep" {
		return c, err
	}
	totals, err := f.findTotals(ctx, r, c)
	switch {
	case err != nil:
		return nil, err
	case len(totals) == 0:
		return c, nil
	case f.totals == "skip":
		return f.read(ctx, r, totals)
	}
	line := slices.Min(slices.Collect(maps.Keys(totals)))
	return nil, fmt.Errorf("line %d: %s is a summary of other rows; %w", line, totals[line], ErrTotals)
}

// read is one pass over a file, with a thread for each part. It leaves out the lines in skip.
func (f *File) read(ctx context.Context, r Request, skip map[int]label) (*Columns, error) {
	all, parts, err := f.allocate(r)
	if err != nil {
		return nil, fmt.Errorf("%w; use fewer rows or columns", err)
	}
	if err := f.findDecimalMark(ctx, r, all); err != nil {
		return nil, err
	}
	watched := f.labelColumns()
	exact := f.exact
	if exact == nil {
		exact = make([][]float64, len(f.Names))
	}
	spelt := slices.DeleteFunc(slices.Concat(r.Numbers...), func(column int) bool { return exact[column] != nil })
	needed := slices.Concat(spelt, r.Labels, r.Texts)
	for _, w := range watched {
		if exact[w.column] == nil {
			needed = append(needed, w.column)
		}
	}
	needed = slices.Compact(slices.Sorted(slices.Values(needed)))
	err = parallel.Try(len(parts), func(i int) error {
		c, watched := parts[i], slices.Clone(watched)
		c.Mark = all.Mark
		return f.parts[i].each(needed, func(line int, cells []string) error {
			if len(c.Lines)%4096 == 0 && ctx.Err() != nil {
				return ctx.Err()
			}
			isData, err := f.isData(r, line, cells)
			if _, skipped := skip[line]; isData && !skipped {
				c.watch(watched, cells)
				c.add(r, f.Names, line, cells, exact)
			}
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	for i := range parts {
		all.join(parts[i])
		parts[i] = nil
	}
	if len(all.Lines) == 0 {
		return nil, ErrNoRows
	}
	return all, nil
}

// allocate returns empty columns for the file and for each part. The parts' numbers lie in the file's
// array, so joining them takes no more memory.
func (f *File) allocate(r Request) (all *Columns, parts []*Columns, err error) {
	rows := 0
	for _, p := range f.parts {
		rows += p.maxRows
	}
	if rows > math.MaxInt32 {
		return nil, nil, fmt.Errorf("the table has over %d rows", math.MaxInt32)
	}
	perRow := 8*len(slices.Concat(r.Numbers...)) + 2*(4+4*len(r.Labels)+8*len(r.Texts))
	if err := memory.Check("the table", int64(rows)*int64(perRow)); err != nil {
		return nil, nil, err
	}
	for _, p := range f.parts {
		parts = append(parts, newColumns(r, p.maxRows))
	}
	all = newColumns(r, rows)
	for g, group := range r.Numbers {
		numbers, err := memory.Floats("the table", rows*len(group))
		if err != nil {
			return nil, nil, err
		}
		all.Numbers[g] = numbers[:0]
		for i, p := range f.parts {
			size := p.maxRows * len(group)
			parts[i].Numbers[g], numbers = numbers[:0:size], numbers[size:]
		}
	}
	return all, parts, nil
}

func newColumns(r Request, rows int) *Columns {
	c := &Columns{Mark: '.', Faults: map[int]error{}, HasIDs: map[int]bool{}, suspects: map[label][]int32{}}
	c.Lines = make([]int32, 0, rows)
	c.Numbers = make([][]float64, len(r.Numbers))
	for range r.Labels {
		c.Labels = append(c.Labels, Labels{Codes: make([]int32, 0, rows)})
	}
	for range r.Texts {
		c.Texts = append(c.Texts, &Text{ends: make([]int, 0, rows)})
	}
	return c
}

// isData is false for an empty row, and for the header where files that were joined repeat it.
func (f *File) isData(r Request, line int, cells []string) (bool, error) {
	width, used := len(f.Names), len(trimTrailing(cells))
	switch {
	case used == 0 && (!r.KeepEmpty || len(cells) < width):
		return false, nil
	case used > width || len(cells) < width:
		return false, fmt.Errorf("line %d: the row has %d cells, but the table has %d columns; "+
			"give each row a cell for each column, and quote cells that hold the separator", line, len(cells), width)
	}
	return width == 1 || !f.Header || !slices.Equal(cells[:width], f.Names) || !slices.ContainsFunc(f.Names, isText), nil
}

// add stores one row.
func (c *Columns) add(r Request, names []string, line int, cells []string, exact [][]float64) {
	c.Lines = append(c.Lines, int32(line))
	for g, group := range r.Numbers {
		for _, column := range group {
			if exact[column] != nil {
				c.Numbers[g] = append(c.Numbers[g], exact[column][line-1])
				continue
			}
			value, ok := parseValue(cells[column], c.Mark)
			if !ok && c.Faults[column] == nil {
				c.Faults[column] = &cellError{line, names[column], cells[column], c.Mark}
			} else if ok && celltext.IsID(cells[column]) {
				c.HasIDs[column] = true
			}
			c.Numbers[g] = append(c.Numbers[g], value)
		}
	}
	for i, column := range r.Labels {
		c.Labels[i].Add(cells[column])
	}
	for i, column := range r.Texts {
		c.Texts[i].add(cells[column])
	}
}

// join adds the rows of the next part.
func (c *Columns) join(part *Columns) {
	for l, rows := range part.suspects {
		for _, row := range rows {
			c.suspects[l] = append(c.suspects[l], int32(len(c.Lines))+row)
		}
	}
	c.Lines = append(c.Lines, part.Lines...)
	for g := range c.Numbers {
		c.Numbers[g] = append(c.Numbers[g], part.Numbers[g]...)
	}
	for i := range c.Labels {
		c.Labels[i].join(part.Labels[i])
	}
	for i := range c.Texts {
		c.Texts[i].join(part.Texts[i])
	}
	for column, fault := range part.Faults {
		c.Faults[column] = cmp.Or(c.Faults[column], fault)
	}
	maps.Copy(c.HasIDs, part.HasIDs)
}

// parseValue reads a finite number, a missing value, or TRUE or FALSE in any letter case. Anything else is NaN.
func parseValue(cell string, mark byte) (float64, bool) {
	switch value, ok := celltext.ParseNumber(cell, mark); {
	case ok && !math.IsInf(value, 0):
		return value, true
	case strings.EqualFold(cell, "true"):
		return 1, true
	case strings.EqualFold(cell, "false"):
		return 0, true
	}
	return math.NaN(), false
}

// cellError is a cell that is not a finite number.
type cellError struct {
	line         int
	column, cell string
	mark         byte
}

func (e *cellError) Error() string {
	fault := "is not a number; leave the cell empty if the value is missing, or choose other columns"
	if _, ok := celltext.ParseNumber(e.cell, e.mark); ok {
		fault = "is infinite; leave the cell empty if the value is missing"
	} else if celltext.IsNumber(e.cell) {
		fault = fmt.Sprintf("is not a number in a file whose decimal mark is %q; use one mark throughout", e.mark)
	}
	return fmt.Sprintf("line %d, column %.40q: %.40q %s", e.line, e.column, e.cell, fault)
}

// FirstFault returns the fault that comes first in the file, if there is any.
func (c *Columns) FirstFault() error {
	line := func(column int) int {
		if e, ok := errors.AsType[*cellError](c.Faults[column]); ok {
			return e.line
		}
		return 0
	}
	if len(c.Faults) == 0 {
		return nil
	}
	return c.Faults[slices.MinFunc(slices.Sorted(maps.Keys(c.Faults)), func(a, b int) int { return line(a) - line(b) })]
}

// findDecimalMark sets the mark of c from the first number that can be read in only one way.
// If there is none, each column with a number that can be read in two gets a fault.
func (f *File) findDecimalMark(ctx context.Context, r Request, c *Columns) error {
	columns := slices.Concat(r.Numbers...)
	if columns == nil { // Labels may be numbers too, but their dots and commas must not outvote those of the values.
		columns = slices.DeleteFunc(slices.Clone(r.Labels), func(column int) bool { return f.kinds[column] != Number })
	}
	if !f.marksVary || len(columns) == 0 {
		return nil
	}
	for row, err := range f.rows(columns) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		for _, column := range columns {
			if column >= len(row.Cells) || !strings.ContainsAny(row.Cells[column], ".,") {
				continue
			}
			cell := row.Cells[column]
			asPoint, point := celltext.ParseNumber(cell, '.')
			asComma, comma := celltext.ParseNumber(cell, ',')
			if comma && !point {
				c.Mark = ','
			}
			if point != comma {
				clear(c.Faults)
				return nil
			}
			if point && c.Faults[column] == nil && (f.semicolons || strings.Contains(cell, ",")) {
				c.Faults[column] = fmt.Errorf("line %d: %q could be %v or %v; save the file with decimal points, "+
					"no thousands separators and commas between columns", row.Line, cell, asPoint, asComma)
			}
		}
	}
	return nil
}
