package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/sampling/qmc"
)

// drawSource is something to draw from.
type drawSource struct {
	title    string
	dim      int
	vector   bool // a draw is one, even of a single number
	discrete bool
	sample   func(ctx context.Context, device lanes.Runner, seed uint64, n int) (*tensor.Dense, error)
	// Each of these is nil where it is not known.
	logDensities func(ctx context.Context, device lanes.Runner, xs []float64) ([]float64, error)
	quantile     dist.Function

	accepted *dist.Accepted // once rejection has sampled
	warnings []string
}

func (c *drawCommand) source(g *globals) (s *drawSource, err error) {
	switch {
	case c.Distribution != nil:
		if s, err = namedSource(*c.Distribution); err != nil {
			err = mistakeIn("the distribution", *c.Distribution, err)
		}
	case c.Quantile != nil:
		s, err = quantileSource(*c.Quantile)
	case c.Sobol == nil:
		return c.rejectionSource(g)
	}
	if err != nil || c.Sobol == nil {
		return s, err
	}
	return c.sobolSource(s)
}

func namedSource(text string) (*drawSource, error) {
	s := &drawSource{title: strings.TrimSpace(text), dim: 1}
	switch name, _, _ := strings.Cut(text, "("); strings.TrimSpace(name) {
	case "categorical":
		return s, s.categorical(text)
	case "multi_normal":
		return s, s.multiNormal(text)
	}
	d, err := formula.ParseDistribution(text)
	if err != nil {
		return nil, err
	}
	s.discrete, s.sample, s.logDensities, s.quantile = d.Discrete, d.Sample, d.LogDensities, d.Inverse
	return s, nil
}

func (s *drawSource) categorical(text string) error {
	args, err := formula.ParseArguments(text)
	if err != nil {
		return err
	} else if len(args[0].Shape) != 1 {
		return errors.New("write one list of probabilities, as categorical([0.2, 0.3, 0.5])")
	}
	d, err := dist.NewCategorical(args[0].Values)
	s.discrete, s.sample, s.logDensities, s.quantile = true, d.Sample, d.LogDensities, d.Inverse
	return err
}

func (s *drawSource) multiNormal(text string) error {
	args, err := formula.ParseArguments(text)
	if err != nil {
		return err
	}
	mean, covariance, n := args[0], args[1], len(args[0].Values)
	if len(mean.Shape) != 1 || len(covariance.Shape) != 2 {
		return errors.New("write a mean and the rows of a covariance, as multi_normal([0, 0], [[2, 1], [1, 2]])")
	} else if covariance.Shape[0] != n || covariance.Shape[1] != n {
		return fmt.Errorf("the mean has %s, so the covariance needs %s of as many", plural(n, "number"), plural(n, "row"))
	}
	d, err := dist.NewMultiNormal(mean.Values, mat.NewDense(n, n, covariance.Values))
	s.dim, s.vector, s.sample, s.logDensities = n, true, d.Sample, d.LogDensities
	return err
}

// parseFunction reads the formula in one variable that a flag gives. Its parts may overflow where it does not.
func parseFunction(flag, text, variable string) (dist.Function, error) {
	e, err := formula.ParseExpression(text, []formula.Variable{{Name: variable}}, nil)
	if err != nil {
		return nil, mistakeIn(flag, text, err)
	}
	return func(b *lanes.Builder, x lanes.Value) lanes.Value {
		y, first := b.NewArray(1, 1), e.Eval(b, b.Scalar(x))
		y.Put(lanes.I(0), first)
		b.When(lanes.Missing(b.Sub(first, first)), func() {
			logSize, sign := e.EvalLog(b, b.Scalar(x))
			y.Put(lanes.I(0), b.Mul(sign, b.Exp(logSize)))
		})
		return y.Get(lanes.I(0))
	}, nil
}

func quantileSource(text string) (*drawSource, error) {
	quantile, err := parseFunction("--quantile", text, "u")
	sample := func(ctx context.Context, device lanes.Runner, seed uint64, n int) (*tensor.Dense, error) {
		return dist.InverseTransform(ctx, device, quantile, seed, n)
	}
	return &drawSource{title: "the quantile " + text, dim: 1, sample: sample, quantile: quantile}, err
}

// sobolSource maps each coordinate through the quantiles of a source, if there is one.
func (c *drawCommand) sobolSource(through *drawSource) (*drawSource, error) {
	s := &drawSource{title: "Sobol's sequence", dim: *c.Sobol, vector: true}
	if through != nil {
		if through.quantile == nil {
			return nil, usagef("Sobol points need a distribution of one number, which maps each coordinate: give one, such as 'normal(0, 1)'")
		}
		s.title, s.discrete, s.logDensities = through.title+" on "+s.title, through.discrete, through.logDensities
	}
	s.sample = func(ctx context.Context, device lanes.Runner, seed uint64, n int) (*tensor.Dense, error) {
		if n&(n-1) != 0 || c.Start%n != 0 {
			s.warnings = append(s.warnings, "Sobol points are most even when --n is a power of two, and --start a multiple of it")
		}
		points, err := qmc.Sobol{Dim: s.dim, Seed: seed, Unscrambled: c.Unscrambled}.Points(ctx, device, c.Start, n)
		if err != nil || through == nil {
			return points, err
		}
		return points, through.quantile.Transform(ctx, device, points.Float64s())
	}
	return s, nil
}

// densities returns the true ones, for a plot.
func (s *drawSource) densities(ctx context.Context, device lanes.Runner, xs []float64) ([]float64, error) {
	ys, err := s.logDensities(ctx, device, xs)
	for i, log := range ys {
		if s.accepted != nil {
			log -= s.accepted.LogMass
		}
		ys[i] = math.Exp(log)
	}
	return ys, err
}
