package ssm_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/ssm"
)

// shops returns a table of one step for each series, whose columns b and a hold 2 and 1.
func shops(names ...string) *datasets.Table {
	t := &datasets.Table{Series: datasets.Series{Offsets: []int{0}, Dim: 2}, Columns: []string{"b", "a"}, SeriesNames: names}
	for i := range names {
		t.Values, t.Offsets = append(t.Values, 2, 1), append(t.Offsets, i+1)
	}
	return t
}

func modelsFor(series ...string) (models []ssm.Names) {
	for _, name := range series {
		models = append(models, ssm.Names{Series: name})
	}
	return models
}

func TestMatchOrdersColumnsAndInputsByName(t *testing.T) {
	for _, c := range []struct {
		columns []string
		want    string
	}{
		{[]string{"a", "b"}, "[a b] [1 2]"},
		{[]string{"A", "B"}, "[a b] [1 2]"},
		{[]string{"a", "other"}, "[a b] [1 2]"},
		{[]string{"x", "y"}, "[b a] [2 1]"},
		{nil, "[b a] [2 1]"},
	} {
		table := shops("north")
		table.Inputs, table.InputNames = shops("north").Series, table.Columns
		if _, err := ssm.Match(table, []ssm.Names{{Columns: c.columns, Inputs: c.columns}}); err != nil {
			t.Fatal(err)
		}
		columns, inputs := fmt.Sprint(table.Columns, table.Values), fmt.Sprint(table.InputNames, table.Inputs.Values)
		if columns != c.want || inputs != c.want {
			t.Errorf("a model of %q has the columns %s and the inputs %s, want %s", c.columns, columns, inputs, c.want)
		}
	}
}

func TestMatchGivesEachSeriesItsModel(t *testing.T) {
	for _, c := range []struct {
		models []ssm.Names
		want   string
	}{
		{modelsFor("east", "north", "south"), "[{south [] []} {east [] []}]"},
		{modelsFor("north"), "[{north [] []}]"},
		{modelsFor("", ""), "[{ [] []} { [] []}]"},
		{modelsFor("", "", ""), "3 models and 2 series"},
		{modelsFor("north", "south"), `no model is for the series "east"`},
		{modelsFor("east", "south", "east"), `models 0 and 2 are both for the series "east"`},
		{modelsFor("east", ""), "model 1 does not name its series"},
		{[]ssm.Names{{Columns: []string{"a", "b"}}, {Columns: []string{"b", "a"}}}, "name different columns"},
	} {
		if got := fmt.Sprint(ssm.Match(shops("south", "east"), c.models)); !strings.Contains(got, c.want) {
			t.Errorf("%v gave %s, want %s", c.models, got, c.want)
		}
	}
}
