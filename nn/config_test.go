package nn

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mote/mote/internal/philox"
)

// smallNetworks returns each network but the U-Net for images, with classes and dropout, for series of 12 steps of 3 channels.
func smallNetworks() []Config {
	mlp := DefaultMLPConfig(12 * 3)
	mlp.Width, mlp.Layers, mlp.ClassEmbeddings, mlp.Dropout = 20, 2, 3, 0.2
	dit := DefaultDiTConfig()
	dit.SampleSize, dit.InChannels, dit.Layers, dit.Heads, dit.HeadSize, dit.Classes, dit.Dropout = Size{1, 12}, 3, 2, 2, 4, 2, 0.2
	unet := DefaultUNetConfig()
	unet.Series, unet.SampleSize, unet.Widths, unet.Groups, unet.LayersPerBlock = true, Size{1, 12}, []int{8, 8, 16}, 2, 1
	unet.DownBlocks, unet.UpBlocks = []string{DownBlock, ResnetDownBlock, AttnDownBlock}, []string{AttnUpBlock, ResnetUpBlock, UpBlock}
	unet.ClassEmbeddings, unet.Dropout = 3, 0.2
	return []Config{mlp, dit, unet}
}

func TestNetworksAgreeWithTape(t *testing.T) {
	for _, c := range smallNetworks() {
		p := &problem{Graph: NewGraph()}
		x := p.input(nil, 3, 1, 12, 3)
		in := Conditions{Timesteps: p.input([]float32{0, 2.5, 999}, 3), Labels: p.input([]float32{2, 0, 1}, 3), Dropout: p.input(nil, 3, philox.StreamWords)}
		y := c.Build(p.Graph, x, in)
		if check(t, p.Err()); !slices.Equal(y.shape, x.shape) || !p.finish(y).weights.Fits(must(c.Params())) {
			t.Errorf("%s gives the shape %v, or lists other parameters than it uses", c.Class(), y.shape)
		}
		p.agreesWithTape(t, open(t, 2))
	}
}

func TestConfigsReadWhatTheyWrite(t *testing.T) {
	for _, c := range smallNetworks() {
		if got := must(ParseConfig(must(c.JSON()))); !reflect.DeepEqual(got, c) {
			t.Errorf("got %+v, want %+v", got, c)
		}
	}
}

func TestAUNetForSeriesHasThreeTaps(t *testing.T) {
	c := smallNetworks()[2].(UNetConfig)
	if got := must(NewWeights(must(c.Params()))).Get("conv_in.weight").Shape(); !slices.Equal(got, []int{8, 3, 3}) {
		t.Errorf("the first weight has the shape %v", got)
	}
	if got := c.Canvas(Size{1, 13}); got != (Size{1, 16}) {
		t.Errorf("13 steps get the canvas %v", got)
	}
}

func TestBadConfigsAreNamed(t *testing.T) {
	const dit, mlp = `{"_class_name": "DiTTransformer2DModel", `, `{"_class_name": "ResidualMLPModel", `
	for text, want := range map[string]string{
		dit + `"norm_type": "layer_norm"}`:                         `norm_type: mote does not implement "layer_norm"`,
		dit + `"activation_fn": "swiglu"}`:                         `activation_fn is "swiglu"`,
		dit + `"patch_size": 5}`:                                   "patches of 5×5 do not cover 32×32 images: use a size such as 35×35",
		dit + `"patch_size": 0}`:                                   "patch_size must be from 1",
		dit + `"sample_size": null}`:                               "sample_size must be from 1",
		dit + `"num_attention_heads": 3, "attention_head_dim": 6}`: "is 18, and the position code needs a multiple of 4",
		dit + `"cross_attention_dim": 8}`:                          "cross_attention_dim: mote does not implement 8",
		mlp + `"hidden_size": 8}`:                                  "in_features must be from 1",
		mlp + `"in_features": 2, "width": 8}`:                      `does not know the key "width"`,
		`{"one_dimensional": true, "sample_size": 8}`:              "takes series, whose height is 1, not 8",
		`{"one_dimensional": true, "sample_size": [1, 20]}`:        "20 steps cannot be halved 3 times",
	} {
		if _, err := ParseConfig([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
