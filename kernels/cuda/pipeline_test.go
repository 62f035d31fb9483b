//go:build gpu

package cuda

import (
	"testing"

	"github.com/mote/mote/datasets/hub"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/diffusion/latent"
	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/internal/tensorfile"
)

// This has two text encoders, both halves of the autoencoder, guidance and a mask.
func TestAPipelineAgreesWithDiffusers(t *testing.T) {
	const folder = "../../diffusion/latent/testdata/xl"
	p := must(latent.Open(must(hub.Open(t.Context(), folder, hub.Options{})), nil))
	defer p.Close()
	expected := must(tensorfile.Read(folder + "/expected.safetensors")).Tensors
	var o latent.Options
	o.Prompts, o.Steps, o.Guidance = []string{"a lighthouse at dusk"}, 8, new(4.0)
	o.Edit = &diffusion.Edit{Pictures: expected["picture"], Masks: expected["mask"], Strength: 0.8}
	for options, tolerance := range precisions() {
		picture := must(p.Sample(t.Context(), open(t, options), o))
		off := conformance.Error(picture.Float32s(), expected["case.mask"].Float32s())
		if t.Logf("%+v: the picture is off by %.2g", options, off); !(off < tolerance) {
			t.Fail()
		}
	}
}

// precisions gives those that a whole model is tried in, with their tolerances.
func precisions() map[Options]float64 {
	if *everything {
		return map[Options]float64{{Float32: true}: 1e-4, {}: 1e-2, {BF16: true}: 8e-2}
	}
	return map[Options]float64{{Float32: true}: 1e-4}
}
