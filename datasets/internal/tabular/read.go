package tabular

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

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
	Texts   []Text
	Mark    byte // the decimal mark
	// Faults name, by column, the first cell that is not a finite number. Such cells are NaN.
	Faults map[int]error
	HasIDs map[int]bool // the columns of numbers that have a cell for which [celltext.IsID] holds

	suspects map[label][]int32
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

// reading is one pass over a file. Its arrays have room for every part's rows.
type reading struct {
	*File
	Request
	out     *Columns
	skipped map[int]label // by line
	watched []watch
}

// piece is what one part gave, beside the rows in the arrays.
type piece struct {
	first, rows  int
	dictionaries []dictionary
	texts        [][]byte
	faults       map[int]error
	hasIDs       map[int]bool
	suspects     map[label][]int32
}

func (f *File) read(ctx context.Context, request Request, skipped map[int]label) (*Columns, error) {
	r := reading{File: f, Request: request, out: &Columns{}, skipped: skipped, watched: f.watches()}
	numeric := slices.Concat(request.Numbers...)
	var err error
	// Labels may be numbers too, but their dots and commas must not outvote those of the values.
	voters := numeric
	if voters == nil {
		voters = slices.DeleteFunc(slices.Clone(request.Labels), func(column int) bool { return f.kinds[column] != Number })
	}
	if r.out.Mark = '.'; len(voters) > 0 {
		if r.out.Mark, r.out.Faults, err = f.decimalMark(ctx, voters); err != nil {
			return nil, err
		}
	}
	pieces, room := make([]piece, len(f.parts)), 0
	for i, p := range f.parts {
		pieces[i].first = room
		room += p.room
	}
	if err := r.allocate(room); err != nil {
		return nil, fmt.Errorf("%w; use fewer rows or columns", err)
	}
	needed := slices.Concat(numeric, request.Labels, request.Texts)
	for _, w := range r.watched {
		needed = append(needed, w.column)
	}
	needed = slices.Compact(slices.Sorted(slices.Values(needed)))
	err = parallel.Try(len(pieces), func(i int) error {
		p := r.newPiece(pieces[i].first)
		err := f.parts[i].each(needed, func(line int, cells []string) error {
			if p.rows%4096 == 0 && ctx.Err() != nil {
				return ctx.Err()
			}
			return r.add(p, line, cells)
		})
		pieces[i] = *p
		return err
	})
	if err != nil {
		return nil, err
	}
	if r.join(pieces); len(r.out.Lines) == 0 {
		return nil, ErrNoRows
	}
	return r.out, nil
}

func (r *reading) allocate(rows int) error {
	perRow := 8*len(slices.Concat(r.Numbers...)) + 4*len(r.Labels) + 8*len(r.Texts) + 4
	if rows > math.MaxInt32 {
		return fmt.Errorf("the table has over %d rows", math.MaxInt32)
	}
	if err := memory.Check("the table", int64(rows)*int64(perRow)); err != nil {
		return err
	}
	c := r.out
	c.Lines = make([]int32, rows)
	for _, group := range r.Numbers {
		numbers, err := memory.Floats("the table", rows*len(group))
		if err != nil {
			return err
		}
		c.Numbers = append(c.Numbers, numbers)
	}
	for range r.Labels {
		c.Labels = append(c.Labels, Labels{Codes: make([]int32, rows)})
	}
	for range r.Texts {
		c.Texts = append(c.Texts, Text{ends: make([]int, rows+1)})
	}
	return nil
}

func (r *reading) newPiece(first int) *piece {
	return &piece{
		first: first, dictionaries: make([]dictionary, len(r.Labels)), texts: make([][]byte, len(r.Texts)),
		faults: map[int]error{}, hasIDs: map[int]bool{}, suspects: map[label][]int32{},
	}
}

// add stores one row.
func (r *reading) add(p *piece, line int, cells []string) error {
	width, used := len(r.Names), len(filled(cells))
	switch {
	case used == 0 && (!r.KeepEmpty || len(cells) < width):
		return nil
	case used > width || len(cells) < width:
		return fmt.Errorf("line %d: the row has %d cells, but the table has %d columns; give each row a cell for each column, and quote cells that hold the separator",
			line, len(cells), width)
	case width > 1 && r.Header && slices.Equal(cells[:width], r.Names) && slices.ContainsFunc(r.Names, isText):
		return nil // Files that were joined repeat their header.
	}
	if r.skipped != nil {
		if _, skip := r.skipped[line]; skip {
			return nil
		}
	}
	row, c := p.first+p.rows, r.out
	c.Lines[row] = int32(line)
	for g, group := range r.Numbers {
		for i, column := range group {
			c.Numbers[g][row*len(group)+i] = r.number(p, line, column, cells[column])
		}
	}
	for i, column := range r.Labels {
		c.Labels[i].Codes[row] = p.dictionaries[i].code(cells[column])
	}
	for i, column := range r.Texts {
		p.texts[i] = append(p.texts[i], cells[column]...)
		c.Texts[i].ends[row+1] = len(p.texts[i])
	}
	for _, w := range r.watched {
		if l, ok := w.suspect(cells[w.column]); ok && used > 0 {
			p.suspects[l] = append(p.suspects[l], int32(p.rows))
		}
	}
	p.rows++
	return nil
}

func (r *reading) number(p *piece, line, column int, cell string) float64 {
	value, ok := celltext.ParseNumber(cell, r.out.Mark)
	if !ok {
		value, ok = parseLogical(cell)
	}
	if ok && !math.IsInf(value, 0) {
		if celltext.IsID(cell) {
			p.hasIDs[column] = true
		}
		return value
	}
	if p.faults[column] == nil {
		p.faults[column] = &cellError{line, r.Names[column], cell, r.out.Mark}
	}
	return math.NaN()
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
	return c.Faults[slices.MinFunc(slices.Collect(maps.Keys(c.Faults)), func(a, b int) int { return cmp.Or(line(a)-line(b), a-b) })]
}
