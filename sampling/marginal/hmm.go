// Package marginal sums or integrates the hidden states out of a series, inside a lane program. So a sampler
// moves only a model's parameters, and [lanes.Builder.Gradient] differentiates the exact likelihood.
//
// A model gives its numbers through functions of the step t and of an element, all counted from 0. Those may
// be called many times, and must be pure. A transition at t leads into that step, so none is asked for at 0.
package marginal

import (
	"math"

	"github.com/mote/mote/internal/hidden"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
)

type (
	value = lanes.Value
	array = lanes.Array
	index = lanes.Index
)

// HMM is a series whose hidden state is one of a few.
type HMM struct {
	Steps, States int
	// Start gives the chance of each state at the first step, and Transition that of going from i to j.
	Start      func(j lanes.Index) lanes.Value
	Transition func(t, i, j lanes.Index) lanes.Value
	// LogEmission gives the log-likelihood of a step's observations in each state. It is 0 where they are missing.
	LogEmission func(t, j lanes.Index) lanes.Value
}

// forward returns the log-likelihood, and shows visit each step's filtered probabilities.
func (m HMM) forward(b *lanes.Builder, visit func(t index, filtered func(j index) value)) value {
	p, k := hidden.Arithmetic{Builder: b, Semiring: hidden.Scaled}, m.States
	predicted := b.Vector(k, m.Start)
	step := func(t index, predict func(array) array) value {
		// The likelihoods are relative to that of the likeliest state that is possible, so that not all of those underflow.
		logs := b.Define(k, func(j index) value { return m.LogEmission(t, j) })
		shift := b.Detach(p.Finite(b.Over(k, lanes.Largest, func(j index) value {
			return b.Select(b.Above(predicted.Get(j), 0), logs.Get(j), b.Const(math.Inf(-1)))
		})))
		likelihoods := b.Define(k, func(j index) value { return b.Exp(b.Min(b.Const(600), b.Sub(logs.Get(j), shift))) })
		u := p.Forward(predicted, likelihoods, predict)
		visit(t, func(j index) value { return b.Mul(u.Joint.Get(j), u.Scale) })
		predicted.Fill(p.ScaledBy(u.Next, u.Scale).At)
		return b.Add(shift, b.Log(u.Evidence))
	}
	return b.Total(func(total *lanes.Total) {
		b.Rolled(m.Steps-1, nil, func(t index, _ []value) {
			total.Term(step(t, func(x array) array {
				return p.Products(k, k, func(j, i index) (_, _ value) { return x.Get(i), m.Transition(t.Plus(lanes.I(1)), i, j) })
			}))
		})
		if m.Steps > 0 {
			total.Term(step(lanes.I(m.Steps-1), func(x array) array { return x }))
		}
	})
}

// LogLikelihood returns that of the whole series, by the forward algorithm.
func (m HMM) LogLikelihood(b *lanes.Builder) lanes.Value {
	return m.forward(b, func(index, func(index) value) {})
}

// backward replaces each step's filtered probabilities, from the last but one, by a function of them and of the next step's result.
func (m HMM) backward(b *lanes.Builder, last func(row array), revise func(t index, row, later array)) array {
	rows := b.NewArray(m.Steps, m.States)
	m.forward(b, func(t index, filtered func(index) value) {
		rows.Row(t).Fill(func(_, j index) value { return filtered(j) })
	})
	if m.Steps > 0 {
		last(rows.Row(lanes.I(m.Steps - 1)))
	}
	b.Rolled(m.Steps-1, nil, func(back index, _ []value) {
		next := lanes.I(m.Steps - 1).Plus(back.Times(-1))
		revise(next, rows.Row(next.Plus(lanes.I(-1))), rows.Row(next))
	})
	return rows
}

// smooth turns filtered probabilities into smoothed ones, given those of the next step, t: γ(i) = α(i)·Σⱼ Aᵢⱼ·γₜ(j)/pₜ(j).
func (m HMM) smooth(b *lanes.Builder, t index, row, later array) {
	ratios := b.Vector(m.States, func(j index) value {
		predicted := b.Sum(m.States, func(i index) value { return b.Mul(row.Get(i), m.Transition(t, i, j)) })
		return b.Select(b.Equals(later.Get(j), 0), b.Const(0), b.Div(later.Get(j), predicted))
	})
	row.Fill(func(_, i index) value {
		return b.Mul(row.Get(i), b.Sum(m.States, func(j index) value { return b.Mul(m.Transition(t, i, j), ratios.Get(j)) }))
	})
}

// Smoothed returns, in a row for each step, the probability of each state given the whole series.
func (m HMM) Smoothed(b *lanes.Builder) lanes.Array {
	return m.backward(b, func(array) {}, func(t index, row, later array) { m.smooth(b, t, row, later) })
}

// Draw returns a path of states, counted from 1, by forward filtering and backward sampling.
func (m HMM) Draw(b *lanes.Builder, r *lanes.Random) lanes.Array {
	// A state that has been drawn is certain, so smoothing on it gives the chances of the one before.
	draw := func(row array) {
		state := dist.CategoricalQuantile(b, r.Uniform(), dist.VectorOf(row))
		row.Fill(func(_, j index) value { return b.Flag(lanes.IsEqual(b.Number(j.Plus(lanes.I(1))), state)) })
	}
	rows := m.backward(b, draw, func(t index, row, later array) {
		m.smooth(b, t, row, later)
		draw(row)
	})
	return b.Vector(m.Steps, func(t index) value {
		return b.Sum(m.States, func(j index) value { return b.Mul(rows.At(t, j), b.Number(j.Plus(lanes.I(1)))) })
	})
}
