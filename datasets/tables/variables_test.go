package tables

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/input"
	"github.com/mote/mote/datasets/internal/ndarray"

	"github.com/mote/mote/datasets/internal/datatest"
)

func readVariables(t *testing.T, content string, wanted ...string) (datasets.Variables, error) {
	return ReadVariables(t.Context(), datatest.Save(t, t.TempDir(), "data", []byte(content)), wanted)
}

func TestVariablesAreReadAsUsersSaveThem(t *testing.T) {
	const table = "series,g,y,ok,note\nb,north,1.5,TRUE,x\na,east,NA,FALSE,7\nb,north,-2,TRUE,\n"
	for _, c := range []struct{ content, name, want string }{
		{`{"J": 8, "note": "text"}`, "J", "[] [8] []"},
		{"\ufeff{\r\n\"y\": [1, -2.5e1]\r\n}\r\n", "y", "[2] [1 -25] []"},
		{`{"X": [[1, 2, 3], [4, 5, 6]], "ragged": [[1], []]}`, "X", "[2 3] [1 2 3 4 5 6] []"},
		{`{"y": ["Inf", "-inf", "Infinity", "NaN", null, true]}`, "y", "[6] [+Inf -Inf +Inf NaN NaN 1] []"},
		{`{"y": [NaN, -Infinity, Infinity]}`, "y", "[3] [NaN -Inf +Inf] []"},
		{`{"a]": {"}": ["\"]", 1]}, "\u0079" : [ [1e2,null ], [true, "2"]]}`, "y", "[2 2] [100 NaN 1 2] []"},
		{`{"y": []}`, "y", "[0] [] []"},
		{string(datatest.Gzipped([]byte(`{"y": [3]}`))), "y", "[1] [3] []"},
		{table, "y", "[3] [1.5 NaN -2] []"},
		{table, "g", "[3] [2 1 2] [east north]"},
		{table, "ok", "[3] [1 0 1] []"},
		{table, "series", "[3] [2 1 2] [a b]"},
		{"\ufeffx;y\r\n1,5;2\r\n2,5;3\r\n", "x", "[2] [1.5 2.5] []"},
		{"\"\",\"year\",\"y\"\n\"1\",2001,4\n\"2\",2002,5\n", "year", "[2] [2001 2002] []"},
		{"x,y\n1,2\noops,3\n", "y", "[2] [2 3] []"},
		{"dose\n5\n0.5\nplacebo\n", "dose", "[3] [2 1 3] [0.5 5 placebo]"},
		{"dose\nplacebo\n5\n0.5\n", "dose", "[3] [3 2 1] [0.5 5 placebo]"},
		{"g\n90071992547409931\n90071992547409930\n", "g", "[2] [2 1] [90071992547409930 90071992547409931]"},
		{`{"g": [90071992547409931, 90071992547409930]}`, "g", "[2] [2 1] [90071992547409930 90071992547409931]"},
		{"g\n7\n007\n10\n", "g", "[3] [2 1 3] [007 7 10]"},
		{"g\n01\n02\n10\n", "g", "[3] [1 2 10] []"},
		{"date,y\n2024-01-09,3\n2024-01-02,1\n2024-01-03,2\n", "y", "[3] [1 2 3] []"},
		{"year,y\n2002,3\n2001,1\n2002,2\n", "y", "[3] [3 1 2] []"},
		{"[mg],y\n1,2\n", "y", "[1] [2] []"},
	} {
		for _, wanted := range [][]string{{c.name, "absent"}, nil} {
			variables, err := readVariables(t, c.content, wanted...)
			datatest.Must(t, err)
			if v := variables[c.name]; v.Err != nil || fmt.Sprint(v.Shape, v.Values, v.Levels) != c.want {
				t.Errorf("%s of %q, wanting %q: got %v, want %s", c.name, c.content, wanted, v, c.want)
			}
		}
	}
}

func TestVariablesThatAreNotReadAreNamed(t *testing.T) {
	for _, content := range []string{`{"x": [[1], 2], "y": 1}`, "x,y\n1,2\n1O,3\n"} {
		some, err := readVariables(t, content, "y", "X")
		datatest.Must(t, err)
		if len(some) != 2 || !errors.Is(some["x"].Err, datasets.ErrNotWanted) {
			t.Errorf("got %v, want y, and x as not wanted", some)
		}
		all, err := readVariables(t, content)
		datatest.Must(t, err)
		datatest.WantError(t, all["x"].Err, "x")
	}
}

func TestFaultsInVariablesAreNamed(t *testing.T) {
	for content, want := range map[string]string{
		`{"y": [[1, 2], [3]]}`:                     "y[2] has 1 elements, but the first row has 2",
		`{"y": [[1, 2], [3, [4]]]}`:                "y[2,2] is not nested as",
		`{"y": [[1, 2], ["x", 4]]}`:                `y[2,1] is "x"`,
		`{"y": [1, "two"]}`:                        `y[2] is "two", and not a number`,
		`{"y": {"a": 2}}`:                          "not a number",
		`{"y": [1], "\u0079": [2]}`:                `the key "y" is given twice`,
		`{"y": 1, "a": [{"b": {"c": 1, "c": 2}}]}`: `the key "c" is given twice`,
		`{"y": 1e999}`:                             "too large",
		"{\n\"y\": [1, 2,]\n}":                     "line 2 is not valid JSON",
		`{"y": [1, 2`:                              "not valid JSON",
		`[{"y": 1}]`:                               "one JSON object",
		"x,y\n1,2\n3,4O\n":                         `line 3, column "y": "4O" is not a number`,
		"y,y\n1,2\n":                               "both named",
		"x,y\n":                                    "no rows",
		ndarray.NPYMagic + "\x01\x00\x00\x00":      "JSON or CSV",
	} {
		_, err := readVariables(t, content, "y")
		datatest.WantError(t, err, "data: ", want)
	}
}

func TestVariablesOfSeveralFiles(t *testing.T) {
	dir := t.TempDir()
	paths := []string{datatest.Save(t, dir, "a.csv", []byte("id,y\n1,5\n")), datatest.Save(t, dir, "b.json", []byte(`{"id": 3, "k": 2}`))}
	variables, err := ReadVariableFiles(t.Context(), paths, []string{"y", "k"}, datasets.FileOptions{})
	datatest.Must(t, err)
	wantPrinted(t, "[5] [2]", variables["y"].Values, variables["k"].Values)
	_, err = ReadVariableFiles(t.Context(), paths, []string{"id"}, datasets.FileOptions{})
	datatest.WantError(t, err, `"id" is in both`, "a.csv", "b.json")
}

func TestDatedRowsGoInOrderUnlessAnotherFileHasArrays(t *testing.T) {
	dir := t.TempDir()
	table := datatest.Save(t, dir, "a.csv", []byte("date,y\n2024-01-03,3\n2024-01-01,1\n2024-01-02,2\n"))
	for other, want := range map[string][2]string{
		`{"k": 2}`:         {"[1 2 3]", `a.csv: the rows were put in order of "date"`},
		`{"k": [7, 8, 9]}`: {"[3 1 2]", `a.csv: the rows are not in order of "date"`},
	} {
		variables, err := ReadVariableFiles(t.Context(), []string{table, datatest.Save(t, dir, "b.json", []byte(other))}, []string{"y", "k"}, datasets.FileOptions{})
		datatest.Must(t, err)
		wantPrinted(t, want[0], variables["y"].Values)
		if notes := variables.Notes(); len(notes) != 1 || !strings.Contains(notes[0], want[1]) {
			t.Errorf("beside %s the notes are %q, want %s", other, notes, want[1])
		}
	}
}

func FuzzVariables(f *testing.F) {
	f.Add([]byte(`{"N": 2, "X": [[1, "Inf"], [NaN, 4]], "e": [[], []]}`))
	f.Add([]byte("g,y,ok\na,1,true\n,NA,false\n"))
	f.Fuzz(func(t *testing.T, file []byte) {
		variables, _ := input.Decode(t.Context(), file, func(in *input.File) (datasets.Variables, error) { return new(variableReader).decode(t.Context(), in) })
		for name, v := range variables {
			if v.Err == nil && ndarray.Product(v.Shape...) != int64(len(v.Values)) {
				t.Errorf("%s has the shape %v and %d values", name, v.Shape, len(v.Values))
			}
		}
	})
}

func TestATupleIsItsParts(t *testing.T) {
	got, err := readVariables(t, `{"y": [{"1": 2, "2": {"1": [3, 4]}}, {"1": 5, "2": {"1": [6, 7]}}]}`, "y")
	datatest.Must(t, err)
	if len(got) != 2 || !slices.Equal(got["y.1"].Values, []float64{2, 5}) || !slices.Equal(got["y.2.1"].Shape, []int{2, 2}) {
		t.Errorf("got %v", got)
	}
}
