package particle

import (
	"math"
	"slices"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/internal/smc"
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
	end            lanes.Value // of the running sum, in the last lane
	total, squares lanes.Value // the filter's sums of the weights, and of their squares
	resamples      lanes.Value // 1 if this step does so, or else 0
}

// filter records one step.
func (p *program) filter() {
	p.tick()
	p.now.Observed = p.Read(dataSlot, 1, len(p.model.Observed)).Values()
	s := &population{states: p.zeros(p.dim, p.perLane), resamples: p.Const(1)}
	s.weights = p.NewArray(1, p.perLane)
	missing := p.Const(0)
	for _, y := range p.now.Observed {
		missing = p.Add(missing, p.Flag(lanes.IsNaN(y)))
	}

	// The last step's log w and log ℓ count only if it did not resample.
	logWeights, lastIncrement, resampled := s.weights, p.zeros(1, 1), p.Scalar(p.Const(1))
	if p.Threshold < 1 {
		logWeights, resampled = p.zeros(1, p.perLane), p.State(1, 1, lanes.Filled(1, 1))
	}
	wasResampled, logSum := p.is(resampled.Get(first)), lastIncrement.Get(first)
	logRatio := p.propagate(s.states, missing)
	greatest, invalid := p.reweight(s, missing, func(k lanes.Index) lanes.Value {
		even := p.Select(p.exists(k), p.Const(-math.Log(float64(p.Particles))), p.Const(impossible))
		return p.Add(p.Select(wasResampled, even, p.Sub(logWeights.Get(k), logSum)), logRatio(k))
	})

	_, peak := p.Scan(true, greatest)
	own := append(p.exponentiate(s, logWeights, peak[0]), invalid)
	own = append(own, p.onGrid(own[0]))
	earlier, all := p.Scan(false, append(own, p.weightedSums(s, nil)...)...)
	s.running, s.end = p.runningSum(s.weights, own[3], earlier[3]), all[3]
	s.total, s.squares = all[0], all[1]
	increment := p.Add(peak[0], p.Log(s.total))
	effective := smc.Effective(p.Builder, s.total, s.squares)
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
		resampled.Put(first, s.resamples)
	}
	offspring := p.drawOffspring(s)
	finish := p.resample(s, offspring)

	status := slices.Repeat([]lanes.Value{p.Const(math.NaN())}, statusWords)
	status[incrementWord] = increment
	status[effectiveWord] = effective
	status[invalidWord] = all[2]
	if p.Unchecked {
		deviations = finish(deviations...)
	} else {
		deviations = p.estimateErrors(status, s, offspring, finish, imbalance, means, deviations)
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
			p.eachParticle(func(k lanes.Index) { p.fill(particle(states, k), p.model.Move(now, previous(k))) })
		})
		p.When(p.is(guided), func() {
			p.eachParticle(func(k lanes.Index) {
				state, logRatio := p.model.Guide(now, previous(k))
				p.fill(particle(states, k), state)
				logRatios.Put(k, logRatio)
			})
		})
	}
	p.When(p.Equals(now.Time, 1), func() { drawFrom(func(lanes.Index) []lanes.Value { return nil }) })
	p.When(p.Above(now.Time, 1), func() { drawFrom(func(k lanes.Index) []lanes.Value { return particle(states, k).Values() }) })
	return func(k lanes.Index) lanes.Value { return p.Select(p.is(guided), logRatios.Get(k), p.Const(0)) }
}

// reweight sets s.weights to each earlier log-weight plus the observation's log-density. A particle whose state or weight
// is NaN or infinite gets none. It returns the lane's greatest log-weight, and how many it has just made invalid.
func (p *program) reweight(s *population, missing lanes.Value, earlier func(lanes.Index) lanes.Value) (_, _ lanes.Value) {
	const greatest, sum, invalid = 0, 1, 1
	observed, zero := p.Below(missing, float64(len(p.now.Observed))), p.Const(0)
	start := []lanes.Value{p.Const(impossible), zero}
	found := p.fold(start, func(k lanes.Index, v []lanes.Value) {
		state := particle(s.states, k).Values()
		log := p.Add(earlier(k), p.Select(observed, p.model.Weigh(p.now, state), zero))
		for _, x := range state {
			log = p.Add(log, p.Sub(x, x)) // which is NaN unless x is finite
		}
		s.weights.Put(k, log)
		v[greatest], v[sum] = p.Max(v[greatest], log), p.Add(v[sum], log)
	})
	results := p.List(found[greatest], zero)
	p.When(p.isNot(p.Flag(p.Below(found[sum], math.Inf(1)))), func() { // Most steps have no invalid particle.
		p.fill(results, p.fold(start, func(k lanes.Index, v []lanes.Value) {
			valid := p.Below(s.weights.Get(k), math.Inf(1))
			s.weights.Put(k, p.Select(valid, s.weights.Get(k), p.Const(impossible)))
			v[greatest] = p.Max(v[greatest], s.weights.Get(k))
			v[invalid] = p.Add(v[invalid], p.Select(valid, zero, p.Select(p.Equals(earlier(k), impossible), zero, p.Const(1))))
		}))
	})
	return results.Get(lanes.I(greatest)), results.Get(lanes.I(invalid))
}

// exponentiate moves the logs from s.weights to logWeights, and sets the weights. It returns the lane's Σ w and Σ w².
func (p *program) exponentiate(s *population, logWeights lanes.Array, peak lanes.Value) []lanes.Value {
	shift := p.Max(peak, p.Const(-math.MaxFloat64))
	return p.fold([]lanes.Value{p.Const(0), p.Const(0)}, func(k lanes.Index, sums []lanes.Value) {
		log := s.weights.Get(k)
		w := p.Exp(p.Sub(log, shift))
		if p.Threshold < 1 {
			logWeights.Put(k, log)
		}
		s.weights.Put(k, w)
		sums[0], sums[1] = p.Add(sums[0], w), p.MulAdd(w, w, sums[1])
	})
}

// weightedSums returns the lane's Σ w·x for each element of the state, or given the means, Σ w·(x - mean)².
func (p *program) weightedSums(s *population, means []lanes.Value) []lanes.Value {
	return p.ifMomentsDue(p.dim, func(zeros []lanes.Value) []lanes.Value {
		return p.fold(zeros, func(k lanes.Index, sums []lanes.Value) {
			w := s.weights.Get(k)
			for d, x := range particle(s.states, k).Values() {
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
	p.When(lanes.IsEqual(checks, p.Floor(checks)), func() { p.fill(results, f(zeros)) })
	return results.Values()
}

func (p *program) divided(sums []lanes.Value, total lanes.Value) (shares []lanes.Value) {
	for _, sum := range sums {
		shares = append(shares, p.Div(sum, total))
	}
	return shares
}
