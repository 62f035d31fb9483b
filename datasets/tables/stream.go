package tables

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/calendar"
	"github.com/mote/mote/datasets/internal/celltext"
	"github.com/mote/mote/datasets/internal/tabular"
	"github.com/mote/mote/internal/utf"
)

// Stream reads the rows of one series from CSV or TSV, each as soon as its line is complete. It cannot look ahead,
// so it decides from the first line alone: that is the header, unless it holds only numbers and dates.
type Stream struct {
	IndexName string // "" without a column of times
	Header    []string

	lines          *bufio.Scanner
	line           int
	pending        bool // the first line is a row
	separator      rune
	options        datasets.TableOptions
	values, inputs []int
	index          int
	cells          *bufio.Reader
}

// Row is one step of a [Stream].
type Row struct {
	Line           int
	Values, Inputs []float64 // An input that is to come from the times is left out.
	Label          string    // the cell of the index
	Time           float64   // NaN without times; for dates, seconds since 1970
	Dated          bool
}

const longestLine = 1 << 20

// Follow reads the first line. The options must have a Dim. It returns [io.EOF] if there is no line.
func Follow(r io.Reader, o datasets.TableOptions) (*Stream, error) {
	s := &Stream{lines: bufio.NewScanner(utf.Reader(r)), options: o, separator: ',', index: -1, cells: bufio.NewReader(nil)}
	s.lines.Buffer(nil, longestLine)
	for strings.TrimSpace(s.lines.Text()) == "" {
		if err := s.scan(); err != nil {
			return nil, err
		}
	}
	if at := strings.IndexAny(s.lines.Text(), "\t;"); at >= 0 {
		s.separator = rune(s.lines.Text()[at])
	}
	first, err := s.split()
	if err != nil {
		return nil, err
	}
	isName := func(cell string) bool {
		return !celltext.IsNumber(cell) && !celltext.IsMissing(cell) && !calendar.IsDate(cell)
	}
	s.Header, s.pending = first, o.Header == "no" || o.Header == "" && !slices.ContainsFunc(first, isName)
	if s.pending {
		s.Header = tabular.Numbered(len(first))
	}
	return s, s.assignRoles(first)
}

func (s *Stream) assignRoles(first []string) (err error) {
	o := s.options
	find := func(names ...string) (columns []int) {
		for _, name := range names {
			column, lack := findColumn(s.Header, name)
			columns, err = append(columns, column), errors.Join(err, lack)
		}
		return columns
	}
	s.inputs = find(givenInputs(o, s.Header)...)
	lone := o.Dim == 1 && len(o.Columns) == 1 && tabular.Matches(s.Header, o.Columns[0]) == nil
	if !o.Loose || !s.pending && !lone {
		s.values = find(o.Columns...)
	}
	if o.Index != "" {
		s.index = find(o.Index)[0]
	}
	if err != nil {
		return err
	}
	var others []int
	for column, name := range s.Header {
		switch {
		case column == s.index || slices.Contains(s.values, column) || slices.Contains(s.inputs, column):
		case s.index < 0 && (tabular.IsIndexName(name) || s.pending && calendar.IsDate(first[column])):
			s.index = column
		default:
			others = append(others, column)
		}
	}
	if s.values == nil {
		s.values = others
	}
	if len(s.values) != o.Dim {
		return advice.Errorf("the model observes %d of the columns %s: choose with %v and %v",
			o.Dim, listed(s.Header), columnsOption, advice.Option("Index"))
	}
	if s.index >= 0 {
		s.IndexName = s.Header[s.index]
	} else if s.Derives() {
		return errNoTimes
	}
	return nil
}

// Derives reports whether the input dt is to come from the times.
func (s *Stream) Derives() bool { return derivedInput(s.options, s.Header) >= 0 }

func (s *Stream) scan() error {
	s.line++
	if s.lines.Scan() {
		return nil
	} else if err := s.lines.Err(); err != nil {
		return fmt.Errorf("line %d: %w", s.line, err)
	}
	return io.EOF
}

func (s *Stream) split() ([]string, error) {
	s.cells.Reset(strings.NewReader(s.lines.Text()))
	reader := csv.NewReader(s.cells)
	reader.Comma, reader.LazyQuotes = s.separator, true
	cells, err := reader.Read()
	if errors.Is(err, io.EOF) {
		return make([]string, len(s.Header)), nil
	}
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	return cells, err
}

// Next waits for a row. It returns [io.EOF] at the end. Without an index, an empty line is a step with nothing observed.
func (s *Stream) Next() (row Row, err error) {
	for !s.pending {
		if err := s.scan(); err != nil {
			return row, err
		}
		s.pending = s.index < 0 || strings.TrimSpace(s.lines.Text()) != ""
	}
	s.pending, row.Line, row.Time = false, s.line, math.NaN()
	cells, err := s.split()
	if err != nil || len(cells) != len(s.Header) {
		return row, fmt.Errorf("line %d has %d cells, and the first has %d", s.line, len(cells), len(s.Header))
	}
	numbers := make([]float64, 0, len(s.values)+len(s.inputs))
	for _, column := range slices.Concat(s.values, s.inputs) {
		mark := byte('.')
		if s.separator == ';' && strings.Contains(cells[column], ",") {
			mark = ','
		}
		x, ok := celltext.ParseNumber(cells[column], mark)
		if !ok {
			return row, fmt.Errorf("line %d, column %.40q: %.40q is not a number", s.line, s.Header[column], cells[column])
		}
		numbers = append(numbers, x)
	}
	row.Values, row.Inputs = numbers[:len(s.values)], numbers[len(s.values):]
	if s.index < 0 {
		return row, nil
	}
	row.Label = cells[s.index]
	if s.options.Calendar == calendar.FileOrder && !s.Derives() {
		return row, nil
	}
	if row.Time, row.Dated, err = calendar.Instant(row.Label, s.options.Dates); err != nil {
		return row, withMend(fmt.Errorf("line %d: %w", s.line, err))
	}
	return row, nil
}

// AppendLine appends a line of CSV, as results are written: some text, and then some numbers.
func AppendLine(text []byte, words []string, numbers ...float64) []byte {
	for _, word := range words {
		text = append(append(text, celltext.Quote(word)...), ',')
	}
	for _, x := range numbers {
		text = append(celltext.AppendNumber(text, x), ',')
	}
	return append(text[:len(text)-1], '\n')
}
