package particle

import (
	"math"
	"slices"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
)

// swarm is a lane's particles.
type swarm struct {
	states, logs lanes.Array // which last from step to step
	// The weights over the greatest, if they are needed, and their running sum in this lane.
	weights, running lanes.Array
	// That sum over the earlier lanes, and over all.
	before, total lanes.Value
}

// forward is the one loop of every filter: move, weigh, and perhaps resample.
func (p *program) forward() {
	clock, logTotal := p.zeros(1, 1), p.State(1, 1, lanes.Filled(1, math.Log(float64(p.options.Particles))))
	s := &swarm{states: p.zeros(p.dim, p.each), logs: p.zeros(1, p.each)}
	if s.running = s.logs; p.options.Threshold < 1 { // or else no weight outlasts its step
		s.running = p.NewArray(1, p.each)
	}
	if p.task == filter || !p.sorted() {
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

	shift := p.Max(peak[0], p.Const(-math.MaxFloat64))
	own := p.fold([]lanes.Value{p.Const(0), p.Const(0)}, func(k lanes.Index, sums []lanes.Value) {
		s.logs.Put(k, p.Sub(s.logs.Get(k), shift))
		w := p.Exp(s.logs.Get(k))
		sums[0], sums[1] = p.Add(sums[0], w), p.MulAdd(w, w, sums[1])
		if s.running.Put(k, sums[0]); s.weights.Cols > 0 {
			s.weights.Put(k, w)
		}
	})
	before, all := p.Scan(false, slices.Concat(own, []lanes.Value{invalid}, p.weighted(s.states, s.weights, itself))...)
	s.before, s.total = before[0], all[0]
	effective := p.Div(p.Mul(s.total, s.total), all[1])
	p.Write(scoreSlot, p.List(p.Add(peak[0], p.Sub(p.Log(s.total), logTotal.Get(first))), effective, all[2]))
	if p.cloud {
		p.Write(cloudSlot, s.states)
		p.Write(weightSlot, s.weights)
	}
	if p.task == record {
		p.Write(historySlot, s.states)
		p.Write(runningSlot, p.overall(s.running, s.before))
	}

	due := p.Const(1)
	if p.options.Threshold < 1 {
		due = p.Flag(lanes.IsLess(effective, p.Mul(p.count(), p.Const(p.options.Threshold))))
	}
	logTotal.Put(first, p.Select(p.is(due), p.Log(p.count()), p.Log(s.total)))
	squares, write := p.moments(s.states, s.weights, s.total, all[scoreWords:])
	write(p.resample(s, due, squares))
}

// overall turns a lane's running sum into the team's.
func (p *program) overall(running lanes.Array, before lanes.Value) lanes.Array {
	sums := p.NewArray(1, p.each)
	p.all(func(k lanes.Index) { sums.Put(k, p.Add(before, running.Get(k))) })
	return sums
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
