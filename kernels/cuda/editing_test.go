//go:build gpu

package cuda

import (
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/kernels/cpu"
)

// One run that has every term of a sampler's graph: three earlier images, two noises and a mask.
func TestEditingAgreesWithTheCPU(t *testing.T) {
	m, host := must(diffusion.Load("../../diffusion/testdata/plain")), must(cpu.New(cpu.Options{}))
	defer func() { check(t, host.Close()) }()
	mask := tensor.New(tensor.WithShape(1, 1, 8, 20), tensor.WithBacking(slices.Repeat([]float32{0, 1, 1, 0.5}, 40)))
	options := diffusion.SampleOptions{
		Count: 3, Solver: diffusion.Solver{Method: diffusion.UniPC, Order: 3, Steps: 6, Correctors: 1},
		Edit: &diffusion.Edit{Pictures: must(m.Sample(t.Context(), host, diffusion.SampleOptions{Count: 1})), Strength: 0.5, Masks: mask},
		Walk: &diffusion.Walk{Seeds: []uint64{1, 2}, Frames: 3},
	}
	got, want := must(m.Sample(t.Context(), open(t, Options{Float32: true}), options)), must(m.Sample(t.Context(), host, options))
	if e := conformance.Error(got.Float32s(), want.Float32s()); !(e < 1e-4) {
		t.Errorf("the images are off by %.2g", e)
	}
}
