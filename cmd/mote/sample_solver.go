package main

import (
	"cmp"
	"fmt"

	"github.com/mote/mote/diffusion"
)

// solverFlags choose a sampler, for every command that draws images.
type solverFlags struct {
	Sampler    *string  `placeholder:"NAME" enum:"unipc,dpm++,ddim,ddpm" help:"unipc (the default), dpm++, ddim, or ancestral ddpm."`
	Steps      *int     `placeholder:"N" help:"Denoising steps (default: 15; 20 for ddim; all for ddpm)."`
	Order      *int     `placeholder:"2" help:"Order of dpm++ or unipc, from 1 to 3."`
	Eta        *float64 `placeholder:"0" help:"Share of fresh noise in ddim or dpm++, from 0 to 1. Without --sampler it means ddim."`
	Spacing    *string  `placeholder:"NAME" enum:"quadratic,spanning,logsnr,karras,trailing,leading,linspace" help:"Grid of timesteps: quadratic, spanning, logsnr or karras; or diffusers' trailing, leading or linspace, which without --sampler mean ddim."`
	Correctors *int     `placeholder:"0" help:"Langevin steps between one step and the next."`
	SNR        *float64 `name:"snr" placeholder:"0.3" help:"Signal-to-noise ratio of a Langevin step, which sets its size."`
}

// solver returns the flags as they were given.
func (f solverFlags) solver() diffusion.Solver {
	s := diffusion.Solver{
		Method: diffusion.Method(valueOr(f.Sampler, "")), Steps: valueOr(f.Steps, 0), Spacing: diffusion.Spacing(valueOr(f.Spacing, "")),
		Order: valueOr(f.Order, 0), Eta: valueOr(f.Eta, 0), Correctors: valueOr(f.Correctors, 0), SNR: valueOr(f.SNR, 0),
	}
	if f.Eta != nil && f.Sampler == nil && f.Order == nil { // a Solver cannot tell --eta 0 from none
		s.Method = diffusion.DDIM
	}
	return s
}

// check refuses the zeros that a Solver would take for its defaults.
func (f solverFlags) check() error {
	return cmp.Or(positive("--steps", f.Steps), positive("--order", f.Order), positive("--snr", f.SNR))
}

// describeSolver names a resolved solver that runs the network so often.
func describeSolver(s diffusion.Solver, runs int) string {
	if s.Correctors == 0 || runs == 0 {
		return fmt.Sprintf("%s of %s", plural(runs, "step"), s.Method)
	}
	steps := (runs + s.Correctors) / (1 + s.Correctors)
	return fmt.Sprintf("%s of %s and %s", plural(steps, "step"), s.Method, plural(runs-steps, "Langevin step"))
}
