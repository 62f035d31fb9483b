package chart

import (
	"bytes"
	"encoding/xml"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// evenly returns the quantiles of a distribution at even steps.
func evenly(n int, quantile func(float64) float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = quantile((float64(i) + 0.5) / float64(n))
	}
	return values
}

func TestHistogramOfHeavyTailsKeepsItsScale(t *testing.T) {
	cauchy := distuv.StudentsT{Sigma: 1, Nu: 1}
	values := evenly(100_000, cauchy.Quantile)
	b := binsFor(values, false)
	if shown := b.count(values, len(values)); shown < 95_000 || b.width > 0.5 {
		t.Errorf("%d values are in bins of width %v", shown, b.width)
	}
	for i, got := range b.heights {
		left := b.left + b.width*float64(i)
		if want := (cauchy.CDF(left+b.width) - cauchy.CDF(left)) / b.width; !(math.Abs(got-want) < 1e-4) {
			t.Errorf("bin %d is %v high, want %v", i, got, want)
		}
	}
}

func TestWholeNumbersHaveABinEach(t *testing.T) {
	values := []float64{2, 3, 3, 5}
	b := binsFor(values, true)
	if b.count(values, 4); b.left != 1.5 || !slices.Equal(b.heights, []float64{0.25, 0.5, 0, 0.25}) {
		t.Errorf("got %v", b)
	}
}

func TestDensityStaysHighAtABound(t *testing.T) {
	for _, point := range density(evenly(50_000, distuv.Exponential{Rate: 1}.Quantile)) {
		if want := math.Exp(-point.X); !(math.Abs(point.Y-want) < 0.08*want+1e-3) {
			t.Errorf("the density at %v is %v, want %v", point.X, point.Y, want)
		}
	}
}

func TestRecorderKeepsLittleAndMissesNoChain(t *testing.T) {
	const chains, draws, block = 3000, 200, 50
	r, random := NewRecorder([]int{0}, chains, draws), rand.New(rand.NewPCG(1, 1))
	for range draws / block {
		var rows []float64
		for i := range chains * block {
			rows = append(rows, random.Float64(), float64(i%2))
		}
		rows[2*block*2999] = 7
		r.Add(rows, block, 2, 1)
	}
	kept := r.traces[0]
	if floats.Max(kept.upper) != 7 || len(kept.chains) != maxChains || len(kept.chains[0]) != draws ||
		len(kept.pool) < 1<<15 || len(kept.pool) > 1<<16 || len(kept.divergent) < maxDivergences/2 || len(kept.divergent) > maxDivergences {
		t.Errorf("kept %d chains, a pool of %d and %d divergences, up to %v", len(kept.chains), len(kept.pool), len(kept.divergent), floats.Max(kept.upper))
	}
}

func TestAnySampleMakesAValidFile(t *testing.T) {
	const text = "<script>&$\\x{\x01\xff"
	path := filepath.Join(t.TempDir(), "a.svg")
	for _, data := range [][]float64{{5}, {1e20, 1e20}, {0, 1e-320}, {1e-9, 1, 1, 1, 1e90}, {1, nan, math.Inf(1), -1e308, 2, 0}} {
		check := func(err error) {
			t.Helper()
			file, _ := os.ReadFile(path)
			if err == nil {
				err = xml.Unmarshal(file, new(struct{}))
			}
			if err != nil || bytes.Contains(file, []byte("<script")) || bytes.Contains(file, []byte("NaN")) {
				t.Errorf("the plot of %v is not valid: %v", data, err)
			}
		}
		for _, discrete := range []bool{false, true} {
			check(Histogram(path, Sample{text, text, data, discrete, func(x []float64) ([]float64, error) { return x, nil }}))
		}
		check(Scatter(path, text, text, text, data, data))
		for _, chains := range []int{1, 20} {
			r := NewRecorder([]int{0}, chains, len(data))
			r.Add(slices.Repeat(data, chains), len(data), 1, 0)
			check(r.Traces(path, text, []Row{{0, text, text}}))
		}
	}
}
