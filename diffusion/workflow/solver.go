package workflow

import (
	"cmp"
	"fmt"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/optional"
	"github.com/mote/mote/internal/phrase"
)

// SolverOptions are the fields of a [diffusion.Solver], where a zero that is given overrules a default.
type SolverOptions struct {
	Sampler    *diffusion.Method
	Steps      *int
	Order      *int
	Eta        *float64 // Without Sampler or Order it means DDIM.
	Spacing    *diffusion.Spacing
	Correctors *int
	SNR        *float64
}

func (o SolverOptions) solver() diffusion.Solver {
	s := diffusion.Solver{
		Method: optional.Or(o.Sampler, ""), Steps: optional.Or(o.Steps, 0), Spacing: optional.Or(o.Spacing, ""),
		Order: optional.Or(o.Order, 0), Eta: optional.Or(o.Eta, 0), Correctors: optional.Or(o.Correctors, 0), SNR: optional.Or(o.SNR, 0),
	}
	if o.Eta != nil && o.Sampler == nil && o.Order == nil {
		s.Method = diffusion.DDIM
	}
	return s
}

// check refuses the zeros that a Solver would take for its defaults.
func (o SolverOptions) check() error {
	return cmp.Or(advice.Positive("Steps", o.Steps), advice.Positive("Order", o.Order), advice.Positive("SNR", o.SNR))
}

// describeDrawing says how many images a resolved solver draws, by running the network so often for each.
func describeDrawing(o diffusion.SampleOptions, noun string, runs int) string {
	images := "Drawing " + phrase.Count(o.Count, noun)
	if o.Method == diffusion.Heun {
		return fmt.Sprintf("%s by %s, in %s of the network", images, o.Method, phrase.Count(runs, "run"))
	}
	if o.Correctors == 0 || runs == 0 {
		return fmt.Sprintf("%s in %s of %s", images, phrase.Count(runs, "step"), o.Method)
	}
	steps := (runs + o.Correctors) / (1 + o.Correctors)
	return fmt.Sprintf("%s in %s of %s and %s", images, phrase.Count(steps, "step"), o.Method, phrase.Count(runs-steps, "Langevin step"))
}

// networkSeconds is about how long one core takes for so many runs of a model on one image.
func networkSeconds(m *diffusion.Model, runs int) float64 {
	const secondsOfOne = 1e-12 // for each parameter and pixel
	return secondsOfOne * m.Work() * float64(runs)
}
