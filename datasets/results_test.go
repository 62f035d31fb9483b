package datasets

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"codeberg.org/sbinet/npyio/npz"
	"golang.org/x/text/encoding/unicode/utf32"
	"pgregory.net/rapid"
)

func TestResultsAsCSV(t *testing.T) {
	var out strings.Builder
	must(t, WriteResults("", &out, Layout{Offsets: []int{0, 2, 2, 3}, SeriesNames: []string{"=a,b", "none", "-1.5"}, FirstStep: []int{5, 0, 9}},
		Result{Columns: []string{"state"}, Values: []float64{1, 0, math.NaN()}, Labels: []string{"@x", `"y"`}},
		Result{Name: "left out", Values: make([]float64, 3)},
		Result{Columns: []string{"a", "b"}, Shape: []int{2}, Values: []float64{-1, 0.1, 1e-7, 1e6, math.NaN(), 1e20}}))
	wantPrinted(t, `series,step,state,a,b
"'=a,b",5,"""y""",-1,0.1
"'=a,b",6,'@x,1e-07,1000000
-1.5,9,,,1e+20`, out.String())
}

func TestResultsAsJSON(t *testing.T) {
	defer func(block int) { blockCells = block }(blockCells)
	for _, blockCells = range []int{1, 4, 100} {
		var out strings.Builder
		must(t, WriteJSON(&out, map[string]any{"a": 1, "x": "replaced"}, Layout{Offsets: []int{0, 0, 2, 2, 3, 3}},
			Result{Name: "x", Values: []float64{0.5, 0.5, math.Inf(1)}}, Result{Name: "left out", Values: make([]float64, 5), PerSeries: true},
			Result{Name: "y", Shape: []int{2, 1}, Values: []float64{1, 1e-7, math.NaN(), 1e-7, 1, 2}}))
		wantPrinted(t, `{"a":1,"x":[[],[0.5,0.5],[],[null],[]],"y":[[],[[[1],[1e-07]],[[null],[1e-07]]],[],[[[1],[2]]],[]]}`, out.String())
	}
}

// These are large enough to be read on all cores.
func TestLargeResultsReadBack(t *testing.T) {
	values := make([]float64, 300_001)
	for i := range values {
		values[i] = math.Sin(float64(i))
	}
	for _, name := range []string{"a.csv", "a.npy"} {
		path, offsets := filepath.Join(t.TempDir(), name), []int{0, 100_000, len(values)}
		must(t, WriteResults(path, nil, Layout{Offsets: offsets}, Result{Columns: []string{"y"}, Values: values}))
		table, err := ReadTable(t.Context(), path, TableOptions{})
		if must(t, err); !slices.Equal(table.Values, values) || !slices.Equal(table.Offsets, offsets) {
			t.Errorf("%s does not read back", name)
		}
	}
}

func TestResultsAsNPZ(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "a.npz")
	must(t, WriteResults(path, nil, Layout{Offsets: []int{0, 1, 3}, Padded: 3},
		Result{Name: "states", Values: []float64{4, 5, 6}, Integer: true},
		Result{Name: "scores", Values: []float64{-1, -2}, PerSeries: true}))
	file, err := npz.Open(path)
	must(t, err)
	defer func() { _ = file.Close() }()
	var states, lengths []int32
	var scores []float64
	must(t, errors.Join(file.Read("states.npy", &states), file.Read("lengths.npy", &lengths), file.Read("scores.npy", &scores)))
	wantPrinted(t, "[2 3] [4 -1 -1 5 6 -1] [1 2] [-1 -2]", file.Header("states.npy").Descr.Shape, states, lengths, scores)
}

func TestForecastsAreDatedInJSONAndNPZ(t *testing.T) {
	dir := t.TempDir()
	sales := "shop,date,y\nZoë,2023-12-29,1\nZoë,2023-12-30,2\nZoë,2023-12-31,3\nb,2024-02-26,4\nb,2024-02-27,5\nb,2024-02-28,6\n"
	table, err := ReadTable(t.Context(), save(t, dir, "sales.csv", []byte(sales)), TableOptions{Series: "shop"})
	must(t, err)
	means := Result{Name: "means", Values: []float64{4, 5, 7, 8}}
	var out strings.Builder
	must(t, WriteJSON(&out, nil, table.Ahead(2), means))
	wantPrinted(t, `{"means":[[4,5],[7,8]],"times":[["2024-01-01","2024-01-02"],["2024-02-29","2024-03-01"]]}`, out.String())

	path := filepath.Join(dir, "ahead.npz")
	must(t, WriteResults(path, nil, table.Ahead(2), means))
	archive, err := zip.OpenReader(path)
	must(t, err)
	defer func() { _ = archive.Close() }()
	for name, want := range map[string][2]string{
		"times.npy":  {"'<U10', 'fortran_order': False, 'shape': (2, 2)", "2024-01-012024-01-022024-02-292024-03-01"},
		"series.npy": {"'<U3', 'fortran_order': False, 'shape': (2,)", "Zoëb\x00\x00"},
	} {
		member, err := fs.ReadFile(archive, name)
		must(t, err)
		header, elements, _ := bytes.Cut(member, []byte("\n"))
		text, err := utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM).NewDecoder().Bytes(elements)
		if err != nil || !bytes.Contains(header, []byte(want[0])) || string(text) != want[1] {
			t.Errorf("%s is %q, %q: %v", name, header, text, err)
		}
	}
}

func TestResultsReadBack(t *testing.T) {
	defer func(block int) { blockCells = block }(blockCells)
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		blockCells = rapid.IntRange(1, 20).Draw(t, "block")
		var names []string
		var all [][]float64
		for i := range rapid.IntRange(1, 4).Draw(t, "count") {
			steps := rapid.IntRange(1, 9).Draw(t, "steps")
			values := rapid.SliceOfN(rapid.OneOf(rapid.Float64Range(1e-9, 1e30), rapid.Just(math.NaN())), 2*steps, 2*steps).Draw(t, "values")
			values[len(values)-1] = -1 // or it would be padding
			all, names = append(all, values), append(names, fmt.Sprint("s", rapid.StringMatching("[a,;\"\n #]{0,3}").Draw(t, "name"), "_", i))
		}
		s := NewSeries(2, all...)
		for name, o := range map[string]TableOptions{"a.csv": {Series: "series"}, "a.tsv": {Series: "series"}, "a.npy": {}} {
			path := filepath.Join(dir, name)
			must(t, WriteResults(path, nil, Layout{Offsets: s.Offsets, SeriesNames: names}, Result{Columns: []string{"x", "y"}, Shape: []int{2}, Values: s.Values}))
			table, err := ReadTable(t.Context(), path, o)
			must(t, err)
			wantPrinted(t, fmt.Sprint(s), table.Series)
			if o.Series != "" {
				wantPrinted(t, fmt.Sprint(names), table.SeriesNames)
			}
		}
	})
}

func TestResultsRefused(t *testing.T) {
	dir := t.TempDir()
	if err := CheckResultPath(filepath.Join(dir, "a.xlsx")); !errors.Is(err, ErrFormat) {
		t.Errorf("got %v, want ErrFormat", err)
	}
	must(t, CheckResultPath(filepath.Join(dir, "new", "a.CSV")))
	wantError(t, WriteResults(filepath.Join(dir, "new", "a.csv"), nil, Layout{Offsets: []int{0, 2}}, Result{Values: []float64{1}}), "1 values")
	wantEmpty(t, dir)
}

func BenchmarkResults(b *testing.B) {
	values := make([]float64, 1_000_000)
	for i := range values {
		values[i] = math.Sin(float64(i))
	}
	for b.Loop() {
		must(b, WriteResults("", io.Discard, Layout{Offsets: []int{0, len(values)}}, Result{Columns: []string{"y"}, Values: values}))
	}
}
