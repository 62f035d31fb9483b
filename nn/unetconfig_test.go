package nn

import (
	"os"
	"reflect"
	"strings"
	"testing"
)

// The counts are what diffusers reports.
func TestParameterCounts(t *testing.T) {
	for name, want := range map[string]int{"mnist-small": 1_191_233, "cifar-ddpm": 35_746_307, "text-small": 1_765_507} {
		c := must(ParseUNetConfig(must(os.ReadFile("../bench/models/" + name + ".json"))))
		if got := must(NewWeights(must(c.Params()))).Count(); got != want {
			t.Errorf("%s has %d parameters, want %d", name, got, want)
		}
		if again := must(ParseUNetConfig(must(c.JSON()))); !reflect.DeepEqual(again, c) {
			t.Errorf("%s reads back as %+v", name, again)
		}
	}
}

func TestNullIsNotAbsent(t *testing.T) {
	null, absent := must(ParseUNetConfig([]byte(`{"attention_head_dim": null}`))), must(ParseUNetConfig([]byte("\uFEFF{}\r\n")))
	if null.HeadSize != 0 || absent.HeadSize != 8 {
		t.Errorf("the head sizes are %d and %d", null.HeadSize, absent.HeadSize)
	}
}

var badConfigs = map[string]string{
	`{"sample_size": 28}`:                                                  "multiples of 8, such as 24×24 or 32×32",
	`{"sample_size": [32, 0]}`:                                             "sample_size",
	`{"time_embedding_type": "fourier"}`:                                   `time_embedding_type: mote does not implement "fourier"`,
	`{"_class_name": "UNet3DConditionModel", "a": 1}`:                      "UNet3DConditionModel",
	`{"_class_name": "UNet2DModel", "cross_attention_dim": 8}`:             "cross_attention_dim",
	`{"mid_block_type": "UNetMidBlock2DCrossAttn"}`:                        "mid_block_type",
	`{"cross_attention_dim": null}`:                                        "cross_attention_dim",
	`{"cross_attention_dim": 8, "attention_head_dim": [8, 8]}`:             "attention_head_dim has 2 values",
	`{"cross_attention_dim": 8, "attention_head_dim": null}`:               "attention_head_dim",
	`{"cross_attention_dim": 8, "attention_head_dim": 500}`:                "number of heads",
	`{"cross_attention_dim": 8, "only_cross_attention": true}`:             "only_cross_attention",
	`{"cross_attention_dim": 8, "mid_block_type": "UNetMidBlock1D"}`:       "mid_block_type",
	`{"cross_attention_dim": 8, "transformer_layers_per_block": 0}`:        "transformer_layers_per_block",
	`{"cross_attention_dim": 8, "addition_embed_type": "text"}`:            "addition_embed_type",
	`{"cross_attention_dim": 8, "addition_embed_type": "text_time"}`:       "addition_time_embed_dim",
	`{"cross_attention_dim": 8, "transformer_layers_per_block": [[1, 2]]}`: "reverse_transformer_layers_per_block",
	`{"time_cond_proj_dim": 8}`:                                            "time_cond_proj_dim",
	`{"act_fn": "mish"}`:                                                   "mish",
	`{"class_embed_type": "identity"}`:                                     "class_embed_type",
	`{"downsample_type": null}`:                                            "downsample_type",
	`{"resnet_time_scale_shift": "spatial"}`:                               "spatial",
	`{"layer_per_block": 1}`:                                               `key "layer_per_block"`,
	`{"norm_num_groups": null}`:                                            "norm_num_groups",
	`{"norm_num_groups": 0}`:                                               "norm_num_groups",
	`{"norm_num_groups": 5}`:                                               "224, which norm_num_groups, 5, does not divide",
	`{"attn_norm_num_groups": 5}`:                                          "mid_block.attentions.0.group_norm",
	`{"attention_head_dim": 500}`:                                          "attention_head_dim",
	`{"attention_head_dim": [8, 8]}`:                                       "attention_head_dim",
	`{"num_class_embeds": 0}`:                                              "num_class_embeds",
	`{"num_class_embeds": 9000000000000000000}`:                            "2^31",
	`{"layers_per_block": 1000000000}`:                                     "layers_per_block",
	`{"freq_shift": 112}`:                                                  "frequency shift",
	`{"block_out_channels": [32]}`:                                         "of one length",
	"{\n\"in_channels\": 1,\n}":                                            "line 2",
	`[]`:                                                                   "one JSON object",
	`null`:                                                                 "one JSON object",
	`{"block_out_channels": [32], "down_block_types": ["SkipDownBlock2D"], "up_block_types": ["UpBlock2D"]}`: "SkipDownBlock2D",
}

func TestBadConfigsAreRefusedByName(t *testing.T) {
	for text, want := range badConfigs {
		if _, err := ParseUNetConfig([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParseUNetConfig(f *testing.F) {
	for text := range badConfigs {
		f.Add([]byte(text))
	}
	f.Add(must(os.ReadFile("../bench/models/mnist-small.json")))
	f.Fuzz(func(t *testing.T, text []byte) {
		if c, err := ParseUNetConfig(text); err == nil && !reflect.DeepEqual(must(ParseUNetConfig(must(c.JSON()))), c) {
			t.Errorf("%s does not read back", text)
		}
	})
}

func TestTheStateOfEMAModelIsIgnored(t *testing.T) {
	const state = `"decay": 0.9999, "min_decay": 0.0, "optimization_step": 70, "update_after_step": 0, "use_ema_warmup": true, "inv_gamma": 1.0, "power": 0.75`
	for _, class := range []string{`"_class_name": "UNet2DModel"`, `"_class_name": "UNet2DConditionModel"`} {
		if got := must(ParseUNetConfig([]byte("{" + class + "," + state + "}"))); !reflect.DeepEqual(got, must(ParseUNetConfig([]byte("{"+class+"}")))) {
			t.Errorf("%s: got %+v", class, got)
		}
	}
}
