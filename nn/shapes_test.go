package nn

import (
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels"
)

// array is a tensor as a function of its indices.
type array struct {
	shape []int
	at    func(index []int) float32
}

func arrayOf(values []float32, shape []int) array {
	return array{shape, func(index []int) float32 {
		at := 0
		for i, size := range shape { // Axes of size 1 stretch, and leading ones are ignored.
			at = at*size + index[len(index)-len(shape)+i]%size
		}
		return values[at]
	}}
}

func (a array) values() (all []float32) {
	for i := range numeric.Product(a.shape) {
		index := make([]int, len(a.shape))
		for axis, size := range a.shape {
			index[axis] = i / numeric.Product(a.shape[axis+1:]) % size
		}
		all = append(all, a.at(index))
	}
	return all
}

func with(list []int, i, value int) []int {
	list = slices.Clone(list)
	list[i] = value
	return list
}

// randomOp applies an op that is linear in x, and returns what it should give.
func randomOp(t *rapid.T, g *Graph, x Value, a array) (Value, array) {
	n := func(least, most int) int { return rapid.IntRange(least, most).Draw(t, "number") }
	axis := n(0, len(a.shape)-1)
	size := a.shape[axis]
	switch n(0, 4) {
	case 0:
		order := rapid.Permutation([]int{0, 1, 2, 3}[:len(a.shape)]).Draw(t, "order")
		var shape []int
		for _, from := range order {
			shape = append(shape, a.shape[from])
		}
		return g.Permute(x, order...), array{shape, func(index []int) float32 {
			old := make([]int, len(index))
			for i, from := range order {
				old[from] = index[i]
			}
			return a.at(old)
		}}
	case 1:
		first := n(0, size-1)
		end := n(first+1, size)
		return g.Slice(x, axis-len(a.shape), first, end),
			array{with(a.shape, axis, end-first), func(index []int) float32 { return a.at(with(index, axis, index[axis]+first)) }}
	case 2:
		return g.Join(axis, x, g.Affine(2, 0, x), g.Slice(x, axis, 0, 1)), array{with(a.shape, axis, 2*size+1), func(index []int) float32 {
			return [...]float32{1, 2, 1}[index[axis]/size] * a.at(with(index, axis, index[axis]%size))
		}}
	case 3:
		return g.Mean(x, axis), array{with(a.shape, axis, 1), func(index []int) (mean float32) {
			for i := range size {
				mean += a.at(with(index, axis, i)) / float32(size)
			}
			return mean
		}}
	}
	shape, own := slices.Clone(a.shape), slices.Clone(a.shape)
	for i := range shape {
		if shape[i] == 1 {
			shape[i] = n(1, 3)
			own[i] = shape[i]
		} else if n(0, 1) == 0 {
			own[i] = 1
		}
	}
	for len(own) > 1 && own[0] == 1 {
		own = own[1:]
	}
	factors := make([]float32, numeric.Product(own))
	for i := range factors {
		factors[i] = float32(1 + i%7)
	}
	whole, other := arrayOf(a.values(), a.shape), arrayOf(factors, own)
	return g.Multiply(g.Constant(factors, own...), x), array{shape, func(index []int) float32 { return whole.at(index) * other.at(index) }}
}

// The gradient of a linear map is its transpose, so dy·y = dx·x.
func TestOpsOnShapesFollowTheirIndices(t *testing.T) {
	device := open(t, 2)
	rapid.Check(t, func(t *rapid.T) {
		p, shape := &problem{Graph: NewGraph()}, rapid.SliceOfN(rapid.SampledFrom([]int{1, 2, 3, 9}), 1, 4).Draw(t, "shape")
		x := p.input(nil, shape...)
		y, want := x, arrayOf(p.values[0], shape)
		for range 3 {
			y, want = randomOp(t, p.Graph, y, want)
		}
		pullback, err := NewPullback(device, p.Graph, must(NewWeights(nil)), x, y)
		check(t, err)
		defer pullback.Close()
		got, dx := make([]float32, y.Len()), make([]float32, x.Len())
		check(t, pullback.Set(x, p.values[0]), pullback.Compute(y, got), pullback.Backward(got, dx))
		if e := conformance.Error(got, want.values()); !(e < 1e-4) || !slices.Equal(y.shape, want.shape) {
			t.Fatalf("the result is off by %.2g, with the shape %v for %v", e, y.shape, want.shape)
		}
		if ratio := inner(dx, p.values[0]) / inner(got, got); !(math.Abs(ratio-1) < 1e-4) {
			t.Fatalf("the gradient is off by the factor %g", ratio)
		}
	})
}

func (p *problem) compute(t *testing.T, outputs ...Value) (results [][]float32) {
	plan := must(Compile(open(t, 1), p.Graph, p.weights, outputs...))
	defer plan.Close()
	p.fill(t, plan)
	for i, output := range outputs {
		results = append(results, make([]float32, output.Len()))
		check(t, plan.Compute(output, results[i]))
	}
	return results
}

func TestAMaskHidesKeys(t *testing.T) {
	p, hide := &problem{Graph: NewGraph(), weights: must(NewWeights(nil))}, float32(math.Inf(-1))
	query, key := p.input(nil, 2, 3, 4), p.input(nil, 2, 3, 4)
	// Adding ln 2 to a score counts its key twice.
	masked := p.MaskedAttention(2, query, key, key, p.Constant([]float32{math.Ln2, 0, hide}, 3))
	kept := p.Join(1, p.Slice(key, 1, 0, 1), p.Slice(key, 1, 0, 2))
	got := p.compute(t, masked, p.Attention(2, query, kept, kept))
	if e := conformance.Error(got[0], got[1]); !(e < 1e-5) {
		t.Errorf("it is off by %.2g", e)
	}
}

// On an image of two equal rows, with taps only in the middle row, each row is convolved as a series.
func TestSeriesAreConvolvedAsRowsOfImages(t *testing.T) {
	for _, resample := range []kernels.Resample{kernels.Same, kernels.Up, kernels.Down, kernels.DownUnpadded} {
		p := &problem{Graph: NewGraph()}
		x := p.input(nil, 2, 6, 3)
		rows := p.Broadcast(p.Reshape(x, 2, 1, 6, 3), 2, 2, 6, 3)
		series, image := p.ResampleConv("series", 5, resample, x), p.Slice(p.ResampleConv("image", 5, resample, rows), 1, 0, 1)
		p.finish(series)
		clear(p.weights.of(2))
		copy(p.weights.of(2)[3*3*5:], p.weights.of(0))
		copy(p.weights.of(3), p.weights.of(1))
		got := p.compute(t, series, image, p.resize(resample, x), p.Slice(p.resize(resample, rows), 1, 0, 1))
		if e := max(conformance.Error(got[0], got[1]), conformance.Error(got[2], got[3])); !(e < 1e-5) {
			t.Errorf("resampling %d is off by %.2g", resample, e)
		}
	}
}

func TestMistakesWithShapesAreNamed(t *testing.T) {
	for want, build := range map[string]func(g *Graph, x Value) Value{
		"[0 0] does not list each axis":     func(g *Graph, x Value) Value { return g.Permute(x, 0, 0) },
		"[2 6] has no axis -3":              func(g *Graph, x Value) Value { return g.Sum(x, -3) },
		"4:7 is empty, or outside axis 1":   func(g *Graph, x Value) Value { return g.Slice(x, 1, 4, 7) },
		"differ in more than axis 1":        func(g *Graph, x Value) Value { return g.Join(1, x, g.Reshape(x, 3, 4)) },
		"nothing to join":                   func(g *Graph, _ Value) Value { return g.Join(0) },
		"cannot be repeated to fill [6]":    func(g *Graph, x Value) Value { return g.Broadcast(x, 6) },
		"must all be positive":              func(g *Graph, x Value) Value { return g.Broadcast(x, 0, 2, 6) },
		"multiply: the shapes [2 6] and":    func(g *Graph, x Value) Value { return g.Multiply(x, g.Permute(x, 1, 0)) },
		"multiply: an operand is missing":   func(g *Graph, x Value) Value { return g.Multiply(x, Value{}) },
		"2 values do not fill":              func(g *Graph, _ Value) Value { return g.Constant([]float32{1, 2}, 3) },
		"must repeat to fill [2 1 1]":       func(g *Graph, x Value) Value { return g.MaskedAttention(1, x, x, x, x) },
		"mask cannot be learnt":             func(g *Graph, x Value) Value { return g.MaskedAttention(1, x, x, x, g.Parameter("mask", 0, 1, 1)) },
		"a scale and a shift of [2 6], not": func(g *Graph, x Value) Value { return g.AdaLayerNorm(1e-6, x, g.Sum(x), g.Sum(x)) },
	} {
		g := NewGraph()
		if g.Mean(build(g, g.Input("x", 2, 6))); g.Err() == nil || !strings.Contains(g.Err().Error(), want) {
			t.Errorf("got %v, want %q", g.Err(), want)
		}
	}
}
