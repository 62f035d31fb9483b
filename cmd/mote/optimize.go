package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/optional"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/sampling/mcmc"
	"github.com/mote/mote/sampling/posterior"
)

type densityCommand struct {
	modelFlags
	At         string `required:"" placeholder:"FILE" help:"The point: a JSON list of the unconstrained values, in Stan's order; or the parameters' own values, in Stan's JSON."`
	NoJacobian bool   `help:"Leave out the Jacobian of the parameters' bounds."`
}

func (densityCommand) Help() string {
	return "Example:\n\n\tmote density model.stan --data data.json --at point.json --json"
}

func (c *densityCommand) Run(ctx context.Context, g *globals) error {
	e, err := c.job(g).Density(ctx, c.At, !c.NoJacobian)
	if err != nil {
		return err
	}
	table := labelledTable("coordinate", "%.12g", numbersTo(len(e.Gradient)), []string{"gradient"}, e.Gradient)
	err = g.report(map[string]any{"log_density": e.LogDensity, "gradient": e.Gradient, "warnings": wordedAll(e.Warnings)},
		fmt.Sprintf("%s\n\nThe log-density is %.15g, %s.", table, e.LogDensity, withJacobian(!c.NoJacobian)))
	g.session().Warn(e.Warnings...)
	return err
}

func withJacobian(included bool) string {
	if included {
		return "with the Jacobian"
	}
	return "without the Jacobian"
}

func numbersTo(n int) (numbers []string) {
	for i := range n {
		numbers = append(numbers, fmt.Sprint(i+1))
	}
	return numbers
}

type optimizeCommand struct {
	modelFlags
	Init     []string `sep:"none" placeholder:"FILE|R" help:"Climb only from these values of the parameters, in Stan's JSON, or from within R of 0; repeat it for several files."`
	Jacobian bool     `help:"Find the mode on the scale without bounds, and not on the parameters' own."`
	Laplace  bool     `help:"Draw from the Gaussian at that mode, and summarise the draws."`
	Draws    *int     `placeholder:"N" help:"Draws for --laplace (default: 1,000)."`
	Show     []string `placeholder:"NAME" help:"What the table shows, such as mu,z[3] or all (default: what fits)."`
	Out      string   `placeholder:"FILE|DIR/" help:"Write the mode to a .json that --init reads; or with --laplace the draws, as mcmc does."`
	Plot     string   `placeholder:"FILE" help:"With --laplace, draw the densities to this .png or .svg."`
}

func (optimizeCommand) Help() string {
	return "Examples:\n\n\tmote optimize model.stan --data data.json --out mode.json\n\tmote optimize model.mote --data data.csv --laplace --out run/"
}

func (c *optimizeCommand) Run(ctx context.Context, g *globals) error {
	job := c.job(g)
	job.Init, job.Out, job.Plot, job.Show = c.Init, c.Out, c.Plot, c.Show
	if c.Laplace {
		return c.laplace(ctx, g, job)
	} else if c.Draws != nil {
		return usagef("--draws needs --laplace")
	}
	mode, err := job.Optimize(ctx, c.Jacobian)
	if err != nil {
		return err
	}
	err = g.report(modeFields(mode), modeTable(mode, len(c.Show) > 0))
	g.session().Warn(mode.Warnings...)
	return err
}

func (c *optimizeCommand) laplace(ctx context.Context, g *globals, job posterior.Job) error {
	job.Options.Draws = optional.Or(c.Draws, 1000)
	if err := advice.Within("Draws", job.Options.Draws, 1, mcmc.MaxIterations); err != nil {
		return err
	}
	a, err := job.Laplace(ctx)
	if a == nil {
		return err
	}
	fields := summaryJSON(a.Fit)
	fields["mode"], fields["pareto_k"] = modeFields(a.Mode), a.ParetoK
	fields["log_density"], fields["converged"], fields["jacobian"] = a.Mode.LogDensity, true, true
	verdict := fmt.Sprintf("Pareto k of its fit is %.2f.", a.ParetoK)
	if cell(a.ParetoK, 'f', 2) == "-" {
		verdict = "The posterior is Gaussian there."
	}
	text := fmt.Sprintf("%s\n%s from the Laplace approximation. %s", summaryTable(a.Fit), phrase.Count(a.Options.Draws, "draw"), verdict)
	return cmp.Or(g.reportFit(a.Fit, fields, text), err)
}

func modeFields(m *posterior.Mode) map[string]any {
	parameters := make([]map[string]any, len(m.Names))
	for i, name := range m.Names {
		parameters[i] = map[string]any{"name": name, "estimate": m.Values[i]}
	}
	return map[string]any{
		"parameters": parameters, "log_density": m.LogDensity, "point": m.Point, "jacobian": m.Jacobian,
		"converged": m.Converged, "evaluations": m.Evaluations, "warnings": wordedAll(m.Warnings),
	}
}

func modeTable(m *posterior.Mode, all bool) string {
	rows, rest := m.Shown, ""
	if !all && len(rows) > tableRoom {
		rows = rows[:tableRoom]
		rest = fmt.Sprintf(flagged("\nThese are %d of %s. --show all or --json gives the rest."), len(rows), phrase.Count(len(m.Shown), "value"))
	}
	var names []string
	var values []float64
	for _, i := range slices.Sorted(slices.Values(rows)) {
		names, values = append(names, m.Label(m.Names[i])), append(values, m.Values[i])
	}
	return fmt.Sprintf("%s%s\n\nThe log-density there is %.8g, %s.",
		labelledTable("", "%.6g", names, []string{"estimate"}, values), rest, m.LogDensity, withJacobian(m.Jacobian))
}
