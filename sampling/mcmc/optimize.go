package mcmc

// L-BFGS climbs from several starts. It may stop early on a narrow ridge, so Newton's method then ends the best climb:
// with the gradient g and the Hessian -H, a step is H⁻¹·g, and would gain ½·gᵀ·H⁻¹·g if the density were Gaussian.
//
// The Laplace approximation is that Gaussian, N(mode, H⁻¹), on the scale without bounds. The Pareto shape of
// the ratios of the density to it says how near it is (Yao, Vehtari, Simpson and Gelman, 2018, "Yes, but did it work?").

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/internal/probe"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/internal/pareto"
	"github.com/mote/mote/sampling/mcmc/internal/search"
)

// The kinds of warning from optimising.
const (
	NoMaximum   advice.Kind = "no maximum"
	FlatMaximum advice.Kind = "flat maximum"
	OtherMaxima advice.Kind = "other maxima"
	NotGaussian advice.Kind = "not Gaussian"
)

// Density returns the log-density at a point without bounds, which is -∞ where it is not finite, and its gradient.
func Density(ctx context.Context, device lanes.Runner, m Model, x []float64) (logDensity float64, gradient []float64, err error) {
	return NewEvaluator(device, m).Density(ctx, x)
}

// Evaluator keeps a model's compiled density, for one goroutine to evaluate at many points.
type Evaluator struct{ run *run }

// NewEvaluator returns one that compiles at its first use.
func NewEvaluator(device lanes.Runner, m Model) Evaluator {
	return Evaluator{&run{Options: Options{Chains: DefaultChains}, device: device, model: m, dim: m.Dim()}}
}

// Density is as the function [Density].
func (e Evaluator) Density(ctx context.Context, x []float64) (logDensity float64, gradient []float64, err error) {
	r := e.run
	if len(x) != r.dim || len(x) == 0 {
		return 0, nil, fmt.Errorf("the point has %d coordinates, and the model %d", len(x), r.dim)
	}
	rows, err := r.runBatch(ctx, r.densityProgram(densityKey, r.model, true), [][]float64{x})
	if err != nil {
		return 0, nil, err
	}
	return rows[0][0], rows[0][1:], r.haltAt(ctx, x)
}

// Optimum is the highest point that [Optimize] found.
type Optimum struct {
	Point       []float64 // without bounds
	LogDensity  float64
	Names       []string
	Values      []float64 // by name, with any generated quantities
	Converged   bool
	Evaluations int64
	Warnings    []advice.Warning

	run    *run
	factor *mat.TriDense // U, where H = Uᵀ·U; nil unless that is positive definite
}

// Optimize finds a mode of the model's density, which needs a gradient. Of the options, only Start and Seed count.
// For the mode on the parameters' own scale, the model must leave out the Jacobians of their bounds.
func Optimize(ctx context.Context, device lanes.Runner, m Model, o Options) (*Optimum, error) {
	const starts = 8
	o = Options{Sampler: NUTS, Chains: cmp.Or(len(o.Start), starts), Start: o.Start, Seed: o.Seed}.WithDefaults(m)
	if m.Dim() == 0 {
		return nil, errNoParameter
	} else if err := o.check(m); err != nil {
		return nil, err
	}
	r, err := newRun(ctx, device, m, o)
	if err != nil {
		return nil, err
	}
	s := search.New(r.target(ctx), o.Seed)
	from, err := r.starts(ctx, s)
	if err != nil {
		return nil, err
	}
	peaks, err := s.Climb(from)
	if err != nil {
		return nil, err
	}
	// A mixture or a hierarchy may rise without limit somewhere, and still have a mode.
	var top *Optimum
	for i, peak := range peaks {
		if i > 0 && peak.LogDensity > peaks[i-1].LogDensity-1e-3 {
			continue
		}
		next := &Optimum{run: r, Converged: peak.Converged}
		if err := next.finish(ctx, peak.Point); err != nil {
			return nil, err
		} else if next.Converged {
			top = next
			break
		}
		top = cmp.Or(top, next)
	}
	top.judge(peaks[0].LogDensity, slices.ContainsFunc(peaks, func(p search.Peak) bool {
		return p.Converged && p.LogDensity < top.LogDensity+1 && s.Apart(search.Point{X: top.Point, LogDensity: top.LogDensity}, p.Point)
	}))
	top.Evaluations = r.evaluations
	return top, top.describe(ctx)
}

// finish takes Newton steps for as long as they gain.
func (top *Optimum) finish(ctx context.Context, p search.Point) error {
	const mostSteps, halvings, tolerance, near = 50, 12, 1e-16, 1e-6
	r := top.run
	probes := make([]float64, r.dim)
	for j, x := range p.X {
		probes[j] = 1e-6 * (1 + math.Abs(x))
	}
	for step := 0; step < mostSteps && r.dim <= MaxDense; step++ {
		hessian, err := r.hessian(ctx, p.X, probes)
		if err != nil {
			return err
		}
		var direction []float64
		direction, top.factor = newton(hessian, p.Gradient)
		gain := floats.Dot(direction, p.Gradient) / 2
		top.Converged = gain < near
		if !(gain > tolerance) && step > 0 { // The first probes were a guess.
			break
		}
		xs := make([][]float64, halvings)
		for i := range xs {
			xs[i] = floats.AddScaledTo(make([]float64, r.dim), p.X, math.Ldexp(1, -i), direction)
		}
		trials, err := r.evaluate(ctx, xs)
		if err != nil {
			return err
		}
		if !trials[halvings-1].Possible() { // The climb has come to a wall.
			if err := r.haltAt(ctx, xs[halvings-1]); err != nil {
				return err
			}
		}
		next := slices.MaxFunc(trials, func(a, b search.Point) int { return cmp.Compare(a.LogDensity, b.LogDensity) })
		if next.LogDensity > p.LogDensity {
			p = next
		} else if step > 0 {
			break
		}
	}
	top.Point, top.LogDensity = p.X, p.LogDensity
	return nil
}

// hessian returns H by central differences of the gradient, and fits the probes to its diagonal.
func (r *run) hessian(ctx context.Context, x, probes []float64) (*mat.SymDense, error) {
	const share = 1e-4 // of a standard deviation, or of the coordinate where that is less
	points := probe.Append(nil, x, probes)
	sides, err := r.evaluate(ctx, slices.Collect(slices.Chunk(points, r.dim)))
	if err != nil {
		return nil, err
	}
	var gradients []float64
	for _, side := range sides {
		gradients = append(gradients, side.Gradient...)
	}
	floats.Scale(-1, gradients)
	h := probe.Hessian(r.dim, points, gradients)
	for j := range r.dim {
		if sd := 1 / math.Sqrt(h.At(j, j)); sd > 0 {
			probes[j] = max(share*min(sd, 1+math.Abs(x[j])), 1e-12*math.Abs(x[j]))
		}
	}
	return h, nil
}

// newton returns H⁻¹·g, and the factor of H. If H is not positive definite there is none, and the step is Marquardt's.
func newton(h *mat.SymDense, gradient []float64) (direction []float64, factor *mat.TriDense) {
	const singular = 1e-9 // The differences cannot tell so small a share of a coordinate's curvature from none.
	dim := len(gradient)
	direction = slices.Repeat([]float64{math.NaN()}, dim)
	for damping := 0.0; damping < 1e6; damping = max(1e3*damping, 1e-6) {
		damped := mat.NewSymDense(dim, slices.Clone(h.RawSymmetric().Data))
		for j := range dim {
			damped.SetSym(j, j, h.At(j, j)+damping*(math.Abs(h.At(j, j))+singular))
		}
		var cholesky mat.Cholesky
		if !cholesky.Factorize(damped) {
			continue
		}
		u, definite := &mat.TriDense{}, damping == 0
		cholesky.UTo(u)
		for j := range dim {
			definite = definite && u.At(j, j)*u.At(j, j) > singular*h.At(j, j)
		}
		if !definite && damping == 0 {
			continue
		} else if definite {
			factor = u
		}
		copy(direction, gradient)
		blas64.Trsv(blas.Trans, u.RawTriangular(), vectorOf(direction))
		blas64.Trsv(blas.NoTrans, u.RawTriangular(), vectorOf(direction))
		break
	}
	return direction, factor
}

func vectorOf(x []float64) blas64.Vector { return blas64.Vector{N: len(x), Data: x, Inc: 1} }

func (top *Optimum) judge(highest float64, several bool) {
	warn := func(kind advice.Kind, format string, args ...any) {
		top.Warnings = append(top.Warnings, advice.Warnf(kind, format, args...))
	}
	const unbounded = "The density may rise without limit, as it does when a hierarchy's scale or a mixture's variance shrinks to 0"
	switch {
	case !top.Converged:
		warn(NoMaximum, "No maximum was found, and these values are only where the climb ended. %s. Draw from the posterior instead.", unbounded)
	case highest > top.LogDensity+1:
		warn(NoMaximum, "This is only a local maximum: another climb went higher, and found no top. %s.", unbounded)
	case top.factor == nil && top.run.dim <= MaxDense:
		warn(FlatMaximum, "The density is flat or has a corner in some direction, so other values may fit as well. "+
			"Check that the data and the priors fix every parameter.")
	}
	if top.Converged && several {
		warn(OtherMaxima, "The density has several maxima, and this is the highest that %d starts reached. Try another %v, or choose one with %v.",
			top.run.Chains, advice.Option("Seed"), advice.Option("Start"))
	}
}

func (top *Optimum) describe(ctx context.Context) error {
	r := top.run
	rows, err := r.report(ctx, [][]float64{top.Point})
	if err != nil {
		return err
	}
	row := slices.Concat(rows[0], make([]float64, len(StatNames)))
	result, err := Replay(ctx, r.device, r.model, Block{Chains: 1, Draws: 1, Width: len(row), Values: row}, Options{Seed: r.Seed})
	if err != nil {
		return err
	}
	top.Names, top.Values = result.Names, result.Draws.Float64s()
	return nil
}

// Laplace draws from the Gaussian that fits the density at the optimum, as one chain, and returns the Pareto k of
// the ratios between the two. The model must have its Jacobians. Of the options, only Draws and those of [Replay] count.
func (top *Optimum) Laplace(ctx context.Context, o Options) (result *Result, k float64, err error) {
	r := top.run
	o = o.WithDefaults(r.model)
	if r.dim > MaxDense {
		return nil, 0, fmt.Errorf("a Laplace approximation takes at most %d parameters, and the model has %d; use NUTS", MaxDense, r.dim)
	} else if !top.Converged || top.factor == nil {
		return nil, 0, errors.New("the density has no peak that curves down in every direction, so it has no Laplace approximation; " +
			"give every parameter a prior, write any hierarchy in non-centred form, or use NUTS")
	} else if err := advice.Within("Draws", o.Draws, pareto.FewestDraws, MaxIterations); err != nil {
		return nil, 0, err
	}
	b := Block{Chains: 1, Draws: o.Draws, Width: len(r.model.Names()) + len(StatNames)}
	if b.Values, err = memory.Floats("the draws", b.Draws*b.Width); err != nil {
		return nil, 0, err
	}
	ratios := make([]float64, 0, o.Draws)
	for rows := range slices.Chunk(b.Values, search.MaxBatch(r.dim)*b.Width) {
		xs := make([][]float64, len(rows)/b.Width)
		for i := range xs {
			x, logDensity := top.draw(o.Seed, len(ratios))
			xs[i], ratios = x, append(ratios, -logDensity)
		}
		points, err := r.evaluate(ctx, xs)
		if err != nil {
			return nil, 0, err
		}
		if err := r.haltAt(ctx, xs...); err != nil {
			return nil, 0, err
		}
		reported, err := r.report(ctx, xs)
		if err != nil {
			return nil, 0, err
		}
		for i, p := range points {
			copy(rows[i*b.Width:], append(slices.Clip(reported[i]), p.LogDensity))
			ratios[len(ratios)-len(xs)+i] += p.LogDensity
		}
	}
	if result, err = Replay(ctx, r.device, r.model, b, o); err != nil {
		return nil, 0, err
	}
	k, warnings := judgeRatios(ratios)
	result.Warnings = slices.Concat(top.Warnings, warnings)
	return result, k, nil
}

// draw returns mode + U⁻¹·z for a standard normal z, and its log-density up to a constant.
func (top *Optimum) draw(seed uint64, number int) (x []float64, logDensity float64) {
	random := philox.Stream{Seed: seed, Purpose: philox.Approximations, Item: uint32(number)}.Rand()
	x = make([]float64, len(top.Point))
	for j := range x {
		x[j] = random.NormFloat64()
	}
	logDensity = -floats.Dot(x, x) / 2
	blas64.Trsv(blas.NoTrans, top.factor.RawTriangular(), vectorOf(x))
	floats.Add(x, top.Point)
	return x, logDensity
}

// judgeRatios returns the Pareto k of some log-ratios, which is NaN if they are so even that their tail is only rounding.
func judgeRatios(ratios []float64) (k float64, warnings []advice.Warning) {
	const even = 0.01
	if outside := floats.Count(func(x float64) bool { return x == impossible }, ratios); outside > 0 {
		return math.Inf(1), []advice.Warning{advice.Warnf(NotGaussian, "%d of the %d draws are impossible under the model, "+
			"so the Laplace approximation is poor. Declare the parameters' bounds, or use NUTS.", outside, len(ratios))}
	} else if floats.Max(ratios)-floats.Min(ratios) < even {
		return math.NaN(), nil
	}
	k = pareto.Smooth(ratios)
	if limit := pareto.Limit(len(ratios)); k > limit {
		warnings = append(warnings, advice.Warnf(NotGaussian, "The posterior is far from Gaussian: Pareto k is %.2f, and should be under %.2f. "+
			"Do not trust the Laplace approximation: use NUTS.", k, limit))
	}
	return k, warnings
}
