package particle

import (
	"math"
	"slices"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
)

// swarm is a lane's particles.
type swarm struct {
	states, logs   lanes.Array // which last from step to step
	weights        lanes.Array // over the greatest, if they are needed
	running        cumulative  // of those
	total, squares lanes.Value // the team's sums of those, and of their squares
}

// forward is the one loop of every filter: move, weigh, and perhaps resample.
func (p *program) forward() {
	clock, logTotal := p.zeros(1, 1), p.State(1, 1, lanes.Filled(1, math.Log(float64(p.options.Particles))))
	s := &swarm{states: p.zeros(p.dim, p.each), logs: p.zeros(1, p.each)}
	s.running.own = s.logs
	if p.options.Threshold < 1 { // or else no weight outlasts its step
		s.running.own = p.NewArray(1, p.each)
	}
	if p.needsMoments() || p.independentPoints() {
		s.weights = p.NewArray(1, p.each)
	}
	p.step.Time = p.Add(clock.Get(first), p.Const(1))
	clock.Put(first, p.step.Time)
	missing := p.Const(0)
	for _, y := range p.step.Observed {
		missing = p.Add(missing, p.Flag(lanes.Missing(y)))
	}
	p.move(s, missing)
	greatest, invalid := p.weigh(s, lanes.IsLess(missing, p.Const(float64(len(p.step.Observed)))))
	_, peak := p.Scan(true, greatest)

	weight, squared := p.exponentiate(s, peak[0])
	own := []lanes.Value{weight, squared, invalid}
	before, all := p.Scan(false, slices.Concat(own, p.weighted(s.states, s.weights, itself))...)
	s.running.before, s.total, s.squares = p.Scalar(before[0]), all[0], all[1]
	effective := p.Div(p.Mul(s.total, s.total), s.squares)
	row := []lanes.Value{
		incrementWord: p.Add(peak[0], p.Sub(p.Log(s.total), logTotal.Get(first))), effectiveWord: effective, invalidWord: all[2],
	}
	p.keep(s)

	due := p.Const(1)
	if p.options.Threshold < 1 {
		due = p.Flag(lanes.IsLess(effective, p.Mul(p.count(), p.Const(p.options.Threshold))))
	}
	logTotal.Put(first, p.Select(p.is(due), p.Log(p.count()), p.Log(s.total)))
	l, means := p.lineage(s, due), p.divided(all[len(own):], s.total)
	estimates := []summed{p.variances(s.states, s.weights, s.total, means)}
	if !p.options.Unchecked {
		imbalance := p.imbalance(s, before[len(own):], means)
		p.Scan(false)
		estimates = append(estimates, p.meanVariances(imbalance), p.likelihoodVariance(s, due, l))
	}
	results := sumAll(estimates, func(terms []lanes.Value) []lanes.Value { return p.resample(s, due, l, terms) })

	if p.task == filter {
		p.Write(momentSlot, p.List(slices.Concat(means, results[0])...))
	}
	if p.options.Unchecked {
		row = append(row, slices.Repeat([]lanes.Value{p.Const(math.NaN())}, scoreWords-len(row))...)
	} else {
		row = slices.Concat(row, results[2], p.roughest(means, results[0], results[1]))
		if p.task == filter {
			p.Write(errorSlot, p.List(p.standardErrors(s, results[1], results[0])...))
		}
	}
	p.Write(scoreSlot, p.List(row...))
}

// exponentiate turns the log-weights into weights over the greatest. It returns the lane's sums of them and of their squares.
func (p *program) exponentiate(s *swarm, peak lanes.Value) (weight, squared lanes.Value) {
	shift := p.Max(peak, p.Const(-math.MaxFloat64))
	sums := p.fold([]lanes.Value{p.Const(0), p.Const(0)}, func(k lanes.Index, sums []lanes.Value) {
		s.logs.Put(k, p.Sub(s.logs.Get(k), shift))
		w := p.Exp(s.logs.Get(k))
		sums[0], sums[1] = p.Add(sums[0], w), p.MulAdd(w, w, sums[1])
		s.running.own.Put(k, sums[0])
		if s.weights.Cols > 0 {
			s.weights.Put(k, w)
		}
	})
	return sums[0], sums[1]
}

// keep writes the weighed particles, if they are to be described or smoothed.
func (p *program) keep(s *swarm) {
	if p.cloud {
		p.Write(cloudSlot, s.states)
		p.Write(weightSlot, s.weights)
	}
	if p.task == record {
		p.Write(historySlot, s.states)
		sums := p.NewArray(1, p.each)
		p.all(func(k lanes.Index) { sums.Put(k, p.after(k)(s.running)) })
		p.Write(runningSlot, sums)
	}
}

func (p *program) evenWeight(k lanes.Index) lanes.Value {
	return p.Select(p.counts(k), p.Const(0), p.Const(impossible))
}

// move draws each particle's state, from the guide if all is observed.
func (p *program) move(s *swarm, missing lanes.Value) {
	step, guided := p.step, p.Const(0)
	if step.Random = p.random(philox.Particles, p.Member()); p.model.Guide != nil && !p.options.Bootstrap {
		guided = p.Flag(p.isNot(missing))
	}
	each := func(previous func(k lanes.Index) []lanes.Value) {
		p.When(p.isNot(guided), func() {
			p.all(func(k lanes.Index) { fill(column(s.states, k), p.model.Move(step, previous(k))) })
		})
		p.When(p.is(guided), func() {
			p.all(func(k lanes.Index) {
				state, ratio := p.model.Guide(step, previous(k))
				fill(column(s.states, k), state)
				s.logs.Put(k, p.Add(s.logs.Get(k), ratio))
			})
		})
	}
	p.When(lanes.IsEqual(step.Time, p.Const(1)), func() {
		p.all(func(k lanes.Index) { s.logs.Put(k, p.evenWeight(k)) })
		each(func(lanes.Index) []lanes.Value { return nil })
	})
	p.When(lanes.IsLess(p.Const(1), step.Time), func() {
		each(func(k lanes.Index) []lanes.Value { return values(column(s.states, k)) })
	})
}

// weigh returns the lane's greatest log-weight, and how many of its particles have just become invalid.
func (p *program) weigh(s *swarm, observed lanes.Test) (greatest, invalid lanes.Value) {
	results := p.fold([]lanes.Value{p.Const(impossible), p.Const(0)}, func(k lanes.Index, carried []lanes.Value) {
		state, old := values(column(s.states, k)), s.logs.Get(k)
		log := p.Add(old, p.Select(observed, p.model.Weigh(p.step, state), p.Const(0)))
		for _, x := range state {
			log = p.Add(log, p.Sub(x, x))
		}
		valid, weightless := lanes.IsLess(log, p.Const(math.Inf(1))), lanes.IsEqual(old, p.Const(impossible))
		log = p.Select(valid, log, p.Const(impossible))
		s.logs.Put(k, log)
		carried[0], carried[1] = p.Max(carried[0], log), p.Add(carried[1], p.Select(valid, p.Const(0), p.Select(weightless, p.Const(0), p.Const(1))))
	})
	return results[0], results[1]
}
