package posterior

import (
	"context"
	"fmt"
	"path/filepath"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets/chains"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/internal/outputs"
	"github.com/mote/mote/sampling/loo"
)

// DefaultLikelihood is the usual name of the log-likelihood of each observation.
const DefaultLikelihood = "log_lik"

// CrossValidation is the whole of mote loo.
type CrossValidation struct {
	Runs     []string // the folder of each model's chains, from mote or CmdStan
	Variable string   // that holds the log-likelihood of each observation; [DefaultLikelihood] if empty
	Plot     string   // a .png or .svg of each observation's Pareto k
}

// Scored is a run's estimate, and its place among the others.
type Scored struct {
	Run   string
	Draws int
	*loo.Estimate
	Rank loo.Rank
}

// Run returns the runs, the best first. It returns them with an error if only the plot failed.
func (c CrossValidation) Run(ctx context.Context) ([]Scored, error) {
	if err := outputs.Check("", c.Plot); err != nil {
		return nil, err
	}
	scores, estimates := make([]Scored, len(c.Runs)), make([]*loo.Estimate, len(c.Runs))
	for i, path := range c.Runs {
		logs, err := c.read(ctx, path)
		if err != nil {
			return nil, err
		}
		if estimates[i], err = loo.Assess(ctx, logs); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		} else if n, first := len(estimates[i].K), len(estimates[0].K); n != first {
			return nil, fmt.Errorf("%s has %d observations, but %s has %d; compare models of the same data", c.Runs[0], first, path, n)
		}
		scores[i] = Scored{Run: path, Draws: logs.RawMatrix().Rows, Estimate: estimates[i]}
	}
	ranks, err := loo.Compare(estimates)
	if err != nil {
		return nil, err
	}
	var ranked []Scored
	var shapes []chart.Shapes
	for _, rank := range ranks {
		s := scores[rank.Model]
		s.Rank = rank
		ranked, shapes = append(ranked, s), append(shapes, chart.Shapes{Name: filepath.Base(s.Run), K: s.K, Limit: s.Limit})
	}
	if c.Plot != "" {
		err = chart.ParetoShapes(c.Plot, shapes)
	}
	return ranked, err
}

func (c CrossValidation) read(ctx context.Context, path string) (*mat.Dense, error) {
	if c.Variable == "" {
		c.Variable = DefaultLikelihood
	}
	run, err := chains.Open(path)
	if err != nil {
		return nil, err
	}
	places := columnsOf(run, chains.Columns([]string{c.Variable})[0])
	if places == nil {
		return nil, fmt.Errorf("%s: the draws have no %s; fit a model that has the log-likelihood of each observation: in a formula, "+
			"report %[2]s = normal_lpdf(y | mu, sigma), and in Stan, such a vector in generated quantities", path, c.Variable)
	}
	values, _, err := run.Read(ctx, places)
	if err != nil {
		return nil, err
	}
	return mat.NewDense(len(values)/len(places), len(places), values), nil
}

// columnsOf returns the places of a variable's elements in a run's files.
func columnsOf(run *chains.Run, variable string) (places []int) {
	for i, column := range run.Columns {
		if variableOf(column, ".:") == variable {
			places = append(places, i)
		}
	}
	return places
}
