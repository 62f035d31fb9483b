package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/ssm/hmm"
)

// inOrder reads event logs too, since a chain needs only the order of its steps.
var inOrder = datasets.TimeOptions{Events: true}

// load returns the models, and the data with any symbols numbered as the models number them.
func (f *hmmFlags) load(ctx context.Context, g *globals) ([]hmm.Model, *datasets.Table, error) {
	models, err := hmm.Load(f.Model)
	if err != nil {
		return nil, nil, err
	}
	known := map[string]bool{}
	for _, m := range models {
		for _, symbol := range hmmSymbols(m) {
			known[symbol] = true
		}
	}
	_, categorical := models[0].Emission.(hmm.Categorical)
	options := datasets.TableOptions{Text: categorical, Known: slices.Sorted(maps.Keys(known)), Dim: models[0].Dim(), TimeOptions: inOrder}
	table, models, err := readMatched(ctx, g, &f.dataFlags, options, f.Model, models)
	if err != nil {
		return nil, nil, err
	}
	if err := f.matches(table, f.Model, len(models), models[0].Dim()); err != nil {
		return nil, nil, err
	}
	symbols := make([][]string, len(models))
	for i, m := range models {
		symbols[i] = hmmSymbols(m)
	}
	return models, table, renumber(table, f.Data, f.Model, symbols)
}

// hmmSymbols returns the names of a model's symbols, if it has any.
func hmmSymbols(m hmm.Model) []string {
	categorical, _ := m.Emission.(hmm.Categorical)
	return categorical.Symbols
}

// renumber gives the table's symbols their positions in a list, of which the owner has one for all series or one for each.
func renumber(table *datasets.Table, path, owner string, lists [][]string) error {
	if table.Symbols == nil {
		return nil
	}
	var found []float64
	for i := range table.Count() {
		symbols, values := modelOf(lists, i), table.At(i)
		if i < len(lists) {
			found = positions(table, symbols)
		}
		for step, s := range values {
			if math.IsNaN(s) {
				continue
			}
			if values[step] = found[int(s)]; !math.IsNaN(values[step]) {
				continue
			}
			if table.Padded > 0 {
				return fmt.Errorf("%s: %s: %s is no position in %s, which has %s: a .npy numbers them from 0",
					path, place(table, i, step), table.Symbols[int(s)], owner, shortList(symbols))
			}
			return fmt.Errorf("%s: line %d: %q is no symbol of %s, which has %s",
				path, table.Line(i, step), table.Symbols[int(s)], owner, cmp.Or(shortList(symbols), "only numbers from 0"))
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
		if table.Padded == 0 {
			exact[symbol], places[symbolKey(symbol)] = i, i
		}
		if table.Padded > 0 || words {
			places[strconv.Itoa(i)] = i
		}
	}
	found := slices.Repeat([]float64{math.NaN()}, len(table.Symbols))
	for s, symbol := range table.Symbols {
		if i, ok := exact[symbol]; ok {
			found[s] = float64(i)
		} else if i, ok := places[symbolKey(symbol)]; ok {
			found[s] = float64(i)
		} else if x, err := strconv.ParseFloat(symbol, 64); err == nil && symbols == nil {
			found[s] = x // the model checks its range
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

func isNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil
}
