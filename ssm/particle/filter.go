package particle

import (
	"math"
	"slices"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
)

// The bootstrap filter (Gordon, Salmond and Smith, 1993) and the guided filter, with adaptive resampling (chapter 10).
// At each step t, for each particle n of N:
//
//	propagate  Xₜⁿ ~ Mₜ(Xₜ₋₁ⁿ, ·)                  M is the model's Move, or its Guide
//	reweight   wₜⁿ = Wₜ₋₁ⁿ·Gₜ(Xₜ₋₁ⁿ, Xₜⁿ)          log G is its Weigh, plus the Guide's log-ratio
//	normalise  ℓₜ = Σₙ wₜⁿ and Wₜⁿ = wₜⁿ/ℓₜ        Πₜ ℓₜ is an unbiased estimate of the likelihood
//	resample   if ESS = 1/Σₙ (Wₜⁿ)² is below Threshold·N, after which each Wₜⁿ is 1/N

// population is a lane's share of a filter's weighted particles.
type population struct {
	states         lanes.Array // X, as [state][particle]
	weights        lanes.Array // w, over the greatest in the filter
	running        lanes.Array // of the weights
	total, squares lanes.Value // the filter's sums of the weights, and of their squares
	resamples      lanes.Value // 1 if this step does so, or else 0
}

// filter records one step.
func (p *program) filter() {
	p.tick()
	p.now.Observed = values(p.Read(dataSlot, 1, len(p.model.Observed)))
	s := &population{states: p.zeros(p.dim, p.perLane), resamples: p.Const(1)}
	s.weights = p.NewArray(1, p.perLane)
	logWeights, resampled := s.weights, p.Const(1) // No weight outlasts its step, if each step resamples.
	lastIncrement, lastResampled := p.zeros(1, 1), p.State(1, 1, lanes.Filled(1, 1))
	if p.Threshold < 1 {
		logWeights, resampled = p.zeros(1, p.perLane), lastResampled.Get(first)
	}
	missing := p.Const(0)
	for _, y := range p.now.Observed {
		missing = p.Add(missing, p.Flag(lanes.Missing(y)))
	}

	logRatio := p.propagate(s.states, missing)
	logEven, logSum := p.Const(-math.Log(float64(p.Particles))), lastIncrement.Get(first)
	greatest, invalid := p.reweight(s.states, logWeights, missing, func(k lanes.Index) lanes.Value {
		even := p.Select(p.exists(k), logEven, p.Const(impossible))
		return p.Add(p.Select(p.is(resampled), even, p.Sub(logWeights.Get(k), logSum)), logRatio(k))
	})

	_, peak := p.Scan(true, greatest)
	own := append(p.exponentiate(s, logWeights, peak[0]), invalid)
	earlier, all := p.Scan(false, append(own, p.weightedSums(s, nil)...)...)
	s.running = p.runningSum(s.weights, earlier[0])
	s.total, s.squares = all[0], all[1]
	increment := p.Add(peak[0], p.Log(s.total))
	effective := p.Div(p.Mul(s.total, s.total), s.squares)
	means := p.divided(all[len(own):], s.total)
	deviations := p.weightedSums(s, means)
	imbalance := p.imbalance(s, earlier[len(own):], means)
	if p.writesCloud {
		p.Write(cloudSlot, s.states)
		p.Write(weightSlot, s.weights)
	}
	if p.task == smoothing {
		p.Write(historySlot, s.states)
		p.Write(runningSlot, s.running)
	}

	if p.Threshold < 1 {
		s.resamples = p.Flag(p.Below(effective, p.Threshold*float64(p.Particles)))
		lastIncrement.Put(first, increment)
		lastResampled.Put(first, s.resamples)
	}
	offspring := p.drawOffspring(s)
	p.resample(s, offspring)

	status := slices.Repeat([]lanes.Value{p.Const(math.NaN())}, statusWords)
	status[incrementWord] = increment
	status[effectiveWord] = effective
	status[invalidWord] = all[2]
	if !p.Unchecked {
		deviations = p.estimateErrors(status, s, offspring, imbalance, means, deviations)
	} else if p.task == filtering {
		_, deviations = p.Scan(false, deviations...)
	}
	p.Write(statusSlot, p.List(status...))
	if p.task == filtering {
		p.Write(meanSlot, p.List(means...))
		p.Write(varianceSlot, p.List(p.divided(deviations, s.total)...))
	}
}

// propagate draws each particle's state, from the guide if nothing is missing. It returns the guide's log-ratios.
func (p *program) propagate(states lanes.Array, missing lanes.Value) (logRatio func(k lanes.Index) lanes.Value) {
	now, guided, logRatios := p.now, p.Const(0), p.NewArray(1, p.perLane)
	now.Random = p.random(philox.Particles, p.Member())
	if p.model.Guide != nil && !p.Bootstrap {
		guided = p.Flag(p.isNot(missing))
	}
	drawFrom := func(previous func(k lanes.Index) []lanes.Value) {
		p.When(p.isNot(guided), func() {
			p.eachParticle(func(k lanes.Index) { fill(particle(states, k), p.model.Move(now, previous(k))) })
		})
		p.When(p.is(guided), func() {
			p.eachParticle(func(k lanes.Index) {
				state, logRatio := p.model.Guide(now, previous(k))
				fill(particle(states, k), state)
				logRatios.Put(k, logRatio)
			})
		})
	}
	p.When(p.Equals(now.Time, 1), func() { drawFrom(func(lanes.Index) []lanes.Value { return nil }) })
	p.When(p.Above(now.Time, 1), func() { drawFrom(func(k lanes.Index) []lanes.Value { return values(particle(states, k)) }) })
	return func(k lanes.Index) lanes.Value { return p.Select(p.is(guided), logRatios.Get(k), p.Const(0)) }
}

// reweight adds the observation's log-density to each earlier log-weight. A particle whose state or weight
// is NaN or infinite gets none. It returns the lane's greatest log-weight, and how many it has just made invalid.
func (p *program) reweight(
	states, logWeights lanes.Array, missing lanes.Value, earlier func(k lanes.Index) lanes.Value,
) (greatest, invalid lanes.Value) {
	observed, zero := p.Below(missing, float64(len(p.now.Observed))), p.Const(0)
	results := p.fold([]lanes.Value{p.Const(impossible), zero}, func(k lanes.Index, results []lanes.Value) {
		state, old := values(particle(states, k)), earlier(k)
		log := p.Add(old, p.Select(observed, p.model.Weigh(p.now, state), zero))
		for _, x := range state {
			log = p.Add(log, p.Sub(x, x)) // which is NaN unless x is finite
		}
		valid := p.Below(log, math.Inf(1))
		log = p.Select(valid, log, p.Const(impossible))
		logWeights.Put(k, log)
		results[0] = p.Max(results[0], log)
		results[1] = p.Add(results[1], p.Select(valid, zero, p.Select(p.Equals(old, impossible), zero, p.Const(1))))
	})
	return results[0], results[1]
}

// exponentiate sets the weights, and returns the lane's sums of them and of their squares.
func (p *program) exponentiate(s *population, logWeights lanes.Array, peak lanes.Value) []lanes.Value {
	shift := p.Max(peak, p.Const(-math.MaxFloat64))
	return p.fold([]lanes.Value{p.Const(0), p.Const(0)}, func(k lanes.Index, sums []lanes.Value) {
		w := p.Exp(p.Sub(logWeights.Get(k), shift))
		sums[0] = p.Add(sums[0], w)
		sums[1] = p.MulAdd(w, w, sums[1])
		s.weights.Put(k, w)
	})
}

// weightedSums returns the lane's Σ w·x for each element of the state, or given the means, Σ w·(x - mean)².
func (p *program) weightedSums(s *population, means []lanes.Value) []lanes.Value {
	return p.ifMomentsDue(p.dim, func(zeros []lanes.Value) []lanes.Value {
		return p.fold(zeros, func(k lanes.Index, sums []lanes.Value) {
			w := s.weights.Get(k)
			for d, x := range values(particle(s.states, k)) {
				if means != nil {
					x = p.Mul(p.Sub(x, means[d]), p.Sub(x, means[d]))
				}
				sums[d] = p.MulAdd(w, p.Select(p.is(w), x, w), sums[d]) // A state without weight may be NaN.
			}
		})
	})
}

// ifMomentsDue returns what f makes of n zeros. At a step whose moments are neither a result nor a check, it returns the zeros.
func (p *program) ifMomentsDue(n int, f func(zeros []lanes.Value) []lanes.Value) []lanes.Value {
	zeros := slices.Repeat([]lanes.Value{p.Const(0)}, n)
	if p.task == filtering || p.task == backward {
		return f(zeros)
	}
	if p.Unchecked {
		return nil
	}
	results, checks := p.List(zeros...), p.Mul(p.now.Time, p.Const(1.0/checkEvery))
	p.When(lanes.IsEqual(checks, p.Floor(checks)), func() { fill(results, f(zeros)) })
	return values(results)
}

func (p *program) divided(sums []lanes.Value, total lanes.Value) (shares []lanes.Value) {
	for _, sum := range sums {
		shares = append(shares, p.Div(sum, total))
	}
	return shares
}
