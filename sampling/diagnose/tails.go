package diagnose

// A long tail often runs up a ridge that narrows. Steps that suit the bulk then fail there, though seldom by enough to diverge,
// and a chain turns back too soon. Its draws look sound, and even their Pareto k is small, since the far tail is not among them.
// What shows it is that few proposals are accepted at the outermost draws.

import (
	"math"

	"github.com/mote/mote/advice"
)

// HardTail is the kind of the warning that the sampler fails in a long tail.
const HardTail advice.Kind = "hard tail"

const (
	tailShare, fewestInTail = 100, 20 // A tail is one in so many draws.
	longTail                = 5       // standard deviations to its mean. A normal tail has 2.7, and an exponential one 4.6.
	failingTail             = 0.5     // of the whole run's acceptance
)

// outermost returns the places of the draws in the longer tail, as [chain][draw], or nil if it is not long.
func (w *workspace) outermost(f *finding) (places []int) {
	n := len(w.sorted) / tailShare
	if n < fewestInTail {
		return nil
	}
	var longer []entry
	reach := longTail * f.SD
	for _, tail := range [][]entry{w.sorted[:n], w.sorted[len(w.sorted)-n:]} {
		mean := 0.0
		for _, e := range tail {
			mean += e.value / float64(n)
		}
		if math.Abs(mean-f.Mean) > reach {
			longer, reach = tail, math.Abs(mean-f.Mean)
		}
	}
	for _, e := range longer {
		if half := e.place / w.half(); half < w.halves() {
			places = append(places, half/2*w.draws+half%2*(w.draws-w.half())+e.place%w.half())
		}
	}
	return places
}

func (v *verdict) checkTails(acceptances []float64) {
	inTail := func(f finding) (mean float64) {
		for _, place := range f.outermost {
			mean += acceptances[place] / float64(len(f.outermost))
		}
		return mean
	}
	fails := func(f finding) bool {
		return acceptances != nil && f.outermost != nil && inTail(f) < failingTail*v.Acceptance
	}
	if found := v.where(fails, func(f finding) float64 { return -inTail(f) }); found != nil {
		v.warn(HardTail, "The sampler fails in the long tail of %s: its acceptance falls to %.2f there, from %.2f. So the mean and sd may miss "+
			"much of that tail, by more than the mcse says. Trust the median more, and take smaller steps (%v), or narrow the prior.",
			list(found), inTail(found[0]), v.Acceptance, advice.Option("Acceptance").To(0.99))
	}
}
