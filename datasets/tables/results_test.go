package tables

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode/utf32"
	"pgregory.net/rapid"

	"github.com/mote/mote/datasets"

	"github.com/mote/mote/datasets/internal/datatest"
)

// These are large enough to be read on all cores.
func TestLargeResultsReadBack(t *testing.T) {
	values := make([]float64, 300_001)
	for i := range values {
		values[i] = math.Sin(float64(i))
	}
	for _, name := range []string{"a.csv", "a.npy"} {
		path, offsets := filepath.Join(t.TempDir(), name), []int{0, 100_000, len(values)}
		datatest.Must(t, datasets.WriteResults(path, nil, datasets.Layout{Offsets: offsets}, datasets.Result{Columns: []string{"y"}, Values: values}))
		table, err := Read(t.Context(), path, datasets.TableOptions{})
		if datatest.Must(t, err); !slices.Equal(table.Values, values) || !slices.Equal(table.Offsets, offsets) {
			t.Errorf("%s does not read back", name)
		}
	}
}

func TestForecastsAreDatedInJSONAndNPZ(t *testing.T) {
	dir := t.TempDir()
	sales := "shop,date,y\nZoë,2023-12-29,1\nZoë,2023-12-30,2\nZoë,2023-12-31,3\nb,2024-02-26,4\nb,2024-02-27,5\nb,2024-02-28,6\n"
	table, err := Read(t.Context(), datatest.Save(t, dir, "sales.csv", []byte(sales)), datasets.TableOptions{Series: "shop"})
	datatest.Must(t, err)
	means := datasets.Result{Name: "means", Values: []float64{4, 5, 7, 8}}
	var out strings.Builder
	datatest.Must(t, datasets.WriteJSON(&out, nil, table.Ahead(2), means))
	wantPrinted(t, `{"means":[[4,5],[7,8]],"times":[["2024-01-01","2024-01-02"],["2024-02-29","2024-03-01"]]}`, out.String())

	path := filepath.Join(dir, "ahead.npz")
	datatest.Must(t, datasets.WriteResults(path, nil, table.Ahead(2), means))
	archive, err := zip.OpenReader(path)
	datatest.Must(t, err)
	defer func() { _ = archive.Close() }()
	for name, want := range map[string][2]string{
		"times.npy":  {"'<U10', 'fortran_order': False, 'shape': (2, 2)", "2024-01-012024-01-022024-02-292024-03-01"},
		"series.npy": {"'<U3', 'fortran_order': False, 'shape': (2,)", "Zoëb\x00\x00"},
	} {
		member, err := fs.ReadFile(archive, name)
		datatest.Must(t, err)
		header, elements, _ := bytes.Cut(member, []byte("\n"))
		text, err := utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM).NewDecoder().Bytes(elements)
		if err != nil || !bytes.Contains(header, []byte(want[0])) || string(text) != want[1] {
			t.Errorf("%s is %q, %q: %v", name, header, text, err)
		}
	}
}

func TestResultsReadBack(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		var names []string
		var all [][]float64
		for i := range rapid.IntRange(1, 4).Draw(t, "count") {
			steps := rapid.IntRange(1, 9).Draw(t, "steps")
			values := rapid.SliceOfN(rapid.OneOf(rapid.Float64Range(1e-9, 1e30), rapid.Just(math.NaN())), 2*steps, 2*steps).Draw(t, "values")
			values[len(values)-1] = -1 // or it would be padding
			all, names = append(all, values), append(names, fmt.Sprint("s", rapid.StringMatching("[a,;\"\n #]{0,3}").Draw(t, "name"), "_", i))
		}
		s := datasets.NewSeries(2, all...)
		for name, o := range map[string]datasets.TableOptions{"a.csv": {Series: "series"}, "a.tsv": {Series: "series"}, "a.npy": {}} {
			path := filepath.Join(dir, name)
			datatest.Must(t, datasets.WriteResults(path, nil, datasets.Layout{Offsets: s.Offsets, SeriesNames: names}, datasets.Result{Columns: []string{"x", "y"}, Shape: []int{2}, Values: s.Values}))
			table, err := Read(t.Context(), path, o)
			datatest.Must(t, err)
			wantPrinted(t, fmt.Sprint(s), table.Series)
			if o.Series != "" {
				wantPrinted(t, fmt.Sprint(names), table.SeriesNames)
			}
		}
	})
}
