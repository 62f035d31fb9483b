package arrays

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"
	"pgregory.net/rapid"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/datatest"
)

func opened(t *testing.T, content []byte, o Options) (*File, []float32) {
	t.Helper()
	f, err := Open(t.Context(), datatest.Save(t, t.TempDir(), "data", content), o)
	datatest.Must(t, err)
	t.Cleanup(func() { datatest.Must(t, f.Close()) })
	values, err := f.Gather(f.Spread(f.Count))
	datatest.Must(t, err)
	return f, values
}

func mapAll(t *testing.T) {
	usual := mostInMemory
	mostInMemory = 0
	t.Cleanup(func() { mostInMemory = usual })
}

func written(t rapid.TB, path string, like *datasets.Examples, values []float32) string {
	w, err := Create(path, like)
	datatest.Must(t, err)
	for example := range slices.Chunk(values, like.Size()) {
		datatest.Must(t, w.Write(tensor.New(tensor.WithShape(append([]int{1}, like.Shape...)...), tensor.WithBacking(example))))
	}
	datatest.Must(t, w.Commit())
	content, err := os.ReadFile(path)
	datatest.Must(t, err)
	return string(content)
}

// The wanted orders are those of np.arange(12).reshape(shape, order=…), with the channels moved first.
func TestChannelsComeFirst(t *testing.T) {
	counting := []float32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}
	whole := []int16{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}
	for range 2 {
		for _, c := range []struct {
			file         []byte
			layout, want string
		}{
			{datatest.NPY("<f4", "False", "(12,)", counting), "", "[1] [0 1 2 3 4 5 6 7 8 9 10 11]"},
			{datatest.NPY("<f4", "True", "(4, 3)", counting), "", "[3] [0 4 8 1 5 9 2 6 10 3 7 11]"},
			{datatest.NPY("<f4", "False", "(4, 3)", counting), "NL", "[1 3] [0 1 2 3 4 5 6 7 8 9 10 11]"},
			{datatest.NPY(">f4", "False", "(2, 3, 2)", counting), "NLC", "[2 3] [0 2 4 1 3 5 6 8 10 7 9 11]"},
			{datatest.NPY("<i2", "True", "(2, 3, 2)", whole), "NLC", "[2 3] [0 2 4 6 8 10 1 3 5 7 9 11]"},
			{datatest.Gzipped(datatest.NPY("<i2", "False", "(2, 3, 2)", whole)), "NHW", "[1 3 2] [0 1 2 3 4 5 6 7 8 9 10 11]"},
			{datatest.NPY("<f4", "False", "(1, 2, 2, 3)", counting), "NHWC", "[3 2 2] [0 3 6 9 1 4 7 10 2 5 8 11]"},
		} {
			if f, values := opened(t, c.file, Options{Layout: c.layout}); fmt.Sprint(f.Shape, values) != c.want {
				t.Errorf("mapped %v, %s: got %v %v, want %s", f.mapped != nil, c.layout, f.Shape, values, c.want)
			}
		}
		mapAll(t)
	}
}

func TestSavingOverAMappedFileIsAnError(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems keep the pages, or the file")
	}
	mapAll(t)
	path := datatest.Save(t, t.TempDir(), "x.npy", datatest.NPY("<f4", "False", "(50000, 1)", make([]float32, 50000)))
	f, err := Open(t.Context(), path, Options{})
	datatest.Must(t, err)
	datatest.Must(t, os.Truncate(path, 0))
	datatest.WantError(t, f.Read(make([]float32, 1), 49999), "x.npy was cut short")
	datatest.Must(t, f.Close())
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	for _, c := range []struct {
		file    string
		options Options
		want    string
	}{
		{",year,time,name\n0,1999,2.5,a\n1,1987,0.5,b\n", Options{}, "[year time] [2] [1999 2.5 1987 0.5] []"},
		{"\ufeffPatientId;Größe;date\r\n7;1,5;2024-01-31\r\n9;1,75;2024-01-31\r\n", Options{}, "[Größe] [1] [1.5 1.75] []"},
		{"1.0e+00 2.0e+00\n3.5e+00 4.0e+00\n", Options{}, "[] [2] [1 2 3.5 4] []"},
		{"a,b,kind\n1,2,dog\n3,4,cat\n", Options{Columns: []string{"B", "a"}, LabelColumn: "kind"}, "[b a] [2] [2 1 4 3] [1 0]"},
		{"mon,tue\n1,2\n3,4\n", Options{Layout: "NL"}, "[] [1 2] [1 2 3 4] []"},
		{"who,t,u,v\np,1,2,20\nq,0,3,30\np,0,1,10\nq,1,4,40\n", Options{Series: "who"}, "[u v] [2 2] [1 2 10 20 3 4 30 40] []"},
	} {
		if f, values := opened(t, []byte(c.file), c.options); fmt.Sprint(f.Names, f.Shape, values, f.Labels) != c.want {
			t.Errorf("%q: got %v %v %v %v, want %s", c.file, f.Names, f.Shape, values, f.Labels, c.want)
		}
	}
}

func TestEachFaultHasItsLine(t *testing.T) {
	nan := float32(math.NaN())
	for _, c := range []struct {
		file         []byte
		layout, want string
	}{
		{datatest.NPY("<f4", "False", "(1, 2, 2)", []float32{0, 0, nan, 0}), "NLC", "element [0 1 0] is missing"},
		{datatest.NPY("<f8", "False", "(1, 1)", []float64{1e300}), "", "float32 cannot hold"},
		{datatest.NPY("<f4", "False", "(1, 2, 2)", make([]float32, 4)), "", "series or fields"},
		{datatest.NPY("<f4", "False", "(1, 8, 8, 3)", make([]float32, 192)), "", "channels last"},
		{datatest.NPY("<f4", "False", "(2, 2)", make([]float32, 4)), "NCL", "has 2 axes"},
		{datatest.NPY("<f4", "False", "(0, 2)", []float32{}), "", "no examples"},
		{[]byte("a,b\n1,2\n3,\n"), "", `line 3, column "b" is missing`},
		{[]byte("a,b\n1,2\n3,4\n5,x\n"), "", `line 4, column "b"`},
		{[]byte("file,text\na.png,cat\n"), "", "no column holds measurements"},
		{[]byte("series,step,y\na,0,1\na,1,2\nb,0,3\n"), "", "whole series"},
		{[]byte("series,step,y\na,0,1\na,1,2\nb,0,3\n"), "NLC", "cut them to one length"},
		{[]byte("step,y\n0,1\n1,2\n"), "NLC", "one series"},
	} {
		_, err := Open(t.Context(), datatest.Save(t, t.TempDir(), "data", c.file), Options{Layout: c.layout})
		datatest.WantError(t, err, c.want)
	}
}

func TestATableIsWrittenAsItCame(t *testing.T) {
	for file, o := range map[string]Options{
		"a,\"b,c\",kind\n0.1,2500000,dog\n-3,4e-07,cat\n": {LabelColumn: "kind"},
		"mon,tue\n1,2\n3,4\n":                             {Layout: "NL"},
		"1.5,2\n3,4\n":                                    {},
		"series,step,u,v\n0,0,1,2\n0,1,3,4\n":             {Layout: "NLC"},
	} {
		f, values := opened(t, []byte(file), o)
		if got := written(t, filepath.Join(t.TempDir(), "x.csv"), f.Examples, values); got != file {
			t.Errorf("got %q, want %q", got, file)
		}
	}
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(r *rapid.T) {
		layout := rapid.SampledFrom(Layouts).Draw(r, "layout")
		shape := rapid.SliceOfN(rapid.IntRange(1, 3), len(layout), len(layout)).Draw(r, "shape")
		like := &datasets.Examples{Count: shape[0], Shape: arrange(layout, shape, false).shape, Form: datasets.Form{Layout: layout}}
		if rapid.Bool().Draw(r, "classes") {
			like.Labels, like.Classes = make([]int, like.Count), 1
		}
		values := rapid.SliceOfN(rapid.Float32Range(-1e30, 1e30), like.Count*like.Size(), like.Count*like.Size()).Draw(r, "values")
		path := filepath.Join(dir, "x.npy")
		if !strings.Contains(layout, "H") && rapid.Bool().Draw(r, "table") {
			path = filepath.Join(dir, "x.csv")
			like.Labels, like.Classes = make([]int, like.Count), 1 // So it has a header, and no row can pass for one.
		}
		_ = os.Remove(path)
		written(r, path, like, values)
		got, err := ReadLike(t.Context(), path, like)
		if datatest.Must(r, err); !slices.Equal(got.Values, values) {
			r.Errorf("got %v", got.Values)
		}
	})
}

func TestALoneChannelNeedsNoAxis(t *testing.T) {
	path := datatest.Save(t, t.TempDir(), "x.npy", datatest.NPY("<f4", "False", "(3,)", []float32{1, 2, 3}))
	for _, layout := range []string{"NL", "NCL", "NLC"} {
		got, err := ReadLike(t.Context(), path, &datasets.Examples{Shape: []int{1, 3}, Form: datasets.Form{Layout: layout}})
		if datatest.Must(t, err); fmt.Sprint(got.Values) != "[1 2 3]" {
			t.Errorf("%s: got %v", layout, got.Values)
		}
	}
}

func TestOneExampleWithAGapIsReadLikeOthers(t *testing.T) {
	path := datatest.Save(t, t.TempDir(), "x.npy", datatest.NPY("<f8", "False", "(2, 2)", []float64{1, math.NaN(), 3, 4}))
	like := &datasets.Examples{Shape: []int{2, 2}, Form: datasets.Form{Layout: "NLC"}}
	got, err := ReadLike(t.Context(), path, like)
	if datatest.Must(t, err); fmt.Sprint(got.Values) != "[1 3 NaN 4]" {
		t.Errorf("got %v", got.Values)
	}
	_, err = Create(path, like)
	datatest.WantError(t, err, "may be a data set")
}
