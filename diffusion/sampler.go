package diffusion

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// Sampler draws images from a model, a batch at a time.
type Sampler struct {
	model   *Model
	options SampleOptions
	updates []update
	batch   int

	plan       *nn.Plan
	stepper    *stepper
	conditions *conditions
	editor     *editor
	noise      []float32 // that of the options, if any
	images     []float32 // a batch of canvases, channels first
	gathered   []float32 // on the first of several ranks, a batch of each
	decoded    []float32 // a batch of examples, if the model has a codec
	watched    bool      // on rank 0
	release    func()    // of the codec
}

// NewSampler compiles the model for a device.
func NewSampler(device kernels.Device, m *Model, options SampleOptions) (_ *Sampler, err error) {
	if err := m.checkWhole(); err != nil {
		return nil, err
	}
	if err := cmp.Or(options.Check(m), options.checkNoise(m), options.Edit.check(m), m.Given.checkValues(options.Given)); err != nil {
		return nil, err
	}
	updates, err := options.updates(m)
	if err != nil {
		return nil, err
	}
	m, release, err := m.on(device)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			release()
		}
	}()
	s := &Sampler{model: m, options: options, updates: updates, noise: floatsOf(options.Noise), release: release}
	if options.Edit != nil {
		if s.editor, err = newEditor(options.Edit, m); err != nil {
			return nil, err
		}
	}
	if s.conditions, err = newConditions(device, m, options); err != nil {
		return nil, err
	}
	most, err := s.agree(cmp.Or(options.Batch, defaultBatch(device, m)))
	if err != nil {
		return nil, err
	}
	// Equal batches waste the least on padding the last.
	share := 1 + (options.Count-1)/options.Ranks.Size()
	s.batch = 1 + (share-1)/(1+(share-1)/most)
	if err := s.compile(device); err != nil {
		return nil, explainSize(err, "sample", s.batch, 4*m.Weights.Count())
	}
	return s, nil
}

// defaultBatch is the least that keeps the device busy.
func defaultBatch(device kernels.Device, m *Model) int {
	canvas, width := m.frame().canvas, 32
	if c, ok := m.unet(); ok {
		width = c.Widths[0]
	}
	return max(min(device.Traits().Width/canvas.Height/canvas.Width/width, 1024), 1)
}

func (s *Sampler) compile(device kernels.Device) (err error) {
	g, m, o := nn.NewGraph(), s.model, s.options
	c := stepperConfig{shape: m.batchShape(s.batch), updates: s.updates, limit: m.clip(), sources: 1, masked: o.Edit.masked()}
	c.blended = c.masked && o.Edit.Blend
	if o.Walk != nil {
		c.sources = 2
	}
	s.stepper = newStepper(g, c, func(x, timesteps nn.Value) ([]nn.Value, nn.Value) {
		return s.conditions.denoise(g, s.batch, x, timesteps)
	})
	if s.plan, err = nn.Compile(device, g, m.Weights); err != nil {
		return err
	}
	slices.Concat(s.stepper.feeds, s.stepper.starts(), s.conditions.feeds).allocate()
	s.images = make([]float32, s.stepper.x.Len())
	return nil
}

// Profile takes one step, and returns the time of each kind of kernel.
func (s *Sampler) Profile() ([]nn.KernelTime, error) { return s.plan.Profile() }

// Close frees the sampler's device memory.
func (s *Sampler) Close() {
	s.plan.Close()
	s.release()
}

// Stream draws the images, in constant memory. It reuses a batch once emit returns.
// The values lie within [Model.Limit] of zero.
func (s *Sampler) Stream(ctx context.Context, emit func(batch *tensor.Dense) error) error {
	finish := func(first int, batch *tensor.Dense) error {
		values, limit := batch.Float32s(), s.model.Limit()
		if err := checkFinite(values, first, batch.Shape()[0]); err != nil {
			return err
		}
		for i, v := range values {
			values[i] = max(-limit, min(limit, v))
		}
		return emit(batch)
	}
	for round := 0; round < s.options.Count; round += s.roundSize() {
		if err := s.denoise(ctx, round); err != nil {
			return err
		}
		if err := s.deliver(round, finish); err != nil {
			return err
		}
	}
	return nil
}

// checkFinite names the first of some images that has NaN or infinity.
func checkFinite(values []float32, first, count int) error {
	if i := slices.IndexFunc(values, numeric.NotFinite); i >= 0 {
		return fmt.Errorf("image %d is not finite: the model's weights or schedule are unusable", first+i*count/len(values))
	}
	return nil
}

// checkFirstStep finds bad weights before the other steps are spent on them. Mapped ones are not read until then.
func (s *Sampler) checkFirstStep(first int) error {
	if err := s.fetch(first); err != nil {
		return err
	}
	count := s.size(first)
	return checkFinite(s.images[:count*len(s.images)/s.batch], first, count)
}

func (s *Sampler) denoise(ctx context.Context, round int) error {
	o, first := s.options, s.firstOf(round, s.options.Ranks.Rank())
	sources := func(row int) [2]noiseSource { return o.sources(first + row) }
	if err := s.start(first); err != nil {
		return err
	}
	if err := s.show(0, round); err != nil {
		return err
	}
	for step, u := range s.updates {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := s.stepper.step(s.plan, u, step, o.guidance(s.model), sources); err != nil {
			return err
		}
		if round == 0 && step == 0 {
			if err := s.checkFirstStep(first); err != nil {
				return err
			}
		}
		if err := s.show(step+1, round); err != nil {
			return err
		}
		if o.Progress != nil {
			o.Progress(round*len(s.updates)+(step+1)*min(s.roundSize(), o.Count-round), o.Count*len(s.updates))
		}
	}
	return nil
}

// size returns how many images of the batch are wanted.
func (s *Sampler) size(first int) int { return max(min(s.batch, s.options.Count-first), 0) }

func (s *Sampler) start(first int) error {
	const noiseCost = 20 // nanoseconds for each value
	size, channels, at := len(s.images)/s.batch, s.model.channels(), s.startLevel()
	parallel.Spans(s.size(first), noiseCost*size, func(from, to int) {
		for row := from; row < to; row++ {
			x, channelsLast := s.images[row*size:][:size], s.stepper.x.row(row, s.batch)
			s.startNoise(x, channelsLast, first+row)
			if s.stepper.noise != nil {
				transpose(s.stepper.noise.row(row, s.batch), x, channels)
			}
			for i := range x {
				x[i] *= float32(at.Noise)
			}
			item := s.options.item(first + row)
			if s.editor != nil {
				s.editor.start(x, float32(at.Signal), item, s.stepper, row)
			}
			transpose(channelsLast, x, channels)
		}
	})
	for row := range s.size(first) {
		if err := s.conditions.set(s.options.item(first+row), row, s.batch); err != nil {
			return err
		}
	}
	if err := s.stepper.start(s.plan); err != nil {
		return err
	}
	if feeder, ok := s.model.Network.(Feeder); ok {
		items := make([]int, s.batch)
		for row := range items {
			items[row] = s.options.item(first + row)
		}
		if err := feeder.Feed(s.plan, items); err != nil {
			return err
		}
	}
	return s.conditions.feeds.send(s.plan)
}

// startLevel returns the level of x before the first step.
func (s *Sampler) startLevel() Level {
	switch {
	case s.options.Path != nil:
		return s.options.Path.Start
	case len(s.updates) == 0:
		return cleanLevel
	case s.options.Edit.share() < 1:
		return s.updates[0].level
	}
	return s.updates[0].level.pureNoise()
}

// startNoise fills a canvas with an image's noise, and may overwrite scratch, which is as long.
func (s *Sampler) startNoise(canvas, scratch []float32, image int) {
	given := len(s.noise) / s.options.Count
	if given == len(canvas) {
		copy(canvas, nth(s.noise, image, given))
		return
	}
	s.options.startNoise(canvas, scratch, image)
	if given > 0 {
		s.model.frame().paste(canvas, nth(s.noise, image, given))
	}
}

func (s *Sampler) show(step, round int) error {
	if !s.watched {
		return nil
	}
	return s.deliver(round, func(first int, batch *tensor.Dense) error { return s.options.Watch(step, first, batch) })
}

// fetch reads the present x of the batch's images.
func (s *Sampler) fetch(first int) error {
	size, n := s.model.frame().canvas, len(s.images)/s.batch
	err := s.plan.Get(s.stepper.x.Value, s.stepper.x.values)
	for i := range s.size(first) {
		transpose(s.images[i*n:][:n], s.stepper.x.row(i, s.batch), size.Height*size.Width)
	}
	return err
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
// Ranks other than 0 get nil.
func (m *Model) Sample(ctx context.Context, device kernels.Device, options SampleOptions) (*tensor.Dense, error) {
	s, err := NewSampler(device, m, options)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	if options.Ranks.Rank() > 0 {
		return nil, s.Stream(ctx, nil)
	}
	n := sizeOf(m.Dims(options.Count))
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
	return m.tensor(options.Count, all), nil
}

// tensor views values as n of the model's examples.
func (m *Model) tensor(n int, values []float32) *tensor.Dense {
	return tensor.New(tensor.WithShape(m.Dims(n)...), tensor.WithBacking(values))
}

// imageTensor views values as images [N,C,H,W].
func imageTensor(s datasets.Shape, values []float32) *tensor.Dense {
	return tensor.New(tensor.WithShape(s.Count, s.Channels, s.Height, s.Width), tensor.WithBacking(values))
}
