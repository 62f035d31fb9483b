package kalman

import (
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// The textbook carries the covariance itself, at a fraction of the cost of its factors. But
// it subtracts, which leaves in each variance the rounding of the largest terms that ever
// went into it. So it watches how far they cancel, and a lane in doubt is run again with factors.

const (
	mostCancelled    = 1e5 // how many times smaller than its terms a variance may be
	leastForTextbook = 11  // states and observed values; with fewer it saves little
)

func (p *program) raise(peaks, terms lanes.Array) {
	peaks.Fill(func(_, j lanes.Index) lanes.Value { return p.Max(peaks.Get(j), terms.Get(j)) })
}

// from is the [recur.Finish] that takes the product from a matrix.
func (p *program) from(m lanes.Array) recur.Finish {
	return func(i, j lanes.Index, product lanes.Value) lanes.Value { return p.Sub(m.At(i, j), product) }
}

func (p *program) stepTextbook(y lanes.Array, transition, observation recur.Map) gains {
	n, m, zs, doubt := p.states, p.seen, 0, p.newDoubt()
	covariance := p.padded(n, n, func(i int) []float64 { return recur.Flat(p.models[i].known()) })
	peaks := p.State(1, n, lanes.Filled(n, 0)) // of each state's terms
	noise := p.matrix(m, m, func(m Model) *mat.Dense { return m.ObservationNoise })
	process := p.matrix(n, n, func(m Model) *mat.Dense { return m.ProcessNoise })
	if p.task >= smooth {
		zs = n
		p.Write(rootSlot, covariance)
	}
	filtered, factors, variances, inverses, loadings := p.kept(n, n), p.kept(m, m+n+zs).T(), p.kept(1, m), p.kept(1, m), p.kept(m, zs)
	gain := rowsOf(factors, m, n)
	p.untilSteady(y, filtered, func() {
		p.raise(peaks, p.diagonal(covariance))

		// A row for each observation: its covariances with them all, with the state, and with z.
		rows := p.NewArray(m, m+n+zs)
		seen, cross, onZ := rows.View(first, first, m, m), rows.View(first, lanes.I(m), m, n), rows.View(first, lanes.I(m+n), m, zs)
		p.SetApplied(cross, observation, covariance, recur.Plain)
		p.SetMapped(seen, cross, observation, noise)
		onZ.Fill(p.param(m, n, func(m Model) []float64 { return recur.Flat(m.Observation) }).At)
		terms := p.Terms(observation, peaks, p.diagonal(noise))
		if p.task == forecast {
			p.Mirror(seen)
			p.writeCovariance(seenSpreadSlot, seen)
			doubt.watch(p.diagonal(seen), terms)
		}
		missing := func(j lanes.Index) lanes.Test { return lanes.Missing(y.Get(j)) }
		p.Eliminate(recur.Innovations{Factors: factors, Variances: variances, Inverses: inverses}, rows, missing)
		doubt.watch(variances, p.Vector(m, func(j lanes.Index) lanes.Value {
			return p.unless(missing(j), p.Add(terms.Get(j), p.Const(1e-250))) // an inverse must be finite
		}))
		loadings.Fill(onZ.At)
		p.SetSymmetric(filtered, gain, cross.T(), p.from(covariance))
		left := p.diagonal(filtered)
		doubt.watch(left, peaks)

		// Predict.
		p.SetMapped(covariance, p.Apply(transition, filtered), transition, process)
		p.raise(peaks, p.Terms(transition, left, p.diagonal(process)))
	})
	switch p.task {
	case filter, forecast:
		p.writeCovariance(spreadSlot, filtered)
	case smooth, expect:
		p.Write(carrySlot, gain.T())
		p.Write(restSlot, loadings)
		p.Write(nextVarianceSlot, inverses)
	}
	return gains{rowsOf(factors, 0, m), gain, rowsOf(factors, m+n, zs), inverses, p.scales(variances)}
}

func (p *program) writeCovariance(slot int, covariance lanes.Array) {
	switch p.spread {
	case Variances:
		p.Write(slot, p.diagonal(covariance))
	case Covariances:
		p.Write(slot, covariance)
	}
}
