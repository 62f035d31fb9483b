package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/hmm"
)

type hmmFit struct {
	dataFlags
	States     *int   `placeholder:"N" help:"Number of states."`
	Emission   string `placeholder:"KIND" help:"gaussian, poisson or categorical (default: categorical for words, else gaussian)."`
	Diagonal   bool   `help:"Give Gaussians variances, and not full covariances."`
	Components *int   `placeholder:"N" help:"Gaussians in each state's mixture (default: 1)."`
	Restarts   *int   `placeholder:"N" help:"Fit from this many starts, and keep the best (default: 8)."`
	Model      string `placeholder:"MODEL.json" help:"Start from this model, in place of the five flags above."`
	fitFlags
}

func (hmmFit) Help() string {
	return "One model is estimated from all the series.\n\nExample:\n\n\tmote hmm fit --states 3 data.csv --out model.json --plot states.png"
}

func (c *hmmFit) checkFamily() error {
	gaussian := c.Diagonal || c.Components != nil
	switch {
	case c.Model != "" && (c.States != nil || c.Emission != "" || gaussian || c.Restarts != nil):
		return usagef("--model is the start: leave out --states, --emission, --diagonal, --components and --restarts")
	case c.Model == "" && c.States == nil:
		return usagef("give the number of --states, or a --model to start from")
	case gaussian && (c.Emission == "poisson" || c.Emission == "categorical"):
		return usagef("--diagonal and --components need --emission gaussian")
	}
	return asUsage(cmp.Or(config.OneOf("--emission", cmp.Or(c.Emission, "gaussian"), "gaussian", "poisson", "categorical"),
		config.Within("--states", valueOr(c.States, 1), 1, hmm.MaxStates),
		config.Within("--components", valueOr(c.Components, 1), 1, 256), config.Within("--restarts", valueOr(c.Restarts, 1), 1, 1024)))
}

func (c *hmmFit) Run(ctx context.Context, g *globals) (err error) {
	holds := func(path string) bool { _, err := hmm.Load(path); return err == nil }
	if err := cmp.Or(c.checkFamily(), c.check("a hidden Markov model", holds, c.Data, c.Model)); err != nil {
		return err
	}
	starts, table, err := c.starts(ctx, g)
	if err != nil {
		return err
	}
	const passes = 100 // of a usual fit
	states := len(starts[0].Start)
	device, err := g.openFor(table.Series, passes*float64(states*states*len(starts)))
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, device.Close()) }()
	progress := g.progress(0)
	fit, err := hmm.Fit(ctx, device, table.Series, starts, hmm.FitOptions{Limits: c.limits(progress)})
	if progress.finish(); err != nil {
		return c.explain(table, err)
	}
	if err := saveModel(c.Out, fit.Model.Save); err != nil {
		return err
	}
	engine, err := hmm.New(device, fit.Model)
	if err != nil {
		return err
	}
	scores, err := engine.Score(ctx, table.Series)
	if err != nil {
		return err
	}
	if c.Plot != "" {
		paths, err := engine.Decode(ctx, firstSeries(table.Series, min(table.Count(), chart.MaxPanels)))
		if err != nil {
			return err
		}
		if err := hmmPlot(c.Plot, "Likeliest path", table, []hmm.Model{fit.Model}, paths.States); err != nil {
			return err
		}
	}
	o := newOutcome(table, scores)
	o.fields["restarts"] = numbers(fit.Restarts)
	summary, err := o.addFit(g, fit.Report, fit.Model.JSON)
	if err != nil {
		return err
	}
	return o.deliverFit(g, c.Out, hmmDescribe(fit.Model, table.Columns)+"\n\n"+summary)
}

func (c *hmmFit) starts(ctx context.Context, g *globals) ([]hmm.Model, *datasets.Table, error) {
	if c.Model != "" {
		models, table, err := (&hmmFlags{c.dataFlags, c.Model}).load(ctx, g)
		if err := cmp.Or(err, oneStart(c.Model, len(models))); err != nil {
			return nil, nil, err
		}
		if names := ssm.NamesOf(table); names.Columns != nil {
			models[0].Columns = names.Columns
		}
		models[0].Series = ""
		return models, table, nil
	}
	family := hmm.Family{States: *c.States, Emission: c.Emission, Diagonal: c.Diagonal,
		Components: valueOr(c.Components, 0), Restarts: valueOr(c.Restarts, 0), Seed: g.seed()}
	words := c.Emission == "" && !c.Diagonal && c.Components == nil
	table, err := c.read(ctx, g, datasets.TableOptions{Text: c.Emission == "categorical", Words: words, TimeOptions: inOrder})
	if err != nil {
		return nil, nil, err
	}
	if table.Symbols != nil {
		family.Emission = "categorical"
	}
	if table.Dim > 1 && table.Padded == 0 && c.Column == nil {
		g.note("Modelling the columns %s: choose others with --column", shortList(table.Columns))
	}
	family.Names, family.Symbols = ssm.NamesOf(table), table.Symbols
	if table.Padded > 0 {
		// An array holds positions, so the model must keep those that do not occur.
		family.Symbols = nil
		if err := renumber(table, c.Data, "the model", [][]string{nil}); err != nil {
			return nil, nil, err
		}
	}
	starts, err := hmm.Starts(table.Series, family)
	if err != nil {
		return nil, nil, c.explain(table, err)
	}
	return starts, table, nil
}

// explain adds the place to a fit's error, or the flags that make it smaller.
func (c *hmmFit) explain(table *datasets.Table, err error) error {
	if _, large := errors.AsType[*memory.TooLargeError](err); large && c.Model == "" {
		if table.Dim > 1 && !c.Diagonal {
			return fmt.Errorf("%s: %w: use --diagonal, or fewer --states or --restarts", c.Data, err)
		}
		return fmt.Errorf("%s: %w: use fewer --states or --restarts", c.Data, err)
	}
	return fmt.Errorf("%s: %w", c.Data, placed(table, err))
}

// hmmDescribe shows a model to people.
func hmmDescribe(m hmm.Model, columns []string) string {
	names, headings, values := stateNames(m.Chain), []string{"start"}, [][]float64{m.Start}
	add := func(names []string, m *mat.Dense) {
		headings, values = append(headings, names...), append(values, matrixRows(mat.DenseCopyOf(m.T()))...)
	}
	var mixture string
	switch e := m.Emission.(type) {
	case hmm.Poisson:
		headings, values = append(headings, "rate"), append(values, e.Rates)
	case hmm.Categorical:
		symbols := e.Symbols
		for i := len(symbols); i < e.Probabilities.RawMatrix().Cols; i++ {
			symbols = append(symbols, fmt.Sprint(i))
		}
		add(affixed("p(", symbols, ")"), e.Probabilities)
	case hmm.Gaussian:
		if e.Weights != nil {
			mixture = "\n\n" + hmmMixture(e, names, columns)
			break
		}
		add(affixed("mean ", columns, ""), e.Means)
		add(affixed("sd ", columns, ""), hmmDeviations(e))
	}
	if len(headings) > mostShown {
		headings, values, mixture = headings[:1], values[:1], "\n\nThe emissions are too wide to print: --out and --json hold them."
	}
	return stateTable(names, headings, values...) + mixture + "\n\n" + transitionTable(names, m.Transition)
}

// hmmMixture has a row for each component.
func hmmMixture(e hmm.Gaussian, names, columns []string) string {
	var owners []string
	for _, name := range names {
		owners = append(owners, slices.Repeat([]string{name}, e.Weights.RawMatrix().Cols)...)
	}
	return stateTable(owners, slices.Concat([]string{"weight"}, affixed("mean ", columns, ""), affixed("sd ", columns, "")),
		slices.Concat([][]float64{e.Weights.RawMatrix().Data}, matrixRows(mat.DenseCopyOf(e.Means.T())), matrixRows(mat.DenseCopyOf(hmmDeviations(e).T())))...)
}

func hmmDeviations(e hmm.Gaussian) *mat.Dense {
	var deviations mat.Dense
	deviations.Apply(func(i, d int, _ float64) float64 {
		if e.Variances != nil {
			return math.Sqrt(e.Variances.At(i, d))
		}
		return math.Sqrt(e.Covariances[i].At(d, d))
	}, e.Means)
	return &deviations
}
