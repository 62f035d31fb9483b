package diffusion

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// SampleOptions says what to draw. Image i depends on these and on i, but not on
// Count or Batch.
type SampleOptions struct {
	Count int
	Solver
	// Class is that of every image. If it is nil, image i is of class i mod Model.Classes.
	Class *int
	// Guidance is the weight of classifier-free guidance. Nil or 1 is none.
	Guidance *float64
	Seed     uint64
	// Noise, if set, replaces the starting noise: float32 [Count,C,H,W].
	Noise *tensor.Dense
	// Batch is the most images to denoise at once; 0 to suit the model.
	Batch int

	// Progress, if set, is told how many steps of single images are done.
	Progress func(done, total int)
	// Watch, if set, sees each batch before the first step (step 0) and after each.
	// first is the index of the batch's first image.
	Watch func(step, first int, batch *tensor.Dense) error
}

// Sampler draws images from a model, a batch at a time.
type Sampler struct {
	model    *Model
	options  SampleOptions
	updates  []update
	guidance float64
	batch    int

	plan                                                  *nn.Plan
	x                                                     *feed
	feeds                                                 feeds
	timesteps, labels, streams, imageWeights, nextWeights *feed
	images                                                []float32 // a batch, channels first
}

// NewSampler compiles the model for a device.
func NewSampler(device kernels.Device, m *Model, options SampleOptions) (*Sampler, error) {
	s := &Sampler{model: m, options: options, guidance: options.guidance()}
	if err := cmp.Or(m.check(), m.checkWeights(), options.Check(m), options.checkNoise(m.Shape(options.Count))); err != nil {
		return nil, err
	}
	var err error
	if s.updates, err = options.updates(m.Schedule); err != nil {
		return nil, err
	}
	// Equal batches waste the least on padding the last.
	batches := 1 + (options.Count-1)/cmp.Or(options.Batch, defaultBatch(device, m.UNet))
	s.batch = 1 + (options.Count-1)/batches
	if err := s.compile(device); err != nil {
		return nil, explainSize(err, "sample", s.batch, 4*m.Weights.Count())
	}
	return s, nil
}

// defaultBatch is the least that keeps the device busy.
func defaultBatch(device kernels.Device, c nn.UNetConfig) int {
	return max(min(device.Traits().Width/c.SampleSize.Height/c.SampleSize.Width/c.Widths[0], 1024), 1)
}

func (o SampleOptions) guidance() float64 {
	if o.Guidance == nil {
		return 1
	}
	return *o.Guidance
}

// Check says why the options, apart from Noise, do not suit a model, if they do not.
func (o SampleOptions) Check(m *Model) error {
	switch {
	case o.Class != nil && m.Classes == 0:
		return errors.New("this model has no classes: leave the class out")
	case o.Class != nil && (*o.Class < 0 || *o.Class >= m.Classes):
		return fmt.Errorf("this model has no class %d: its classes are 0 to %d", *o.Class, m.Classes-1)
	case o.guidance() != 1 && m.Classes == 0:
		return errors.New("guidance needs a model with classes, and this one has none: leave the guidance out")
	case o.guidance() != 1 && !m.Guidable:
		return errors.New(`guidance needs an embedding row for "no class", and this model records none: leave the guidance out`)
	}
	return cmp.Or(
		config.Within("the number of images", o.Count, 1, math.MaxInt32),
		config.Within("the batch", o.Batch, 0, math.MaxInt32),
		config.Within("the guidance", o.guidance(), 0, 1000))
}

func (o SampleOptions) checkNoise(s datasets.Shape) error {
	want := tensor.Shape{s.Count, s.Channels, s.Height, s.Width}
	if o.Noise != nil && (o.Noise.Dtype() != tensor.Float32 || !slices.Equal(o.Noise.Shape(), want)) {
		return fmt.Errorf("the noise must be float32 %v, not %v %v", want, o.Noise.Dtype(), o.Noise.Shape())
	}
	return nil
}

// compile builds one update as a graph, which carries x from run to run.
func (s *Sampler) compile(device kernels.Device) (err error) {
	g, m := nn.NewGraph(), s.model
	s.x = &feed{Value: g.Input("x", m.batchShape(s.batch)...)}
	s.timesteps, s.streams = s.feeds.input(g, "timesteps", s.batch), s.feeds.input(g, "streams", s.batch, philox.StreamWords)
	var labels, noClass nn.Value
	s.labels, labels = s.feeds.labels(g, m, s.batch)
	terms := []nn.Value{s.x.Value, m.UNet.Build(g, s.x.Value, s.timesteps.Value, labels)}
	if s.guidance != 1 {
		noClass = g.Affine(0, float64(m.Classes), labels)
		terms = append(terms, m.UNet.Build(g, s.x.Value, s.timesteps.Value, noClass))
	}
	limit := 0.0
	if m.Schedule.Clip {
		limit = m.Schedule.ClipRange
	}
	s.imageWeights = s.feeds.input(g, "image weights", s.batch, len(terms))
	terms = []nn.Value{mix(g, limit, s.imageWeights, terms...), s.x.Value}
	if slices.ContainsFunc(s.updates, func(u update) bool { return u.addNoise > 0 }) {
		terms = append(terms, noiseLike(g, s.x.Value, s.streams))
	}
	s.nextWeights = s.feeds.input(g, "next weights", s.batch, len(terms))
	g.Carry(s.x.Value, mix(g, 0, s.nextWeights, terms...))
	if s.plan, err = nn.Compile(device, g, m.Weights); err != nil {
		return err
	}
	append(s.feeds, s.x).allocate()
	s.images = make([]float32, s.x.Len())
	return nil
}

// Profile takes one step, and returns the time of each kind of kernel.
func (s *Sampler) Profile() ([]nn.KernelTime, error) { return s.plan.Profile() }

// Close frees the sampler's device memory.
func (s *Sampler) Close() { s.plan.Close() }

// Stream draws the images, in constant memory. It reuses a batch once emit returns.
func (s *Sampler) Stream(ctx context.Context, emit func(batch *tensor.Dense) error) error {
	for first := 0; first < s.options.Count; first += s.batch {
		if err := s.denoise(ctx, first); err != nil {
			return err
		}
		batch, err := s.fetch(first)
		if err != nil {
			return err
		}
		for i, v := range batch.Float32s() {
			if v-v != 0 {
				return fmt.Errorf("image %d is not finite: the model's weights or schedule are unusable", first+i*s.batch/len(s.images))
			}
			s.images[i] = max(-1, min(1, v))
		}
		if err := emit(batch); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sampler) denoise(ctx context.Context, first int) error {
	o := s.options
	if err := cmp.Or(s.start(first), s.show(0, first)); err != nil {
		return err
	}
	for step, u := range s.updates {
		if err := ctx.Err(); err != nil {
			return err
		}
		for i := range s.batch {
			s.timesteps.values[i] = float32(u.timestep)
			philox.Stream{Seed: o.Seed, Purpose: philox.StepNoise, Item: uint32(first + i), Step: uint32(step)}.Encode(s.streams.row(i, s.batch))
			// Each takes as many weights as the graph has terms.
			copy(s.imageWeights.row(i, s.batch),
				[]float32{float32(u.imageFromX), float32(u.imageFromOutput * s.guidance), float32(u.imageFromOutput * (1 - s.guidance))})
			copy(s.nextWeights.row(i, s.batch), []float32{float32(u.keepImage), float32(u.keepX), float32(u.addNoise)})
		}
		if err := cmp.Or(s.feeds.send(s.plan), s.plan.Run(), s.show(step+1, first)); err != nil {
			return err
		}
		if o.Progress != nil {
			o.Progress(first*len(s.updates)+(step+1)*s.size(first), o.Count*len(s.updates))
		}
	}
	return nil
}

// size returns how many images of the batch are wanted.
func (s *Sampler) size(first int) int { return min(s.batch, s.options.Count-first) }

func (s *Sampler) start(first int) error {
	o, n := s.options, len(s.images)/s.batch
	var given []float32
	if o.Noise != nil {
		given = o.Noise.Materialize().(*tensor.Dense).Float32s()
	}
	for i := range s.size(first) {
		noise := s.images[:n]
		if given != nil {
			noise = given[(first+i)*n:][:n]
		} else {
			philox.Stream{Seed: o.Seed, Purpose: philox.StartNoise, Item: uint32(first + i)}.Normals(noise)
		}
		transpose(s.x.row(i, s.batch), noise, s.model.UNet.InChannels)
		if s.labels.values[i] = float32((first + i) % max(s.model.Classes, 1)); o.Class != nil {
			s.labels.values[i] = float32(*o.Class)
		}
	}
	return s.plan.Set(s.x.Value, s.x.values)
}

func (s *Sampler) show(step, first int) error {
	if s.options.Watch == nil {
		return nil
	}
	batch, err := s.fetch(first)
	if err != nil {
		return err
	}
	return s.options.Watch(step, first, batch)
}

// fetch returns the present x of the batch's images.
func (s *Sampler) fetch(first int) (*tensor.Dense, error) {
	shape, n := s.model.Shape(s.size(first)), len(s.images)/s.batch
	err := s.plan.Get(s.x.Value, s.x.values)
	for i := range shape.Count {
		transpose(s.images[i*n:][:n], s.x.row(i, s.batch), shape.Height*shape.Width)
	}
	return tensor.New(tensor.WithShape(shape.Count, shape.Channels, shape.Height, shape.Width), tensor.WithBacking(s.images[:shape.Count*n])), err
}

// transpose copies a matrix with that many rows. It moves channels first or last.
func transpose(dst, src []float32, rows int) {
	cols := len(src) / rows
	for r := range rows {
		for c, v := range src[r*cols:][:cols] {
			dst[c*rows+r] = v
		}
	}
}

// Sample draws images and returns them all. [Sampler.Stream] needs less memory.
func (m *Model) Sample(ctx context.Context, device kernels.Device, options SampleOptions) (*tensor.Dense, error) {
	s, err := NewSampler(device, m, options)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	shape, n := m.Shape(options.Count), options.Count*(len(s.images)/s.batch)
	if err := memory.Check("holding all the images", 4*int64(n)); err != nil {
		return nil, err
	}
	all := make([]float32, 0, n)
	if err := s.Stream(ctx, func(batch *tensor.Dense) error {
		all = append(all, batch.Float32s()...)
		return nil
	}); err != nil {
		return nil, err
	}
	return tensor.New(tensor.WithShape(shape.Count, shape.Channels, shape.Height, shape.Width), tensor.WithBacking(all)), nil
}
