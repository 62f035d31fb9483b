package kalman

import (
	"context"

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

// scores is what a fit finds at some points. Only the costs, which are minus the log-likelihoods, must have room.
type scores struct {
	costs, gradients []float64
	squares          []float64 // see squaresField
}

// costs is a [bfgs.Cost].
func (l *likelihoods) costs(ctx context.Context, problems []int, points, costs, gradients []float64) error {
	return l.score(ctx, problems, points, scores{costs: costs, gradients: gradients})
}

// score takes as many points at once as memory allows.
func (l *likelihoods) score(ctx context.Context, problems []int, points []float64, dst scores) error {
	const mostWords = 1 << 22 // A lane's gradient takes about the square of its model's size.
	p, size := l.problems[0], l.states+l.obsDim
	dim, atOnce := len(p.coordinates), max(mostWords/(size*size*p.lanes()), 1)
	clear(dst.costs)
	clear(dst.gradients)
	for from := 0; from < len(problems); from += atOnce {
		if err := l.scoreSome(ctx, problems, from, min(from+atOnce, len(problems)), points, dim, dst); err != nil {
			return err
		}
	}
	return nil
}

// scoreSome adds each lane's part to the scores of a span of the points.
func (l *likelihoods) scoreSome(ctx context.Context, problems []int, from, to int, points []float64, dim int, dst scores) error {
	b := &l.batch
	b.task, b.wanted = likelihoodTask, l.problems[0].wanted()
	if len(dst.gradients) > 0 {
		b.task = gradientTask
	}
	b.series, l.points, l.starts = b.series[:0], l.points[:0], append(l.starts[:0], 0)
	for i := from; i < to; i++ {
		p := l.problems[problems[i]]
		for k := range p.lanes() {
			b.series, l.points = append(b.series, p.first+k), append(l.points, i)
		}
		l.starts = append(l.starts, len(b.series))
	}
	blockOf := func(lane int) (*chart, []float64) {
		i := l.points[lane]
		blocks := l.problems[problems[i]].blocks
		return blocks[(lane-l.starts[i-from])%len(blocks)].chart, points[i*dim:][:dim]
	}
	b.model = func(lane int, m *laneModel) {
		c, x := blockOf(lane)
		c.apply(m, x)
	}
	if err := l.run(ctx, b); err != nil {
		return err
	}
	parallel.Spans(to-from, 100*(dim+1)*l.problems[0].lanes(), func(from, to int) {
		var scratch laneModel
		for lane := l.starts[from]; lane < l.starts[to]; lane++ {
			i := l.points[lane]
			dst.costs[i] -= b.LogLikelihoods[lane]
			if dst.squares != nil {
				dst.squares[i] += b.squares[lane]
			}
			if b.task == gradientTask {
				c, x := blockOf(lane)
				c.subtractGradient(dst.gradients[i*dim:][:dim], &scratch, x, func(id partID) []float64 { return b.gradients[id].At(lane) })
			}
		}
	})
	return nil
}
