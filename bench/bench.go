// Package bench times mote's workloads through its public API. compare.py in the same
// folder sets them beside their peers.
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// Options sizes a workload. Zeros take the workload's defaults.
type Options struct {
	// Model is the name of a config in models/, or a config file; the default is mnist-small.
	// For the workload nuts it is a formula's file or a Stan program's. For unet and vae it is a pipeline's folder,
	// and the default is Stable Diffusion 1.5 with random weights.
	Model  string
	Data   string // the file of such a model's data
	Batch  int    // images, series or chains
	Length int    // DDIM steps in sample; the steps of each series or chain; or points
	Size   int    // states, dimensions, or the side of the latents
	Seed   uint64
	// Memory is where the data and results of an HMM or a Kalman filter lie; by default, in ordinary memory.
	Memory Memory
	// Profile asks for the time of each kind of kernel in a network.
	Profile bool
}

// Memory is a way to hold data and results for a GPU. It makes no difference to a CPU.
type Memory string

// The ways.
const (
	Pageable Memory = "pageable"
	Pinned   Memory = "pinned" // by lanes.Pin; the copies are timed
	Kept     Memory = "kept"   // by lanes.Keep; nothing is copied but the scores
)

// Result is the measure of one workload.
type Result struct {
	Workload   string  `json:"workload"`
	Device     string  `json:"device"`
	Seconds    float64 `json:"seconds"` // the median, for one step of a network or one call
	Batch      int     `json:"batch"`
	Length     int     `json:"length,omitempty"`
	Size       int     `json:"size,omitempty"`
	Parameters int     `json:"parameters,omitempty"`
	// Answer is a few numbers from the last call's result, by which a peer's can be checked.
	// Errors are their Monte Carlo standard errors, where the result gives them.
	Answer []float64 `json:"answer,omitempty"`
	Errors []float64 `json:"errors,omitempty"`
	// ESSPerSecond is the bulk effective draws of NUTS's worst parameter, over the time of the whole run.
	ESSPerSecond float64 `json:"ess_per_second,omitempty"`
	Kernels      []Share `json:"kernels,omitempty"`
}

// Share is the part of a step that one kind of kernel takes.
type Share struct {
	Kernel string  `json:"kernel"`
	Calls  int     `json:"calls"`
	Share  float64 `json:"share"`
}

// Workloads lists the workloads.
func Workloads() []string {
	return slices.Concat(UNetWorkloads(), LatentWorkloads(), slices.Sorted(maps.Keys(batchWorkloads)))
}

// UNetWorkloads lists those that take a model and have a profile.
func UNetWorkloads() []string { return []string{"train", "sample"} }

// LatentWorkloads lists those of Stable Diffusion: a step of its U-Net, and its VAE's decoder.
func LatentWorkloads() []string { return slices.Sorted(maps.Keys(latentWorkloads)) }

// Run times a workload: a whole training step, a step of DDIM sampling, or one call of
// the Go API.
func Run(ctx context.Context, device kernels.Device, workload string, options Options) (Result, error) {
	if _, ok := batchWorkloads[workload]; ok {
		return runBatch(ctx, device, workload, options)
	}
	if _, ok := latentWorkloads[workload]; ok {
		options.Batch, options.Size = cmp.Or(options.Batch, 1), cmp.Or(options.Size, 64)
		b := &benchmark{Options: options, device: device, Result: Result{Workload: workload, Device: device.String(), Batch: options.Batch}}
		err := b.latent(ctx, workload)
		return b.Result, err
	}
	config, err := readModel(cmp.Or(options.Model, "mnist-small"))
	if err != nil {
		return Result{}, err
	}
	options.Batch, options.Length = cmp.Or(options.Batch, 64), cmp.Or(options.Length, 10)
	b := &benchmark{Options: options, device: device, config: config}
	b.Result = Result{Workload: workload, Device: device.String(), Batch: options.Batch}
	switch workload {
	case "train":
		err = b.train(ctx)
	case "sample":
		err = b.sample(ctx)
	default:
		err = fmt.Errorf("there is no workload %q: use one of %q", workload, Workloads())
	}
	return b.Result, err
}

type benchmark struct {
	Options
	Result Result
	device kernels.Device
	config network
}

// timer collects the time of a step from the calls of lap, until it has enough.
type timer struct {
	began, last time.Time
	times       []time.Duration
	least       time.Duration // in all; 0 for two seconds
}

const warmUps = 2

var errEnough = errors.New("enough")

func (t *timer) lap(steps int) error {
	now := time.Now()
	if t.began.IsZero() {
		t.began = now
	}
	t.times, t.last = append(t.times, now.Sub(t.last)/time.Duration(steps)), now
	if len(t.times) >= warmUps+5 && now.Sub(t.began) > cmp.Or(t.least, 2*time.Second) {
		return errEnough
	}
	return nil
}

func (t *timer) median() float64 { return median(t.times[warmUps:]).Seconds() }

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

func (b *benchmark) train(ctx context.Context) error {
	images, err := b.randomImages()
	if err != nil {
		return err
	}
	recipe := diffusion.DefaultRecipe()
	recipe.Network, recipe.Batch, recipe.Seed = b.config.Config, b.Batch, b.Seed
	recipe.Schedule.Prediction = diffusion.PredictNoise // as torch_unet.py has
	recipe.Budget.Steps, recipe.LearningRate = math.MaxInt32, 1e-4
	trainer, err := diffusion.NewTrainer(b.device, images, recipe)
	if err != nil {
		return err
	}
	defer trainer.Close()
	var t timer
	if err := trainer.Train(ctx, func(steps []diffusion.Step) error { return t.lap(len(steps)) }); !errors.Is(err, errEnough) {
		return err
	}
	b.Result.Seconds, b.Result.Parameters = t.median(), trainer.Parameters()
	return b.profile(trainer.Profile)
}

func (b *benchmark) randomImages() (*datasets.Images, error) {
	const count = 64
	c := b.config
	images := &datasets.Images{Count: count, Height: c.size.Height, Width: c.size.Width, Channels: c.channels}
	if err := kernels.CheckShape(count, images.Height, images.Width, images.Channels); err != nil {
		return nil, err
	}
	random := philox.Stream{Seed: b.Seed, Purpose: philox.Testing}.Rand()
	images.Pixels = make([]uint8, count*images.Height*images.Width*images.Channels)
	for i := range images.Pixels {
		images.Pixels[i] = uint8(random.Uint32())
	}
	if c.classes > 0 {
		images.Labels, images.Classes = make([]int, count), 1
	}
	if c.readsText {
		const tokens = 16 // as torch_unet.py has
		images.Captions = slices.Repeat([]string{strings.Repeat("word ", tokens-1)}, count)
	}
	return images, nil
}

func (b *benchmark) sample(ctx context.Context) error {
	if b.config.readsText {
		return errors.New("sample times no model that reads text: time train, or mote sample on a checkpoint")
	}
	params, err := b.config.Params()
	if err != nil {
		return err
	}
	c := b.config
	model := &diffusion.Model{
		Network: c.Config, Example: []int{c.channels, c.size.Height, c.size.Width}, Schedule: diffusion.DefaultSchedule(), Classes: c.classes,
	}
	if model.Weights, err = nn.NewWeights(params); err != nil {
		return err
	}
	model.Weights.Randomize(b.Seed)
	sampler, err := diffusion.NewSampler(b.device, model, diffusion.SampleOptions{Count: b.Batch, Seed: b.Seed, Solver: diffusion.Solver{Method: diffusion.DDIM, Steps: b.Length}})
	if err != nil {
		return err
	}
	defer sampler.Close()
	var t timer
	for t.lap(b.Length) == nil {
		if err := sampler.Stream(ctx, func(*tensor.Dense) error { return nil }); err != nil {
			return err
		}
	}
	b.Result.Seconds, b.Result.Parameters = t.median(), model.Weights.Count()
	return b.profile(sampler.Profile)
}

func (b *benchmark) profile(run func() ([]nn.KernelTime, error)) error {
	if !b.Profile {
		return nil
	}
	shares, total := map[string]Share{}, 0.0
	for range 7 {
		times, err := run()
		if err != nil {
			return err
		}
		for _, k := range times {
			shares[k.Kernel] = Share{k.Kernel, k.Calls, shares[k.Kernel].Share + k.Time.Seconds()}
			total += k.Time.Seconds()
		}
	}
	for _, s := range shares {
		s.Share /= total
		b.Result.Kernels = append(b.Result.Kernels, s)
	}
	slices.SortFunc(b.Result.Kernels, func(a, b Share) int { return cmp.Compare(b.Share, a.Share) })
	return nil
}
