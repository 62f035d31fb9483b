package tabular

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mote/mote/datasets/calendar"
	"github.com/mote/mote/datasets/internal/celltext"
)

// countsFrom reports whether the cells are first, first+1, …
func countsFrom(first int, cells []string) bool {
	for i, cell := range cells {
		if cell != strconv.Itoa(first+i) {
			return false
		}
	}
	return true
}

// isNumericHeader reports whether a row of numbers names the columns: 0,1,2 as pandas writes, or
// a run of years. It fails if the rows below leave that open.
func (p sample) isNumericHeader(i int, o Options) (bool, error) {
	row := p.rows[i]
	cells := trimTrailing(row.cells)
	from := slices.IndexFunc(cells, celltext.IsNumber)
	if from < 0 || len(cells) < p.width || i+1 == len(p.rows) || slices.ContainsFunc(cells[:from], calendar.IsDate) {
		return false, nil
	}
	numbers := cells[from:]
	start, _ := strconv.Atoi(numbers[0])
	years := start >= 1800 && start <= 2200 && len(numbers) > 1
	if start != 0 && !years || !countsFrom(start, numbers) {
		return false, nil
	}
	if o.wants(numbers[0]) || from > 0 && cells[0] == "" {
		return true, nil
	}
	like, words := 0, 0
	for column := from; column < len(cells); column++ {
		below := p.column(column, i+1)
		if fitsAbove(float64(start+column-from), below) {
			like++
		} else if !slices.ContainsFunc(below, celltext.IsNumber) {
			words++
		}
	}
	// Four numbers in a row that all differ from their columns are no chance.
	const sure = 4
	switch {
	case words == len(numbers), like == 0 && len(numbers) >= sure:
		return true, nil
	case like == len(numbers) && len(numbers) < sure:
		return false, nil
	}
	return false, fmt.Errorf("line %d: %.40q could be data, or the names of the columns; %w", row.line, row.text, ErrHeader)
}

// fitsAbove reports whether a whole number is at home above these cells: some are written as
// whole numbers too, and it is no further from their range than that range is wide.
func fitsAbove(x float64, below []string) bool {
	if !slices.ContainsFunc(below, func(cell string) bool { return celltext.IsDigits(strings.TrimPrefix(cell, "-")) }) {
		return below == nil
	}
	low, high := slices.Min(numbersIn(below)), slices.Max(numbersIn(below))
	reach := max(high-low, 1)
	return x >= low-reach && x <= high+reach
}

// startsLikeNumber matches 12kg and a mark such as "?", but not y1.
var startsLikeNumber = regexp.MustCompile(`^\PL*\d|^\PL+$`)

// shortName matches names such as O2, I10 and 5l, which are no mistyped numbers.
var shortName = regexp.MustCompile(`^[OolI]\d\d?$|^\d+l$`)

func isLong(cell string) bool { return utf8.RuneCountInString(cell) > 1 }

// checkHeader refuses a header that is as likely data, and warns of one that merely could be.
func (p sample) checkHeader(i int, o Options) (warnings []string, err error) {
	row := p.rows[i]
	names := trimTrailing(row.cells)
	if o.Header != "" || slices.ContainsFunc(names, o.wants) || len(names) > 1 && slices.ContainsFunc(names, isIndexHeading) {
		return nil, nil
	}
	for column, name := range names {
		if kindOf(name) != Word {
			continue
		}
		below := p.column(column, i+1)
		asSymbol := o.Symbols && column == len(names)-1 && resembles(name, below, o.Known != nil)
		letters := !isLong(name) && !strings.ContainsAny(name, "xysXYS") && !slices.ContainsFunc(below, isLong)
		switch {
		case celltext.Mistyped.MatchString(name) && !shortName.MatchString(name), asSymbol && letters:
			return nil, fmt.Errorf("line %d: %.40q could be data, or the name of a column; %w", row.line, name, ErrHeader)
		case asSymbol || startsLikeNumber.MatchString(name):
			warnings = []string{fmt.Sprintf("line %d, with %.40q, was taken as the header: if it is data, add a header above it",
				row.line, name)}
		}
	}
	return warnings, nil
}

// symbolNames are usual names of a column of symbols.
var symbolNames = []string{"state", "states", "symbol", "symbols", "value", "observation", "y"}

// resembles reports whether a name could be one more of the symbols. If all the
// symbols are known, and it is none of them, it must be close to one.
func resembles(name string, symbols []string, known bool) bool {
	casing := func(s string) [2]bool { return [2]bool{s == strings.ToLower(s), s == strings.ToUpper(s)} }
	alike, shortest, longest := false, math.MaxInt, 0
	counts := map[string]int{}
	for _, symbol := range symbols {
		counts[symbol]++
		if strings.EqualFold(symbol, name) {
			return true
		}
		n := utf8.RuneCountInString(symbol)
		alike = alike || isText(symbol) && casing(symbol) == casing(name)
		shortest, longest = min(shortest, n), max(longest, n)
	}
	// The chance of a symbol that never comes again is about the share of those seen once (Good, 1953).
	const fewest = 8
	if !known && len(symbols) >= fewest && !slices.Contains(slices.Collect(maps.Values(counts)), 1) {
		return false
	}
	if known || longest == 1 {
		return alike && shortest == longest && longest == utf8.RuneCountInString(name)
	}
	return alike && Matches(symbolNames, name) == nil
}
