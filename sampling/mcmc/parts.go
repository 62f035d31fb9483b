package mcmc

import (
	"context"
	"math/bits"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/kernels/lanes"
)

// parts evaluates a costly density in pieces, which the threads that have no chain share, as Stan's reduce_sum does.
// The pieces depend on the model alone, and are added in order, so the threads do not change the sum.
type parts struct {
	run     func(lanes.Job) error
	program *lanes.Program // whose state is the point; a step reads a part's number, and writes its density and gradient
	numbers []float64
	// The parts of each of a chain's lanes.
	starts, lengths []int
	failure         atomic.Pointer[error]
}

// split returns the parts of the model, if it gains from having some.
func (r *run) split(ctx context.Context) *parts {
	// In instructions: what repays waking threads, and the least of a part, in all and for each coordinate.
	const costly, least, leastByCoordinate = 3 << 20, 1 << 18, 400
	const maxParts, maxCode, fewChains = 64, 1 << 18, 8
	whole, threads := r.density, r.device.Capacity().Threads
	if threads == 0 || r.Chains >= fewChains || !whole.Wide || whole.Cost() < costly || r.Likelihood != nil {
		return nil
	}
	most := min(maxParts, whole.Cost()/max(least, leastByCoordinate*r.dim), maxCode/whole.Len())
	// Parts may repeat work, such as a long vector that several sums use, and each has memory of its own. Fewer then take less.
	for count := 1 << bits.Len(uint(most)) / 2; count >= 2; count /= 2 {
		record := func(b *lanes.Builder) { r.recordParts(b, count) }
		program := r.programs.Compile(lanes.Step{Key: count, Like: densityKey, Record: record}, r.Chains)
		if program.Err() != nil || program.UsualCost() > 1.25*whole.UsualCost() || program.Memory > lanes.MaxWords {
			continue
		}
		p := &parts{run: func(job lanes.Job) error { return lanes.Run(ctx, r.device, job) }, program: program}
		runs := min(max(2*threads/r.Chains, 1), count) // two for each of a chain's threads
		for lane := range runs {
			from, to := lane*count/runs, (lane+1)*count/runs
			p.starts = append(p.starts, from)
			p.lengths = append(p.lengths, to-from)
		}
		p.numbers = floats.Span(make([]float64, count), 0, float64(count-1))
		return p
	}
	return nil
}

func (r *run) recordParts(b *lanes.Builder, count int) {
	point := b.State(1, r.dim, lanes.Filled(r.dim, 0))
	number, result := b.Read(0, 1, 1).Get(first), b.NewArray(1, 1+r.gradientDim)
	for i := range count {
		b.When(b.Equals(number, float64(i)), func() {
			density, gradient := evaluate(b, share{r.model, i, count}, point, r.Sampler.usesGradient())
			result.Put(first, density)
			part(result, 1, r.gradientDim).Fill(gradient.At)
		})
	}
	b.Write(1, result)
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
