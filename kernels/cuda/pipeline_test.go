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
	picture := must(p.Sample(t.Context(), open(t, Options{Float32: true}), o))
	if off := conformance.Error(picture.Float32s(), expected["case.mask"].Float32s()); !(off < 1e-4) {
		t.Errorf("the picture is off by %.2g", off)
	}
}
