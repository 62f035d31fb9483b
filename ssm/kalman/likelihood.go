package kalman

import (
	"context"
	"math"
	"math/bits"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// likelihoods scores points of some problems of one shape. It keeps its programs from one set of problems to the next.
type likelihoods interface {
	// load takes the problems, and the data that [gather] returned for them.
	load(problems []*problem, data Data)
	// costs is a [bfgs.Cost] that gives minus the log-likelihood.
	costs(ctx context.Context, problems []int, points, costs []float64) error
}

// engineLikelihoods serves any model: each point is one of an engine's models.
type engineLikelihoods struct {
	device   lanes.Runner
	engines  map[int]*Engine // by their number of models, which a program is built for
	problems []*problem
	data     Data
	gaps     gaps
}

func (l *engineLikelihoods) load(problems []*problem, data Data) {
	l.problems, l.data, l.gaps = problems, data, make(gaps, data.Count())
}

func (l *engineLikelihoods) engine(models ...Model) *Engine {
	if l.engines[len(models)] == nil {
		l.engines[len(models)] = newEngine(l.device)
	}
	return l.engines[len(models)].use(models...)
}

func (l *engineLikelihoods) costs(ctx context.Context, problems []int, points, costs []float64) error {
	// A job's models and the states of its lanes each take about size² words.
	const mostModels, mostWords = 256, 1 << 22
	p := l.problems[0]
	dim, size := len(p.coordinates), len(p.states)+len(p.columns)
	atOnce := min(max(mostWords/(size*size*(len(p.series)+4)), 1), mostModels)
	for from := 0; from < len(problems); from += atOnce {
		to := min(from+atOnce, len(problems))
		if err := l.score(ctx, problems[from:to], points[from*dim:to*dim], costs[from:to]); err != nil {
			return err
		}
	}
	return nil
}

func (l *engineLikelihoods) score(ctx context.Context, problems []int, points, costs []float64) error {
	n, dim := len(problems), len(points)/len(problems)
	models := make([]Model, roundUp(n))
	parallel.Spans(n, 1000+100*dim, func(from, to int) {
		for i := from; i < to; i++ {
			p := l.problems[problems[i]]
			models[i], costs[i] = p.model(points[i*dim:][:dim]), 0
			if !models[i].inRange() {
				models[i], costs[i] = p.start, math.Inf(1)
			}
		}
	})
	for i := n; i < len(models); i++ {
		models[i] = models[0]
	}
	var series, ofLane []int
	for from, to := 0, 0; from < n; from = to {
		for to < n && problems[to] == problems[from] {
			to++
		}
		p := l.problems[problems[from]]
		for k := range p.series { // neighbours share a series, which is read from memory once
			for i := from; i < to; i++ {
				series, ofLane = append(series, p.first+k), append(ofLane, i)
			}
		}
	}
	b := newBatch(l.data, series, ofLane)
	b.gaps = l.gaps
	scores, err := l.engine(models...).run(ctx, b, score, MeansOnly)
	for lane, logLikelihood := range scores.LogLikelihoods {
		costs[ofLane[lane]] -= logLikelihood
	}
	return err
}

// roundUp keeps the top two bits of a count, so that few counts of models need programs.
func roundUp(n int) int {
	step := 1 << max(bits.Len(uint(n))-2, 0)
	return (n + step - 1) / step * step
}

// inRange reports whether the covariances of a model that a chart has made would pass [Model.Check].
func (m Model) inRange() bool {
	for _, c := range []*mat.Dense{m.ProcessNoise, m.ObservationNoise, m.InitialCovariance} {
		if c != nil && (recur.CheckValues("", c.RawMatrix().Data) != nil || mat.Max(c) > mostVariance) {
			return false
		}
	}
	return true
}
