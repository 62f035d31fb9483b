package nn

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels"
)

// A layer with a name declares the parameters name.weight and name.bias.
// Using a name again shares them.

// Conv is a 3×3 convolution that keeps the size of the image. On a series, [batch, length, channels], it has 3 taps.
func (g *Graph) Conv(name string, out int, x Value) Value {
	return g.ResampleConv(name, out, kernels.Same, x)
}

// ResampleConv is a [Graph.Conv] that doubles or halves the size.
func (g *Graph) ResampleConv(name string, out int, resample kernels.Resample, x Value) Value {
	return g.conv(name, out, resample, true, x)
}

// conv always gives a series a bias.
func (g *Graph) conv(name string, out int, resample kernels.Resample, biased bool, x Value) Value {
	if !g.usable(name, x) {
		return Value{}
	}
	if len(x.shape) == 3 {
		return g.seriesConv(name, out, resample, x)
	}
	if len(x.shape) != 4 {
		return g.fail(name, fmt.Errorf("it takes [batch, height, width, channels] or [batch, length, channels], not %v", x.shape))
	}
	k := kernels.Conv{Batch: x.shape[0], Height: x.shape[1], Width: x.shape[2], In: x.shape[3], Out: out, Resample: resample}
	weight, bias := g.matrix(name, biased, out, k.In, 3, 3)
	if !biased && g.err == nil {
		bias = g.Constant(make([]float32, out), out)
	}
	height, width := k.OutSize()
	return g.Apply(name, k, []int{k.Batch, height, width, out}, x, weight, bias)
}

func (g *Graph) seriesConv(name string, out int, resample kernels.Resample, x Value) Value {
	unfold := kernels.Unfold{Batch: x.shape[0], Length: x.shape[1], Channels: x.shape[2], Resample: resample}
	taps := g.Apply(name, unfold, []int{unfold.Batch, unfold.OutLength(), 3 * unfold.Channels}, x)
	return g.windowed(name, taps, out, unfold.Channels, 3)
}

// windowed is a convolution on a value whose last dimension is [window…, in].
func (g *Graph) windowed(name string, taps Value, out, in int, window ...int) Value {
	if !g.usable(name, taps) {
		return Value{}
	}
	k := kernels.Linear{Rows: taps.Len() / taps.channels(), In: kernels.Joined{taps.channels()}, Out: out}
	weight, bias := g.matrix(name, true, append([]int{out, in}, window...)...)
	return g.Apply(name, k, taps.withChannels(out), taps, Value{}, weight, bias)
}

// resize repeats or averages the pixels of an image or a series, to the size that a convolution would give.
func (g *Graph) resize(resample kernels.Resample, x Value) Value {
	if resample == kernels.Same || !g.usable("resize", x) {
		return x
	}
	if len(x.shape) == 3 {
		return g.resizeSeries(resample, x)
	}
	batch, height, width, channels := x.shape[0], x.shape[1], x.shape[2], x.shape[3]
	if resample == kernels.Up {
		k := kernels.Resize{Rows: batch * height, Width: width, Channels: channels, Scale: 1}
		return g.Apply("resize", k, []int{batch, 2 * height, 2 * width, channels}, x)
	}
	k := kernels.Resize{Rows: batch * height / 2, Width: width / 2, Channels: channels, Halve: true, Scale: 0.25}
	return g.Apply("resize", k, []int{batch, height / 2, width / 2, channels}, x)
}

func (g *Graph) resizeSeries(resample kernels.Resample, x Value) Value {
	batch, length, channels := x.shape[0], x.shape[1], x.shape[2]
	if resample == kernels.Up {
		return g.Reshape(g.Broadcast(g.Reshape(x, batch*length, 1, channels), batch*length, 2, channels), batch, 2*length, channels)
	}
	return g.Reshape(g.Mean(g.Reshape(x, batch*length/2, 2, channels), 1), batch, length/2, channels)
}

// Linear maps the last dimension of one value, or of two joined along it, to out.
func (g *Graph) Linear(name string, out int, xs ...Value) Value { return g.linear(name, out, true, xs) }

// Conv1x1 is [Graph.Linear], with its weight shaped as a convolution's.
func (g *Graph) Conv1x1(name string, out int, xs ...Value) Value {
	return g.linear(name, out, true, xs, 1, 1)
}

func (g *Graph) linear(name string, out int, biased bool, xs []Value, window ...int) Value {
	x0, x1, ok := g.joined(name, xs)
	if !ok {
		return Value{}
	}
	k := kernels.Linear{Rows: x0.Len() / x0.channels(), In: kernels.Joined{x0.channels(), x1.channels()}, Out: out, NoBias: !biased}
	weight, bias := g.matrix(name, biased, append([]int{out, k.In.Total()}, window...)...)
	return g.Apply(name, k, x0.withChannels(out), x0, x1, weight, bias)
}

// matrix declares a weight [out, in, …] and any bias, which start as PyTorch's do.
func (g *Graph) matrix(name string, biased bool, shape ...int) (weight, bias Value) {
	bound := 1 / math.Sqrt(float64(numeric.Product(shape[1:])))
	weight = g.param(Param{Name: name + ".weight", Shape: shape, outputsLast: true, start: uniform(bound)})
	if biased {
		bias = g.param(Param{Name: name + ".bias", Shape: shape[:1], start: uniform(bound)})
	}
	return weight, bias
}

// gainAndBias declares the parameters of a norm.
func (g *Graph) gainAndBias(name string, channels int) (gain, bias Value) {
	return g.param(Param{Name: name + ".weight", Shape: []int{channels}, start: constant(1)}),
		g.param(Param{Name: name + ".bias", Shape: []int{channels}, start: constant(0)})
}

// Norm configures [Graph.GroupNorm].
type Norm struct {
	Groups  int
	Epsilon float64 // 0 means 1e-5
	// Shift, [batch, channels], is added before normalising.
	Shift Value
	// ScaleShift, [batch, 2·channels], gives AdaGN: norm·(1 + scale) + shift.
	ScaleShift Value
	// SiLU applies the activation to the result.
	SiLU bool
}

// GroupNorm normalises one value, or two joined along the channels.
func (g *Graph) GroupNorm(name string, norm Norm, xs ...Value) Value {
	x0, x1, ok := g.joined(name, xs)
	if !ok {
		return Value{}
	}
	if len(x0.shape) < 2 {
		return g.fail(name, fmt.Errorf("it takes [batch, …, channels], not %v", x0.shape))
	}
	k := kernels.GroupNorm{
		Batch: x0.shape[0], Pixels: x0.Len() / x0.shape[0] / x0.channels(),
		Channels: kernels.Joined{x0.channels(), x1.channels()},
		Groups:   norm.Groups, Epsilon: cmp.Or(norm.Epsilon, 1e-5), SiLU: norm.SiLU,
	}
	var modulation Value
	switch {
	case norm.Shift.node != nil && norm.ScaleShift.node != nil:
		return g.fail(name, errors.New("it takes Shift or ScaleShift, not both"))
	case norm.Shift.node != nil:
		k.Modulation, modulation = kernels.ShiftBefore, norm.Shift
	case norm.ScaleShift.node != nil:
		k.Modulation, modulation = kernels.ScaleShiftAfter, norm.ScaleShift
	}
	channels := k.Channels.Total()
	gain, bias := g.gainAndBias(name, channels)
	return g.Apply(name, k, x0.withChannels(channels), x0, x1, gain, bias, modulation)
}

// joined returns one or two values that differ only in their last dimension.
func (g *Graph) joined(name string, xs []Value) (x0, x1 Value, ok bool) {
	switch {
	case !g.usable(name, xs...):
	case len(xs) == 1:
		return xs[0], Value{}, true
	case len(xs) == 2 && slices.Equal(xs[0].withChannels(0), xs[1].withChannels(0)):
		return xs[0], xs[1], true
	default:
		g.fail(name, errors.New("it takes one value, or two that differ only in their last dimension"))
	}
	return Value{}, Value{}, false
}

// Dropout zeroes each element with the chance rate, and scales up the others. An item's
// mask depends only on its row of streams, [batch, 5], whose bits may be any, and on how
// many dropout layers came before. If streams is the zero Value, nothing is dropped.
func (g *Graph) Dropout(rate float64, streams, x Value) Value {
	if rate == 0 || streams.node == nil || !g.usable("dropout", x) {
		return x
	}
	g.dropouts++
	return g.Apply("dropout", kernels.Dropout{Rows: x.shape[0], Cols: x.Len() / x.shape[0], Rate: rate, Site: g.dropouts}, x.shape, x, streams)
}

// Embedding looks up each index in a learnt table, name.weight.
func (g *Graph) Embedding(name string, entries, size int, indices Value) Value {
	if !g.usable(name, indices) {
		return Value{}
	}
	table := g.param(Param{Name: name + ".weight", Shape: []int{entries, size}, start: normal(0, 1)})
	k := kernels.Embedding{Rows: indices.Len(), Entries: entries, Size: size}
	return g.Apply(name, k, append(indices.Shape(), size), indices, table)
}

// MeanSquaredError is the mean of (a - b)², as a loss.
func (g *Graph) MeanSquaredError(a, b Value) Value { return g.WeightedSquaredError(Value{}, a, b) }

// WeightedSquaredError is [Graph.MeanSquaredError] with a constant weight on each item of the batch.
func (g *Graph) WeightedSquaredError(weights, a, b Value) Value {
	if !g.alike("loss", a, b) {
		return Value{}
	}
	if g.learns[weights.node] {
		return g.fail("loss", errors.New("its weights cannot be learnt"))
	}
	k := kernels.MeanSquaredError{Rows: a.shape[0], Cols: a.Len() / a.shape[0], Weighted: weights.node != nil}
	return g.Apply("loss", k, []int{1}, a, b, weights)
}
