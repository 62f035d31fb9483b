package main

import (
	"cmp"
	"context"
	"math"
	"strings"

	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/sampling/dist"
	"github.com/mote/mote/sampling/qmc"
)

type drawCommand struct {
	Distribution *string  `arg:"" optional:"" help:"Such as 'gamma(2, 3)', 'categorical([0.2, 0.8])' or 'multi_normal([0, 0], [[2, 1], [1, 2]])'."`
	N            *float64 `name:"n" short:"n" placeholder:"N" help:"Number of draws, such as 1e6 (default: 1000, or 1024 Sobol points)."`
	Quantile     *string  `placeholder:"EXPR" help:"Draw by inverse transform: a formula in u, which is uniform between 0 and 1."`
	rejectionFlags
	Sobol       *int   `placeholder:"DIM" help:"Make Sobol points of this many dimensions. A distribution or --quantile maps each coordinate."`
	Unscrambled bool   `help:"Give the published Sobol sequence, which starts at the origin."`
	Start       int    `placeholder:"I" help:"The index of the first Sobol point (default: 0)."`
	Out         string `placeholder:"FILE" help:"Write the draws to this .csv, .tsv or .npy (default: CSV on standard output)."`
	Summary     bool   `help:"Print the summary without the draws."`
	Plot        string `placeholder:"FILE" help:"Draw a histogram, or the first two dimensions, to this .png or .svg."`
}

func (drawCommand) Help() string {
	signatures := []string{}
	for _, name := range dist.Names() {
		f, _ := dist.Named(name)
		signatures = append(signatures, name+strings.TrimPrefix(f.Signature(), f.Name))
	}
	return "The distributions are " + strings.Join(signatures, ", ") + ", categorical(chances) and multi_normal(mean, covariance).\n\nExample:\n\n" +
		"\tmote draw 'gamma(2, 3)' --n 100000 --out draws.csv --plot gamma.png\n" +
		"\tmote draw --quantile 'sqrt(-2 * log(1 - u))' --n 10\n" +
		"\tmote draw --density 'exp(-x^4)' --proposal 'normal(0, 1)' --bound 2.7 --summary\n" +
		"\tmote draw --sobol 2 --n 256 --out points.npy --plot points.png"
}

// given counts the flags that were.
func given(flags ...bool) (count int) {
	for _, is := range flags {
		if is {
			count++
		}
	}
	return count
}

// check returns the number of draws.
func (c *drawCommand) check() (int, error) {
	n, most := valueOr(c.N, 1000), float64(dist.MaxDraws)
	if c.Sobol != nil {
		n, most = valueOr(c.N, 1024), qmc.MaxPoints
	}
	rejecting := c.Density != nil || c.LogDensity != nil
	switch sources := given(c.Distribution != nil, c.Quantile != nil, c.Density != nil, c.LogDensity != nil); {
	case sources == 0 && c.Sobol == nil:
		return 0, usagef("say what to draw: a distribution, such as 'normal(0, 1)', or --quantile, --density or --sobol")
	case sources > 1:
		return 0, usagef("give only one of a distribution, --quantile, --density and --log-density; an envelope's distribution goes in --proposal")
	case rejecting && c.Sobol != nil:
		return 0, usagef("rejection would spoil the evenness of Sobol points: leave out --sobol")
	case rejecting && c.Proposal == nil:
		return 0, usagef("a density needs a --proposal to draw from, such as 'student_t(3, 0, 1)'")
	case !rejecting && given(c.Proposal != nil, c.Bound != nil, c.Range != nil) > 0:
		return 0, usagef("--proposal, --bound and --range are for rejection sampling: give a --density")
	case c.Sobol == nil && (c.Unscrambled || c.Start != 0):
		return 0, usagef("--unscrambled and --start are for Sobol points: give --sobol DIM")
	case n != math.Trunc(n) || n < 1 || n > most:
		return 0, usagef("--n must be a whole number from 1 to %.0f, not %v", most, n)
	case c.Out != "" && !hasEnding(c.Out, ".csv") && !hasEnding(c.Out, ".tsv") && !hasEnding(c.Out, ".npy"):
		return 0, usagef("--out %s must end in .csv, .tsv or .npy", c.Out)
	}
	return int(n), cmp.Or(
		asUsage(cmp.Or(config.Within("--sobol", valueOr(c.Sobol, 1), 1, qmc.MaxDim), config.Within("--start", c.Start, 0, int(most-n)))),
		checkPlot(c.Plot), checkResult(c.Out))
}

func (c *drawCommand) Run(ctx context.Context, g *globals) (err error) {
	n, err := c.check()
	if err != nil {
		return err
	}
	source, err := c.source(g)
	if err != nil {
		return err
	}
	size := float64(n) * float64(source.dim)
	bytes := 8 * size
	if c.Out == "" && g.JSON && !c.Summary {
		bytes *= 16 // boxed, and then as text in a buffer that grows
	}
	if err := memory.Check("the sample", int64(min(bytes, 0x1p62))); err != nil {
		return err
	}
	const workOfNumber = 1000
	device, err := g.open(workOfNumber * size)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, device.Close()) }()

	draws, err := source.sample(ctx, device, g.seed(), n)
	if err != nil {
		return err
	}
	if err := c.plot(ctx, device, source, draws.Float64s()); err != nil {
		return err
	}
	return c.report(g, source, draws.Float64s())
}
