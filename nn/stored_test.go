package nn

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/x448/float16"

	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
)

// storedAs rounds the weights to a type, in place, and returns them as a file would hold them.
func storedAs(t *testing.T, w *Weights, element kernels.Element) *Weights {
	t.Helper()
	stored, err := StoredWeights(w.Params(), func(p Param) (kernels.Stored, error) {
		values := w.Get(p.Name)
		s := kernels.Stored{Type: element, Shape: p.Shape}
		for _, v := range values.Float32s() {
			switch element {
			case kernels.ElementFloat32:
				s.Bytes = binary.LittleEndian.AppendUint32(s.Bytes, math.Float32bits(v))
			case kernels.ElementFloat16:
				s.Bytes = binary.LittleEndian.AppendUint16(s.Bytes, float16.Fromfloat32(v).Bits())
			case kernels.ElementBF16:
				s.Bytes = binary.LittleEndian.AppendUint16(s.Bytes, uint16(math.Float32bits(v)>>16))
			}
		}
		s.Widen(values.Float32s(), 0)
		return s, w.Set(p.Name, values)
	})
	if err != nil {
		t.Fatal(err)
	}
	return stored
}

// everyUse has parameters that kernels read as they are stored, and others that they cannot.
func everyUse(t *testing.T) (g *Graph, y Value, w *Weights) {
	t.Helper()
	g = NewGraph()
	table := g.Embedding("table", 7, 6, g.Constant([]float32{0, 6, 3, 3, 1, 2, 5, 4, 0, 1, 2, 6}, 1, 3, 4))
	image := g.Conv1x1("mix", 5, g.GroupNorm("norm", Norm{Groups: 2}, g.Conv("conv", 18, table)), table)
	series := g.Conv("series", 4, g.Reshape(image, 1, 12, 5))
	y = g.Linear("twice", 4, g.Linear("twice", 4, series))
	w, err := NewWeights(g.Params())
	if err != nil {
		t.Fatal(err)
	}
	w.Randomize(1)
	return g, y, w
}

func TestStoredWeightsGiveTheResultOfTheirValues(t *testing.T) {
	device, _ := cpu.New(cpu.Options{})
	for _, element := range []kernels.Element{kernels.ElementFloat32, kernels.ElementFloat16, kernels.ElementBF16} {
		g, y, w := everyUse(t)
		stored := storedAs(t, w, element)
		var results [2][]float32
		for i, weights := range []*Weights{w, stored} {
			plan, err := Compile(device, g, weights, y)
			if err != nil {
				t.Fatal(err)
			}
			results[i] = make([]float32, y.Len())
			if err := plan.Compute(y, results[i]); err != nil {
				t.Fatal(err)
			}
			plan.Close()
		}
		if e := conformance.Error(results[1], results[0]); !(e < 1e-5) {
			t.Errorf("%v is off by %g", element, e)
		}
		if !slices.Equal(stored.Get("conv.weight").Float32s(), w.Get("conv.weight").Float32s()) {
			t.Errorf("%v does not come back", element)
		}
	}
}

func TestStoredWeightsAreCheckedAndNeverChange(t *testing.T) {
	device, _ := cpu.New(cpu.Options{})
	g, y, w := everyUse(t)
	stored := storedAs(t, w, kernels.ElementFloat16)
	if err := stored.Set("conv.bias", w.Get("conv.bias")); !errors.Is(err, errStored) {
		t.Errorf("setting one: %v", err)
	}
	plan, err := Compile(device, g, stored, y)
	if err != nil {
		t.Fatal(err)
	}
	defer plan.Close()
	if err := plan.SetWeights(w); !errors.Is(err, errStored) {
		t.Errorf("replacing a plan's: %v", err)
	}
	for want, s := range map[string]kernels.Stored{
		"has the shape [6 7]": kernels.StoredFloats(make([]float32, 42), 6, 7),
		"do not hold":         kernels.StoredFloats(make([]float32, 41), 7, 6),
	} {
		_, err := StoredWeights(g.Params(), func(Param) (kernels.Stored, error) { return s, nil })
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
