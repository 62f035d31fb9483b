package analysis

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/internal/phrase"
)

// recode gives the table's symbols their positions in a list, of which the owner has one for all series or one for each.
func (d Data) recode(table *datasets.Table, owner any, known ...[]string) error {
	if table.Symbols == nil {
		return nil
	}
	var found []float64
	numbers := lists.Range(len(table.Symbols))
	same := false // The table numbers its symbols as the list does.
	for i := range table.Count() {
		symbols, values := modelOf(known, i), table.At(i)
		if i < len(known) {
			found = positions(table, symbols)
			same = slices.EqualFunc(found, numbers, func(x float64, code int) bool { return x == float64(code) })
		}
		if same {
			continue
		}
		for step, code := range values {
			if math.IsNaN(code) {
				continue
			}
			values[step] = found[int(code)]
			if !math.IsNaN(values[step]) {
				continue
			}
			if isArray(table) {
				return advice.Errorf("%v: %s: %s is no position in %v, which has %s: a .npy numbers them from 0",
					d, place(table, i, step), table.Symbols[int(code)], owner, phrase.List(symbols))
			}
			return advice.Errorf("%v: line %d: %q is no symbol of %v, which has %s",
				d, table.Line(i, step), table.Symbols[int(code)], owner, cmp.Or(phrase.List(symbols), "only numbers from 0"))
		}
	}
	return nil
}

// positions returns where each of the table's symbols is in a list, or NaN. A number is itself
// a position in a .npy, and in text if no symbol of the list is a number.
func positions(table *datasets.Table, symbols []string) []float64 {
	exact, places := map[string]int{}, map[string]int{}
	words := !slices.ContainsFunc(symbols, isNumber)
	for i, symbol := range symbols {
		if !isArray(table) {
			exact[symbol], places[symbolKey(symbol)] = i, i
		}
		if isArray(table) || words {
			places[strconv.Itoa(i)] = i
		}
	}
	found := slices.Repeat([]float64{math.NaN()}, len(table.Symbols))
	for code, symbol := range table.Symbols {
		if i, ok := exact[symbol]; ok {
			found[code] = float64(i)
		} else if i, ok := places[symbolKey(symbol)]; ok {
			found[code] = float64(i)
		} else if x, err := strconv.ParseFloat(symbol, 64); err == nil && symbols == nil {
			found[code] = x // The model checks its range.
		}
	}
	return found
}

// symbolKey makes 1 and 1.0 one symbol, as tables do.
func symbolKey(symbol string) string {
	if x, err := strconv.ParseFloat(symbol, 64); err == nil && math.Abs(x) < 1<<53 {
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	return symbol
}

func isNumber(symbol string) bool {
	_, err := strconv.ParseFloat(symbol, 64)
	return err == nil
}

func isFractional(symbol string) bool {
	x, err := strconv.ParseFloat(symbol, 64)
	return err == nil && x != math.Trunc(x)
}
