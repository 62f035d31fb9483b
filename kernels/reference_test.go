package kernels_test

import (
	"math"
	"slices"
	"testing"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels"
)

func run(k kernels.Kernel, in ...[]float32) (out [][]float32) {
	_, lengths := k.Operands()
	for _, n := range lengths {
		out = append(out, make([]float32, n))
	}
	k.Reference(in, out)
	return out
}

func TestConvBordersByHand(t *testing.T) {
	x, lastTap := []float32{1, 2, 3, 4}, []float32{0, 0, 0, 0, 0, 0, 0, 0, 1}
	ones := slices.Repeat([]float32{1}, 9)
	for _, c := range []struct {
		resample      kernels.Resample
		weights, want []float32
	}{
		{kernels.Same, lastTap, []float32{4, 0, 0, 0}},
		{kernels.Down, lastTap, []float32{4}},
		{kernels.DownUnpadded, lastTap, []float32{0}},
		{kernels.Up, ones, []float32{4, 8, 10, 8, 10, 18, 21, 16, 14, 24, 27, 20, 12, 20, 22, 16}},
	} {
		k := kernels.Conv{Batch: 1, Height: 2, Width: 2, In: 1, Out: 1, Resample: c.resample}
		if got := run(k, x, c.weights, []float32{0})[0]; !slices.Equal(got, c.want) {
			t.Errorf("resampling %d: got %v, want %v", c.resample, got, c.want)
		}
	}
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	norm := func(m kernels.Modulation) kernels.GroupNorm {
		return kernels.GroupNorm{Batch: 2, Pixels: 3, Channels: kernels.Joined{4, 2}, Groups: 2, Epsilon: 0.1, Modulation: m, SiLU: true}
	}
	for _, k := range []kernels.Differentiable{
		kernels.Conv{Batch: 2, Height: 3, Width: 4, In: 2, Out: 3, Resample: kernels.Up},
		kernels.Conv{Batch: 1, Height: 5, Width: 4, In: 2, Out: 2, Resample: kernels.DownUnpadded},
		kernels.Linear{Rows: 3, In: kernels.Joined{2, 3}, Out: 4},
		norm(kernels.ShiftBefore), norm(kernels.ScaleShiftAfter),
		kernels.Attention{Batch: 2, Tokens: 3, Heads: 2, HeadSize: 2}, kernels.Attention{Batch: 2, Tokens: 3, Keys: 2, Heads: 2, HeadSize: 2},
		kernels.Linear{Rows: 3, In: kernels.Joined{2}, Out: 4, NoBias: true}, kernels.LayerNorm{Rows: 3, Cols: 5, Epsilon: 0.1}, kernels.GEGLU{Rows: 2, Cols: 5},
		kernels.Affine{Len: 3, Scale: 2, Shift: 1}, kernels.SiLU{Len: 9},
		kernels.LayerNorm{Rows: 4, Cols: 5, Epsilon: 0.1, Items: 2}, kernels.Multiply{Items: 2, Rows: 3, Cols: 2},
		kernels.Mix{Rows: 2, Cols: 5, Terms: 2, Limit: 1}, kernels.MeanSquaredError{Rows: 2, Cols: 2},
	} {
		lengths, _ := kernels.Backward{Of: k}.Operands()
		operands := make([][]float32, len(lengths))
		for i, n := range lengths {
			operands[i] = make([]float32, n)
			philox.Stream{Item: uint32(i)}.Normals(operands[i])
		}
		dy, in := operands[0], operands[1:]
		costWith := func(x *float32, step float32) (cost float64) {
			defer func(old float32) { *x = old }(*x)
			*x += step
			for i, y := range run(k, in...)[0] {
				cost += float64(y) * float64(dy[i])
			}
			return cost
		}
		for i, grad := range run(kernels.Backward{Of: k}, operands...) {
			for j, got := range grad {
				const h = 1.0 / 256
				if want := (costWith(&in[i][j], h) - costWith(&in[i][j], -h)) / (2 * h); !(math.Abs(float64(got)-want) < 1e-3) {
					t.Errorf("%s: input %d[%d]: got %g, want %g", k.Name(), i, j, got, want)
				}
			}
		}
	}
}

// Each share is a mean of 2¹⁸ bits, so its standard error is under 0.001.
func TestDropoutMasksAreIndependent(t *testing.T) {
	const n, rate = 1 << 18, 0.3
	ones := slices.Repeat([]float32{1}, n+1024)
	mask := func(stream philox.Stream, site int) []float32 {
		words := make([]float32, philox.StreamWords)
		stream.Encode(words)
		return run(kernels.Dropout{Rows: 1, Cols: len(ones), Rate: rate, Site: site}, ones, words)[0]
	}
	base := mask(philox.Stream{}, 0)
	for i, other := range [][]float32{
		mask(philox.Stream{}, 1), mask(philox.Stream{Item: 1}, 0), mask(philox.Stream{Step: 1}, 0), mask(philox.Stream{Seed: 1}, 0),
		base[1:], base[2:], base[32:], base[64:], base[896:], base[1024:],
	} {
		var mean, bothDropped float64
		for j, kept := range other[:n] {
			if mean += float64(kept) / n; kept == 0 && base[j] == 0 {
				bothDropped += 1.0 / n
			}
		}
		if !(math.Abs(mean-1) < 0.005 && math.Abs(bothDropped-rate*rate) < 0.0025) {
			t.Errorf("mask %d has the mean %.4f, and shares %.4f of its elements' drops with the first", i, mean, bothDropped)
		}
	}
}

// Stored models hold no frequencies, so these must never change.
func TestGaussianFrequencies(t *testing.T) {
	k := kernels.Sinusoid{Rows: 1, Size: 8192, Gaussian: true}
	if got, want := []float32{k.Frequency(0), k.Frequency(1), k.Frequency(31)}, []float32{0.10732588, -0.077110864, -0.010943687}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	variance := 0.0
	for i := range 4096 {
		variance += math.Pow(float64(k.Frequency(i))*1000/(2*math.Pi), 2) / 4096
	}
	if !(math.Abs(math.Sqrt(variance)-16) < 0.6) {
		t.Errorf("their deviation is %.3g turns", math.Sqrt(variance))
	}
}

func TestFunctionsAndTheirSlopes(t *testing.T) {
	const x, h = 0.7, 1e-6
	for f, want := range map[kernels.Function]float64{
		kernels.GELU: x * (1 + math.Erf(x/math.Sqrt2)) / 2, kernels.TanhGELU: x * (1 + math.Tanh(math.Sqrt(2/math.Pi)*(x+0.044715*x*x*x))) / 2,
		kernels.ReLU: x, kernels.Sigmoid: (1 + math.Tanh(x/2)) / 2, kernels.Tanh: math.Tanh(x), kernels.Sin: math.Sin(x),
		kernels.Exp: math.Exp(x), kernels.Log: math.Log(x), kernels.Sqrt: math.Sqrt(x), kernels.Reciprocal: 1 / x,
	} {
		y, slope := f.At(x)
		above, _ := f.At(x + h)
		below, _ := f.At(x - h)
		if !(math.Abs(y-want) < 1e-14 && math.Abs(slope-(above-below)/(2*h)) < 1e-8) {
			t.Errorf("%v: got %g with the slope %g, want %g with %g", f, y, slope, want, (above-below)/(2*h))
		}
	}
}
