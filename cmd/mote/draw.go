package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/optional"
	"github.com/mote/mote/internal/outputs"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/sampling/dist"
	"github.com/mote/mote/sampling/draw"
	"github.com/mote/mote/sampling/qmc"
)

type drawCommand struct {
	Distribution string   `arg:"" optional:"" help:"Such as 'gamma(2, 3)', 'categorical([0.2, 0.8])' or 'multi_normal([0, 0], [[2, 1], [1, 2]])'."`
	N            *float64 `name:"n" short:"n" placeholder:"N" help:"Number of draws, such as 1e6 (default: 1000, or 1024 Sobol points)."`
	Quantile     string   `placeholder:"EXPR" help:"Draw by inverse transform: a formula in u, which is uniform between 0 and 1."`
	Density      string   `placeholder:"EXPR" help:"Draw by rejection from this formula in x, which need not integrate to 1."`
	LogDensity   string   `placeholder:"EXPR" help:"The same, given as its logarithm."`
	Proposal     string   `placeholder:"DIST" help:"The distribution that proposes, such as 'cauchy(0, 1)'."`
	Bound        string   `placeholder:"M" help:"The density is at most M times the proposal's (default: found on a grid)."`
	Range        string   `placeholder:"LOW:HIGH" help:"The density is 0 outside this range (default: -inf:inf)."`
	Sobol        *int     `placeholder:"DIM" help:"Make Sobol points of this many dimensions. A distribution or --quantile maps each coordinate."`
	Unscrambled  bool     `help:"Give the published Sobol sequence, which starts at the origin."`
	Start        int      `placeholder:"I" help:"The index of the first Sobol point (default: 0)."`
	Out          string   `placeholder:"FILE" help:"Write the draws to this .csv, .tsv or .npy (default: CSV on standard output)."`
	Summary      bool     `help:"Print the summary without the draws."`
	Plot         string   `placeholder:"FILE" help:"Draw a histogram, or the first two dimensions, to this .png or .svg."`
}

func (drawCommand) Help() string {
	signatures := []string{}
	for _, name := range dist.Names() {
		f, _ := dist.Named(name)
		signatures = append(signatures, name+strings.TrimPrefix(f.Signature(), f.Name))
	}
	return "The distributions are " + strings.Join(signatures, ", ") +
		", categorical(chances) and multi_normal(mean, covariance).\n\nExample:\n\n" +
		"\tmote draw 'gamma(2, 3)' --n 100000 --out draws.csv --plot gamma.png\n" +
		"\tmote draw --quantile 'sqrt(-2 * log(1 - u))' --n 10\n" +
		"\tmote draw --density 'exp(-x^4)' --proposal 'normal(0, 1)' --bound 2.7 --summary\n" +
		"\tmote draw --sobol 2 --n 256 --out points.npy --plot points.png"
}

// check refuses the values that a [draw.Job] would take for a default, and outputs that would fail at the end.
func (c *drawCommand) check() error {
	switch n := optional.Or(c.N, 1); {
	case n != math.Trunc(n) || n < 1 || n > qmc.MaxPoints:
		return usagef("--n must be a whole number from 1 to 2^32, or 2^51 for Sobol points, not %v", n)
	case c.Out != "" && !outputs.HasEnding(c.Out, ".csv", ".tsv", ".npy"):
		return usagef("--out %s must end in .csv, .tsv or .npy", c.Out)
	}
	if err := advice.Within("Sobol", optional.Or(c.Sobol, 1), 1, qmc.MaxDim); err != nil {
		return err
	}
	return outputs.CheckTable(c.Out, c.Plot)
}

func (c *drawCommand) Run(ctx context.Context, g *globals) error {
	if err := c.check(); err != nil {
		return err
	}
	r, err := draw.Job{
		Session:      g.session(),
		Distribution: c.Distribution, Quantile: c.Quantile,
		Density: c.Density, LogDensity: c.LogDensity, Proposal: c.Proposal, Bound: c.Bound, Range: c.Range,
		Sobol: optional.Or(c.Sobol, 0), First: c.Start, Unscrambled: c.Unscrambled,
		N: int(optional.Or(c.N, 0)), Seed: g.seed(), Unsummarised: g.caller != nil,
	}.Run(ctx)
	g.endProgress()
	if err == nil && c.Plot != "" {
		err = r.Plot(ctx, c.Plot)
	}
	if err != nil {
		return err
	}
	return c.report(ctx, g, r)
}

func (c *drawCommand) report(ctx context.Context, g *globals, r *draw.Result) error {
	if r.N == 1 && g.JSON {
		r.Warnings = append(r.Warnings, advice.Warnf("undefined", "one draw has no sd"))
	}
	g.session().Warn(r.Warnings...)
	fields := map[string]any{"n": r.N, "warnings": wordedAll(r.Warnings)}
	text := fmt.Sprintf("%s from %s.", phrase.Count(r.N, "draw"), r.Title)
	if a := r.Accepted; a != nil {
		fields["proposals"], fields["acceptance_rate"], fields["log_bound"] = a.Proposals, a.Rate(), a.LogBound
		text += "\n" + a.String()
	}
	if c.Out != "" {
		if err := r.Write(ctx, c.Out, g.stdout); err != nil {
			return err
		}
		fields["out"] = c.Out
		text += "\nWrote " + c.Out + "."
	}
	switch {
	case g.caller != nil && r.IsVector:
		g.caller.Array("draws", r.Values, r.Dim)
		return g.report(fields, text)
	case g.caller != nil:
		g.caller.Array("draws", r.Values)
		return g.report(fields, text)
	case c.Summary, c.Out != "":
	case g.JSON:
		const bytesOfNumber = 128 // boxed, and then as text in a buffer that grows
		if err := memory.Check("the sample", bytesOfNumber*int64(len(r.Values))); err != nil {
			return err
		}
		fields["draws"] = r.Values
		if r.IsVector {
			fields["draws"] = slices.Collect(slices.Chunk(r.Values, r.Dim))
		}
	default:
		if err := r.Write(ctx, "", g.stdout); err != nil {
			return err
		}
		g.note("%s", text)
		return nil
	}
	headings, columns := []string{"mean", "sd", "min", "max"}, [][]float64{r.Mean, r.SD, r.Min, r.Max}
	for i, column := range columns {
		fields[headings[i]] = column
		if !r.IsVector {
			fields[headings[i]] = column[0]
		}
	}
	table := labelledTable("", "%.6g", r.Names()[:min(r.Dim, phrase.MostShown)], headings, columns...)
	if r.Dim > phrase.MostShown {
		table += fmt.Sprintf(flagged("\nand %d more, which --json lists"), r.Dim-phrase.MostShown)
	}
	return g.report(fields, table+"\n\n"+text)
}
