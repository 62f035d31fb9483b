package main

import (
	"bytes"
	"context"
	"fmt"
	"os"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/ssm/analysis"
	"github.com/mote/mote/ssm/markov"
)

type markovCommand struct {
	Stationary markovStationary `cmd:"" help:"Find a chain's classes, stationary distributions and long run."`
	Step       markovStep       `cmd:"" help:"Find the distribution after a number of steps."`
	Simulate   markovSimulate   `cmd:"" help:"Draw sequences of states."`
	Fit        markovFit        `cmd:"" help:"Estimate a chain from sequences of states."`
}

// markovFlags is the flags of the verbs that read a model.
type markovFlags struct {
	Model string  `required:"" placeholder:"MODEL.json" help:"A chain, or an HMM whose hidden chain to use."`
	From  *string `placeholder:"STATE" help:"Start in this state, by name or number (default: as the model says)."`
	Out   string  `placeholder:"FILE" help:"Write the result to this .csv, .tsv, .npy or .npz."`
	Plot  string  `placeholder:"FILE" help:"Draw the result to this .png or .svg."`
}

// markov applies the global flags to a command that runs on no device.
func (g *globals) markov() (analysis.Markov, error) {
	_, err := g.device(kernels.Work{})
	if err == nil && g.Device == "cuda" {
		g.note("Using the CPU: Markov chains do not run on a GPU")
	}
	return analysis.Markov{Session: g.session(), Seed: g.seed()}, err
}

// markovCall is the one call of a verb.
type markovCall func(analysis.Markov, context.Context) (*analysis.Result, error)

// run makes a call and draws its result, which it also writes if there is an --out.
func (f *markovFlags) run(ctx context.Context, g *globals, call markovCall) (*analysis.Result, error) {
	to := resultFlags{Out: f.Out, Plot: f.Plot}
	r, err := to.run(ctx, g, []string{f.Model}, func(ctx context.Context) (*analysis.Result, error) {
		m, err := g.markov()
		if err != nil {
			return nil, err
		}
		m.Model.Path, m.From = f.Model, f.From
		return call(m, ctx)
	})
	if err != nil || f.Out == "" {
		return r, err
	}
	return r, r.Write(ctx, f.Out, g.stdout)
}

type markovStationary struct{ markovFlags }

func (c *markovStationary) Run(ctx context.Context, g *globals) error {
	r, err := c.run(ctx, g, analysis.Markov.Stationary)
	if err != nil {
		return err
	}
	table := stateTable(r.States, []string{"stationary"}, r.Array("stationary"))
	if r.Fields["irreducible"] == false {
		table = stateTable(r.States, []string{"class", "stationary", "long run"}, r.Array("class"), r.Array("stationary"), r.Array("long_run"))
	}
	return g.report(r.Fields, table+"\n\n"+r.Summary)
}

type markovStep struct {
	markovFlags
	Steps  int  `default:"1" placeholder:"N" help:"Number of steps, however large (default: 1)."`
	Matrix bool `help:"Give the matrix of transitions over that many steps too."`
}

func (c *markovStep) Run(ctx context.Context, g *globals) error {
	r, err := c.run(ctx, g, func(m analysis.Markov, ctx context.Context) (*analysis.Result, error) {
		return m.Step(ctx, c.Steps, c.Matrix)
	})
	if err != nil {
		return err
	}
	text := stateTable(r.States, []string{"probability"}, r.Array("distribution"))
	if c.Matrix {
		n := len(r.States)
		text += "\n\n" + transitionTable(r.States, mat.NewDense(n, n, r.Array("transition")))
	}
	return g.report(r.Fields, text)
}

type markovSimulate struct {
	markovFlags
	extentFlags
}

func (c *markovSimulate) Run(ctx context.Context, g *globals) error {
	o, err := c.simulation()
	if err != nil {
		return err
	}
	r, err := c.run(ctx, g, func(m analysis.Markov, ctx context.Context) (*analysis.Result, error) { return m.Simulate(ctx, o) })
	switch {
	case err != nil:
		return err
	case g.caller != nil:
		return g.handOver(ctx, r, "", nil, r.Summary)
	case c.Out != "":
		r.Fields["out"] = c.Out
		return g.report(r.Fields, fmt.Sprintf("Wrote %d series of %s to %s.", r.Table.Count(), phrase.Count(r.Table.Len(0), "step"), c.Out))
	case g.JSON: // Its "states" are their names.
		return datasets.WriteJSON(g.stdout, r.Fields, r.Layout, datasets.Result{Name: "paths", Values: r.Array("states")})
	}
	return r.Write(ctx, "", g.stdout)
}

type markovFit struct {
	Data        string   `arg:"" help:"Sequences of states, as words or numbers: CSV, TSV, Parquet, .xlsx or .npy; - is standard input."`
	Column      string   `placeholder:"NAME" help:"The column of states (default: the only one)."`
	Series      string   `placeholder:"NAME" help:"A column that splits the rows into series."`
	Index       string   `placeholder:"NAME" help:"The column of dates or times, which orders the rows (default: an evident one)."`
	States      []string `placeholder:"A,B" help:"All the states, in order (default: those in the data, sorted)."`
	PseudoCount float64  `placeholder:"0" help:"Add this to the count of every start and transition."`
	Out         string   `placeholder:"MODEL.json" help:"Write the model here."`
	Plot        string   `placeholder:"FILE" help:"Draw the commonest transitions' probabilities to this .png or .svg."`
	fileFlags
	timeFlags
}

func (c *markovFit) Run(ctx context.Context, g *globals) error {
	to := fitFlags{Out: c.Out, Plot: c.Plot}
	if err := to.check("a plain Markov chain", holdsChain, c.Data); err != nil {
		return err
	}
	m, err := g.markov()
	if err != nil {
		return err
	}
	data := tableIn(c.Data, c.fileFlags, c.timeFlags)
	data.Series, data.Index = c.Series, c.Index
	if c.Column != "" {
		data.Columns = []string{c.Column}
	}
	fit, err := m.Fit(ctx, data, markov.FitOptions{States: c.States, PseudoCount: c.PseudoCount})
	if err != nil {
		return err
	}
	return to.deliver(ctx, g, fit.Result, fit.Estimate.Save, transitionTable(fit.States, fit.Estimate.Transition))
}

func holdsChain(path string) bool {
	old, _ := os.ReadFile(path)
	_, err := markov.Parse(old)
	return err == nil && !bytes.Contains(old, []byte(`"emission":`))
}
