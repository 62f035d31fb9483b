package hmm

import (
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// The forward-backward algorithm (sections III.A and V.A). From the prediction p₁ = π, the forward pass finds
//
//	cₜ = Σⱼ pₜ(j)·bⱼ(yₜ)          Πₜ cₜ is the likelihood
//	αₜ(j) = pₜ(j)·bⱼ(yₜ)/cₜ       filtered: Rabiner's scaled forward variable
//	pₜ₊₁(j) = Σᵢ αₜ(i)·Aᵢⱼ        predicted
//
// The backward pass gets his β from γ and p. So it needs no emissions, and no number in it can overflow:
//
//	rₜ₊₁(j) = γₜ₊₁(j)/pₜ₊₁(j)
//	βₜ(i) = Σⱼ Aᵢⱼ·rₜ₊₁(j)
//	γₜ(i) = αₜ(i)·βₜ(i)           smoothed
//	ξₜ(i, j) = αₜ(i)·Aᵢⱼ·rₜ₊₁(j)  the probability of a transition, for Baum-Welch

// The streams of a job.
const (
	dataSlot      = iota
	resultSlot    // probabilities, or states
	uniformSlot   // for drawing paths
	filteredSlot  // αₜ, for the reverse pass
	predictedSlot // pₜ₊₁, likewise
	slots
)

// task is what a job does. Each has a forward pass, and those from smoothing on have a reverse one.
type task int

const (
	scoring task = iota
	filtering
	smoothing
	counting // the E step
	backtracking
)

// variant is all that a program's code depends on, beside the shape of the models.
type variant struct {
	task
	semiring
	reverse bool
	gaps    bool // some observations of a full covariance are partly missing
	band    band
}

// program is a step under construction.
type program struct {
	*lanes.Builder
	*Engine // which has the models, and may be given others
	variant
	emission Emission // of the first model
}

var first = lanes.I(0)

func (e *Engine) step(v variant) lanes.Step {
	return lanes.Step{Key: v, Models: len(e.models), Record: func(b *lanes.Builder) {
		switch p := (&program{b, e, v, e.models[0].Emission}); {
		case !v.reverse:
			p.forward()
		case v.task == backtracking:
			p.backtrack()
		default:
			p.backward()
		}
	}}
}

// doubtWord follows the tally in a forward state: the least cₜ·pₜ₊₁(j) that was not zero.
const doubtWord = recur.TallyWords

func (p *program) forward() {
	k, tally := p.states, recur.NewTally(p.Builder)
	doubt := p.State(1, 1, lanes.Filled(1, 1))
	predicted := p.State(1, k, func(m int) []float64 { return p.encodeRows(p.models[m].Start, k) })
	likelihoods, shift := p.emission.likelihoods(p, p.observation())
	joint := p.Vector(k, func(j lanes.Index) lanes.Value { return p.times(predicted.Get(j), likelihoods.Get(j)) })

	// Scaling comes after the product with A, so that the processor does not wait for the division.
	c, next := p.total(joint), p.predict(joint)
	scale := p.over(p.one(), c)
	alpha := p.Vector(k, func(j lanes.Index) lanes.Value { return p.times(joint.Get(j), scale) })
	predicted.Fill(func(_, j lanes.Index) lanes.Value { return p.times(next.Get(j), scale) })

	tally.FailIf(lanes.IsEqual(c, p.zero()))
	tally.Add(shift)
	if p.semiring == scaled {
		tally.Multiply(c)
		least := p.Over(k, lanes.Fold{Empty: 1, Join: (*lanes.Builder).Min}, func(j lanes.Index) lanes.Value {
			return p.Select(p.Equals(next.Get(j), 0), p.one(), next.Get(j))
		})
		doubt.Put(first, p.Min(least, doubt.Get(first)))
	} else {
		tally.Add(c)
	}
	tally.Close()

	switch p.task {
	case filtering:
		p.Write(resultSlot, p.probabilities(alpha))
	case smoothing, counting:
		p.Write(filteredSlot, alpha)
		p.Write(predictedSlot, predicted)
	case backtracking: // which needs only the proportions
		p.Write(filteredSlot, joint)
	}
}

func (p *program) backward() {
	k := p.states
	var sums laneStatistics
	if p.task == counting {
		sums = p.declareStatistics()
	}
	gamma, started := p.zeros(1, k), p.zeros(1, 1)
	alpha, predicted := p.Read(filteredSlot, 1, k), p.Read(predictedSlot, 1, k)
	atEnd := p.Equals(started.Get(first), 0)
	started.Put(first, p.Const(1))
	ratios := p.Vector(k, func(j lanes.Index) lanes.Value {
		return p.Select(atEnd, p.one(), p.over(gamma.Get(j), predicted.Get(j)))
	})
	beta := p.retrodict(ratios)
	gamma.Fill(func(_, i lanes.Index) lanes.Value { return p.times(alpha.Get(i), beta.Get(i)) })
	if p.task == counting {
		leaving := p.Vector(k, func(i lanes.Index) lanes.Value { return p.Select(atEnd, p.zero(), alpha.Get(i)) })
		p.eStep(sums, leaving, ratios, gamma)
	} else {
		p.Write(resultSlot, p.probabilities(gamma))
	}
}

func (p *program) observation() lanes.Array { return p.Read(dataSlot, 1, p.models[0].Dim()) }

func (p *program) probabilities(a lanes.Array) lanes.Array {
	return p.Vector(a.Cols, func(j lanes.Index) lanes.Value { return p.probability(a.Get(j)) })
}

// zeros declares state that starts at zero.
func (p *program) zeros(rows, cols int) lanes.Array {
	return p.State(rows, cols, lanes.Filled(rows*cols, 0))
}
