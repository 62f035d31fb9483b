package posterior

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/chains"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/sampling/diagnose"
	"github.com/mote/mote/sampling/mcmc"
	"github.com/mote/mote/session"
)

// UnknownLevels is the kind of the warning that a run does not say how its columns of text were numbered.
const UnknownLevels advice.Kind = "unknown levels"

// Predict computes the model's generated quantities on its data, which may be new, for each draw that a run has stored in a folder.
// Out gets those with the draws, and Plot sets them beside the data. checks are like "y_rep=y", and name what to plot against what.
// Of the options, only Seed counts. It returns the fit with an error if only the plot failed.
func (j Job) Predict(ctx context.Context, draws string, checks ...string) (*Fit, error) {
	run, err := chains.Open(draws)
	if err != nil {
		return nil, err
	}
	pairs, err := parseChecks(checks)
	if err != nil {
		return nil, err
	}
	for _, pair := range pairs {
		j.Data.also = append(j.Data.also, pair.observed)
	}
	m, err := j.load(ctx, &run.Fitted)
	if err != nil {
		return nil, err
	}
	names, given := mcmc.Names(m.frontEnd), len(m.frontEnd.Names())
	if len(names) == given {
		return nil, fmt.Errorf("%s has no generated quantities to predict; add that block, as with y_rep = normal_rng(mu, sigma)", j.Model)
	}
	block, err := readDraws(ctx, run, forFiles(j.Model, m.frontEnd.Names()))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", draws, err)
	}
	o := mcmc.Options{Chains: block.Chains, Warmup: mcmc.NoWarmup, Draws: block.Draws, Thin: 1, MaxDepth: mcmc.MaxDepth, Seed: j.Options.Seed}
	var plot *predictivePlot
	if j.Plot != "" {
		if plot, err = newPredictivePlot(names, given, m.data, pairs, o); err != nil {
			return nil, err
		}
		o.Watch = plot.add
	}
	out := j.Output
	out.Sampler, out.Plot, out.level, out.fitted, out.hidden = "predict", "", m.level, run.Fitted, given
	fit, err := Record(j.Session, names, out, o, func(o mcmc.Options) (*mcmc.Result, error) {
		device, err := m.open(j.Session, float64(o.Chains)*float64(o.Draws), 1, 1)
		if err != nil {
			return nil, err
		}
		result, err := mcmc.Replay(ctx, device, m.frontEnd, block, o)
		return result, m.outcome(err)
	})
	if err != nil {
		return nil, err
	}
	// The fit has given its own verdict on the chains, and independent draws would seem stuck beside constants.
	fit.Warnings = slices.DeleteFunc(fit.Warnings, func(w advice.Warning) bool { return w.Kind != diagnose.NotFinite && w.Kind != diagnose.HighRhat })
	if plot != nil {
		err = plot.save(j.Plot, j.Model, fit.Parameters)
	}
	return fit, err
}

// readDraws returns the parameters and the statistics, which are 0 if the files lack them.
func readDraws(ctx context.Context, run *chains.Run, names []string) (mcmc.Block, error) {
	stored, sizes := map[string]int{}, map[string]int{}
	for i, column := range run.Columns {
		stored[column] = i + 1
		sizes[variableOf(column, ".:")]++
	}
	columns, wanted := chains.Columns(names), map[string]int{}
	for _, column := range columns {
		wanted[variableOf(column, ".:")]++
	}
	var places []int
	for i, column := range slices.Concat(columns, mcmc.StatNames) {
		variable := variableOf(column, ".:")
		switch has, needs := sizes[variable], wanted[variable]; {
		case i >= len(names):
		case has == 0:
			return mcmc.Block{}, fmt.Errorf("the draws have no %s; predict from a run of a model with the same parameters", variable)
		case has != needs || stored[column] == 0:
			return mcmc.Block{}, fmt.Errorf("%s has %s in the draws, but this data gives it another shape, of %d; "+
				"keep the sizes of the parameters as they were in the fit", variable, phrase.Count(has, "element"), needs)
		}
		places = append(places, stored[column]-1)
	}
	values, draws, err := run.Read(ctx, places)
	return mcmc.Block{Chains: len(run.Files), Draws: draws, Width: len(places), Values: values}, err
}

// numberAsFitted gives the cells of each column of text the numbers that they had in the fit.
func numberAsFitted(s session.Session, data datasets.Variables, fitted map[string][]string) error {
	for name, v := range data {
		levels := fitted[name]
		switch {
		case v.Err != nil || v.Levels == nil && levels == nil:
			continue
		case fitted == nil:
			s.Warn(advice.Warnf(UnknownLevels, "The draws do not say which cells %s had. The predictions are wrong unless it has the same now.", name))
			continue
		case levels == nil:
			return fmt.Errorf("%s is text in this data, and was not in the fit; give it as numbers", name)
		}
		numbers := map[string]int{}
		for i, level := range levels {
			numbers[level] = i + 1
		}
		values := slices.Clone(v.Values)
		for i, x := range values {
			if math.IsNaN(x) {
				continue
			}
			cell := strconv.FormatFloat(x, 'f', -1, 64) // These rows may happen to have only cells that look like numbers.
			if v.Levels != nil {
				cell = v.Levels[int(x)-1]
			}
			if numbers[cell] == 0 {
				return fmt.Errorf("%s has %.40q in row %d, which the fit never saw; it knows %s", name, cell, i+1, phrase.List(levels))
			}
			values[i] = float64(numbers[cell])
		}
		v.Values, v.Levels = values, levels
		data[name] = v
	}
	return nil
}

// check names a generated vector, and the data that it should be like.
type check struct{ predicted, observed string }

func parseChecks(texts []string) (checks []check, err error) {
	for _, text := range texts {
		predicted, observed, _ := strings.Cut(text, "=")
		if predicted == "" {
			return nil, advice.Usagef("%v must name a generated quantity and perhaps its data, as in y_rep=y", advice.Option("Check"))
		}
		checks = append(checks, check{predicted, observed})
	}
	return checks, nil
}
