package diffusion

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// Sampler draws images from a model, a batch at a time.
type Sampler struct {
	model   *Model
	options SampleOptions
	updates []update
	batch   int

	plan            *nn.Plan
	stepper         *stepper
	conditions      *conditions
	editor          *editor
	noise           []float32 // that of the options, if any
	images, scratch []float32 // a batch and one image, channels first
}

// NewSampler compiles the model for a device.
func NewSampler(device kernels.Device, m *Model, options SampleOptions) (*Sampler, error) {
	shape := m.Shape(options.Count)
	if err := cmp.Or(m.check(), m.checkWeights(), options.Check(m), options.checkNoise(shape), options.Edit.check(shape)); err != nil {
		return nil, err
	}
	updates, err := options.updates(m.Schedule)
	if err != nil {
		return nil, err
	}
	s := &Sampler{model: m, options: options, updates: updates, noise: floatsOf(options.Noise), editor: newEditor(options.Edit, m, updates)}
	if s.conditions, err = newConditions(device, m, options); err != nil {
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

func (s *Sampler) compile(device kernels.Device) (err error) {
	g, m, o := nn.NewGraph(), s.model, s.options
	c := stepperConfig{shape: m.batchShape(s.batch), updates: s.updates, sources: 1, masked: o.Edit.masked()}
	if m.Schedule.Clip {
		c.limit = m.Schedule.ClipRange
	}
	if o.Walk != nil {
		c.sources = 2
	}
	s.stepper = newStepper(g, c, func(x, timesteps nn.Value) []nn.Value { return s.conditions.denoise(g, s.batch, x, timesteps) })
	if s.plan, err = nn.Compile(device, g, m.Weights); err != nil {
		return err
	}
	slices.Concat(s.stepper.feeds, s.stepper.starts(), s.conditions.feeds).allocate()
	s.images, s.scratch = make([]float32, s.stepper.x.Len()), make([]float32, s.stepper.x.Len()/s.batch)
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
	sources := func(row int) [2]noiseSource { return o.sources(first + row) }
	if err := cmp.Or(s.start(first), s.show(0, first)); err != nil {
		return err
	}
	for step, u := range s.updates {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := cmp.Or(s.stepper.step(s.plan, u, step, o.guidance(), sources), s.show(step+1, first)); err != nil {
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
	x := s.images[:len(s.scratch)]
	for row := range s.size(first) {
		if s.noise != nil {
			copy(x, nth(s.noise, first+row, len(x)))
		} else {
			s.options.startNoise(x, s.scratch, first+row)
		}
		item := s.options.item(first + row)
		if s.editor != nil {
			s.editor.start(x, item, s.stepper, row)
		}
		transpose(s.stepper.x.row(row, s.batch), x, s.model.UNet.InChannels)
		s.conditions.set(item, row, s.batch)
	}
	return cmp.Or(s.stepper.start(s.plan), s.conditions.feeds.send(s.plan))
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
	err := s.plan.Get(s.stepper.x.Value, s.stepper.x.values)
	for i := range shape.Count {
		transpose(s.images[i*n:][:n], s.stepper.x.row(i, s.batch), shape.Height*shape.Width)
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
