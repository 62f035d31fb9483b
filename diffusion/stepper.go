package diffusion

import (
	"fmt"
	"slices"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// stepper is an [update] as a graph, which carries x and the earlier images from run to run.
// Of the model it knows only the outputs that a function gives it.
type stepper struct {
	batch  int
	x      *feed
	past   []nn.Value // earlier images, the newest first
	kept   *feed      // pixels that inpainting keeps
	shares *feed      // for each pixel, of the predicted image and of the kept one
	noise  *feed      // nil unless the kept pixels are blended in with it

	feeds                                             feeds // of each step
	timesteps, imageWeights, nextWeights, pastWeights *feed
	streams                                           []*feed
	memoryWeights                                     *feed // nil if the images themselves are remembered
	blendWeights                                      *feed // of the kept pixels and their noise
	varianceRanges                                    *feed // nil unless the network sets the noise's variance
}

// stepperConfig says what a stepper's graph must be able to do.
type stepperConfig struct {
	shape   []int
	updates []update
	limit   float64 // of the predicted image; 0 for none
	sources int     // of each image's noise
	masked  bool
	blended bool // see [Edit.Blend]
}

// newStepper adds a stepper to a graph. The denoiser returns one output, or several for guidance to weigh, and any learnt variance.
func newStepper(g *nn.Graph, c stepperConfig, denoiser func(x, timesteps nn.Value) ([]nn.Value, nn.Value)) *stepper {
	s := &stepper{batch: c.shape[0], x: &feed{Value: g.Input("x", c.shape...)}}
	s.timesteps = s.feeds.input(g, "timesteps", s.batch)
	outputs, variance := denoiser(s.x.Value, s.timesteps.Value)
	terms := append([]nn.Value{s.x.Value}, outputs...)
	s.imageWeights = s.feeds.input(g, "image weights", s.batch, len(terms))
	image := mix(g, c.limit, s.imageWeights, terms...)
	if c.masked {
		pixels, channels := c.shape[0]*c.shape[1]*c.shape[2], c.shape[3]
		s.kept, s.shares = &feed{Value: g.Input("kept", pixels, channels)}, &feed{Value: g.Input("shares", pixels, 2)}
	}
	if c.masked && !c.blended {
		image = s.keep(g, image, s.kept.Value)
	}

	newest := image
	if slices.ContainsFunc(c.updates, func(u update) bool { return u.remember != [2]float64{} }) {
		s.memoryWeights = s.feeds.input(g, "memory weights", s.batch, 2)
		newest = mix(g, 0, s.memoryWeights, image, s.x.Value)
	}
	s.pastWeights = s.feeds.input(g, "past weights", s.batch, 2)
	for age, newer := 1, newest; age <= maxOrder && remembers(c.updates, age); age++ {
		older := g.Input(fmt.Sprint("past ", age), c.shape...)
		g.Carry(older, mix(g, 0, s.pastWeights, newer, older))
		s.past, newer = append(s.past, older), older
	}
	terms = slices.Concat([]nn.Value{image}, s.past, []nn.Value{s.x.Value})
	if slices.ContainsFunc(c.updates, func(u update) bool { return u.addNoise > 0 }) {
		for i := range c.sources {
			s.streams = append(s.streams, s.feeds.input(g, fmt.Sprint("streams ", i), s.batch, philox.StreamWords))
			terms = append(terms, noiseLike(g, s.x.Value, s.streams[i]))
		}
	}
	if slices.ContainsFunc(c.updates, func(u update) bool { return u.varianceRange != 0 }) {
		s.varianceRanges = s.feeds.input(g, "variance ranges", s.batch, 1, 1, 1)
		widening := g.Map(kernels.Exp, g.Affine(0.5, 0, logVariance(g, variance, s.varianceRanges)))
		for i := len(terms) - len(s.streams); i < len(terms); i++ {
			terms[i] = g.Multiply(terms[i], widening)
		}
	}
	s.nextWeights = s.feeds.input(g, "next weights", s.batch, len(terms))
	next := mix(g, 0, s.nextWeights, terms...)
	if c.masked && c.blended {
		s.noise, s.blendWeights = &feed{Value: g.Input("noise", c.shape...)}, s.feeds.input(g, "blend weights", s.batch, 2)
		next = s.keep(g, next, mix(g, 0, s.blendWeights, s.noise.Value, s.kept.Value))
	}
	g.Carry(s.x.Value, next)
	return s
}

// keep takes each pixel from the painted images or the kept ones, as the masks say.
func (s *stepper) keep(g *nn.Graph, painted, kept nn.Value) nn.Value {
	return g.Reshape(mix(g, 0, s.shares, g.Reshape(painted, s.kept.Shape()...), kept), s.x.Shape()...)
}

// remembers says whether any update needs an image of that age or more.
func remembers(updates []update, age int) bool {
	return slices.ContainsFunc(updates, func(u update) bool {
		return slices.ContainsFunc(u.keepImages[age:], func(weight float64) bool { return weight != 0 })
	})
}

// starts returns the inputs that are set once for each batch.
func (s *stepper) starts() feeds {
	return slices.DeleteFunc(feeds{s.x, s.kept, s.shares, s.noise}, func(f *feed) bool { return f == nil })
}

// start sends a batch to the device. The past has no weight at first, but must be finite.
func (s *stepper) start(plan *nn.Plan) error {
	for _, image := range s.past {
		if err := plan.Set(image, s.x.values); err != nil {
			return err
		}
	}
	return s.starts().send(plan)
}

// step runs an update. sources gives the noise of each image in the batch.
func (s *stepper) step(plan *nn.Plan, u update, step int, guidance float64, sources func(image int) [2]noiseSource) error {
	for i := range s.batch {
		s.timesteps.values[i] = float32(u.level.Timestep)
		guide(s.imageWeights.row(i, s.batch), u.level, guidance)
		if s.varianceRanges != nil {
			s.varianceRanges.values[i] = float32(u.varianceRange)
		}
		if s.memoryWeights != nil {
			convert(s.memoryWeights.row(i, s.batch), u.remember[:])
		}
		if s.blendWeights != nil {
			convert(s.blendWeights.row(i, s.batch), []float64{u.after.Noise, u.after.Signal})
		}
		past := s.pastWeights.row(i, s.batch)
		if u.stays {
			past[0], past[1] = 0, 1
		} else {
			past[0], past[1] = 1, 0
		}
		next := s.nextWeights.row(i, s.batch)
		for age := range 1 + len(s.past) {
			next[age] = float32(u.keepImages[age])
		}
		next[1+len(s.past)] = float32(u.keepX)
		for j, streams := range s.streams {
			source := sources(i)[j]
			source.stream(philox.StepNoise, step).Encode(streams.row(i, s.batch))
			next[2+len(s.past)+j] = float32(u.addNoise * source.weight)
		}
	}
	if err := s.feeds.send(plan); err != nil {
		return err
	}
	return plan.Run()
}

// guide fills the weights that give the predicted image from x and the network's outputs.
// Classifier-free guidance (Ho and Salimans, 2022) has a second output, without the conditions.
func guide(weights []float32, l Level, guidance float64) {
	fromX, fromOutput := l.imageWeights()
	copy(weights, []float32{float32(fromX), float32(fromOutput * guidance), float32(fromOutput * (1 - guidance))})
}
