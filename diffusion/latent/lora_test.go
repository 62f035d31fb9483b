package latent

import (
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/internal/tensorfile"
	"github.com/mote/mote/kernels"
)

func writeLoRA(t *testing.T, name string, tensors map[string]*tensor.Dense) string {
	path := filepath.Join(t.TempDir(), name)
	check(t, tensorfile.File{Tensors: tensors}.Write(path))
	return path
}

// partOf returns the tensors of a fixture's LoRA whose names have a beginning, with another in its place.
func partOf(path, old, with string) map[string]*tensor.Dense {
	tensors := map[string]*tensor.Dense{}
	for name, values := range must(tensorfile.Read(path)).Tensors {
		if rest, ok := strings.CutPrefix(name, old); ok {
			tensors[with+rest] = values
		}
	}
	return tensors
}

// The comparison with diffusers would otherwise say nothing of that model's part.
func TestEachModelsPartOfALoRAShows(t *testing.T) {
	device, p, o := newDevice(t), open(t, "testdata/xl"), quickly()
	plain := must(p.Sample(t.Context(), device, o)).Float32s()
	for _, model := range []string{"unet.", "text_encoder.", "text_encoder_2."} {
		o.LoRAs = []LoRA{{writeLoRA(t, "part.safetensors", partOf("testdata/xl/peft.safetensors", model, model)), 1}}
		if change := conformance.Error(must(p.Sample(t.Context(), device, o)).Float32s(), plain); !(change > 5e-4) {
			t.Errorf("the part for %s changes the picture by %.2g", model, change)
		}
		o.LoRAs = append(o.LoRAs, LoRA{o.LoRAs[0].Path, -1})
		if change := conformance.Error(must(p.Sample(t.Context(), device, o)).Float32s(), plain); !(change < 2e-5) {
			t.Errorf("the part for %s and its opposite change the picture by %.2g", model, change)
		}
	}
}

func TestMergingInEitherType(t *testing.T) {
	m := merger{device: newDevice(t)}
	defer m.close()
	base := kernels.StoredFloats([]float32{1, 2, 3, 4, 5, 6}, 2, 3)
	d := delta{up: kernels.StoredFloats([]float32{1, -2}, 2, 1), down: kernels.StoredFloats([]float32{1, 0, 4}, 1, 3), scale: 0.25}
	for _, as := range []kernels.Element{kernels.ElementFloat32, kernels.ElementFloat16} {
		if sum := must(m.merge(base, []delta{d, d}, as)); sum.Type != as || !slices.Equal(sum.Floats(), []float32{1.5, 2, 5, 3, 5, 2}) {
			t.Errorf("%v: got %v", as, sum.Floats())
		}
	}
}

func TestAnAdapterOfPEFTTakesItsScaleFromItsConfig(t *testing.T) {
	device, p, o := newDevice(t), open(t, "testdata/sd15"), quickly()
	o.LoRAs = []LoRA{{writeLoRA(t, "bare.safetensors", partOf("testdata/sd15/peft.safetensors", "unet.", "")), 2}}
	want := must(p.Sample(t.Context(), device, o)).Float32s()
	o.LoRAs = []LoRA{{writeLoRA(t, "adapter_model.safetensors", partOf("testdata/sd15/peft.safetensors", "unet.", "base_model.model.")), 1}}
	_, err := p.Sample(t.Context(), device, o)
	wantError(t, err, "adapter_config.json")
	for _, config := range []string{
		`{"lora_alpha": 4}`,
		`{"lora_alpha": 2.828427125, "use_rslora": true}`,
		`{"lora_alpha": 9, "alpha_pattern": {"to_q": 4, "to_k": 4, "to_v": 4, "to_out.0": 4}}`,
	} {
		check(t, os.WriteFile(filepath.Join(filepath.Dir(o.LoRAs[0].Path), "adapter_config.json"), []byte(config), 0o666))
		if off := conformance.Error(must(p.Sample(t.Context(), device, o)).Float32s(), want); !(off < 2e-5) {
			t.Errorf("%s: off by %.2g", config, off)
		}
	}
}

func TestBadLoRAsAreRefusedByName(t *testing.T) {
	const layer = "lora_unet_mid_block_attentions_0_proj_in"
	device, p, o := newDevice(t), open(t, "testdata/sd15"), quickly()
	with := func(more map[string]*tensor.Dense) string {
		tensors := map[string]*tensor.Dense{layer + ".lora_down.weight": filled(1, 2, 4), layer + ".lora_up.weight": filled(1, 4, 2)}
		maps.Copy(tensors, more)
		return writeLoRA(t, "lora.safetensors", tensors)
	}
	for want, path := range map[string]string{
		"DoRA":                     with(map[string]*tensor.Dense{layer + ".dora_scale": filled(1, 4)}),
		"[5 2] and [2 4] do not":   with(map[string]*tensor.Dense{layer + ".lora_up.weight": filled(1, 5, 2)}),
		"one finite number":        with(map[string]*tensor.Dense{layer + ".alpha": filled(1, 2)}),
		"twice":                    with(map[string]*tensor.Dense{"unet.mid_block.attentions.0.proj_in.lora_A.weight": filled(1, 2, 4)}),
		"both a down and an up":    with(map[string]*tensor.Dense{"lora_unet_conv_in.lora_up.weight": filled(1, 4, 2)}),
		"another family of models": "testdata/xl/kohya.safetensors",
		"no part of a plain LoRA":  "testdata/sd15/expected.safetensors",
		"is a pickle":              "pytorch_lora_weights.bin",
	} {
		o.LoRAs = []LoRA{{path, 1}}
		_, err := p.Sample(t.Context(), device, o)
		wantError(t, err, want)
	}
}

// The names are those of Stable Diffusion XL's own checkpoint.
func TestOriginalNames(t *testing.T) {
	c := open(t, "testdata/xl").UNet
	c.LayersPerBlock, c.UpBlocks = 2, []string{c.UpBlocks[0], c.UpBlocks[0], c.UpBlocks[1]}
	for name, want := range map[string]string{
		"down_blocks.1.attentions.0.proj_in":  "input_blocks.4.1.proj_in",
		"down_blocks.2.resnets.1.conv2":       "input_blocks.8.0.out_layers.3",
		"down_blocks.1.downsamplers.0.conv":   "input_blocks.6.0.op",
		"up_blocks.1.upsamplers.0.conv":       "output_blocks.5.2.conv",
		"up_blocks.2.resnets.2.conv_shortcut": "output_blocks.8.0.skip_connection",
		"mid_block.resnets.1.time_emb_proj":   "middle_block.2.emb_layers.1",
		"up_blocks.0.attentions.2.proj_out":   "output_blocks.2.1.proj_out",
	} {
		if got := originalNames(c).Replace(name); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
}

func TestALoRAWithUnusableNumbersIsRefusedBeforeAnyStep(t *testing.T) {
	const layer, one, nan = "unet.mid_block.attentions.0.proj_in", "\x00\x3c", "\x00\x7e"
	device, p, o := newDevice(t), open(t, "testdata/sd15"), quickly()
	o.Progress = func(int, int) { t.Error("the steps began") }
	for kind, want := range map[string]string{"F16": "NaN or infinity", "F8_E4M3": "8-bit floats"} {
		header := fmt.Sprintf(`{"%s.lora_A.weight": {"dtype": %q, "shape": [1, 4], "data_offsets": [0, 8]},
			"%[1]s.lora_B.weight": {"dtype": %[2]q, "shape": [4, 1], "data_offsets": [8, 16]}}`, layer, kind)
		data := append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header+strings.Repeat(one, 7)+nan...)
		o.LoRAs = []LoRA{{filepath.Join(t.TempDir(), "lora.safetensors"), 1}}
		check(t, os.WriteFile(o.LoRAs[0].Path, data, 0o666))
		_, err := p.Sample(t.Context(), device, o)
		wantError(t, err, want)
	}
}
