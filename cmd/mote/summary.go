package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/sampling/posterior"
)

type summaryCommand struct {
	Draws string   `arg:"" help:"The folder of a fit's chains, from mote or CmdStan."`
	Show  []string `placeholder:"NAME" help:"What the table and the plot show, such as mu,z[3] or all (default: what fits, and the worst)."`
	Out   string   `placeholder:"DIR/|FILE" help:"Write the draws again, as mcmc does."`
	Plot  string   `placeholder:"FILE" help:"Draw densities and traces to this .png or .svg."`
}

func (summaryCommand) Help() string {
	return "Example:\n\n\tmote summary run/ --show beta --plot beta.png"
}

func (c *summaryCommand) Run(ctx context.Context, g *globals) error {
	fit, err := posterior.Summarise(ctx, g.session(), c.Draws, posterior.Output{Out: c.Out, Plot: c.Plot, Show: c.Show, Keep: g.caller != nil})
	if fit == nil {
		return err
	}
	fields := summaryJSON(fit)
	fields["divergences"] = fit.Divergent
	text := fmt.Sprintf("%s\n%s of %s, with %s.", summaryTable(fit),
		phrase.Count(fit.Options.Chains, "chain"), phrase.Count(fit.Options.Draws, "draw"), phrase.Count(int(fit.Divergent), "divergence"))
	return cmp.Or(g.reportFit(fit, fields, text), err)
}
