package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/mote/mote/internal/phrase"
)

type predictCommand struct {
	modelFlags
	Draws string   `required:"" placeholder:"DIR/" help:"The chains of a fit, from mote or CmdStan."`
	Show  []string `placeholder:"NAME" help:"What the table shows, such as y_rep or all (default: the predictions that fit)."`
	Out   string   `placeholder:"DIR/|FILE" help:"Write the draws with their predictions, as mcmc does."`
	Plot  string   `placeholder:"FILE" help:"Draw a posterior predictive check to this .png or .svg."`
	Check []string `placeholder:"NAME[=DATA]" help:"What --plot draws, against which data (default: names like y_rep, against y)."`
}

func (predictCommand) Help() string {
	return "Examples:\n\n\tmote predict model.mote --data new.csv --draws run/\n\tmote predict model.stan --data data.json --draws run/ --plot check.png"
}

func (c *predictCommand) Run(ctx context.Context, g *globals) error {
	job := c.job(g)
	job.Out, job.Plot, job.Show = c.Out, c.Plot, c.Show
	fit, err := job.Predict(ctx, c.Draws, c.Check...)
	if fit == nil {
		return err
	}
	o := fit.Options
	text := fmt.Sprintf("%s\nPredicted from %s of %s.", summaryTable(fit), phrase.Count(o.Chains, "chain"), phrase.Count(o.Draws, "draw"))
	return cmp.Or(g.reportFit(fit, summaryJSON(fit), text), err)
}
