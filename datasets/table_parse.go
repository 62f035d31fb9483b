package datasets

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/parallel"
)

// stretchBytes is about how much text one core parses at a time.
var stretchBytes = 1 << 20

// tableParser fills arrays that have room for a row on every line of the file.
type tableParser struct {
	roles
	names     []string
	mark      byte
	symbolic  bool
	keepEmpty bool // an empty row is a step with every value missing

	numbers, controls []float64 // [row][values], [row][inputs]
	starts            []int
}

// stretch is a run of whole rows that one core parses.
type stretch struct {
	rowScanner
	first, rows     int // its place in the parser's arrays
	series, symbols dictionary
	runs            []run
}

// run is neighbouring rows of one series.
type run struct{ series, rows int32 }

func textTable(ctx context.Context, text string, o TableOptions) (*Table, error) {
	h, body, err := readHead(text, o)
	if err != nil {
		return nil, err
	}
	names, first := h.names, firstCells(body)
	p := tableParser{names: names, symbolic: o.Text}
	if p.roles, err = o.assign(names, first); err != nil {
		return nil, err
	}
	if err := p.refuseWords(first, o); err != nil {
		return nil, err
	}
	p.keepEmpty = len(p.values)+len(p.inputs) >= len(names) && p.series == noColumn && p.index == noColumn
	if p.mark, err = decimalMark(body, slices.Concat(p.values, p.inputs)); err != nil {
		return nil, err
	}
	stretches, lines := cutStretches(body)
	if err := memory.Check("the table", int64(len(text))+product(lines, 8*(len(p.values)+len(p.inputs))+16)); err != nil {
		return nil, fmt.Errorf("%w; use fewer rows or columns", err)
	}
	room, err := memory.Uncleared("the table", lines*(len(p.values)+len(p.inputs)))
	if err != nil {
		return nil, err
	}
	p.numbers, p.controls, p.starts = room[:lines*len(p.values):lines*len(p.values)], room[lines*len(p.values):], make([]int, lines)
	err = parallel.Try(len(stretches), func(i int) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return p.parse(&stretches[i])
	})
	if err != nil {
		return nil, err
	}
	t, err := p.table(body, stretches, o)
	if err != nil {
		return nil, err
	}
	if h.line == 0 && t.Index != nil && o.Index == "" {
		t.IndexName = "date"
	}
	t.Warnings = h.doubts(t, o)
	return t, nil
}

// firstCells returns the first row that is not empty.
func firstCells(s rowScanner) (cells []string) {
	for len(cells) == 0 && s.more() {
		cells = filled(s.next(nil))
	}
	return cells
}

// refuseWords asks for a choice among several columns, if symbols are wanted or a column starts with a word.
func (p *tableParser) refuseWords(first []string, o TableOptions) error {
	if len(p.values) == 1 {
		return nil
	}
	var names []string
	var reason string
	for _, column := range p.values {
		names = append(names, p.names[column])
		if o.Columns == nil && column < len(first) && isWord(first[column]) && !mistypedNumber.MatchString(first[column]) {
			reason = fmt.Sprintf("%.40q in column %.40q is not a number", first[column], p.names[column])
		}
	}
	if o.Text {
		reason = "symbols take one"
	}
	if reason == "" {
		return nil
	}
	return fmt.Errorf("the table has %d columns of values (%s), and %s: %w", len(names), listed(names), reason, ErrColumns)
}

// cutStretches cuts at the ends of lines that are outside quotes, and leaves out
// the empty rows at the end.
func cutStretches(body rowScanner) (stretches []stretch, lines int) {
	text := body.text
	text = text[:lineEnd(text, len(strings.TrimRight(text, " \t\r\n"+string(body.separator))))]
	cuts := []int{body.at}
	for start := body.at; start < len(text); cuts = append(cuts, start) {
		start = lineEnd(text, min(start+stretchBytes, len(text)))
	}
	quotes, breaks := make([]int, len(cuts)-1), make([]int, len(cuts)-1)
	parallel.Each(len(quotes), func(i int) {
		quotes[i], breaks[i] = strings.Count(text[cuts[i]:cuts[i+1]], `"`), strings.Count(text[cuts[i]:cuts[i+1]-1], "\n")+1
	})
	for i, open := 0, 0; i < len(quotes); i++ {
		if open%2 == 0 {
			stretches = append(stretches, stretch{rowScanner: rowScanner{at: cuts[i], separator: body.separator}, first: lines})
		}
		stretches[len(stretches)-1].text, lines, open = text[:cuts[i+1]], lines+breaks[i], open+quotes[i]
	}
	return stretches, lines
}

func (p *tableParser) parse(s *stretch) error {
	// Local copies keep the cores off each other's cache lines.
	scanner, row, width := s.rowScanner, s.first, len(p.names)
	var series, symbols dictionary
	var runs []run
	for cells := make([]string, 0, width+16); scanner.more(); {
		start := scanner.at
		cells = scanner.next(cells[:0])
		switch used := len(filled(cells)); {
		case used == 0 && (!p.keepEmpty || len(cells) < width):
			continue
		case used > width, len(cells) < width:
			return fmt.Errorf("line %d: the row has %d cells, but the table has %d columns; give each row a cell for each column, and quote cells that hold the separator",
				lineAt(s.text, start), len(cells), width)
		}
		p.starts[row] = start
		bad := p.readNumbers(p.controls[row*len(p.inputs):], cells, p.inputs)
		if p.symbolic {
			p.numbers[row] = float64(symbols.id(cells[p.values[0]]))
		} else if bad == noColumn {
			bad = p.readNumbers(p.numbers[row*len(p.values):], cells, p.values)
		}
		if bad != noColumn {
			return fmt.Errorf("line %d, column %.40q: %s", lineAt(s.text, start), p.names[bad], p.fault(cells[bad]))
		}
		if p.series != noColumn {
			if cells[p.series] == "" {
				return fmt.Errorf("line %d, column %.40q: the cell is empty; name the series in every row", lineAt(s.text, start), p.names[p.series])
			}
			if id := series.id(cells[p.series]); runs == nil || runs[len(runs)-1].series != id {
				runs = append(runs, run{id, 0})
			}
			runs[len(runs)-1].rows++
		}
		row++
	}
	s.rows, s.series, s.symbols, s.runs = row-s.first, series, symbols, runs
	return nil
}

// readNumbers returns the first of the columns that it cannot read, or noColumn.
func (p *tableParser) readNumbers(dst []float64, cells []string, columns []int) int {
	for i, column := range columns {
		value, ok := parseNumber(cells[column], p.mark)
		if !ok || math.IsInf(value, 0) {
			return column
		}
		dst[i] = value
	}
	return noColumn
}

func (p *tableParser) fault(cell string) string {
	if _, ok := parseNumber(cell, p.mark); ok {
		return fmt.Sprintf("%.40q is infinite; leave the cell empty if the value is missing", cell)
	}
	if isNumber(cell) {
		return fmt.Sprintf("%.40q is not a number in a file whose decimal mark is %q; use one mark throughout", cell, p.mark)
	}
	return fmt.Sprintf("%.40q is not a number; leave the cell empty if the value is missing, or choose other columns", cell)
}
