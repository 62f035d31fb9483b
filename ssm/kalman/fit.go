package kalman

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
)

// Part names a part of a model, as its file does.
type Part string

// The parts that can be estimated. A covariance keeps its structure: variables that start
// unlinked stay so, and what has no variance at the start gets none.
const (
	Transition        Part = "transition"
	Observation       Part = "observation"
	ProcessNoise      Part = "process_noise"
	ProcessScale      Part = "process_scale" // one factor on the whole of ProcessNoise
	ObservationNoise  Part = "observation_noise"
	InitialMean       Part = "initial_mean"
	InitialCovariance Part = "initial_covariance"
	Control           Part = "control"
	StateOffset       Part = "state_offset"
	ObservationOffset Part = "observation_offset"
)

// Parts lists them all.
func Parts() []Part {
	return []Part{Transition, Observation, ProcessNoise, ProcessScale, ObservationNoise, InitialMean, InitialCovariance, Control, StateOffset, ObservationOffset}
}

// Method is a way to find the maximum of the likelihood.
type Method string

// The methods.
const (
	Direct Method = "ml" // BFGS, with the gradient's models as one batch
	EM     Method = "em" // slower near the maximum, but its cost does not grow with the parameters
)

// FitOptions adjusts [Fit].
type FitOptions struct {
	// Free lists the parts to estimate; the others are held. Nil is the two noises.
	Free []Part
	// Method is by default Direct for up to 40 parameters, and EM beyond.
	Method Method
	ssm.Limits
}

// Estimate is a fitted model.
type Estimate struct {
	Model  Model
	Method Method
	ssm.Report
}

// fitter is one call of Fit.
type fitter struct {
	FitOptions
	device  lanes.Runner
	engines map[int]*Engine // by their number of models
	data    Data
	order   []int
	gaps    gaps
	Estimate
}

func (f *fitter) engine(models ...Model) *Engine {
	if f.engines[len(models)] == nil {
		f.engines[len(models)] = newEngine(f.device)
	}
	return f.engines[len(models)].use(models...)
}

func (f *fitter) frees(p Part) bool { return slices.Contains(f.Free, p) }

// Fit estimates one model from all the series together.
func Fit(ctx context.Context, device lanes.Runner, data Data, start Model, options FitOptions) (Estimate, error) {
	if options.Limits = recur.WithDefaults(options.Limits); options.Free == nil {
		options.Free = []Part{ProcessNoise, ObservationNoise}
	}
	e, err := New(device, start)
	if err != nil {
		return Estimate{}, err
	}
	scores, err := e.Score(ctx, data)
	f := &fitter{FitOptions: options, device: device, engines: map[int]*Engine{1: e}, data: data}
	if err := cmp.Or(err, f.check(start)); err != nil {
		return Estimate{}, err
	}
	if err := scores.Err(); err != nil {
		return Estimate{}, fmt.Errorf("cannot fit %w", err)
	}
	f.order, f.gaps, f.Model = recur.Canonical(data.Series), make(gaps, data.Count()), f.complete(start)
	if f.Steps, f.Parameters = recur.Observed(data.Series), len(f.coordinates(f.Model)); f.Steps == 0 || f.Parameters == 0 {
		return Estimate{}, errors.New("there is nothing to fit: every value is missing, or no parameter is free")
	}
	if f.Estimate.Method = Direct; options.Method == EM || options.Method == "" && f.Parameters > 40 {
		f.Estimate.Method = EM
	}
	err = f.search(ctx)
	if f.Steps*data.Dim < f.Parameters+start.diffuseStates()*data.Count() {
		f.Warnings = append(f.Warnings, "there are fewer observations than unknowns, so the estimates mean little")
	}
	for i := range data.Dim {
		if f.Model.freshVariance(i) < 1e-16*start.freshVariance(i) {
			f.Warnings = append(f.Warnings, fmt.Sprintf("the noises of column %d collapsed to zero: the model predicts it exactly, so the likelihood has no maximum", i+1))
		}
	}
	return f.Estimate, err
}

func (f *fitter) search(ctx context.Context) error {
	for {
		run := map[Method]func(context.Context) error{Direct: f.direct, EM: f.em}[f.Estimate.Method]
		if err := run(ctx); err != nil || f.Stop != ssm.Converged {
			return err
		}
		if moved, err := f.leap(ctx); err != nil || !moved {
			return err
		}
		f.Stop = ""
	}
}

// leap tries each free variance at 10², 10⁴, … times its size, and moves to the best if that
// gains. Both methods stall at a variance that is far too small, where the likelihood is flat.
func (f *fitter) leap(ctx context.Context) (moved bool, err error) {
	for _, part := range f.Free {
		c := f.Model.covariance(part)
		for i := 0; c != nil && i < c.RawMatrix().Rows && (i == 0 || part != ProcessScale); i++ {
			if c.At(i, i) == 0 && part != ProcessScale {
				continue
			}
			models := []Model{f.Model}
			for power := 1; power <= 15; power++ {
				m := f.Model.clone()
				deviation := func(j int) float64 {
					if j == i || part == ProcessScale {
						return math.Pow10(power)
					}
					return 1
				}
				m.covariance(part).Apply(func(j, k int, v float64) float64 { return v * (deviation(j) * deviation(k)) }, m.covariance(part))
				if m.Check() == nil {
					models = append(models, m)
				}
			}
			costs, err := f.costs(ctx, models...)
			if err != nil {
				return false, err
			}
			if best := floats.MinIdx(costs); costs[best] < costs[0]-10*f.Tolerance {
				f.Model, f.LogLikelihood, moved = models[best], -costs[best]*float64(f.Steps), true
			}
		}
	}
	return moved, nil
}

// freshVariance returns what one step's noises add to an observation's variance.
func (m Model) freshVariance(i int) float64 {
	return m.ObservationNoise.At(i, i) + mat.Inner(m.Observation.RowView(i), m.ProcessNoise, m.Observation.RowView(i))
}

func (f *fitter) check(m Model) error {
	err := config.OneOf("the method", f.FitOptions.Method, Direct, EM, "")
	for _, p := range f.Free {
		err = cmp.Or(err, config.OneOf("a part to fit", p, Parts()...))
	}
	switch {
	case f.frees(ProcessNoise) && f.frees(ProcessScale):
		return errors.New("fit process_noise or process_scale, not both")
	case f.frees(Control) && m.Control == nil:
		return errors.New("the model has no control matrix to fit")
	case m.diffuse() && (f.frees(InitialMean) || f.frees(InitialCovariance) || f.frees(Observation) || f.frees(Transition)):
		// Shrinking either matrix toward a singular one raises the diffuse likelihood without end.
		return errors.New("with a diffuse start only the noises, the control and the offsets can be fitted: give an initial covariance")
	}
	return err
}

// complete gives the free parts that are nil their zeros.
func (f *fitter) complete(m Model) Model {
	s := m.sizes()
	for part, vector := range map[Part]*[]float64{InitialMean: &m.InitialMean, StateOffset: &m.StateOffset, ObservationOffset: &m.ObservationOffset} {
		if n := s.states; f.frees(part) {
			if part == ObservationOffset {
				n = s.seen
			}
			*vector = orZeros(*vector, n)
		}
	}
	return m
}

// blocks returns, for each variable of a covariance, the first one that it is linked to by any chain.
func blocks(c *mat.Dense) []int {
	labels := recur.Range(c.RawMatrix().Rows)
	for i := range labels {
		for j := range i {
			if low, high := min(labels[i], labels[j]), max(labels[i], labels[j]); c.At(i, j) != 0 && low != high {
				for k := range labels {
					if labels[k] == high {
						labels[k] = low
					}
				}
			}
		}
	}
	return labels
}

// clone returns a model that shares no number with m.
func (m Model) clone() Model {
	for _, matrix := range []**mat.Dense{&m.Transition, &m.Observation, &m.ProcessNoise, &m.ObservationNoise, &m.InitialCovariance, &m.Control} {
		if *matrix != nil {
			*matrix = mat.DenseCopyOf(*matrix)
		}
	}
	m.InitialMean, m.StateOffset, m.ObservationOffset = slices.Clone(m.InitialMean), slices.Clone(m.StateOffset), slices.Clone(m.ObservationOffset)
	return m
}
