package diffusion

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/internal/smc"
)

// The twisted diffusion sampler (Wu et al., 2023, algorithm 1) is a particle filter over the reverse process.
// A stochastic solver's step is p(x′ | x) = N(m, s²). With ψ the twist of twist.go, each particle takes
//
//	propose   x′ = m + δ + s·z,  where δ is what moving x̂₀ by σ²/α·∇ₓ log ψ(x) adds to m
//	weigh     w′ = w · ψ(x′)/ψ(x) · p(x′ | x)/N(x′; m + δ, s²)
//	resample  if the effective sample size is below half the particles
//
// With one particle that is plain guidance. With more, the weights take away its bias.

// swarm is some independent filters, whose particles share the network's batches.
type swarm struct {
	*inversion
	first   int // the number of its first filter
	filters []Filter

	now, next particles
	weights   []float64 // that add up to 1 in each filter
	ancestors []int
}

// particles holds all that an offspring takes from its ancestor.
type particles struct {
	x        []float32
	images   [1 + maxOrder][]float32 // by age, and unclipped
	pull     []float32               // the twist's gradient in the newest image
	gradient []float32               // and in x

	logTwists, logWeights []float64
}

func newParticles(count, size int) particles {
	p := particles{logTwists: make([]float64, count), logWeights: make([]float64, count)}
	for _, v := range []*[]float32{&p.x, &p.pull, &p.gradient} {
		*v = make([]float32, count*size)
	}
	for age := range p.images {
		p.images[age] = make([]float32, count*size)
	}
	return p
}

func newSwarm(v *inversion, first, filters int) *swarm {
	n := filters * v.particles
	s := &swarm{
		inversion: v, first: first, filters: make([]Filter, filters),
		now: newParticles(n, v.size), next: newParticles(n, v.size), weights: make([]float64, n), ancestors: make([]int, n),
	}
	sd := float32(v.updates[0].level.pureNoise().Noise)
	for i := range n {
		x := nth(s.now.x, i, s.size)
		s.stream(philox.StartNoise, first*s.particles+i, 0).Normals(x)
		for j := range x {
			x[j] *= sd
		}
	}
	return s
}

func (s *swarm) stream(purpose philox.Purpose, item, step int) philox.Stream {
	return philox.Stream{Seed: s.seed, Purpose: purpose, Item: uint32(item), Step: uint32(step)}
}

// step takes an update. The last one only weighs.
func (s *swarm) step(step int) error {
	u := s.updates[step]
	for first := 0; first < len(s.weights); first += s.prior.Batch() {
		if err := s.look(u.level, first, min(s.prior.Batch(), len(s.weights)-first)); err != nil {
			return err
		}
	}
	for f := range s.filters {
		if err := s.weigh(f, step); err != nil {
			return err
		}
	}
	if step == len(s.updates)-1 {
		return nil
	}
	parallel.Spans(len(s.weights), 30*s.size, func(from, to int) {
		for i := from; i < to; i++ {
			s.propose(i, u, step)
		}
	})
	s.now, s.next = s.next, s.now
	return nil
}

// look finds the prediction, the twist and its gradient for a batch of particles.
func (s *swarm) look(l Level, first, count int) error {
	batch := func(values []float32) []float32 { return values[first*s.size:][:count*s.size] }
	p, variance := &s.now, uncertainty(l, s.size)
	if err := s.prior.Denoise(batch(p.images[0]), batch(p.x), l); err != nil {
		return err
	}
	parallel.Spans(count, 100*s.size, func(from, to int) {
		t := newTwist(s.observation, s.size)
		for i := first + from; i < first+to; i++ {
			p.logTwists[i] = t.at(nth(p.pull, i, s.size), nth(p.images[0], i, s.size), variance)
			p.logWeights[i] += p.logTwists[i]
		}
	})
	return s.prior.Pull(batch(p.gradient), batch(p.pull))
}

// weigh normalises a filter's weights, and chooses the ancestors of its next particles.
func (s *swarm) weigh(filter, step int) error {
	first, record := filter*s.particles, &s.filters[filter]
	logs, weights, ancestors := s.now.logWeights[first:][:s.particles], s.weights[first:][:s.particles], s.ancestors[first:][:s.particles]
	total := floats.LogSumExp(logs)
	if numeric.NotFinite(total) || floats.HasNaN(logs) {
		return errors.New("a particle's weight is not finite: the model or the operator gave a value that is not")
	}
	for i, log := range logs {
		weights[i], ancestors[i] = math.Exp(log-total), i
	}
	record.Effective = smc.Effective(smc.Floats{}, 1, floats.Dot(weights, weights))
	if step == 0 || record.Effective < record.LeastEffective {
		record.LeastEffective = record.Effective
	}
	if record.Effective < smc.Threshold*float64(s.particles) && step < len(s.updates)-1 {
		smc.Systematic(ancestors, weights, s.stream(philox.Resampling, s.first+filter, step).Rand().Float64())
		clear(logs)
		record.Resamplings++
	}
	for i := range ancestors {
		ancestors[i] += first
	}
	return nil
}

// propose makes particle i of the next step from its ancestor. Its log weight then lacks only its own twist.
func (s *swarm) propose(i int, u update, step int) {
	from, to, a := &s.now, &s.next, s.ancestors[i]
	x, gradient, next := nth(from.x, a, s.size), nth(from.gradient, a, s.size), nth(to.x, i, s.size)
	gain, logRatio := s.gain(u, gradient, from.logTwists[a]), 0.0
	s.stream(philox.StepNoise, s.first*s.particles+i, step).Normals(next)
	for j, z := range next {
		mean := u.keepX * float64(x[j])
		for age, weight := range u.keepImages {
			mean += weight * float64(max(-s.clip, min(s.clip, from.images[age][a*s.size+j])))
		}
		shift := gain * float64(gradient[j]) / u.addNoise
		next[j] = float32(mean + u.addNoise*(shift+float64(z)))
		logRatio -= shift * (float64(z) + shift/2)
	}
	to.logWeights[i] = from.logWeights[a] - from.logTwists[a] + logRatio
	for age := 1; age <= maxOrder; age++ {
		newer := age - 1
		if u.stays {
			newer = age
		}
		copy(nth(to.images[age], i, s.size), nth(from.images[newer], a, s.size))
	}
}

// gain returns δ over the twist's gradient. δ stops at the peak of a quadratic with the twist's value and slope,
// since a network's Jacobian can be far too large where there is little signal.
func (s *swarm) gain(u update, gradient []float32, logTwist float64) float64 {
	squares := 0.0
	for _, g := range gradient {
		squares += float64(g) * float64(g)
	}
	if squares == 0 || u.level.Signal == 0 {
		return 0
	}
	return min(floats.Sum(u.keepImages[:])*u.level.Noise*u.level.Noise/u.level.Signal, -2*logTwist/squares)
}

// clean returns a particle's x₀ after the last step: its mean given the observation, under the twist's normal law.
func (s *swarm) clean(i int) []float64 {
	x := convert(make([]float64, s.size), nth(s.now.images[0], i, s.size))
	variance := uncertainty(s.updates[len(s.updates)-1].level, s.size)
	for j, pull := range nth(s.now.pull, i, s.size) {
		x[j] += variance * float64(pull)
	}
	return x
}

// picks returns the particles that a filter gives as its draws, in a random order.
func (s *swarm) picks(filter int) []int {
	picks, random := make([]int, drawsOf(s.particles)), s.stream(philox.Picks, s.first+filter, 0).Rand()
	smc.Systematic(picks, s.weights[filter*s.particles:][:s.particles], random.Float64())
	random.Shuffle(len(picks), func(i, j int) { picks[i], picks[j] = picks[j], picks[i] })
	for i := range picks {
		picks[i] += filter * s.particles
	}
	return picks
}
