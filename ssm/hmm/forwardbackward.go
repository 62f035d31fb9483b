package hmm

import (
	"github.com/mote/mote/internal/hidden"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// The forward-backward algorithm (section III.A), with scaling (section V.A). From p₁ = π, the forward pass finds
//
//	cₜ = Σⱼ pₜ(j)·bⱼ(yₜ)          Πₜ cₜ is the likelihood
//	αₜ(j) = pₜ(j)·bⱼ(yₜ)/cₜ       the filtered probabilities
//	pₜ₊₁(j) = Σᵢ αₜ(i)·Aᵢⱼ        the predicted ones
//
// and from r = 1 after the last step, the backward pass finds
//
//	βₜ(i) = Σⱼ Aᵢⱼ·rₜ₊₁(j)
//	rₜ(i) = βₜ(i)·bᵢ(yₜ)/cₜ
//	γₜ(i) = αₜ(i)·βₜ(i) = pₜ(i)·rₜ(i)  the smoothed probabilities
//	ξₜ(i, j) = αₜ(i)·Aᵢⱼ·rₜ₊₁(j)       those of the transitions, for Baum-Welch

// The streams of a job.
const (
	dataSlot     = iota
	resultSlot   // probabilities, or states
	uniformSlot  // for drawing paths
	forwardSlot  // for the reverse pass: pₜ, or for backtracking αₜ·cₜ
	evidenceSlot // b(yₜ)/cₜ, likewise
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
	semiring semiring
	reverse  bool
	gaps     bool // some observations of a full covariance are partly missing
	band     band
}

// program is a step under construction.
type program struct {
	hidden.Arithmetic
	*Engine // which has the models, and may be given others
	variant
	emission Emission // of the first model
}

var first = lanes.I(0)

func (e *Engine) step(v variant) lanes.Step {
	return lanes.Step{Key: v, Models: len(e.models), Record: func(b *lanes.Builder) {
		switch p := (&program{hidden.Arithmetic{Builder: b, Semiring: v.semiring}, e, v, e.models[0].Emission}); {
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
	predicted := p.State(1, k, func(m int) []float64 { return p.EncodeRows(p.models[m].Start, k) })
	likelihoods, shift := p.emission.likelihoods(p, p.observation())
	u := p.Forward(predicted, likelihoods, p.predict)
	joint, c, next, scale := u.Joint, u.Evidence, u.Next, u.Scale
	switch p.task {
	case filtering:
		p.Write(resultSlot, p.Probabilities(p.ScaledBy(joint, scale)))
	case smoothing, counting:
		p.Write(forwardSlot, predicted)
		p.Write(evidenceSlot, p.ScaledBy(likelihoods, scale))
	case backtracking:
		p.Write(forwardSlot, joint)
	}
	predicted.Fill(p.ScaledBy(next, scale).At)

	tally.FailIf(lanes.IsEqual(c, p.Zero()))
	tally.Add(shift)
	if p.semiring == scaled {
		tally.Multiply(c)
		least := p.Over(k, lanes.Fold{Empty: 1, Join: (*lanes.Builder).Min}, func(j lanes.Index) lanes.Value {
			return p.Select(p.Equals(next.Get(j), 0), p.One(), next.Get(j))
		})
		doubt.Put(first, p.Min(least, doubt.Get(first)))
	} else {
		tally.Add(c)
	}
	tally.Close()
}

func (p *program) backward() {
	k := p.states
	var sums laneStatistics
	if p.task == counting {
		sums = p.declareStatistics()
	}
	r := p.State(1, k, lanes.Filled(k, p.Encode(1)))
	predicted, evidence := p.Read(forwardSlot, 1, k), p.Read(evidenceSlot, 1, k)
	if p.task == counting {
		p.countTransitions(sums, p.TimesEach(predicted, evidence), r)
	}
	beta := p.retrodict(r)
	r.Fill(func(_, i lanes.Index) lanes.Value {
		if p.semiring != scaled {
			return p.Times(beta.Get(i), evidence.Get(i))
		}
		// r is at most 1/p, so only a state that cannot be reached could overflow.
		return p.Min(p.Times(beta.Get(i), evidence.Get(i)), p.Const(1/faint))
	})
	gamma := p.Probabilities(p.TimesEach(predicted, r))
	if p.task == counting {
		sums.earliest.Fill(gamma.At)
		p.emission.eStep(p, sums.emission, gamma)
	} else {
		p.Write(resultSlot, gamma)
	}
}

func (p *program) observation() lanes.Array { return p.Read(dataSlot, 1, p.models[0].Dim()) }

// zeros declares state that starts at zero.
func (p *program) zeros(rows, cols int) lanes.Array {
	return p.State(rows, cols, lanes.Filled(rows*cols, 0))
}
