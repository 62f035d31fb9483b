package latent

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets/hub"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/internal/tensorfile"
	"github.com/mote/mote/nn"
)

const schedulerFile, unetFile = "scheduler/scheduler_config.json", "unet/config.json"

func quickly() (o Options) {
	o.Prompts, o.Steps = prompts[:1], 2
	return o
}

// altered returns a copy of a fixture, in which each file, old text and new text is one replacement.
func altered(t *testing.T, name string, edits ...string) string {
	folder := filepath.Join(t.TempDir(), name)
	check(t, os.CopyFS(folder, os.DirFS(filepath.Join("testdata", name))))
	for edit := range slices.Chunk(edits, 3) {
		path := filepath.Join(folder, edit[0])
		text := string(must(os.ReadFile(path)))
		if !strings.Contains(text, edit[1]) {
			t.Fatalf("%s has no %s", edit[0], edit[1])
		}
		check(t, os.WriteFile(path, []byte(strings.Replace(text, edit[1], edit[2], 1)), 0o666))
	}
	return folder
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %q", err, text)
	}
}

func filled(value float32, shape ...int) *tensor.Dense {
	return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(slices.Repeat([]float32{value}, tensor.Shape(shape).TotalSize())))
}

func TestAPictureDependsOnSeedAndIndexAlone(t *testing.T) {
	device, p, o := newDevice(t), open(t, "testdata/inpainting"), quickly()
	pictures := images(slices.Concat(filled(-0.5, 3, 8, 8).Float32s(), filled(0.5, 3, 8, 8).Float32s()), 3, nn.Size{Height: 8, Width: 8})
	o.Prompts, o.Count, o.Method = []string{"a", "b", "c"}, 5, diffusion.EulerAncestral
	o.Edit = &diffusion.Edit{Pictures: pictures, Masks: filled(1, 1, 1, 8, 8), Strength: 0.5}
	together := must(p.Sample(t.Context(), device, o)).Float32s()
	o.Count, o.Batch = 4, 1
	if apart := must(p.Sample(t.Context(), device, o)).Float32s(); !slices.Equal(apart, together[:len(apart)]) {
		t.Errorf("the pictures differ by %.2g", conformance.Error(apart, together[:len(apart)]))
	}
}

func TestGivenNoiseIsTheLatents(t *testing.T) {
	device, p, o := newDevice(t), open(t, "testdata/turbo"), quickly()
	noise := make([]float32, 4*5*3)
	philox.Stream{Seed: 7, Purpose: philox.StartNoise}.Normals(noise)
	o.Noise = images(noise, 4, nn.Size{Height: 5, Width: 3})
	given := must(p.Sample(t.Context(), device, o))
	o.Noise, o.Seed, o.Size = nil, 7, nn.Size{Height: 10, Width: 6}
	if !given.Eq(must(p.Sample(t.Context(), device, o))) {
		t.Error("the seed's own noise gives another picture")
	}
}

func TestNoStrengthOnlyPassesThroughTheAutoencoder(t *testing.T) {
	f := fixture{open(t, "testdata/sd15"), "", must(tensorfile.Read("testdata/sd15/expected.safetensors")).Tensors}
	for i, v := range f.tensors["decoded"].Float32s() {
		f.tensors["decoded"].Float32s()[i] = max(-1, min(1, v))
	}
	f.compare(t, "decoded", must(f.Sample(t.Context(), newDevice(t), f.options(setting{Strength: new(0.0)}))).Float32s())
}

func TestWatchSeesEachStepAndEndsOnThePicture(t *testing.T) {
	device, p, o := newDevice(t), open(t, "testdata/sd21"), quickly()
	var frames [][]float32
	o.Preview = open(t, "testdata/distilled").VAE
	o.Watch = func(step, _ int, picture *tensor.Dense) error {
		if step != len(frames) {
			t.Errorf("frame %d is of step %d", len(frames), step)
		}
		frames = append(frames, slices.Clone(picture.Float32s()))
		return nil
	}
	if picture := must(p.Sample(t.Context(), device, o)).Float32s(); len(frames) != 3 || !slices.Equal(frames[2], picture) {
		t.Errorf("there are %d frames, and the last must be the picture", len(frames))
	}
}

func TestCancellingStopsTheSteps(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	o, steps := quickly(), 0
	o.Progress = func(done, _ int) {
		if steps = done; done > 0 {
			cancel()
		}
	}
	if _, err := open(t, "testdata/sd21").Sample(ctx, newDevice(t), o); !errors.Is(err, context.Canceled) || steps != 1 {
		t.Errorf("got %v after %d steps", err, steps)
	}
}

func TestCancellingStopsTheDecoding(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	o := quickly()
	o.Progress = func(done, total int) {
		if done == total {
			cancel()
		}
	}
	if _, err := open(t, "testdata/sd21").Sample(ctx, newDevice(t), o); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestATurboEditStartsNearItsStrength(t *testing.T) {
	p := open(t, "testdata/turbo")
	for strength, want := range map[float64]float64{1: 999, 0.9: 749, 0.8: 749, 0.75: 749, 0.5: 499, 0.25: 249, 0.1: 99} {
		var o Options
		o.Prompts, o.Edit = prompts[:1], &diffusion.Edit{Pictures: filled(0, 1, 3, 8, 8), Strength: strength}
		if got := must(p.onLatents(must(p.Resolve(o)))).Path.Start.Timestep; got != want {
			t.Errorf("a strength of %g starts at %g, want %g", strength, got, want)
		}
	}
}

func TestInpaintingHasTheDefaultsOfDiffusers(t *testing.T) {
	for folder, fromPicture := range map[string]bool{
		"testdata/inpainting": false,
		altered(t, "xl", unetFile, `"in_channels": 4`, `"in_channels": 9`): true,
	} {
		p, o, want := open(t, folder), Options{}, 50
		if fromPicture {
			want = 49
		}
		o.Prompts, o.Edit = prompts[:1], &diffusion.Edit{Pictures: filled(0, 1, 3, 8, 8), Masks: filled(1, 1, 1, 8, 8), Strength: p.Strength(true)}
		o = must(p.Resolve(o))
		if path := must(p.onLatents(o)).Path; len(path.Levels)-1 != want || (path.Start.Signal > 0) != fromPicture || *o.Guidance != 7.5 {
			t.Errorf("%s takes %d steps from %v, at a guidance of %g", folder, len(path.Levels)-1, path.Start, *o.Guidance)
		}
	}
}

// In XL the projection keeps the width, so nothing else would show that it was left out.
func TestXLNeedsItsProjection(t *testing.T) {
	folder := altered(t, "xl", "text_encoder_2/config.json", "CLIPTextModelWithProjection", "CLIPTextModel")
	_, err := Open(must(hub.Open(t.Context(), folder, hub.Options{})), nil)
	wantError(t, err, "architectures")
}

func TestEveryPathFallsAndIsFinite(t *testing.T) {
	zeroSNR := altered(t, "sd21", schedulerFile, `"steps_offset"`, `"rescale_betas_zero_snr": true, "steps_offset"`)
	for _, s := range []scheduler{open(t, "testdata/sd15").scheduler, open(t, zeroSNR).scheduler} {
		for _, method := range methods {
			for _, spacing := range []diffusion.Spacing{"", diffusion.Trailing, diffusion.Linspace, diffusion.Karras, diffusion.LogSNR, diffusion.Quadratic} {
				for _, steps := range []int{1, 2, 11, 50} {
					solver, err := s.resolve(diffusion.Solver{Method: method, Spacing: spacing, Steps: steps}, true)
					if method == diffusion.LCM && err != nil {
						continue
					}
					check(t, err)
					for _, strength := range []float64{0.001, 1} {
						levels := must(s.path(solver, strength, true)).Levels
						for i, l := range levels[:len(levels)-1] {
							if !(l.Noise >= levels[i+1].Noise && l.Noise > 0 && math.Abs(math.Hypot(l.Signal, l.Noise)-1) < 1e-9 && l.Timestep >= 0) {
								t.Fatalf("%+v: level %d of %v", solver, i, levels)
							}
						}
						if len(levels) != 1+max(int(strength)*steps, 1) {
							t.Fatalf("%+v has %d levels at a strength of %g", solver, len(levels), strength)
						}
					}
				}
			}
		}
	}
}

func TestEarlyConfigsAreMendedAsInDiffusers(t *testing.T) {
	p := open(t, altered(t, "sd15", unetFile, `"_diffusers_version": "`, `"_diffusers_version": "0.6.0", "_": "`,
		schedulerFile, `"steps_offset": 1`, `"clip_sample": true`))
	if p.Size().Width != 128 || p.scheduler.StepsOffset != 1 || p.scheduler.schedule(diffusion.DDIM).Clip {
		t.Errorf("got %v and %+v", p.Size(), p.scheduler)
	}
}

func TestASolverThatIsLackingIsNamed(t *testing.T) {
	for want, edit := range map[string][]string{
		"DEISMultistepScheduler": {indexFile, "DPMSolverMultistepScheduler", "DEISMultistepScheduler"},
		"use_beta_sigmas":        {schedulerFile, `"steps_offset"`, `"use_beta_sigmas": true, "steps_offset"`},
		"sigma_min":              {schedulerFile, `"steps_offset"`, `"final_sigmas_type": "sigma_min", "steps_offset"`},
	} {
		p, o := open(t, altered(t, "distilled", edit...)), quickly()
		var heard []error
		o.Notify = func(w advice.Warning) { heard = append(heard, w) }
		if o = must(p.Resolve(must(p.Resolve(o)))); len(heard) != 1 || o.Method != diffusion.DPM {
			t.Fatalf("%s: heard %v, and took %s", want, heard, o.Method)
		}
		wantError(t, heard[0], want)
	}
}

func TestBadPipelinesAreRefusedByName(t *testing.T) {
	device := newDevice(t)
	for want, edit := range map[string][]string{
		`"controlnet" (ControlNetModel)`:        {indexFile, `"unet"`, `"controlnet": ["diffusers", "ControlNetModel"], "unet"`},
		`"transformer" (SD3Transformer2DModel)`: {indexFile, `"unet"`, `"transformer": ["diffusers", "SD3Transformer2DModel"], "unet"`},
		`"vae" (AsymmetricAutoencoderKL)`:       {indexFile, "AutoencoderKL", "AsymmetricAutoencoderKL"},
		"StableDiffusionUpscalePipeline":        {indexFile, "StableDiffusionPipeline", "StableDiffusionUpscalePipeline"},
		"needs a text_encoder_2":                {indexFile, "StableDiffusionPipeline", "StableDiffusionXLPipeline"},
		"it is corrupt":                         {indexFile, "{", "["},
		"TCDScheduler":                          {schedulerFile, "PNDMScheduler", "TCDScheduler"},
		"timestep_spacing":                      {schedulerFile, `"steps_offset"`, `"timestep_spacing": "even", "steps_offset"`},
		"cross_attention_dim is 6":              {unetFile, `"cross_attention_dim": 8`, `"cross_attention_dim": 6`},
		"maps 8 to 4":                           {unetFile, `"in_channels": 4`, `"in_channels": 8`},
		"resnets.1.norm1.weight is missing":     {unetFile, `"layers_per_block": 1`, `"layers_per_block": 2`},
		`has no tensor "mid_block`:              {unetFile, `"UNetMidBlock2DCrossAttn"`, "null"},
		`has no tensor "quant_conv.bias"`:       {"vae/config.json", `"use_quant_conv": true`, `"use_quant_conv": false`},
		"mish":                                  {"vae/config.json", "silu", "mish"},
	} {
		p, err := Open(must(hub.Open(t.Context(), altered(t, "sd15", edit...), hub.Options{})), nil)
		if err == nil {
			_, err = p.Sample(t.Context(), device, quickly())
			p.Close()
		}
		wantError(t, err, want)
	}
}

func TestAModelTooLargeIsRefusedBeforeItsWeightsAreRead(t *testing.T) {
	folder := altered(t, "sd15", unetFile, `"layers_per_block": 1`, `"layers_per_block": 32, "block_out_channels": [10000, 10000, 10000]`)
	check(t, os.RemoveAll(filepath.Join(folder, "vae")))
	_, err := Open(must(hub.Open(t.Context(), folder, hub.Options{})), nil)
	if _, ok := errors.AsType[*memory.TooLargeError](err); !ok {
		t.Errorf("got %v", err)
	}
}

func TestBadOptions(t *testing.T) {
	picture := filled(0, 1, 3, 8, 8)
	for _, c := range []struct {
		pipeline, want string
		change         func(*Options)
	}{
		{"sd15", "say what to draw", func(o *Options) { o.Prompts = nil }},
		{"sd15", `would not see "x x x"`, func(o *Options) { o.Prompts = []string{"a", strings.Repeat("x ", 25)} }},
		{"xl", "Negative: the prompt has", func(o *Options) { o.Negative = strings.Repeat("x ", 25) }},
		{"sd15", "multiples of 2, such as 8×6", func(o *Options) { o.Size = nn.Size{Height: 7, Width: 8} }},
		{"sd15", "latents of the shape [1 4 8 8]", func(o *Options) { o.Noise = picture }},
		{"sd15", "no class", func(o *Options) { o.Class = new(1) }},
		{"sd15", "the guidance", func(o *Options) { o.Guidance = new(math.NaN()) }},
		{"sd15", "the number of images", func(o *Options) { o.Count = -1 }},
		{"sd15", "sampling steps", func(o *Options) { o.Steps = 1001 }},
		{"sd15", "a tile's side", func(o *Options) { o.Tile = 17 }},
		{"sd15", "the strength", func(o *Options) { o.Edit = &diffusion.Edit{Pictures: picture, Strength: 2} }},
		{"sd15", "would change nothing", func(o *Options) {
			o.Edit = &diffusion.Edit{Pictures: picture, Masks: filled(0.3, 1, 1, 8, 8), Strength: 1}
		}},
		{"turbo", "give a guidance above 1", func(o *Options) { o.Negative = "fog" }},
		{"lcm", "takes no negative prompt", func(o *Options) { o.Negative = "fog" }},
		{"lcm", "at most 50 steps", func(o *Options) { o.Steps = 51 }},
		{"inpainting", "trained to inpaint", func(*Options) {}},
	} {
		o := quickly()
		c.change(&o)
		_, err := open(t, filepath.Join("testdata", c.pipeline)).Sample(t.Context(), newDevice(t), o)
		wantError(t, err, c.want)
	}
}
