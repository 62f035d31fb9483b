package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/ssm/hmm"
)

type hmmCommand struct {
	Score    hmmScore    `cmd:"" help:"Find the log-likelihood of each series."`
	Filter   hmmFilter   `cmd:"" help:"Find each state's probability, given the data so far."`
	Smooth   hmmSmooth   `cmd:"" help:"Find each state's probability, given all the data."`
	Decode   hmmDecode   `cmd:"" help:"Find or draw the sequence of states."`
	Fit      hmmFit      `cmd:"" help:"Estimate a model by Baum-Welch."`
	Simulate hmmSimulate `cmd:"" help:"Draw series from a model."`
}

func (hmmCommand) Help() string {
	return "Example:\n\n\tmote hmm fit --states 3 data.csv --out model.json\n\tmote hmm decode --model model.json data.csv --plot states.png"
}

// hmmFlags is the flags of the verbs that run a model on data.
type hmmFlags struct {
	dataFlags
	Model string `required:"" placeholder:"MODEL.json" help:"One model, or a list with one for each series."`
}

// hmmJob is models and their data, ready on a device.
type hmmJob struct {
	*hmm.Engine
	models []hmm.Model
	table  *datasets.Table
}

func (f *hmmFlags) run(ctx context.Context, g *globals, to resultFlags, verb func(hmmJob) error) (err error) {
	if err := to.check(f.Data, f.Model); err != nil {
		return err
	}
	models, table, err := f.load(ctx, g)
	if err != nil {
		return err
	}
	states := float64(len(models[0].Start))
	device, err := g.openFor(table.Series, states*states)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, device.Close()) }()
	engine, err := hmm.New(device, models...)
	if err != nil {
		return fmt.Errorf("%s: %w", f.Model, err)
	}
	return verb(hmmJob{engine, models, table})
}

// hmmNames returns the names of the states, or their numbers if the models name them differently.
func hmmNames(models []hmm.Model) []string {
	chain := models[0].Chain
	if slices.ContainsFunc(models, func(m hmm.Model) bool { return !slices.Equal(m.States, chain.States) }) {
		chain.States = nil
	}
	return stateNames(chain)
}

// hmmPlot draws the states behind the data.
func hmmPlot(path, title string, table *datasets.Table, models []hmm.Model, states datasets.Series) error {
	if path == "" {
		return nil
	}
	return chart.States(path, panels(table, title, func(data chart.Panel, i, _ int) chart.StatePanel {
		return chart.StatePanel{Panel: data, States: chart.Column(states.At(i), states.Dim, 0), Names: hmmNames(models), Symbols: hmmSymbols(modelOf(models, i))}
	}))
}

type hmmScore struct {
	hmmFlags
	Out string `placeholder:"FILE" help:"Write the log-likelihoods to this .csv, .tsv, .npy or .npz."`
}

func (hmmScore) Help() string {
	return "Example:\n\n\tmote hmm score --model umbrella.json umbrella.csv"
}

func (c *hmmScore) Run(ctx context.Context, g *globals) error {
	return c.run(ctx, g, resultFlags{Out: c.Out}, func(job hmmJob) error {
		scores, err := job.Score(ctx, job.table.Series)
		if err != nil {
			return err
		}
		return newOutcome(job.table, scores).deliverScores(g, c.Out)
	})
}

// hmmPosterior is what filter and smooth share.
type hmmPosterior struct {
	hmmFlags
	resultFlags
}

func (c *hmmPosterior) infer(ctx context.Context, g *globals, title string, infer func(*hmm.Engine, context.Context, datasets.Series) (hmm.Posterior, error)) error {
	return c.run(ctx, g, c.resultFlags, func(job hmmJob) error {
		p, err := infer(job.Engine, ctx, job.table.Series)
		if err != nil {
			return err
		}
		if c.Plot != "" {
			if err := hmmPlot(c.Plot, title, job.table, job.models, p.MostLikely()); err != nil {
				return err
			}
		}
		names := hmmNames(job.models)
		o := newOutcome(job.table, p.Scores,
			datasets.Result{Name: "probabilities", Columns: affixed("p_", names, ""), Shape: []int{len(names)}, Values: p.Probabilities.Values})
		o.fields["state_names"] = names
		return o.deliver(g, c.Out)
	})
}

type hmmFilter struct{ hmmPosterior }

func (hmmFilter) Help() string {
	return "Example:\n\n\tmote hmm filter --model umbrella.json umbrella.csv --out filtered.csv"
}

func (c *hmmFilter) Run(ctx context.Context, g *globals) error {
	return c.infer(ctx, g, "Likeliest filtered states", (*hmm.Engine).Filter)
}

type hmmSmooth struct{ hmmPosterior }

func (hmmSmooth) Help() string {
	return "Example:\n\n\tmote hmm smooth --model umbrella.json umbrella.csv --plot weather.png"
}

func (c *hmmSmooth) Run(ctx context.Context, g *globals) error {
	return c.infer(ctx, g, "Likeliest smoothed states", (*hmm.Engine).Smooth)
}

type hmmDecode struct {
	hmmFlags
	Method string `enum:"viterbi,posterior,draw" default:"viterbi" help:"The likeliest path (viterbi), each step's likeliest state (posterior), or a random path from the posterior (draw)."`
	Draws  *int   `placeholder:"N" help:"With --method draw, this many paths for each series, as [series,time,draw]."`
	resultFlags
}

func (hmmDecode) Help() string {
	return "Example:\n\n\tmote hmm decode --model umbrella.json umbrella.csv --plot weather.png"
}

func (c *hmmDecode) Run(ctx context.Context, g *globals) error {
	if c.Draws != nil && c.Method != "draw" {
		return usagef("--draws needs --method draw")
	}
	if err := positive("--draws", c.Draws); err != nil {
		return err
	}
	return c.run(ctx, g, c.resultFlags, func(job hmmJob) error {
		paths, title, err := c.paths(ctx, job, g.seed())
		if err != nil {
			return err
		}
		names := hmmNames(job.models)
		states := datasets.Result{Name: "states", Columns: numbered("state", paths.States.Dim), Values: paths.States.Values, Integer: true, Labels: names}
		if c.Draws != nil {
			states.Shape = []int{*c.Draws}
		}
		o := newOutcome(job.table, paths.Scores, states)
		o.fields["state_names"] = names
		if c.Method == "viterbi" {
			joint := paths.LogLikelihoods
			o.results = append(o.results, datasets.Result{Name: "path_log_probabilities", Values: joint, PerSeries: true})
			o.fields["path_log_probability"], o.fields["path_log_probabilities"] = finite(floats.Sum(joint)), numbers(joint)
			o.summary = fmt.Sprintf("The log-probability of the states and %s of data is %.10g.", plural(job.table.Steps(), "step"), floats.Sum(joint))
			if g.JSON || hasEnding(c.Out, ".npz") { // only these show the likelihood, which takes another pass
				if o.scores, err = job.Score(ctx, job.table.Series); err != nil {
					return err
				}
			}
		}
		if err := hmmPlot(c.Plot, title, job.table, job.models, paths.States); err != nil {
			return err
		}
		return o.deliver(g, c.Out)
	})
}

// paths returns a series of states for each of the data's, with a dimension for each draw.
func (c *hmmDecode) paths(ctx context.Context, job hmmJob, seed uint64) (paths hmm.Paths, title string, err error) {
	data := job.table.Series
	switch c.Method {
	case "viterbi":
		paths, err = job.Decode(ctx, data)
		return paths, "Likeliest path", err
	case "posterior":
		p, err := job.Smooth(ctx, data)
		if err != nil {
			return paths, "", err
		}
		return hmm.Paths{Scores: p.Scores, States: p.MostLikely()}, "Likeliest smoothed states", nil
	}
	n := valueOr(c.Draws, 1)
	if err := memory.Check("the paths", int64(min(16*float64(n)*float64(data.Steps()+data.Count()), 0x1p62))); err != nil {
		return paths, "", err
	}
	drawn, err := job.DrawPaths(ctx, data, seed, n)
	if err != nil {
		return paths, "", err
	}
	paths.States = datasets.Series{Values: make([]float64, n*data.Steps()), Offsets: data.Offsets, Dim: n}
	for i := range data.Count() * n {
		for step, state := range drawn.States.At(i) {
			paths.States.At(i / n)[step*n+i%n] = state
		}
	}
	paths.Scores, err = job.Score(ctx, data)
	return paths, "A path from the posterior", err
}

type hmmSimulate struct{ simulateFlags }

func (hmmSimulate) Help() string {
	return "Example:\n\n\tmote hmm simulate --model umbrella.json --length 365 --n 10 --out years.csv"
}

func (c *hmmSimulate) Run(g *globals) error {
	if err := c.check(); err != nil {
		return err
	}
	models, err := hmm.Load(c.Model)
	if err != nil {
		return err
	}
	dim, symbols := models[0].Dim(), hmmSymbols(models[0])
	if slices.ContainsFunc(models, func(m hmm.Model) bool {
		return m.Dim() != dim || !slices.Equal(hmmSymbols(m), symbols) || len(m.Start) != len(models[0].Start) ||
			!slices.Equal(m.Columns, models[0].Columns)
	}) {
		return fmt.Errorf("%s: the models differ in size, symbols or columns: simulate them apart", c.Model)
	}
	c.names = simulatedSeries(models)
	states, data, err := c.draw(g, len(models), dim+1, func(i int, seed uint64, lengths []int) (_, _ datasets.Series, _ error) {
		return models[i].Simulate(seed, lengths)
	})
	if err != nil {
		return err
	}
	observations := datasets.Result{Name: "observations", Columns: simulatedColumns(models[0].Names, "y", dim), Values: data.Values, Labels: symbols}
	_, observations.Integer = models[0].Emission.(hmm.Categorical)
	if dim > 1 {
		observations.Shape = []int{dim}
	}
	if err := hmmPlot(c.Plot, "Simulation", &datasets.Table{Series: data, SeriesNames: c.names, Columns: observations.Columns}, models, states); err != nil {
		return err
	}
	return c.write(g, data, observations, datasets.Result{Name: "states", Columns: []string{"state"}, Values: states.Values, Integer: true, Labels: hmmNames(models)})
}
