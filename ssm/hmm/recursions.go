package hmm

import (
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// The streams of a job.
const (
	dataSlot     = iota
	beliefSlot   // filtered or smoothed
	recordSlot   // from a forward pass to a reverse one: the filtered beliefs in its space
	forecastSlot // and what they predict of the next step
	uniformSlot  // for drawing paths
	pathSlot     // states
	slots
)

// recursion is what a program does.
type recursion int

const (
	score   recursion = iota
	filter            // writes probabilities
	record            // for trace
	foresee           // records its predictions too, for smooth and count
	smooth            // reverse
	count             // smooths, and sums what a fit needs in its state
	trace             // reverse: picks the best state, or draws one
)

// variant names a program.
type variant struct {
	recursion
	space
	gaps bool // some observations are partly missing
	wide bool
}

// program is a step under construction.
type program struct {
	*lanes.Builder
	variant
	models []Model
	states int
	band   band
}

var first = lanes.I(0)

// doubtWord follows the tally in a forward state: the least predicted probability that was not zero.
const doubtWord = recur.TallyWords

// wide reports whether vectors do better along the states than across that many lanes.
// Each then reads all the transitions for itself, which costs more once they outgrow the cache.
func wide(states, count int) bool { return count <= min(states/6-1, max(1024/states, 4)) }

func build(models []Model, v variant) *lanes.Program {
	states, s := len(models[0].Start), models[0].Emission.shape(len(models[0].Start))
	emissionCost := s.dim
	if s.kind == gaussianKind {
		if emissionCost *= s.size; s.correlated {
			emissionCost *= s.dim * s.dim / 2
		}
	}
	if v.gaps { // the rare steps that are partly missing are long
		emissionCost *= 8
	}
	unroll := !v.wide && emissionCost <= 2000 && (states <= 8 || states <= 24 && v.space != logarithmic)
	p := &program{lanes.NewBuilder(len(models), unroll), v, models, states, bandOf(models)}
	p.Wide = v.wide
	switch v.recursion {
	case smooth, count:
		p.backward()
	case trace:
		p.trace()
	default:
		p.forward()
	}
	return p.Finish()
}

func (p *program) forward() {
	k, tally := p.states, recur.NewTally(p.Builder)
	doubt := p.State(1, 1, lanes.Filled(1, 1))
	prior := p.State(1, k, func(m int) []float64 { return p.encodeRows(p.models[m].Start, k) })
	likelihoods, shift := p.models[0].Emission.weigh(p, p.observation())
	joint := p.Vector(k, func(j lanes.Index) lanes.Value { return p.times(prior.Get(j), likelihoods.Get(j)) })
	total, predicted := p.total(joint), p.move(joint, false)
	inverse := p.inverse(total)
	prior.Fill(func(_, j lanes.Index) lanes.Value { return p.times(predicted.Get(j), inverse) })

	tally.FailIf(p.isZero(total))
	if tally.Add(shift); p.space == scaled {
		tally.Multiply(total)
		least := p.Over(k, lanes.Fold{Empty: 1, Join: (*lanes.Builder).Min}, func(j lanes.Index) lanes.Value {
			return p.Select(p.isZero(predicted.Get(j)), p.one(), predicted.Get(j))
		})
		doubt.Put(first, p.Min(least, doubt.Get(first)))
	} else {
		tally.Add(total)
	}
	tally.Close()
	beliefs := p.Vector(k, func(j lanes.Index) lanes.Value { return p.times(joint.Get(j), inverse) })
	switch p.recursion {
	case filter:
		p.writeProbabilities(beliefs)
	case foresee:
		p.Write(recordSlot, beliefs)
		p.Write(forecastSlot, prior)
	case record: // trace needs only their proportions
		p.Write(recordSlot, joint)
	}
}

func (p *program) writeProbabilities(beliefs lanes.Array) {
	p.Write(beliefSlot, p.Vector(p.states, func(j lanes.Index) lanes.Value { return p.probability(beliefs.Get(j)) }))
}

// backward reweighs each filtered state by how much more likely its successors have
// become. That needs no emissions, and no number in it can overflow.
func (p *program) backward() {
	k, emission := p.states, p.models[0].Emission
	var counts, sums, earliest lanes.Array
	if p.recursion == count {
		rows, cols := emission.sums(k)
		counts, sums, earliest = p.State(k, k, lanes.Filled(k*k, 0)), p.State(rows, cols, lanes.Filled(rows*cols, 0)), p.State(1, k, lanes.Filled(k, 0))
	}
	later, started := p.State(1, k, lanes.Filled(k, 0)), p.State(1, 1, lanes.Filled(1, 0))
	filtered, predicted := p.Read(recordSlot, 1, k), p.Read(forecastSlot, 1, k)
	atEnd := lanes.IsEqual(started.Get(first), p.Const(0))
	gains := p.Vector(k, func(j lanes.Index) lanes.Value {
		return p.Select(atEnd, p.zero(), p.times(later.Get(j), p.inverse(predicted.Get(j))))
	})
	if p.recursion == count {
		transitions := p.Param(k, k, p.transitions)
		p.eachMove(func(i, j lanes.Index) {
			if leaving := p.times(filtered.Get(i), transitions.At(i, j)); p.space == scaled {
				counts.Set(i, j, p.MulAdd(leaving, gains.Get(j), counts.At(i, j)))
			} else {
				counts.Set(i, j, p.Add(counts.At(i, j), p.Exp(p.Add(leaving, gains.Get(j)))))
			}
		})
	}
	weights := p.move(gains, true)
	later.Fill(func(_, j lanes.Index) lanes.Value {
		return p.times(filtered.Get(j), p.Select(atEnd, p.one(), weights.Get(j)))
	})
	started.Put(first, p.Const(1))
	if p.recursion != count {
		p.writeProbabilities(later)
		return
	}
	earliest.Fill(func(_, j lanes.Index) lanes.Value { return p.probability(later.Get(j)) })
	emission.add(p, sums, earliest)
}

// update replaces each element by what f makes of it.
func (p *program) update(a lanes.Array, f func(i, j lanes.Index, old lanes.Value) lanes.Value) {
	p.For(a.Rows, func(i lanes.Index) { p.Each(a.Cols, func(j lanes.Index) { a.Set(i, j, f(i, j, a.At(i, j))) }) })
}

// summed returns how many words at the front of count's state add up over time: the
// transitions, and then the emission's sums. The first step's posterior follows them.
func (m Model) summed() int {
	rows, cols := m.Emission.sums(len(m.Start))
	return len(m.Start)*len(m.Start) + rows*cols
}

func (p *program) observation() lanes.Array { return p.Read(dataSlot, 1, p.models[0].Dim()) }

// trace picks each state given the one after it.
func (p *program) trace() {
	k := p.states
	next := p.State(1, 1, lanes.Filled(1, float64(k))) // the last step has none
	filtered, column := p.Read(recordSlot, 1, k), p.arrivalsAt(next.Get(first))
	weights := p.Vector(k, func(j lanes.Index) lanes.Value { return p.times(filtered.Get(j), column.Get(j)) })
	var state lanes.Value
	if p.space == best {
		state = p.firstLargest(weights)
	} else {
		state = p.draw(weights, p.inverse(p.total(weights)))
	}
	next.Put(first, state)
	p.Write(pathSlot, next)
}

// firstLargest returns the number of the first of the largest weights.
func (p *program) firstLargest(weights lanes.Array) lanes.Value {
	k := weights.Cols
	if k <= p.Unroll {
		_, state := p.knockout(weights, 0, k)
		return state
	}
	largest, numbers := p.total(weights), p.Param(1, k, func(int) []float64 { return convert(recur.Range(k)) })
	return p.Over(k, lanes.Fold{Empty: float64(k - 1), Join: (*lanes.Builder).Min}, func(j lanes.Index) lanes.Value {
		return p.Select(lanes.IsEqual(weights.Get(j), largest), numbers.Get(j), p.Const(float64(k-1)))
	})
}

// knockout finds it in one pass, and in few rounds: the next step waits for the result.
func (p *program) knockout(weights lanes.Array, from, to int) (largest, state lanes.Value) {
	if from+1 == to {
		return weights.Get(lanes.I(from)), p.Const(float64(from))
	}
	x, early := p.knockout(weights, from, (from+to)/2)
	y, late := p.knockout(weights, (from+to)/2, to)
	return p.Max(x, y), p.Select(lanes.IsLess(x, y), late, early)
}

// draw counts the running sums that lie below a uniform share of the last, so it never
// picks a weight of zero.
func (p *program) draw(weights lanes.Array, inverse lanes.Value) lanes.Value {
	running := p.NewArray(1, weights.Cols)
	sum := p.Reduce(weights.Cols, []lanes.Value{p.Const(0)}, func(j lanes.Index, sum []lanes.Value) {
		sum[0] = p.Add(sum[0], p.probability(p.times(weights.Get(j), inverse)))
		running.Put(j, sum[0])
	})[0]
	target := p.Mul(sum, p.Read(uniformSlot, 1, 1).Get(first))
	return p.Over(weights.Cols, lanes.Sum, func(j lanes.Index) lanes.Value {
		return p.Select(lanes.IsLess(running.Get(j), target), p.Const(1), p.Const(0))
	})
}

func convert(ints []int) []float64 {
	values := make([]float64, len(ints))
	for i, n := range ints {
		values[i] = float64(n)
	}
	return values
}
