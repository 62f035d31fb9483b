package particle

import (
	"fmt"
	"math"

	"github.com/mote/mote/internal/smc"
	"github.com/mote/mote/ssm"
)

// An error that is estimated from the particles cannot cover what they have missed, so a filter that has collapsed fails.
// The limits here are where its errors stop covering the Kalman filter's answers, on models with outliers, sharp
// sensors, shifts of level and static states. A mean's roughness is its Monte Carlo variance over the state's own
// variance, which is one over the number of independent particles that it is worth.

// checkEvery is the steps between the moments that only check a filter. Particles that have
// lost the state stay lost for longer, and a sudden collapse shows in the effective sample size.
const checkEvery = 4

// monitor watches a filter's steps for a collapse.
//
// A family's share is the posterior probability of its ancestors. Under the model that is a martingale, so its gains
// are uncorrelated from step to step. If instead the data keeps favouring the same families, which are still like their
// ancestors, the cloud trails behind the state while its weights look even. So over each spell in which a mean is
// rough, the monitor keeps a CUSUM of how much faster the log-likelihood's variance grows than such gains would make it.
type monitor struct {
	wary     bool    // a failure only leads to a larger filter, so a near miss counts as one
	variance float64 // of the log-likelihood, at the last step
	depleted int     // checks in a row at which a mean was very rough
	spell
}

// spell is a run of steps in which a mean is rough.
type spell struct {
	roughest float64 // 0 until it has begun
	state    int     // that was so rough
	gained   float64 // by the log-likelihood's variance
	excess   float64 // the CUSUM
}

// observe takes a step's status, and returns why the filter has collapsed, or "".
func (m *monitor) observe(r *run, step int, status []float64) string {
	const (
		byChance   = 2.5 // times the variance of uncorrelated gains
		mostInStep = 0.1 // since one surprise is for the effective sample size to judge
		// A gain of this much in a step leaves about three families. Uneven weights give at most the second
		// over the effective sample size, so beyond that the particles that have weight are copies.
		takeover, byWeights = 0.3, 100
		ancestors           = "the particles collapsed onto a few ancestors, and may have lost %s: give its move more noise " +
			"or heavier tails, or use many more particles; if it is a constant, fit it as a parameter"
	)
	effective, gain := status[effectiveWord], status[varianceWord]-m.variance
	m.variance = status[varianceWord]
	m.gained += min(gain, mostInStep)
	m.excess = max(m.excess+gain-byChance*status[aloneWord], 0)
	switch {
	case r.Unchecked:
		return ""
	case effective < smc.FewestEffective(r.Particles):
		return fmt.Sprintf("the weights collapsed onto about %.0f of %d particles, too few to trust: "+
			"use more particles, a proposal, or an observation with heavier tails", effective, r.Particles)
	case gain > max(takeover, byWeights/effective):
		return fmt.Sprintf(ancestors, "a state")
	case (step+1)%checkEvery == 0 && m.trails(float64(r.Particles), status):
		return fmt.Sprintf(ancestors, r.model.States[m.state])
	}
	return ""
}

// trails takes the status of a step that has moments, and reports whether n particles have lost the state.
func (m *monitor) trails(n float64, status []float64) bool {
	const veryRough, mostInARow = 1.0 / 12, 3
	const fewFamilies = 0.4 // a gain that leaves two or three
	// A healthy filter's means are worth more than a twelfth of its particles, or 400 of them, or 4√n in a large one.
	rough := max(12/n, min(1.0/400, 0.25/math.Sqrt(n)))
	roughness := status[roughnessWord]
	if roughness > max(rough, m.roughest) {
		m.roughest, m.state = roughness, int(status[roughestWord])
	}
	m.depleted++
	if roughness <= max(veryRough, rough) {
		m.depleted = 0
	}
	trailing := m.roughest > 0 && m.excess > m.mostExcess(n)
	// A static state can pass to a family or two within a few steps, and then looks certain.
	swept := m.roughest > veryRough && m.gained > fewFamilies
	if trailing || swept || m.depleted == mostInARow {
		return true
	}
	if m.roughest == 0 || roughness < rough/2 {
		m.spell = spell{}
	}
	return false
}

// mostExcess returns the limit of the CUSUM with n particles. A sound filter's falls as 1/n, and that of
// one that trails far more slowly. So the limit falls as 1/√n, and more particles tell the two apart.
func (m *monitor) mostExcess(n float64) float64 {
	if m.wary {
		return 2.5 / math.Sqrt(n)
	}
	// An excess of 0.1 leaves about ten families, and a sound model with several states reaches that with 10,000 particles.
	bySoundModels := min(0.1, 1000/n)
	return min(max(6/math.Sqrt(n), bySoundModels), 0.3)
}

// firstFailure returns a filter's collapse, or else the step at which its weights were all zero, or else nil.
func (r *run) firstFailure(filter int) *ssm.Failure {
	m := monitor{wary: r.mayGrow(filter)}
	vanished := r.result.Failures[filter]
	for step := range r.status.Len(filter) {
		if vanished != nil && step == vanished.Step {
			return vanished
		}
		if reason := m.observe(r, step, r.statusAt(filter, step)); reason != "" {
			return &ssm.Failure{Step: step, Reason: reason}
		}
	}
	if r.hasIslands() {
		return r.coalescence(filter)
	}
	return nil
}

// coalescence returns the last step at which a smoother's paths are too few, or nil.
func (r *run) coalescence(filter int) *ssm.Failure {
	variety := r.result.Variety.At(filter)
	for step := len(variety) - 1; step >= 0; step-- {
		if variety[step] < max(smc.FewestEffective(r.Particles)/2, 2) { // the islands see more than a filter's own particles do
			reason := fmt.Sprintf("the smoother's paths collapsed onto about %.0f of %d particles, too few to trust: "+
				"use more particles, or give every state's move more noise", variety[step], r.Particles)
			return &ssm.Failure{Step: step, Reason: reason}
		}
	}
	return nil
}
