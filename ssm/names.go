package ssm

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mote/mote/datasets"
)

// Names says what data a model is for, so that the order of a table's rows and columns does not matter.
// Models embed it, and so do their files. What has no name is matched by position.
type Names struct {
	Series  string   `json:"series,omitempty"`  // of a model in a list with one for each series
	Columns []string `json:"columns,omitempty"` // one for each observed value
	Inputs  []string `json:"inputs,omitempty"`  // one for each input
}

// Named is a model that embeds [Names].
type Named interface{ DataNames() Names }

// DataNames returns n.
func (n Names) DataNames() Names { return n }

// NamesOf returns the names for a model of all the series in a table.
func NamesOf(t *datasets.Table) Names {
	names := Names{Inputs: t.InputNames}
	if hasHeader(t) {
		names.Columns = t.Columns
	}
	return names
}

// NamesOfSeries returns the names for a model of one series in a table.
func NamesOfSeries(t *datasets.Table, series int) Names {
	names := NamesOf(t)
	if t.SeriesNames != nil {
		names.Series = t.SeriesNames[series]
	}
	return names
}

// hasHeader is false for a table whose columns are only numbered.
func hasHeader(t *datasets.Table) bool {
	return slices.ContainsFunc(t.Columns, func(name string) bool {
		_, err := strconv.Atoi(name)
		return err != nil
	})
}

// CheckSizes says why the names do not suit a model with that many observed values and inputs.
func (n Names) CheckSizes(dim, inputs int) error {
	if n.Columns != nil && len(n.Columns) != dim {
		return fmt.Errorf("columns has %d names, and the model observes %d values", len(n.Columns), dim)
	}
	if n.Inputs != nil && len(n.Inputs) != inputs {
		return fmt.Errorf("inputs has %d names, and the model takes %d inputs", len(n.Inputs), inputs)
	}
	return nil
}

// Select returns options that read the named columns and inputs, unless o chooses its own.
func (n Names) Select(o datasets.TableOptions) datasets.TableOptions {
	if o.Columns == nil && n.Columns != nil {
		o.Columns, o.Loose = n.Columns, true
	}
	if o.Inputs == nil {
		o.Inputs = n.Inputs
	}
	return o
}

// Match pairs a table with its models by name. It puts the table's columns and inputs in the models' order,
// and returns either the only model or one for each of the table's series.
func Match[M Named](t *datasets.Table, models []M) ([]M, error) {
	names := make([]Names, len(models))
	for i, m := range models {
		names[i] = m.DataNames()
		if !slices.Equal(names[i].Columns, names[0].Columns) || !slices.Equal(names[i].Inputs, names[0].Inputs) {
			return nil, fmt.Errorf("models 0 and %d name different columns: give them all the same ones, in the same order", i)
		}
	}
	if len(models) == 0 {
		return nil, nil
	}
	t.Columns = reorder(t.Series, t.Columns, names[0].Columns)
	t.InputNames = reorder(t.Inputs, t.InputNames, names[0].Inputs)
	if len(models) == 1 {
		return models, nil
	}
	places, err := placeSeries(t, names)
	if err != nil {
		return nil, err
	}
	matched := make([]M, len(places))
	for i, place := range places {
		matched[i] = models[place]
	}
	return matched, nil
}

// placeSeries returns the place in a list of the model for each of the table's series.
func placeSeries(t *datasets.Table, list []Names) ([]int, error) {
	unnamed := func(n Names) bool { return n.Series == "" }
	places := make([]int, t.Count())
	if t.SeriesNames == nil || !slices.ContainsFunc(list, func(n Names) bool { return !unnamed(n) }) {
		if len(list) != t.Count() {
			return nil, fmt.Errorf("there are %d models and %d series: give one model, or one for each series", len(list), t.Count())
		}
		for i := range places {
			places[i] = i
		}
		return places, nil
	}
	if i := slices.IndexFunc(list, unnamed); i >= 0 {
		return nil, fmt.Errorf("model %d does not name its series, as others do", i)
	}
	byName := make(map[string]int, len(list))
	for i, n := range list {
		if first, repeated := byName[n.Series]; repeated {
			return nil, fmt.Errorf("models %d and %d are both for the series %.40q: remove one", first, i, n.Series)
		}
		byName[n.Series] = i
	}
	for i, name := range t.SeriesNames {
		place, found := byName[name]
		if !found {
			return nil, fmt.Errorf("no model is for the series %.40q: fit one, or leave the series out", name)
		}
		places[i] = place
	}
	return places, nil
}

// reorder moves the columns of s to the places that their names have in wanted, and returns their names.
// Columns with other names take the remaining places in order, since the caller chose them.
func reorder(s datasets.Series, names, wanted []string) []string {
	if len(wanted) != len(names) || slices.Equal(names, wanted) {
		return names
	}
	from := slices.Repeat([]int{-1}, len(wanted))
	taken := make([]bool, len(names))
	exact := func(a, b string) bool { return a == b }
	anything := func(_, _ string) bool { return true }
	for _, matches := range []func(a, b string) bool{exact, strings.EqualFold, anything} {
		for place, want := range wanted {
			for column := 0; column < len(names) && from[place] < 0; column++ {
				if !taken[column] && matches(names[column], want) {
					from[place], taken[column] = column, true
				}
			}
		}
	}
	before := make([]float64, s.Dim)
	for step := range slices.Chunk(s.Values, s.Dim) {
		copy(before, step)
		for place, column := range from {
			step[place] = before[column]
		}
	}
	ordered := make([]string, len(names))
	for place, column := range from {
		ordered[place] = names[column]
	}
	return ordered
}
