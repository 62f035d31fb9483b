package diffusion

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gorgonia.org/tensor"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/ranks"
)

// SampleOptions says what to draw. Image i depends on these and on i, but not on
// Count, Batch or Ranks.
type SampleOptions struct {
	Count int
	Solver
	// Class is that of every image. If it is nil, image i is of class i mod Model.Classes.
	Class *int
	// Classes, in place of Class, gives image i class i mod their number.
	Classes []int
	// Prompts gives image i prompt i mod their number. If there are none, a model that
	// reads text takes its examples.
	Prompts []string
	// Negative is the prompt that guidance moves away from, in place of the empty one.
	Negative string
	// Guidance is the weight of classifier-free guidance. 1 is none, and nil is [Model.Guidance].
	Guidance *float64
	Seed     uint64
	// Noise, if set, replaces the starting noise: float32 [Count,C,H,W]. If the model has a
	// Size, the noise is of that size, and the seed fills the margin, or of the U-Net's sample size.
	Noise *tensor.Dense
	// Given is what a model of pairs sees: float32 [N, Model.Given.Shape…]. Image i takes the one at i mod N.
	Given *tensor.Dense
	// Edit, if set, starts from pictures.
	Edit *Edit
	// Path, if set, replaces the solver's grid and the edit's strength.
	Path *Path
	// Walk, if set, interpolates between seeds.
	Walk *Walk
	// Batch is the most images to denoise at once; 0 to suit the model.
	Batch int
	// Ranks, if set, share the work. Each gives the same model and options, and Batch is for
	// each. Rank 0 gets all the images, as one process would draw them, and the others get none.
	Ranks *ranks.Group

	// Progress, if set, is told how many steps of single images are done.
	Progress func(done, total int)
	// Watch, if set, sees each batch before the first step (step 0) and after each.
	// first is the index of the batch's first image.
	Watch func(step, first int, batch *tensor.Dense) error
}

// Path lists the levels of a run one by one.
type Path struct {
	// Start says how much of the noise, and of any picture, x begins with.
	Start Level
	// Levels fall in noise. The network runs at all but the last.
	Levels []Level
}

func (o SampleOptions) guidance(m *Model) float64 {
	switch {
	case o.Guidance != nil:
		return *o.Guidance
	case m.Guidable:
		return cmp.Or(m.Guidance, 1)
	}
	return 1
}

// classes returns those that the images take in turn, or nil if they take all the model's.
func (o SampleOptions) classes() []int {
	if o.Class != nil {
		return []int{*o.Class}
	}
	return o.Classes
}

// ClassOf returns the class of image i, for a model that has classes.
func (o SampleOptions) ClassOf(m *Model, i int) int { return classOfItem(m, o.classes(), o.item(i)) }

// Check says why the options, apart from their tensors, do not suit a model, if they do not.
func (o SampleOptions) Check(m *Model) error {
	classes, guidance := o.classes(), o.guidance(m)
	unknown := slices.IndexFunc(classes, func(class int) bool { return class < 0 || class >= m.Classes })
	switch {
	case o.Class != nil && o.Classes != nil:
		return errors.New("give one class or a list of them, not both")
	case len(classes) > 0 && m.Classes == 0:
		return errors.New("this model has no classes: leave the class out")
	case unknown >= 0:
		return fmt.Errorf("this model has no class %d: its classes are 0 to %d", classes[unknown], m.Classes-1)
	case m.Text == nil && m.contextWidth() > 0:
		return errors.New("this model has cross-attention and no text encoder that mote runs: give a file of embeddings")
	case m.Text == nil && (len(o.Prompts) > 0 || o.Negative != ""):
		return errors.New("this model was not trained on captions: leave the prompt out")
	case guidance == 1 && o.Negative != "":
		return errors.New("a negative prompt acts only through guidance: give a guidance above 1")
	case guidance != 1 && m.Text != nil && !m.Guidable:
		return errors.New("guidance needs the empty prompt, and this model records none: leave the guidance out")
	case guidance != 1 && m.Classes == 0 && m.Text == nil:
		return errors.New("guidance needs a model with classes, and this one has none: leave the guidance out")
	case guidance != 1 && !m.Guidable:
		return errors.New(`guidance needs an embedding row for "no class", and this model records none: leave the guidance out`)
	case o.Walk != nil && o.Noise != nil:
		return errors.New("interpolation makes its noise from seeds: leave the noise out")
	}
	_, err := o.Resolve(m)
	for i := 0; err == nil && i < len(o.Prompts); i++ {
		err = m.Text.Check(o.Prompts[i])
	}
	if err == nil && o.Negative != "" {
		err = m.Text.Check(o.Negative)
	}
	if o.Edit != nil {
		err = cmp.Or(err, advice.CheckRange("the strength", o.Edit.Strength, 0, 1))
	}
	return cmp.Or(err, o.Walk.check(),
		advice.CheckRange("the number of images", o.Count, 1, math.MaxInt32),
		advice.CheckRange("the batch", o.Batch, 0, math.MaxInt32),
		advice.CheckRange("the guidance", guidance, 0, mostGuidance))
}

func (o SampleOptions) checkNoise(m *Model) error {
	if o.Noise == nil {
		return nil
	}
	want, canvas := append(tensor.Shape{o.Count}, m.codeShape()...), m.frame().canvas
	fits := slices.Equal(o.Noise.Shape(), want) || slices.Equal(o.Noise.Shape(), tensor.Shape{o.Count, m.channels(), canvas.Height, canvas.Width})
	if o.Noise.Dtype() != tensor.Float32 || !fits {
		return fmt.Errorf("the noise must be float32 %v, not %v %v", want, o.Noise.Dtype(), o.Noise.Shape())
	}
	return nil
}

// StepCount returns how often the network runs for each image, or says why the solver cannot work.
func (o SampleOptions) StepCount(m *Model) (int, error) {
	updates, err := o.updates(m)
	return len(updates), err
}

// Resolve is [Solver.Resolve], but for the defaults of inpainting and of floats. A painted part comes to fit
// the kept part only if its noise is renewed, again and again. Floats may have detail far finer than a pixel's
// 256 levels, so their grid goes all the way down.
func (o SampleOptions) Resolve(m *Model) (Solver, error) {
	s := o.Solver
	if m.Floats && (s.Method.multistep() || s.Method == "" && !s.meansDDIM()) {
		s.Spacing, s.Steps = cmp.Or(s.Spacing, LogSNR), cmp.Or(s.Steps, min(30, usualTimesteps(m.Process())))
	}
	if o.Edit.masked() {
		if s.Method == "" && !s.meansDDIM() {
			s.Method, s.Eta, s.Correctors = DPM, cmp.Or(s.Eta, 1), cmp.Or(s.Correctors, 2)
		}
		if s.Correctors != 0 {
			s.SNR = cmp.Or(s.SNR, 1)
		}
	}
	return s.Resolve(m.Process())
}

func (o SampleOptions) updates(m *Model) ([]update, error) {
	s, err := o.Resolve(m)
	if err != nil {
		return nil, err
	}
	process := m.Process()
	if o.Path != nil {
		if len(o.Path.Levels) == 0 {
			return nil, errors.New("a path needs at least the level at which it ends")
		}
		return s.along(process, o.Path.Levels), nil
	}
	if schedule, discrete := process.(Schedule); discrete && o.Edit.masked() {
		schedule.SetAlphaToOne = true // or the kept pixels would keep some noise
		process = schedule
	}
	return s.updates(process, o.Edit.share())
}
