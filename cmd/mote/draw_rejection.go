package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"gorgonia.org/tensor"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
	"github.com/mote/mote/sampling/formula"
)

// rejectionFlags gives a density and its envelope.
type rejectionFlags struct {
	Density    *string `placeholder:"EXPR" help:"Draw by rejection from this formula in x, which need not integrate to 1."`
	LogDensity *string `placeholder:"EXPR" help:"The same, given as its logarithm."`
	Proposal   *string `placeholder:"DIST" help:"The distribution that proposes, such as 'cauchy(0, 1)'."`
	Bound      *string `placeholder:"M" help:"The density is at most M times the proposal's (default: found on a grid)."`
	Range      *string `placeholder:"LOW:HIGH" help:"The density is 0 outside this range (default: -inf:inf)."`
}

func (f *rejectionFlags) rejectionSource(g *globals) (*drawSource, error) {
	var r dist.Rejection
	title, err := f.readDensity(&r)
	if err = cmp.Or(err, f.readEnvelope(&r), f.readRange(&r)); err != nil {
		return nil, err
	}
	s := &drawSource{title: title, dim: 1, discrete: r.Proposal.Discrete, logDensities: r.LogDensities}
	s.sample = func(ctx context.Context, device lanes.Runner, seed uint64, n int) (*tensor.Dense, error) {
		bar := g.progress(0)
		defer bar.finish()
		r.Progress = func(done, total int) { bar.show(float64(done)/float64(total), "", float64(done), "draws") }
		accepted, err := r.Sample(ctx, device, seed, n)
		if s.accepted = &accepted; errors.Is(err, dist.ErrRange) {
			err = fmt.Errorf("%w with --range LOW:HIGH", err)
		}
		return accepted.Draws, err
	}
	return s, nil
}

func (f *rejectionFlags) readDensity(r *dist.Rejection) (title string, err error) {
	if f.LogDensity != nil {
		r.LogDensity, err = parseFunction("--log-density", *f.LogDensity, "x")
		return "the log-density " + *f.LogDensity, err
	}
	density, err := parseFunction("--density", *f.Density, "x")
	r.LogDensity = func(b *lanes.Builder, x lanes.Value) lanes.Value { return b.Log(density(b, x)) }
	return "the density " + *f.Density, err
}

func (f *rejectionFlags) readEnvelope(r *dist.Rejection) (err error) {
	if r.Proposal, err = formula.ParseDistribution(*f.Proposal); err != nil {
		return mistakeIn("--proposal", *f.Proposal, err)
	}
	if f.Bound == nil {
		return nil
	}
	if r.Bound, err = formula.Constant(*f.Bound); err != nil {
		return mistakeIn("--bound", *f.Bound, err)
	}
	if !(r.Bound > 0) || math.IsInf(r.Bound, 1) {
		return usagef("--bound must be positive and finite, not %v", r.Bound)
	}
	return nil
}

func (f *rejectionFlags) readRange(r *dist.Rejection) error {
	if f.Range == nil {
		return nil
	}
	text, colon := *f.Range, strings.Index(*f.Range, ":")
	if colon < 0 {
		return mistakeIn("--range", text, errors.New("write two ends, as 0:1 or 0:inf"))
	}
	low, lowErr := formula.Constant(text[:colon])
	high, highErr := formula.Constant(partOf(text, colon+1, len(text)))
	if err := cmp.Or(lowErr, highErr); err != nil {
		return mistakeIn("--range", text, err)
	}
	if r.Low, r.High = low, high; !(low < high) {
		return mistakeIn("--range", text, errors.New("write the lower end first"))
	}
	return nil
}
