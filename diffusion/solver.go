package diffusion

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/mote/mote/advice"
)

// Method is a way to reverse the forward process.
type Method string

// The methods.
const (
	DDIM           Method = "ddim"    // Song et al., 2021
	DDPM           Method = "ddpm"    // ancestral sampling, over all timesteps or fewer
	DPM            Method = "dpm++"   // multistep DPM-Solver++ (Lu et al., 2022)
	UniPC          Method = "unipc"   // Zhao et al., 2023, with B(h) = e^h - 1
	Euler          Method = "euler"   // on the probability flow; it takes DDIM's steps
	Heun           Method = "heun"    // Karras et al., 2022; a step runs the network twice
	PNDM           Method = "pndm"    // PLMS (Liu et al., 2022), the usual sampler of Stable Diffusion 1
	EulerAncestral Method = "euler-a" // k-diffusion's; it takes DDPM's steps
	LCM            Method = "lcm"     // multistep consistency sampling (Song et al., 2023), for a distilled model
)

// maxOrder is also the most predicted images that a method remembers.
const maxOrder = 3

// Solver chooses how to sample. [Solver.Resolve] says what its zero fields stand for.
type Solver struct {
	// Method is UniPC if it is empty, or DDIM if Eta or one of diffusers' grids is set.
	Method  Method
	Steps   int
	Spacing Spacing
	// Order is that of DPM or UniPC, from 1 to 3.
	Order int
	// Eta is the share of fresh noise in a step of DDIM or DPM, from 0 to 1.
	// At 1, DPM is SDE-DPM-Solver++.
	Eta float64
	// Correctors is the number of Langevin steps (Song et al., 2021) between one step and
	// the next. Each runs the network once more.
	Correctors int
	// SNR is the size of a Langevin step's drift over that of its noise.
	SNR float64
}

func (m Method) multistep() bool { return m == DPM || m == UniPC }

// meansDDIM says that the solver names no method, and has settings that a user of DDIM would give.
func (s Solver) meansDDIM() bool {
	return s.Method == "" && s.Order == 0 && (s.Eta != 0 || s.Spacing.ofDiffusers())
}

// Resolve returns the solver with its defaults filled in, or says why it cannot work.
// The zero Solver is UniPC of order 2, in 15 steps on the quadratic grid of a [Schedule], or else on the spanning one.
func (s Solver) Resolve(o Objective) (Solver, error) {
	if s.meansDDIM() {
		s.Method = DDIM
	}
	_, discrete := o.(Schedule)
	steps, spacing, most := 20, Spanning, usualTimesteps(o)
	switch s.Method = cmp.Or(s.Method, UniPC); {
	case s.Method == DDPM:
		steps = most
	case s.Method == LCM:
		steps = 4
	case s.Method.multistep():
		steps, s.Order = 15, cmp.Or(s.Order, 2)
		if discrete {
			spacing = Quadratic
		}
	case (s.Method == Euler || s.Method == Heun) && !discrete: // as in diffusers' schedulers for flows and EDM
		spacing = Linspace
	}
	s.Steps, s.Spacing = cmp.Or(s.Steps, min(steps, most)), cmp.Or(s.Spacing, spacing)
	if s.Correctors != 0 {
		s.SNR = cmp.Or(s.SNR, 0.3)
	}
	return s, cmp.Or(s.check(), checkGrid(o, s.Spacing, s.Steps))
}

// usualTimesteps returns those of a schedule, or the number that stands for "all" on a continuous path.
func usualTimesteps(o Objective) int {
	if s, discrete := o.(Schedule); discrete {
		return s.Timesteps
	}
	return DefaultSchedule().Timesteps
}

func (s Solver) check() error {
	err := advice.CheckChoice("the sampler", s.Method, DDIM, DDPM, DPM, UniPC, Euler, EulerAncestral, Heun, PNDM, LCM)
	switch {
	case err != nil:
		return err
	case s.Eta != 0 && s.Method != DDIM && s.Method != DPM:
		return fmt.Errorf("eta belongs to the ddim and dpm++ samplers, not to %s", s.Method)
	case s.Order != 0 && !s.Method.multistep():
		return fmt.Errorf("an order belongs to the dpm++ and unipc samplers, not to %s", s.Method)
	case s.SNR != 0 && s.Correctors == 0:
		return errors.New("the SNR is that of Langevin correctors: ask for some, or leave it out")
	}
	return cmp.Or(
		advice.CheckRange("the order", cmp.Or(s.Order, 1), 1, maxOrder),
		advice.CheckRange("eta", s.Eta, 0, 1),
		advice.CheckRange("the number of correctors", s.Correctors, 0, 100),
		advice.CheckRange("the SNR", s.SNR, 0, 1))
}

// StepCount returns how often the solver runs the network on its way from pure noise,
// or says why it cannot work.
func (s Solver) StepCount(o Objective) (int, error) {
	updates, err := s.updates(o, 1)
	return len(updates), err
}

// updates returns the steps that cross a share of the path, on the side of the clean examples.
func (s Solver) updates(o Objective, share float64) ([]update, error) {
	s, err := s.Resolve(o)
	if err != nil {
		return nil, err
	}
	schedule, discrete := o.(Schedule)
	if !discrete {
		return s.along(o, append(continuousGrid(o, share, s.Spacing, s.Steps), cleanLevel)), nil
	}
	total := int(math.Round(share * float64(schedule.Timesteps)))
	if total == 0 {
		return nil, nil
	}
	grid, end := s.grid(schedule, total, min(s.Steps, total)), cleanLevel
	if s.Method == DDIM && !schedule.SetAlphaToOne {
		end = schedule.Level(0)
	}
	return s.along(o, append(schedule.levels(grid...), end)), nil
}

// Grid returns the timesteps that the solver visits on a schedule, noisiest first, or says why it cannot work.
func (s Solver) Grid(schedule Schedule) ([]int, error) {
	s, err := s.Resolve(schedule)
	if err != nil {
		return nil, err
	}
	return s.grid(schedule, schedule.Timesteps, s.Steps), nil
}

func (s Solver) grid(schedule Schedule, total, steps int) []int {
	// diffusers' multistep schedulers count the clean image as a point of these two grids.
	if s.Method.multistep() && (s.Spacing == Leading || s.Spacing == Linspace) {
		return schedule.gridBelow(total, s.Spacing, min(steps+1, total))[:steps]
	}
	return schedule.gridBelow(total, s.Spacing, steps)
}
