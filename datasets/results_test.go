package datasets

import (
	"context"
	"errors"
	"io"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"codeberg.org/sbinet/npyio/npz"

	"github.com/mote/mote/datasets/internal/datatest"
)

func TestResultsAsCSV(t *testing.T) {
	var out strings.Builder
	datatest.Must(t, WriteResults("", &out, Layout{Offsets: []int{0, 2, 2, 3}, SeriesNames: []string{"=a,b", "none", "-1.5"}, FirstStep: []int{5, 0, 9}},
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
		datatest.Must(t, WriteJSON(&out, map[string]any{"a": 1, "x": "replaced"}, Layout{Offsets: []int{0, 0, 2, 2, 3, 3}},
			Result{Name: "x", Values: []float64{0.5, 0.5, math.Inf(1)}}, Result{Name: "left out", Values: make([]float64, 5), PerSeries: true},
			Result{Name: "y", Shape: []int{2, 1}, Values: []float64{1, 1e-7, math.NaN(), 1e-7, 1, 2}}))
		wantPrinted(t, `{"a":1,"x":[[],[0.5,0.5],[],[null],[]],"y":[[],[[[1],[1e-07]],[[null],[1e-07]]],[],[[[1],[2]]],[]]}`, out.String())
	}
}

func TestResultsAsNPZ(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "a.npz")
	datatest.Must(t, WriteResults(path, nil, Layout{Offsets: []int{0, 1, 3}, Padded: 3},
		Result{Name: "states", Values: []float64{4, 5, 6}, Integer: true},
		Result{Name: "scores", Values: []float64{-1, -2}, PerSeries: true}))
	file, err := npz.Open(path)
	datatest.Must(t, err)
	defer func() { _ = file.Close() }()
	var states, lengths []int32
	var scores []float64
	datatest.Must(t, errors.Join(file.Read("states.npy", &states), file.Read("lengths.npy", &lengths), file.Read("scores.npy", &scores)))
	wantPrinted(t, "[2 3] [4 -1 -1 5 6 -1] [1 2] [-1 -2]", file.Header("states.npy").Descr.Shape, states, lengths, scores)
}

func TestResultsRefused(t *testing.T) {
	dir := t.TempDir()
	if err := CheckResultPath(filepath.Join(dir, "a.xlsx")); !errors.Is(err, ErrFormat) {
		t.Errorf("got %v, want ErrFormat", err)
	}
	datatest.Must(t, CheckResultPath(filepath.Join(dir, "new", "a.CSV")))
	datatest.WantError(t, WriteResults(filepath.Join(dir, "new", "a.csv"), nil, Layout{Offsets: []int{0, 2}}, Result{Values: []float64{1}}), "1 values")
	datatest.WantEmpty(t, dir)
}

func BenchmarkResults(b *testing.B) {
	values := make([]float64, 1_000_000)
	for i := range values {
		values[i] = math.Sin(float64(i))
	}
	for b.Loop() {
		datatest.Must(b, WriteResults("", io.Discard, Layout{Offsets: []int{0, len(values)}}, Result{Columns: []string{"y"}, Values: values}))
	}
}

func TestTheSizeOfBlocksChangesNoCSV(t *testing.T) {
	defer func(block int) { blockCells = block }(blockCells)
	layout := Layout{Offsets: []int{0, 0, 3, 3, 4, 7}, FirstStep: []int{0, 5, 0, 0, 1}}
	for blockCells = 1; blockCells < 25; blockCells++ {
		var out strings.Builder
		datatest.Must(t, WriteResults("", &out, layout, Result{Columns: []string{"y"}, Values: []float64{1, 1, math.NaN(), 1, 2, 2, 0.5}}))
		wantPrinted(t, "series,step,y\n1,5,1\n1,6,1\n1,7,\n3,0,1\n4,1,2\n4,2,2\n4,3,0.5", out.String())
	}
}

func TestWritingResultsCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	dir, result := t.TempDir(), Result{Columns: []string{"y"}, Values: []float64{1}}
	for _, name := range []string{"new/a.csv", "a.npy", "a.npz"} {
		err := WriteResultsContext(ctx, filepath.Join(dir, name), nil, Layout{Offsets: []int{0, 1}}, result)
		if !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	datatest.WantEmpty(t, dir)
}
