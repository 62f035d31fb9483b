package latent

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets/hub"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/diffusion/internal/component"
	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/internal/tensorfile"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/nn"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newDevice(t *testing.T) kernels.Device {
	device := must(cpu.New(cpu.Options{}))
	t.Cleanup(func() { check(t, device.Close()) })
	return device
}

func open(t *testing.T, folder string) *Pipeline {
	p, err := Open(must(hub.Open(t.Context(), folder, hub.Options{})), nil)
	check(t, err)
	t.Cleanup(p.Close)
	return p
}

var prompts = []string{"a lighthouse at dusk", "two cats, asleep"}

// fixture is a pipeline, with what diffusers was given and computed. See testdata/generate.py.
type fixture struct {
	*Pipeline
	folder  string
	tensors map[string]*tensor.Dense
}

// eachFixture visits those in MOTE_PIPELINES, as `make test-peers` sets it, or else the tiny ones.
func eachFixture(t *testing.T, visit func(*testing.T, fixture)) {
	paths := must(filepath.Glob(filepath.Join(cmp.Or(os.Getenv("MOTE_PIPELINES"), "testdata"), "*", "expected.safetensors")))
	if len(paths) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, path := range paths {
		folder := filepath.Dir(path)
		t.Run(filepath.Base(folder), func(t *testing.T) { visit(t, fixture{open(t, folder), folder, must(tensorfile.Read(path)).Tensors}) })
	}
}

// compare is as strict with pictures as with networks, since random weights hardly heed their prompt.
func (f fixture) compare(t *testing.T, name string, got []float32) {
	t.Helper()
	off := conformance.Error(got, f.tensors[name].Float32s())
	if !(off <= 1e-4) {
		t.Errorf("%s is off by %.2g", name, off)
	}
	t.Logf("%s: %.2g", name, off)
}

func TestComponentsMatchDiffusers(t *testing.T) {
	device := newDevice(t)
	eachFixture(t, func(t *testing.T, f fixture) {
		g := nn.NewGraph()
		input := func(name string) nn.Value {
			if values := f.tensors[name]; values != nil {
				return g.Constant(values.Float32s(), values.Shape()...)
			}
			return nn.Value{}
		}
		output := f.UNet.Build(g, input("x"), nn.Conditions{
			Timesteps: input("timesteps"), Context: input("context"), Pooled: input("pooled"), Sizes: input("sizes"), Guidance: input("guidance"),
		})
		find, unmap, err := component.Map(f.repo, unetFolder, f.params)
		check(t, err)
		defer unmap()
		plan, got := must(nn.Compile(device, g, must(nn.StoredWeights(f.params, find)), output)), make([]float32, output.Len())
		defer plan.Close()
		check(t, plan.Compute(output, got))
		f.compare(t, "output", got)

		picture, latents := f.tensors["picture"], f.tensors["latents"]
		codec := must(f.VAE.Codec(device, nn.Size{Height: picture.Shape()[2], Width: picture.Shape()[3]}, 0))
		defer codec.Close()
		code, decoded := make([]float32, latents.Size()), make([]float32, picture.Size())
		check(t, codec.Encode(code, picture.Float32s()))
		f.compare(t, "latents", code)
		check(t, codec.Decode(decoded, latents.Float32s()))
		f.compare(t, "decoded", decoded)
	})
}

// setting is a case of cases.json.
type setting struct {
	diffusion.Solver
	Count              int
	Size               nn.Size
	Negative           string
	Guidance, Strength *float64
	Masked             bool
	LoRAs              map[string]float64
}

func (f fixture) options(d setting) Options {
	o := Options{Size: d.Size}
	o.Solver, o.Prompts, o.Negative, o.Guidance = d.Solver, prompts[:max(d.Count, 1)], d.Negative, d.Guidance
	if d.Strength != nil {
		o.Edit = &diffusion.Edit{Pictures: f.tensors["picture"], Strength: *d.Strength}
	}
	if d.Masked {
		o.Edit.Masks = f.tensors["mask"]
	}
	for _, name := range slices.Sorted(maps.Keys(d.LoRAs)) {
		o.LoRAs = append(o.LoRAs, LoRA{filepath.Join(f.folder, name+".safetensors"), d.LoRAs[name]})
	}
	return o
}

func TestPipelinesMatchDiffusers(t *testing.T) {
	device := newDevice(t)
	eachFixture(t, func(t *testing.T, f fixture) {
		var cases map[string]setting
		check(t, json.Unmarshal(must(os.ReadFile(filepath.Join(f.folder, "cases.json"))), &cases))
		for _, name := range slices.Sorted(maps.Keys(cases)) {
			pictures, err := f.Sample(t.Context(), device, f.options(cases[name]))
			check(t, err)
			f.compare(t, "case."+name, pictures.Float32s())
		}
	})
}
