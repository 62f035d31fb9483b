package draw

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/sampling/internal/source"
	"github.com/mote/mote/sampling/qmc"
)

// sampler is something to draw from.
type sampler struct {
	title            string
	dim              int
	vector, discrete bool
	sample           func(ctx context.Context, device lanes.Runner, seed uint64, n int) (*tensor.Dense, error)
	// Each of these is nil where it is not known.
	logDensities func(ctx context.Context, device lanes.Runner, xs []float64) ([]float64, error)
	quantile     dist.Function
	accepted     *dist.Accepted
}

func (j Job) sampler() (*sampler, error) {
	s := &sampler{dim: 1}
	var err error
	switch {
	case j.Distribution != "":
		err = source.MistakeIn("the distribution", j.Distribution, s.readDistribution(j.Distribution))
	case j.Quantile != "":
		s.title = "the quantile " + j.Quantile
		s.quantile, err = parseFunction("Quantile", j.Quantile, "u")
		s.sample = func(ctx context.Context, device lanes.Runner, seed uint64, n int) (*tensor.Dense, error) {
			return dist.InverseTransform(ctx, device, s.quantile, seed, n)
		}
	case j.Sobol == 0:
		err = s.readRejection(j)
	}
	if err == nil && j.Sobol > 0 {
		err = s.throughSobol(j)
	}
	return s, err
}

func (s *sampler) readDistribution(text string) error {
	s.title = strings.TrimSpace(text)
	name, _, _ := strings.Cut(s.title, "(")
	name = strings.TrimSpace(name)
	if name != "categorical" && name != "multi_normal" {
		d, err := formula.ParseDistribution(text)
		if err == nil {
			s.discrete, s.sample, s.logDensities, s.quantile = d.Discrete, d.Sample, d.LogDensities, d.Inverse
		}
		return err
	}
	args, err := formula.ParseArguments(text)
	if err != nil {
		return err
	}
	n := len(args[0].Values)
	switch {
	case name == "categorical" && len(args[0].Shape) != 1:
		return errors.New("write one list of probabilities, as categorical([0.2, 0.3, 0.5])")
	case name == "categorical":
		d, err := dist.NewCategorical(args[0].Values)
		s.discrete, s.sample, s.logDensities, s.quantile = true, d.Sample, d.LogDensities, d.Inverse
		return err
	case len(args[0].Shape) != 1 || len(args[1].Shape) != 2:
		return errors.New("write a mean and the rows of a covariance, as multi_normal([0, 0], [[2, 1], [1, 2]])")
	case !slices.Equal(args[1].Shape, []int{n, n}):
		return fmt.Errorf("the mean has %s, so the covariance needs %s of as many", phrase.Count(n, "number"), phrase.Count(n, "row"))
	}
	d, err := dist.NewMultiNormal(args[0].Values, mat.NewDense(n, n, args[1].Values))
	s.dim, s.vector, s.sample, s.logDensities = n, true, d.Sample, d.LogDensities
	return err
}

// parseFunction reads a formula in one variable. Where its value is not finite it is found again in logs, in case only a part overflowed.
func parseFunction(option advice.Option, text, variable string) (dist.Function, error) {
	e, err := formula.ParseExpression(text, []formula.Variable{{Name: variable}}, nil)
	return func(b *lanes.Builder, x lanes.Value) lanes.Value {
		plain := e.Eval(b, b.Scalar(x))
		y := b.Scalar(plain)
		b.When(b.NotFinite(plain), func() {
			logSize, sign := e.EvalLog(b, b.Scalar(x))
			y.Put(lanes.I(0), b.Mul(sign, b.Exp(logSize)))
		})
		return y.Get(lanes.I(0))
	}, source.MistakeIn(option, text, err)
}

func (s *sampler) readRejection(j Job) (err error) {
	var r dist.Rejection
	if j.LogDensity != "" {
		s.title = "the log-density " + j.LogDensity
		r.LogDensity, err = parseFunction("LogDensity", j.LogDensity, "x")
	} else {
		var density dist.Function
		s.title = "the density " + j.Density
		density, err = parseFunction("Density", j.Density, "x")
		r.LogDensity = func(b *lanes.Builder, x lanes.Value) lanes.Value { return b.Log(density(b, x)) }
	}
	if err != nil {
		return err
	}
	if err := j.readEnvelope(&r); err != nil {
		return err
	}
	s.discrete, s.logDensities = r.Proposal.Discrete, r.LogDensities
	s.sample = func(ctx context.Context, device lanes.Runner, seed uint64, n int) (*tensor.Dense, error) {
		r.Progress = j.Stage("draws", 1)
		accepted, err := r.Sample(ctx, device, seed, n)
		if errors.Is(err, dist.ErrRange) {
			err = advice.Errorf("%w with %v LOW:HIGH", err, advice.Option("Range"))
		}
		s.accepted = &accepted
		return accepted.Draws, err
	}
	return nil
}

func (j Job) readEnvelope(r *dist.Rejection) (err error) {
	if r.Proposal, err = formula.ParseDistribution(j.Proposal); err != nil {
		return source.MistakeIn(advice.Option("Proposal"), j.Proposal, err)
	}
	if j.Bound != "" {
		if r.Bound, err = formula.Constant(j.Bound); err != nil {
			return source.MistakeIn(advice.Option("Bound"), j.Bound, err)
		} else if r.Bound <= 0 || math.IsInf(r.Bound, 1) {
			return advice.Usagef("%v must be positive and finite, not %v", advice.Option("Bound"), r.Bound)
		}
	}
	if j.Range != "" {
		if r.Low, r.High, err = formula.Range(j.Range); err == nil && r.Low >= r.High {
			err = errors.New("write the lower end first")
		}
	}
	return source.MistakeIn(advice.Option("Range"), j.Range, err)
}

// throughSobol makes the draws Sobol points, with each coordinate mapped by the quantile if there is one.
func (s *sampler) throughSobol(j Job) error {
	if s.title != "" && s.quantile == nil {
		return advice.Usagef("Sobol points need a distribution of one number, which maps each coordinate: give one, such as 'normal(0, 1)'")
	}
	s.title = strings.TrimPrefix(s.title+" on Sobol's sequence", " on ")
	s.dim, s.vector = j.Sobol, true
	s.sample = func(ctx context.Context, device lanes.Runner, seed uint64, n int) (*tensor.Dense, error) {
		points, err := qmc.Sobol{Dim: j.Sobol, Seed: seed, Unscrambled: j.Unscrambled}.Points(ctx, device, j.First, n)
		if err != nil || s.quantile == nil {
			return points, err
		}
		return points, s.quantile.Transform(ctx, device, points.Float64s())
	}
	return nil
}
