//go:build gpu

package cuda

import (
	"errors"
	"os"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cuda/internal/source"
	"github.com/mote/mote/nn"
)

const xlConfig = `{"_class_name": "UNet2DConditionModel", "in_channels": 4, "out_channels": 4, "block_out_channels": [320, 640, 1280],
	"down_block_types": ["DownBlock2D", "CrossAttnDownBlock2D", "CrossAttnDownBlock2D"],
	"up_block_types": ["CrossAttnUpBlock2D", "CrossAttnUpBlock2D", "UpBlock2D"], "transformer_layers_per_block": [1, 2, 10],
	"attention_head_dim": [5, 10, 20], "cross_attention_dim": 2048, "use_linear_projection": true,
	"addition_embed_type": "text_time", "addition_time_embed_dim": 256, "projection_class_embeddings_input_dim": 2816}`

func sd15Config(part string) []byte {
	return must(os.ReadFile("../../bench/models/sd15/" + part + "/config.json"))
}

// guidedStep is a U-Net on one picture, with and without its prompt.
func guidedStep(config []byte, side int) func(*nn.Graph) nn.Value {
	return func(g *nn.Graph) nn.Value {
		c := must(nn.ParseUNetConfig(config))
		in := nn.Conditions{Timesteps: g.Input("t", 2), Context: g.Input("text", 2, 77, int(c.ContextWidth))}
		if c.AddedFeatures > 0 {
			in.Pooled, in.Sizes = g.Input("pooled", 2, 1280), g.Input("sizes", 2, 6)
		}
		return c.Build(g, g.Input("x", 2, side, side, 4), in)
	}
}

func decoding(side int) func(*nn.Graph) nn.Value {
	return func(g *nn.Graph) nn.Value {
		return must(nn.ParseAutoencoder(sd15Config("vae"))).Decode(g, g.Input("x", 1, side, side, 4))
	}
}

// lowerStored returns the launches of a network in float16, and the bytes of its file and of all that the card would hold.
func lowerStored(t *testing.T, target source.Target, build func(*nn.Graph) nn.Value) (launches []source.Launch, file, card int) {
	g, r, zeros := nn.NewGraph(), &recorder{traits: (&device{target: target}).Traits()}, make([]byte, 64<<20)
	y := build(g)
	weights := must(nn.StoredWeights(g.Params(), func(p nn.Param) (kernels.Stored, error) {
		bytes := 2 * tensor.Shape(p.Shape).TotalSize()
		file += bytes
		return kernels.Stored{Type: kernels.ElementFloat16, Shape: p.Shape, Bytes: zeros[:bytes]}, nil
	}))
	if _, err := nn.Compile(r, g, weights, y); !errors.Is(err, kernels.ErrForeign) {
		t.Fatal(err)
	}
	calls, scratch, err := source.Lower(target, r.programs[0])
	launches, card = slices.Concat(must(calls, err)...), 4*(r.words+scratch)
	for _, f := range slices.Compact(frozenIn(launches)) {
		card += 4 * f.Words
	}
	return launches, file, card
}

// The driver and a desktop need about a gigabyte more.
func TestStableDiffusionFitsSmallCardsAndHardlySpills(t *testing.T) {
	gtx1650 := source.Target{Architecture: 75, Processors: 14, SharedBytes: 64 << 10, Precision: kernels.Float32}
	rtx3060 := source.Target{Architecture: 86, Processors: 28, SharedBytes: 99 << 10, Precision: kernels.TF32}
	hopper := source.Target{Architecture: 90, Processors: 132, SharedBytes: 227 << 10, Precision: kernels.BF16}
	for i, c := range []struct {
		name      string
		target    source.Target
		build     func(*nn.Graph) nn.Value
		gigabytes float64
	}{
		{"1.5", gtx1650, guidedStep(sd15Config("unet"), 64), 2.3},
		{"decoding 512 pixels", gtx1650, decoding(64), 0.9},
		{"XL", rtx3060, guidedStep([]byte(xlConfig), 128), 6},
		{"decoding 1024 pixels", rtx3060, decoding(128), 3},
		{"1.5 in bf16", hopper, guidedStep(sd15Config("unet"), 64), 2.5},
	} {
		t.Run(c.name, func(t *testing.T) {
			launches, file, card := lowerStored(t, c.target, c.build)
			t.Logf("%d launches; %.2f GB on the card, for a file of %.2f", len(launches), float64(card)/1e9, float64(file)/1e9)
			if float64(card) > c.gigabytes*1e9 {
				t.Errorf("it should take at most %g GB", c.gigabytes)
			}
			assemble(t, c.target.Architecture, share(sourcesOf(slices.Concat(launches, packsOf(frozenIn(launches)))), 40, i), 128)
		})
	}
}
