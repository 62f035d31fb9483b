package kalman

import (
	"context"
	"math"

	"github.com/mote/mote/internal/parallel"
)

// likelihoods scores points of some problems of one shape. Each block of each series has a lane at each point.
type likelihoods struct {
	*runner
	batch    batch // holds the data that [gather] returned for the problems, and keeps its memory
	problems []*problem
	points   []int // by lane
	starts   []int // the first lane of each point, and one past the last
}

// costs is a [bfgs.Cost] that gives minus the log-likelihood.
func (l *likelihoods) costs(ctx context.Context, problems []int, points, costs, gradients []float64) error {
	// A lane's gradient takes about the square of its model's size in words.
	const mostWords = 1 << 22
	p, size := l.problems[0], l.states+l.obsDim
	dim, atOnce := len(p.coordinates), max(mostWords/(size*size*p.lanes()), 1)
	for from := 0; from < len(problems); from += atOnce {
		to, some := min(from+atOnce, len(problems)), gradients
		if gradients != nil {
			some = gradients[from*dim : to*dim]
		}
		if err := l.score(ctx, problems[from:to], points[from*dim:to*dim], costs[from:to], some); err != nil {
			return err
		}
	}
	return nil
}

func (l *likelihoods) score(ctx context.Context, problems []int, points, costs, gradients []float64) error {
	b, dim := &l.batch, len(points)/len(problems)
	b.task, b.wanted = likelihoodTask, l.problems[0].wanted()
	if gradients != nil && dim > 0 {
		b.task = gradientTask
	}
	b.series, l.points, l.starts = b.series[:0], l.points[:0], append(l.starts[:0], 0)
	for i, problem := range problems {
		for k := range l.problems[problem].lanes() {
			b.series, l.points = append(b.series, l.problems[problem].first+k), append(l.points, i)
		}
		l.starts = append(l.starts, len(b.series))
	}
	blockOf := func(lane int) (*chart, []float64) {
		i := l.points[lane]
		blocks := l.problems[problems[i]].blocks
		return blocks[(lane-l.starts[i])%len(blocks)].chart, points[i*dim:][:dim]
	}
	b.model = func(lane int, m *laneModel) {
		c, x := blockOf(lane)
		c.apply(m, x)
	}
	if err := l.run(ctx, b); err != nil {
		return err
	}
	clear(costs)
	clear(gradients)
	parallel.Spans(len(problems), 100*(dim+1)*l.problems[0].lanes(), func(from, to int) {
		var scratch laneModel
		for lane := l.starts[from]; lane < l.starts[to]; lane++ {
			i := l.points[lane]
			costs[i] -= b.LogLikelihoods[lane]
			if b.task == gradientTask && !math.IsInf(costs[i], 0) {
				c, x := blockOf(lane)
				c.subtractGradient(gradients[i*dim:][:dim], &scratch, x, func(id partID) []float64 { return b.gradients[id].At(lane) })
			}
		}
	})
	return nil
}
