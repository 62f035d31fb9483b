package chart

import (
	"bytes"
	"encoding/xml"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

var nan = math.NaN()

func TestThinningKeepsSpikesAndGaps(t *testing.T) {
	values := make([]float64, 100_000)
	values[12_345], values[87_654] = 9, -7
	for i := range 1000 {
		values[50_000+i] = nan
	}
	r := thin(values, bySteps)
	if _, _, least, most := r.DataRange(); least != -7 || most != 9 || len(r) != 2 || len(r[0])+len(r[1]) > 2*pixels {
		t.Errorf("got %d runs from %v to %v", len(r), least, most)
	}
}

func TestBands(t *testing.T) {
	got := bandsOf([]float64{1, 1, 0, nan, 0}, bySteps)
	if want := (bands{{1, -0.5, 1.5}, {0, 1.5, 2.5}, {0, 3.5, 4.5}}); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRibbonLeavesOutInfiniteBounds(t *testing.T) {
	got := ribbonOf([]float64{math.Inf(-1), 1, 2}, []float64{math.Inf(1), 3, 4}, bySteps).runs
	if want := (runs{{{X: 1, Y: 1}, {X: 2, Y: 2}, {X: 2, Y: 4}, {X: 1, Y: 3}}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOnlyRisingNumbersMakeAnAxis(t *testing.T) {
	for index, want := range map[string]float64{"1990 1992 1994": 1998, "a b c": 4, "3 1 2": 4} {
		x, _ := Panel{Data: make([]float64, 3), Index: func(step int) string { return strings.Fields(index)[step] }}.axis()
		if x(4) != want {
			t.Errorf("%s: step 4 is at %v, want %v", index, x(4), want)
		}
	}
}

func TestAnyDataAndTextMakeAValidFile(t *testing.T) {
	const text = "<script>&$\\x{\x01\xff"
	for _, data := range [][]float64{nil, {nan}, {5}, {1e20, 1e20}, {0, 1e-320}, {1, nan, math.Inf(1), -1e308, 2, 0}} {
		panel, names := Panel{Title: text, YLabel: text, Data: data}, []string{text, text}
		for _, name := range []string{"a.svg", "a.png"} {
			path := filepath.Join(t.TempDir(), name)
			check := func(err error) {
				t.Helper()
				file, _ := os.ReadFile(path)
				if err == nil && name == "a.png" {
					_, err = png.DecodeConfig(bytes.NewReader(file))
				} else if err == nil {
					err = xml.Unmarshal(file, new(struct{}))
				}
				if err != nil || bytes.Contains(file, []byte("<script")) || name == "a.svg" && bytes.Contains(file, []byte("NaN")) {
					t.Errorf("%s of %v is not valid: %v", name, data, err)
				}
			}
			states, interval, hidden := panel, panel, panel
			states.States, states.StateNames, states.Symbols = data, names, names
			interval.Mean, interval.Lower, interval.Upper = data, data, data
			hidden.Hidden, hidden.Mean, hidden.Particles = true, data, slices.Repeat(data, 3)
			check(Series(path, []Panel{states, panel}))
			check(Series(path, []Panel{interval, hidden}))
			check(Track(path, text, text, text, Positions{data, data}, Positions{data, data}))
		}
	}
}
