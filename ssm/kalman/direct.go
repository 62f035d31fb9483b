package kalman

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"

	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
)

// A coordinate moves one number of a draft, by an amount on the scale of 1.
type coordinate func(d *draft, by float64)

// draft is a model whose covariances are still root·factor·factorᵀ·rootᵀ, where root is
// the starting model's. So every point is a valid model, and units do not matter.
type draft struct {
	Model
	factors map[Part]*mat.Dense
}

func (m *Model) covariance(p Part) *mat.Dense {
	return map[Part]*mat.Dense{ProcessNoise: m.ProcessNoise, ProcessScale: m.ProcessNoise, ObservationNoise: m.ObservationNoise, InitialCovariance: m.InitialCovariance}[p]
}

func (m *Model) numbers(p Part) []float64 {
	if matrix := map[Part]*mat.Dense{Transition: m.Transition, Observation: m.Observation, Control: m.Control}[p]; matrix != nil {
		return matrix.RawMatrix().Data
	}
	return map[Part][]float64{InitialMean: m.InitialMean, StateOffset: m.StateOffset, ObservationOffset: m.ObservationOffset}[p]
}

func (f *fitter) coordinates(m Model) (all []coordinate) {
	m = m.clone()
	for _, part := range Parts() {
		if !f.frees(part) {
			continue
		}
		for i := range m.numbers(part) {
			unit := unit(m, part, i)
			all = append(all, func(d *draft, by float64) { d.numbers(part)[i] += by * unit })
		}
		c := m.covariance(part)
		if part == ProcessScale {
			all = append(all, func(d *draft, by float64) { d.factors[part].Scale(1+by, d.factors[part]) })
		} else if c != nil {
			_, variances := recur.LDL(c)
			labels := blocks(c)
			for k := range len(labels) * len(labels) {
				if i, j := k/len(labels), k%len(labels); j <= i && labels[i] == labels[j] && variances[i] > 0 && variances[j] > 0 {
					all = append(all, func(d *draft, by float64) { d.factors[part].Set(i, j, d.factors[part].At(i, j)+by) })
				}
			}
		}
	}
	return all
}

// unit returns about how large the i-th number of a part might be.
func unit(m Model, part Part, i int) float64 {
	s := m.sizes()
	state := func(i int) float64 {
		return math.Sqrt(cmp.Or(m.ProcessNoise.At(i, i), mat.Max(m.ProcessNoise), mat.Max(m.ObservationNoise), 1))
	}
	seen := func(i int) float64 { return math.Sqrt(cmp.Or(m.ObservationNoise.At(i, i), mat.Max(m.ProcessNoise), 1)) }
	switch part {
	case Transition:
		return 0.1 * state(i/s.states) / state(i%s.states)
	case Observation:
		return 0.1 * seen(i/s.states) / state(i%s.states)
	case Control:
		return state(i / s.inputs)
	case ObservationOffset:
		return seen(i)
	}
	return state(i)
}

func (f *fitter) at(centre Model, coordinates []coordinate, x []float64) Model {
	d := &draft{centre.clone(), map[Part]*mat.Dense{}}
	for _, part := range f.Free {
		if c := d.covariance(part); c != nil {
			n, _ := c.Dims()
			d.factors[part] = identity(n)
		}
	}
	for i, move := range coordinates {
		move(d, x[i])
	}
	for part, factor := range d.factors {
		c := d.covariance(part)
		factor.Mul(recur.Root(c), factor)
		c.Mul(factor, factor.T())
		recur.Symmetrise(c)
	}
	return d.Model
}

// costs returns minus the log-likelihood for each step, of each model.
func (f *fitter) costs(ctx context.Context, models ...Model) ([]float64, error) {
	var series []int
	for _, i := range f.order { // neighbours share a series, which is read from memory once
		series = append(series, slices.Repeat([]int{i}, len(models))...)
	}
	ofLane := slices.Repeat(recur.Range(len(models)), len(f.order))
	b, costs := newBatch(f.data, series, ofLane), make([]float64, len(models))
	b.gaps = f.gaps
	scores, err := f.engine(models...).run(ctx, b, score, MeansOnly)
	for lane, l := range scores.LogLikelihoods {
		costs[ofLane[lane]] -= l / float64(f.Steps)
	}
	return costs, err
}

// direct runs BFGS, and again from where it ends until that gains nothing: coordinates
// suit only the model that they are centred on.
func (f *fitter) direct(ctx context.Context) error {
	costs, err := f.costs(ctx, f.Model)
	f.LogLikelihood = -costs[0] * float64(f.Steps)
	for f.Trace = append(f.Trace, f.LogLikelihood); err == nil && f.Stop == ""; {
		before := f.LogLikelihood
		switch err = f.climb(ctx); {
		case len(f.Trace) > f.Iterations:
			f.Stop = ssm.Capped
		case f.LogLikelihood-before <= f.Tolerance*float64(f.Steps):
			f.Stop = ssm.Converged
		}
	}
	return err
}

func (f *fitter) climb(ctx context.Context) (failure error) {
	centre, coordinates := f.Model, f.coordinates(f.Model)
	costs := func(points ...[]float64) []float64 {
		var models []Model
		for _, x := range points {
			models = append(models, f.at(centre, coordinates, x))
		}
		costs, err := f.costs(ctx, models...)
		failure = cmp.Or(failure, err)
		return costs
	}
	const h, wall = 1e-5, 1e30 // a line search needs finite values
	level := 0                 // how many points in a row have been as good as the best: a line search among them sees only rounding
	problem := optimize.Problem{
		Func: func(x []float64) float64 {
			cost := min(costs(x)[0], wall)
			if level++; math.Abs(cost+f.LogLikelihood/float64(f.Steps)) > f.Tolerance/100 {
				level = 0
			}
			return cost
		},
		Grad: func(gradient, x []float64) {
			points := make([][]float64, 2*len(x))
			for i := range points {
				points[i] = slices.Clone(x)
				points[i][i/2] += h * float64(1-i%2*2)
			}
			for i, pair := range slices.Collect(slices.Chunk(costs(points...), 2)) {
				gradient[i] = (min(pair[0], wall) - min(pair[1], wall)) / (2 * h)
			}
		},
		Status: func() (optimize.Status, error) {
			if level > 3 {
				return optimize.FunctionConvergence, failure
			}
			return optimize.NotTerminated, failure
		},
	}
	settings := &optimize.Settings{
		GradientThreshold: 1e-9, Converger: &optimize.FunctionConverge{Absolute: f.Tolerance / 100, Iterations: 2},
		MajorIterations: f.Iterations + 2 - len(f.Trace),
		Recorder: recorder(func(at *optimize.Location) {
			if l := -at.F * float64(f.Steps); l > f.LogLikelihood && failure == nil {
				if m := f.at(centre, coordinates, at.X); m.Check() == nil {
					f.Model, f.LogLikelihood, f.Trace = m, l, append(f.Trace, l)
					f.Progress(len(f.Trace)-1, l)
				}
			}
		}),
	}
	if len(coordinates) > 0 {
		// Its own errors say that rounding has stopped a line search; the best point so far is on record.
		_, _ = optimize.Minimize(problem, make([]float64, len(coordinates)), settings, &optimize.BFGS{})
	}
	return failure
}

// recorder is told of each point that the optimiser accepts.
type recorder func(*optimize.Location)

func (recorder) Init() error { return nil }

func (r recorder) Record(at *optimize.Location, op optimize.Operation, _ *optimize.Stats) error {
	if op == optimize.MajorIteration || op == optimize.PostIteration {
		r(at)
	}
	return nil
}
