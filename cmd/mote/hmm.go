package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/optional"
	"github.com/mote/mote/internal/outputs"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/analysis"
	"github.com/mote/mote/ssm/hmm"
	"github.com/mote/mote/ssm/regime"
)

type hmmCommand struct {
	Score    hmmScore    `cmd:"" help:"Find the log-likelihood of each series."`
	Filter   hmmFilter   `cmd:"" help:"Find each state's probability, given the data so far."`
	Smooth   hmmSmooth   `cmd:"" help:"Find each state's probability, given all the data."`
	Decode   hmmDecode   `cmd:"" help:"Find or draw the sequence of states."`
	Fit      hmmFit      `cmd:"" help:"Estimate a model by Baum-Welch, or a switching regression."`
	Simulate hmmSimulate `cmd:"" help:"Draw series from a model."`
}

// hmmFlags is the flags of the verbs that run a model on data.
type hmmFlags struct {
	dataFlags
	modelsFlag
}

func (f *hmmFlags) files() []string { return []string{f.Data, f.Model} }

func (f *hmmFlags) hmm(g *globals) analysis.HMM { return newHMM(g, f.Model, f.data(nil)) }

func newHMM(g *globals, model string, data analysis.Data) analysis.HMM {
	return analysis.HMM{Session: g.session(), Seed: g.seed(), Data: data, Model: analysis.Models[hmm.Model]{Path: model}}
}

type hmmScore struct {
	hmmFlags
	likelihoodFlags
}

func (c *hmmScore) Run(ctx context.Context, g *globals) error {
	return c.deliver(ctx, g, c.files(), c.hmm(g).Score)
}

type hmmFilter struct {
	hmmFlags
	resultFlags
}

func (c *hmmFilter) Run(ctx context.Context, g *globals) error {
	return c.deliver(ctx, g, c.files(), c.hmm(g).Filter)
}

type hmmSmooth hmmFilter

func (c *hmmSmooth) Run(ctx context.Context, g *globals) error {
	return c.deliver(ctx, g, c.files(), c.hmm(g).Smooth)
}

type hmmDecode struct {
	hmmFlags
	Method string `enum:"viterbi,posterior,draw" default:"viterbi" help:"The likeliest path (viterbi), each step's likeliest state (posterior), or a random path from the posterior (draw)."`
	Draws  *int   `placeholder:"N" help:"With --method draw, this many paths for each series, as [series,time,draw]."`
	resultFlags
}

func (c *hmmDecode) Run(ctx context.Context, g *globals) error {
	if err := advice.Positive("Draws", c.Draws); err != nil {
		return err
	}
	o := analysis.Decoding{Method: c.Method, Draws: optional.Or(c.Draws, 0)}
	o.Unscored = !g.JSON && !outputs.HasEnding(c.Out, ".npz") // No other output shows the likelihood.
	return c.deliver(ctx, g, c.files(), func(ctx context.Context) (*analysis.Result, error) { return c.hmm(g).Decode(ctx, o) })
}

type hmmSimulate struct {
	modelsFlag
	simulateFlags
}

func (c *hmmSimulate) Run(ctx context.Context, g *globals) error {
	return c.simulate(ctx, g, []string{c.Model}, analysis.Data{}, newHMM(g, c.Model, analysis.Data{}).Simulate)
}

type hmmFit struct {
	dataFlags
	States     string `placeholder:"N" help:"Number of states, or a range such as 1:6 to choose from by BIC."`
	Emission   string `placeholder:"KIND" help:"gaussian, poisson or categorical (default: categorical for words, else gaussian)."`
	Diagonal   bool   `help:"Give Gaussians variances, and not full covariances."`
	Components *int   `placeholder:"N" help:"Gaussians in each state's mixture (default: 1)."`
	Restarts   *int   `placeholder:"N" help:"Fit from this many starts, and keep the best (default: 8, and more for a switching regression)."`
	Model      string `placeholder:"MODEL.json" help:"Start from this model, in place of the five flags above."`

	Order     *int          `placeholder:"P" help:"Fit a switching autoregression on this many earlier values."`
	Regressor []string      `sep:"none" placeholder:"NAME" help:"Fit a switching regression on this column; repeat it for several."`
	Switching []regime.Part `placeholder:"PART" help:"What differs between a regression's regimes, of mean, weights, ar and variance (default: all)."`
	limitFlags
	fitFlags
}

func (hmmFit) Help() string { return "One model is estimated from all the series." }

// states returns the fewest and the most, or zeros if there is no --states.
func (c *hmmFit) states() (fewest, most int, err error) {
	if c.States == "" {
		return 0, 0, nil
	}
	from, to, isRange := strings.Cut(c.States, ":")
	fewest, err = strconv.Atoi(from)
	if most = fewest; isRange && err == nil {
		most, err = strconv.Atoi(to)
	}
	if err != nil || most < fewest {
		return 0, 0, usagef("--states takes a number, or a rising range such as 1:6, and not %q", c.States)
	}
	return fewest, most, cmp.Or(advice.Within("States", fewest, 1, hmm.MaxStates), advice.Within("States", most, 1, hmm.MaxStates))
}

func (c *hmmFit) fitSwitching(ctx context.Context, g *globals, fewest, most int, limits ssm.Limits) error {
	if c.Emission != "" || c.Diagonal || c.Components != nil {
		return usagef("--order, --regressor and --switching take none of --emission, --diagonal and --components")
	}
	family := regime.Family{States: fewest, Order: optional.Or(c.Order, 0), Switching: c.Switching, Restarts: optional.Or(c.Restarts, 0)}
	if err := advice.Within("Order", family.Order, 0, regime.MaxOrder); err != nil {
		return err
	}
	fit, err := newHMM(g, c.Model, c.data(c.Regressor)).FitSwitching(ctx, family, most, limits)
	if err != nil {
		return err
	}
	return c.deliver(ctx, g, fit.Result, fit.Estimate.Model.Save, estimateTable(fit.Estimate.Estimates))
}

func (c *hmmFit) Run(ctx context.Context, g *globals) error {
	limits, badLimits := c.limits()
	fewest, most, err := c.states()
	err = cmp.Or(badLimits, err,
		advice.Within("Components", optional.Or(c.Components, 1), 1, 256), advice.Within("Restarts", optional.Or(c.Restarts, 1), 1, 1024))
	if err != nil {
		return err
	}
	isModel := func(path string) bool { return loads(hmm.Load)(path) || loads(regime.Load)(path) }
	if err := c.check("a hidden Markov model", isModel, c.Data, c.Model); err != nil {
		return err
	}
	if c.Order != nil || c.Regressor != nil || c.Switching != nil {
		return c.fitSwitching(ctx, g, fewest, most, limits)
	}
	family := hmm.Family{States: fewest, Emission: c.Emission, Diagonal: c.Diagonal,
		Components: optional.Or(c.Components, 0), Restarts: optional.Or(c.Restarts, 0)}
	fit, err := newHMM(g, c.Model, c.data(nil)).Choose(ctx, family, most, limits)
	if err != nil {
		return err
	}
	model := fit.Estimate.Model
	return c.deliver(ctx, g, fit.Result, model.Save, describeHMM(model, fit.States, fit.Table.Columns))
}

// describeHMM shows a model to people.
func describeHMM(m hmm.Model, states, columns []string) string {
	var headings []string
	var values [][]float64
	var mixture string
	switch e := m.Emission.(type) {
	case hmm.Poisson:
		headings, values = []string{"rate"}, matrixColumns(mat.NewDense(len(states), m.Dim(), e.Rates))
		if m.Dim() > 1 {
			headings = phrase.Affixed("rate ", columns, "")
		}
	case hmm.Categorical:
		symbols := slices.Clone(e.Symbols)
		for i := len(symbols); i < e.Probabilities.RawMatrix().Cols; i++ {
			symbols = append(symbols, fmt.Sprint(i))
		}
		headings, values = phrase.Affixed("p(", symbols, ")"), matrixColumns(e.Probabilities)
	case hmm.Gaussian:
		headings = slices.Concat(phrase.Affixed("mean ", columns, ""), phrase.Affixed("sd ", columns, ""))
		values = slices.Concat(matrixColumns(e.Means), matrixColumns(deviationsOf(e)))
		if e.Weights != nil { // A mixture has a table of its own, with a row for each component.
			var owners []string
			for _, state := range states {
				owners = append(owners, slices.Repeat([]string{state}, e.Weights.RawMatrix().Cols)...)
			}
			mixture = "\n\n" + stateTable(owners, slices.Insert(headings, 0, "weight"), slices.Insert(values, 0, e.Weights.RawMatrix().Data)...)
			headings, values = nil, nil
		}
	}
	if len(headings) >= phrase.MostShown {
		headings, values = nil, nil
		mixture = flagged("\n\nThe emissions are too wide to print: --out and --json hold them.")
	}
	table := stateTable(states, slices.Insert(headings, 0, "start"), slices.Insert(values, 0, m.Start)...)
	return table + mixture + "\n\n" + transitionTable(states, m.Transition)
}

func deviationsOf(e hmm.Gaussian) *mat.Dense {
	var deviations mat.Dense
	deviations.Apply(func(i, d int, _ float64) float64 {
		if e.Variances != nil {
			return math.Sqrt(e.Variances.At(i, d))
		}
		return math.Sqrt(e.Covariances[i].At(d, d))
	}, e.Means)
	return &deviations
}
