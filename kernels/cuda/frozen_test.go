//go:build gpu

package cuda

import (
	"errors"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/nn"
)

const side = 512

func halves(value float32) *kernels.Stored {
	return conformance.Storage{Type: kernels.ElementFloat16, Skew: 1}.Store(slices.Repeat([]float32{value}, side*side), side, side)
}

// layers multiplies the first row of a buffer by each matrix in turn, into its second row.
func layers(d *device, memory kernels.Buffer, matrices ...*kernels.Stored) (kernels.Program, error) {
	var calls []kernels.Call
	for _, weights := range matrices {
		calls = append(calls, kernels.Call{
			Kernel: kernels.Linear{Rows: 1, In: kernels.Joined{side}, Out: side, NoBias: true}, Weights: weights,
			In: []kernels.Span{{Buffer: memory, Len: side}, {}, {}, {}}, Out: []kernels.Span{{Buffer: memory, Offset: side, Len: side}},
		})
	}
	return d.Compile(calls)
}

func TestProgramsShareStoredWeightsAtTheirOwnSize(t *testing.T) {
	defer func(old int) { stagingWords = old }(stagingWords)
	stagingWords = 50_001
	d := open(t, Options{})
	memory, one, two := must(d.Alloc(2*side)), halves(1), halves(2)
	defer memory.Close()
	check(t, memory.Write(0, []float32{1}))
	wantResult := func(p kernels.Program, want float32) {
		t.Helper()
		got := make([]float32, 1)
		if check(t, p.Run(), memory.Read(side, got)); got[0] != want {
			t.Errorf("got %v, want %v", got[0], want)
		}
	}
	before := d.allocated
	both := must(layers(d, memory, one, one, two))
	first := must(layers(d, memory, one))
	if held := d.allocated - before; held != 2*2*side*side {
		t.Errorf("two matrices take %d bytes", held)
	}
	wantResult(both, 2)
	both.Close()
	wantResult(first, 1)

	// No program uses these bytes now, so they may change.
	copy(two.Bytes, halves(3).Bytes)
	second := must(layers(d, memory, two))
	wantResult(second, 3)
	first.Close()
	if second.Close(); d.allocated != before {
		t.Errorf("%d bytes are left", d.allocated-before)
	}
}

func TestStoredWeightsThatDoNotFitAreRefused(t *testing.T) {
	needStandIn(t)
	t.Setenv("STAND_IN_MEGABYTES", "2")
	d := open(t, Options{})
	memory, one := must(d.Alloc(2*side)), halves(1)
	defer memory.Close()
	_, err := layers(d, memory, one, halves(2), halves(3), halves(4), halves(5))
	if _, full := errors.AsType[*kernels.OutOfMemoryError](err); !full {
		t.Fatalf("got the error %v", err)
	}
	must(layers(d, memory, one)).Close()
}

func TestAttentionsStoredLayersAreOneProduct(t *testing.T) {
	g := nn.NewGraph()
	values := make([]float32, 2*9*24)
	philox.Stream{Purpose: philox.Testing}.Normals(values)
	x := g.Constant(values, 2, 9, 24)
	y := g.Attention(2, g.Linear("q", 40, x), g.Linear("k", 40, x), g.Linear("v", 40, x))
	stream := philox.Stream{Purpose: philox.Testing}
	weights := must(nn.StoredWeights(g.Params(), func(p nn.Param) (kernels.Stored, error) {
		values := make([]float32, tensor.Shape(p.Shape).TotalSize())
		stream.Item++
		stream.Normals(values)
		for i := range values {
			values[i] /= 5
		}
		return *conformance.Storage{Type: kernels.ElementFloat16}.Store(values, p.Shape...), nil
	}))
	result := func(d kernels.Device) []float32 {
		plan, got := must(nn.Compile(d, g, weights, y)), make([]float32, y.Len())
		defer plan.Close()
		check(t, plan.Compute(y, got))
		return got
	}
	d := open(t, Options{Float32: true})
	if off := conformance.Error(result(d), result(must(cpu.New(cpu.Options{Threads: 1})))); !(off < conformance.Tolerance) {
		t.Errorf("it is off by %.2g", off)
	}
	if len(d.functions) != 3 {
		t.Errorf("it took %d kernels, and not one each to pack, multiply and attend", len(d.functions))
	}
}
