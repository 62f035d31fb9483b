package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/ssm/hmm"
)

// load returns the models, and the data with any symbols numbered as the models number them.
func (f *hmmFlags) load(ctx context.Context, g *globals) ([]hmm.Model, *datasets.Table, error) {
	models, err := hmm.Load(f.Model)
	if err != nil {
		return nil, nil, err
	}
	symbols := hmmSymbols(models[0])
	table, err := f.read(ctx, nil, symbols != nil)
	if err != nil {
		return nil, nil, err
	}
	if err := f.matches(table, f.Model, len(models), models[0].Dim()); err != nil {
		return nil, nil, err
	}
	if f.Column == nil && table.Index == nil && table.SeriesNames == nil && !isNumber(table.Columns[0]) && slices.Contains(symbols, table.Columns[0]) {
		g.note("Warning: the first line of %s, %q, was read as a header: add a header above it if it is data", f.Data, table.Columns[0])
	}
	return models, table, f.renumber(table, models)
}

// hmmSymbols returns the names of a model's symbols, if it has any.
func hmmSymbols(m hmm.Model) []string {
	categorical, _ := m.Emission.(hmm.Categorical)
	return categorical.Symbols
}

// renumber matches symbols by their text, since a table numbers only those that it holds.
func (f *hmmFlags) renumber(table *datasets.Table, models []hmm.Model) error {
	if table.Symbols == nil {
		return nil
	}
	var places map[string]int
	found := make([]float64, len(table.Symbols))
	for i := range table.Count() {
		symbols := hmmSymbols(modelOf(models, i))
		if i < len(models) {
			places = symbolPlaces(symbols)
			for s, symbol := range table.Symbols {
				found[s] = float64(places[symbolKey(symbol)] - 1)
			}
		}
		values := table.At(i)
		for step, s := range values {
			if math.IsNaN(s) {
				continue
			}
			if values[step] = found[int(s)]; values[step] < 0 {
				return fmt.Errorf("%s: line %d: %q is no symbol of %s, which has %s", f.Data, table.Line(i, step), table.Symbols[int(s)], f.Model, shortList(symbols))
			}
		}
	}
	return nil
}

// symbolPlaces counts from 1. Symbols that are all words may be given by their numbers too, as in a .npy.
func symbolPlaces(symbols []string) map[string]int {
	places, words := map[string]int{}, !slices.ContainsFunc(symbols, isNumber)
	for i, symbol := range symbols {
		if places[symbolKey(symbol)] = i + 1; words {
			places[strconv.Itoa(i)] = i + 1
		}
	}
	return places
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
