package mcmc

import (
	"context"
	"math/bits"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/kernels/lanes"
)

// parts evaluates a costly density in pieces, which the threads that have no chain share.
// The pieces depend on the model alone, and are added in order, so the threads do not change the sum.
type parts struct {
	run     func(lanes.Job) error
	program *lanes.Program // whose state is the point; a step reads a part's number, and writes its density and gradient
	numbers []float64
	// The parts of each of a chain's lanes.
	starts, lengths []int
	failure         atomic.Pointer[error]
}

// split returns the parts of the model, if it gains from having some. whole is a program that evaluates it once.
func (r *run) split(ctx context.Context, whole *lanes.Program) *parts {
	// In instructions: what repays waking threads, and the least of a part, in all and for each coordinate.
	const costly, least, leastByWord = 3 << 20, 1 << 18, 400
	const most, mostCode = 64, 1 << 18
	host, threads := r.device, r.device.Capacity().Threads
	count := min(most, whole.Cost()/max(least, leastByWord*r.dim), mostCode/len(whole.Code))
	if threads == 0 || whole.Cost() < costly || count < 2 || r.Likelihood != nil {
		return nil
	}
	p := &parts{run: func(job lanes.Job) error { return lanes.Run(ctx, host, job) }}
	// Parts may repeat work, such as a long vector that several sums use, and each has memory of its own. Fewer then take less.
	for count = 1 << (bits.Len(uint(count)) - 1); ; count /= 2 {
		if count < 2 {
			return nil
		}
		if p.program = r.partsProgram(count); p.program.Cost() <= whole.Cost()/4*5 && p.program.Memory <= lanes.MaxWords {
			break
		}
	}
	runs := min(max(2*threads/r.Chains, 1), count) // two for each of a chain's threads
	for lane := range runs {
		from, to := lane*count/runs, (lane+1)*count/runs
		p.starts, p.lengths = append(p.starts, from), append(p.lengths, to-from)
	}
	for part := range count {
		p.numbers = append(p.numbers, float64(part))
	}
	return p
}

func (r *run) partsProgram(count int) *lanes.Program {
	c := &chain{Builder: r.newBuilder(), run: r}
	point, number, result := c.memory(r.dim), c.Read(0, 1, 1).Get(first), c.NewArray(1, 1+r.gradients)
	for i := range count {
		c.When(c.Equals(number, float64(i)), func() {
			density, gradient := evaluate(c.Builder, share{r.model, i, count}, point, r.Sampler.derives())
			result.Put(first, density)
			part(result, 1, r.gradients).Fill(gradient.At)
		})
	}
	c.Write(1, result)
	return c.Finish()
}

// share is one part of a model.
type share struct {
	Model
	part, parts int
}

func (s share) LogDensity(t *lanes.Total, x lanes.Array) {
	t.Restrict(s.part, s.parts)
	s.Model.LogDensity(t, x)
}

// evaluate records a call that adds up the density and the gradient at a point.
func (p *parts) evaluate(b *lanes.Builder, point lanes.Array) (density lanes.Value, gradient lanes.Array) {
	total := b.Call(point, p.program.Slots[1].Dim, p.sum)
	return possible(b, total.Get(first)), part(total, 1, total.Cols-1)
}

func (p *parts) sum(point, total []float64) {
	rows := make([]float64, len(p.numbers)*len(total))
	err := p.run(lanes.Job{
		Lengths: p.lengths, Passes: []lanes.Pass{{Program: p.program, Initial: slices.Repeat(point, len(p.lengths))}},
		Streams: []lanes.Stream{{Values: p.numbers, Starts: p.starts}, {Values: rows, Starts: p.starts}},
	})
	if err != nil {
		p.failure.Store(&err)
	}
	for row := range slices.Chunk(rows, len(total)) {
		floats.Add(total, row)
	}
}

// err returns why some sum was cut short.
func (p *parts) err() error {
	if p == nil || p.failure.Load() == nil {
		return nil
	}
	return *p.failure.Load()
}
