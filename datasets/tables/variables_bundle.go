package tables

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/bundle"
	"github.com/mote/mote/datasets/internal/celltext"
	"github.com/mote/mote/datasets/internal/tabular"
)

// bundled reads the variables of a dict or a data frame.
func (r *variableReader) bundled(ctx context.Context, content string) (datasets.Variables, error) {
	b, err := bundle.Parse(content)
	if err != nil {
		return nil, err
	}
	variables := datasets.Variables{}
	if b.Table {
		if variables, err = r.columns(ctx, content); err != nil {
			return nil, err
		}
	}
	for _, m := range b.Members {
		if !b.Table {
			variables[m.Name] = r.member(m)
		}
		if v := variables[m.Name]; m.Ordered && v.Levels != nil {
			variables[m.Name] = inOrder(v, m.Labels)
		}
	}
	return variables, nil
}

func (r *variableReader) member(m bundle.Member) datasets.Variable {
	v := datasets.Variable{Shape: m.Shape, Values: m.Values}
	whole, _, _ := strings.Cut(m.Name, ".") // of a tuple's part
	switch {
	case !r.wants(whole):
		return datasets.Variable{Err: datasets.ErrNotWanted}
	case m.Fault != "":
		return datasets.Variable{Err: fmt.Errorf("%.60s %s", m.Name, m.Fault)}
	case m.IsNumeric():
		return v
	}
	// Labels that spell numbers are those numbers, as in a table.
	var labels tabular.Labels
	var fault error
	v.Values = make([]float64, len(m.Values))
	for i := range m.Values {
		cell := m.Cell(i)
		labels.Add(cell)
		var isNumber bool
		if v.Values[i], isNumber = celltext.ParseNumber(cell, '.'); !isNumber && fault == nil {
			fault = fmt.Errorf("%.60s has %.40q, which is not a number", m.Name, cell)
		}
	}
	return withLevels(v, labels, '.', fault)
}

// inOrder numbers the levels of a variable as some categories are, with any that it lacks.
func inOrder(v datasets.Variable, categories []string) datasets.Variable {
	levels, numbers := make([]string, len(categories)), map[string]float64{}
	for i, category := range categories {
		levels[i] = strings.TrimSpace(category)
		numbers[levels[i]] = float64(i + 1)
	}
	for i, x := range v.Values {
		if !math.IsNaN(x) {
			v.Values[i] = numbers[v.Levels[int(x)-1]]
		}
	}
	v.Levels = levels
	return v
}
