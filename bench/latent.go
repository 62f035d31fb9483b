package bench

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/x448/float16"

	"github.com/mote/mote/datasets/hub"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/internal/tensorfile"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// latentWorkloads are named for the folders of a pipeline. Each adds its network to a graph, with constant inputs.
var latentWorkloads = map[string]func(j *batchJob, g *nn.Graph, config []byte) (nn.Value, error){
	"unet": (*batchJob).unetStep,
	"vae":  (*batchJob).vaeDecoder,
}

func (j *batchJob) normals(g *nn.Graph, shape ...int) nn.Value {
	v := g.Input("normals", shape...)
	values := make([]float32, v.Len())
	for i := range values {
		values[i] = float32(j.normal())
	}
	return g.Constant(values, shape...)
}

func (j *batchJob) unetStep(g *nn.Graph, config []byte) (nn.Value, error) {
	const tokens, timestep = 77, 500 // as latent_peers.py has
	c, err := nn.ParseUNetConfig(config)
	if err != nil {
		return nn.Value{}, err
	}
	latents := j.normals(g, j.Batch, j.Size, j.Size, c.InChannels)
	return c.Build(g, latents, nn.Conditions{
		Timesteps: g.Constant(slices.Repeat([]float32{timestep}, j.Batch), j.Batch),
		Context:   j.normals(g, j.Batch, tokens, int(c.ContextWidth)),
	}), nil
}

func (j *batchJob) vaeDecoder(g *nn.Graph, config []byte) (nn.Value, error) {
	a, err := nn.ParseAutoencoder(config)
	if err != nil {
		return nn.Value{}, err
	}
	_, channels := a.Channels()
	return a.Decode(g, j.normals(g, j.Batch, j.Size, j.Size, channels)), nil
}

// latent times one network of a pipeline, or of Stable Diffusion 1.5 with random weights.
func (b *benchmark) latent(ctx context.Context, workload string) error {
	config, err := models.ReadFile("models/sd15/" + workload + "/config.json")
	if b.Model != "" {
		config, err = os.ReadFile(filepath.Join(b.Model, workload, "config.json"))
	}
	if err != nil {
		return err
	}
	g := nn.NewGraph()
	y, err := latentWorkloads[workload](&batchJob{Options: b.Options}, g, config)
	if err = cmp.Or(err, g.Err()); err != nil {
		return err
	}
	find := randomHalves
	if b.Model != "" {
		mapping, err := mapWeights(ctx, b.Model, workload)
		if err != nil {
			return err
		}
		defer mapping.Close()
		find = func(p nn.Param) (kernels.Stored, error) {
			if s, ok := mapping.Tensors[p.Name]; ok {
				return s, nil
			}
			return kernels.Stored{}, fmt.Errorf("%s has no tensor %s: %w", b.Model, p.Name, fs.ErrNotExist)
		}
	}
	weights, err := nn.StoredWeights(g.Params(), find)
	if err != nil {
		return err
	}
	plan, err := nn.Compile(b.device, g, weights, y)
	if err != nil {
		return err
	}
	defer plan.Close()
	var t timer
	result := make([]float32, y.Len())
	for t.lap(1) == nil {
		if err := errors.Join(ctx.Err(), plan.Compute(y, result)); err != nil {
			return err
		}
	}
	wide := make([]float64, len(result))
	for i, v := range result {
		wide[i] = float64(v)
	}
	b.Result.Seconds, b.Result.Parameters = t.median(), weights.Count()
	if b.Model != "" { // A peer's random weights are others.
		b.Result.Answer = digest(wide)
	}
	return b.profile(plan.Profile)
}

// mapWeights maps the files of a pipeline's network that sampling would read.
func mapWeights(ctx context.Context, pipeline, network string) (*tensorfile.Mapping, error) {
	repo, err := hub.Open(ctx, pipeline, hub.Options{})
	if err != nil {
		return nil, err
	}
	files, err := repo.Weights(network, "diffusion_pytorch_model")
	if err != nil {
		return nil, err
	}
	return tensorfile.Map(files...)
}

// randomHalves returns float16 weights that keep activations of about the same size from layer to layer.
func randomHalves(p nn.Param) (kernels.Stored, error) {
	const distinct = 4099 // a prime, so that rows differ
	count := 1
	for _, d := range p.Shape {
		count *= d
	}
	if err := memory.Check("the model", 2*int64(count)); err != nil {
		return kernels.Stored{}, err
	}
	random, deviation := philox.Stream{Purpose: philox.Testing, Item: uint32(count)}.Rand(), math.Sqrt(float64(p.Shape[0])/float64(3*count))
	var some []byte
	for range min(count, distinct) {
		some = binary.LittleEndian.AppendUint16(some, float16.Fromfloat32(float32(deviation*random.NormFloat64())).Bits())
	}
	return kernels.Stored{Type: kernels.ElementFloat16, Shape: p.Shape, Bytes: slices.Repeat(some, 2*count/len(some)+1)[:2*count]}, nil
}
