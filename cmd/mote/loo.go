package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/internal/printable"
	"github.com/mote/mote/sampling/posterior"
)

type looCommand struct {
	Runs     []string `arg:"" sep:"none" help:"The folder of each model's chains, from mote or CmdStan."`
	Variable string   `default:"log_lik" help:"The variable that holds the log-likelihood of each observation."`
	Plot     string   `placeholder:"FILE" help:"Draw each observation's Pareto k to this .png or .svg."`
}

func (looCommand) Help() string { return "Example:\n\n\tmote loo linear/ quadratic/ --plot k.png" }

func (c *looCommand) Run(ctx context.Context, g *globals) error {
	scores, err := posterior.CrossValidation(*c).Run(ctx)
	if scores == nil {
		return err
	}
	lines := []string{"run\telpd_loo\tse\tp_loo\thigh k"}
	if len(scores) > 1 {
		lines[0] += "\telpd_diff\tse_diff\tweight"
	}
	var models []map[string]any
	var warnings []advice.Warning
	for _, s := range scores {
		line := fmt.Sprintf("%s\t%.1f\t%.1f\t%.1f\t%d", printable.Line(s.Run), s.ELPD, s.SE, s.Parameters, len(s.Doubtful))
		if len(scores) > 1 {
			line += fmt.Sprintf("\t%.1f\t%.1f\t%.2f", s.Rank.Difference, s.Rank.SE, s.Rank.Weight)
		}
		lines = append(lines, line)
		models = append(models, map[string]any{
			"run": s.Run, "draws": s.Draws, "elpd_loo": s.ELPD, "se": s.SE, "p_loo": s.Parameters, "looic": -2 * s.ELPD,
			"elpd_diff": s.Rank.Difference, "se_diff": s.Rank.SE, "weight": s.Rank.Weight,
			"pointwise": s.Pointwise, "pareto_k": s.K, "k_limit": s.Limit, "high_k": len(s.Doubtful),
		})
		for _, w := range s.Warnings {
			warnings = append(warnings, advice.Warnf(w.Kind, "%s: %w", s.Run, w))
		}
	}
	n := len(scores[0].K)
	text := fmt.Sprintf("%s\n\nEach of %s was left out in turn. A higher elpd_loo predicts better.", aligned(lines), phrase.Count(n, "observation"))
	err = cmp.Or(g.report(map[string]any{"models": models, "observations": n, "warnings": wordedAll(warnings)}, text), err)
	g.session().Warn(warnings...)
	return err
}
