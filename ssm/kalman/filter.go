package kalman

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// This is the Kalman filter (D&K §4.3). Given the state's predicted mean a and covariance P, a step is
//
//	v = y - Z·a - d        F = Z·P·Zᵀ + H                     the innovation and its variance
//	K = P·Zᵀ·F⁻¹                                              the Kalman gain
//	a ← a + K·v            P ← P - K·F·Kᵀ                     the update
//	a ← T·a + B·u + c      P ← T·P·Tᵀ + Q                     the prediction
//
// and adds -½·(log |2πF| + vᵀ·F⁻¹·v) to the log-likelihood (§7.2). The K of D&K is T times this one.
//
// The observed values are taken one after another, as in the univariate treatment of §6.4. With F = L·D·Lᵀ, the
// sequential innovations L⁻¹·v are independent, with the variances D. One that is missing gets a gain of 0.
//
// The right column of the equations does not depend on the values of y. A [form] computes it, and this file the left.
// The mean and the innovation are matrices, whose last column is as above. For the others, see diffuse.go.

// form is a way to carry the state's covariance.
type form interface {
	// filter takes the covariance through the update and the prediction of one step.
	filter(s step) update
	// save writes what smooth needs of a step.
	save(u update, predicted, innovations, filtered lanes.Array)
	// smooth records the reverse pass.
	smooth()
}

type formKind int

const (
	covarianceKind formKind = iota
	udKind
)

// step is what both halves of the filter need.
type step struct {
	y                       lanes.Array // a row
	transition, observation operator
	doubt                   doubt
}

func (s step) missing(i lanes.Index) lanes.Test { return lanes.IsNaN(s.y.Get(i)) }

// update is what a form has found at a step.
type update struct {
	unmix      lanes.Array // L
	gain       lanes.Array // the Kalman gain of each sequential innovation, as a column
	precisions lanes.Array // 1/D, or 0 where the value is missing or has no variance
	// The spreads of the state after the update, and of a forecast's observation, as far as they are wanted.
	filtered, observed lanes.Array
}

const (
	meanField    = "mean"
	squaresField = "squares" // Σ vᵀ·F⁻¹·v
)

// record records the variant's pass.
func (p *program) record() {
	var f form = covarianceForm{p}
	if p.form == udKind {
		f = &udForm{program: p}
	}
	switch {
	case !p.reverse:
		p.filter(f)
	case p.task == gradientTask:
		p.disturbanceSmoother()
	default:
		f.smooth()
	}
}

// filter records a step of the Kalman filter. Its tally is twice the log-likelihood.
func (p *program) filter(f form) {
	tally := p.newTally()
	s := step{y: p.Read(observationSlot, 1, p.obsDim), doubt: p.newDoubt()}
	squares := p.state(squaresField, 1, 1, nil)
	p.endSums()
	unknown := p.newLeastSquares()
	mean := p.state(meanField, p.states, unknown.columns(), func(m *laneModel) []float64 { return m.mean })
	s.transition, s.observation = p.operator(partT), p.operator(partZ)
	u := f.filter(s)

	// The innovations.
	expected := p.applyToMean(s.observation, mean)
	p.addTo(lastColumn(expected), p.matrix(partD))
	innovations := p.matrixOf(expected.Rows, expected.Cols, p.zero)
	lastColumn(innovations).Fill(s.y.T().At)
	innovations.Fill(func(i, j lanes.Index) lanes.Value {
		return p.unless(s.missing(i), p.Sub(innovations.At(i, j), expected.At(i, j)))
	})
	p.solveLower(u.unmix, innovations)
	if p.form == udKind && p.exact {
		u.precisions = p.checkExactValues(tally, s, lastColumn(mean), lastColumn(innovations), u.precisions)
	}
	p.addTo(squares, p.Scalar(p.tallyLikelihood(tally, unknown, innovations, u.precisions)))

	// The update.
	filtered := p.corrected(mean, p.product(u.gain, innovations))
	p.failUnlessFinite(tally, lastColumn(filtered).T().At, p.states)
	switch p.task {
	case filterTask:
		p.report(meanSlot, unknown, filtered, u.filtered, nil)
	case forecastTask:
		p.report(meanSlot, unknown, filtered, u.filtered, tally)
		p.report(forecastMeanSlot, unknown, expected, u.observed, tally)
	case smoothTask:
		f.save(u, mean, innovations, filtered)
		unknown.save()
	case gradientTask:
		p.saveForDisturbanceSmoother(u, innovations, filtered)
		unknown.save()
	}
	tally.Close()

	// The prediction.
	mean.Fill(p.applyToMean(s.transition, filtered).At)
	p.addTo(lastColumn(mean), p.matrix(partC))
	if p.inputs > 0 {
		p.addTo(lastColumn(mean), p.apply(p.operator(partB), p.Read(inputSlot, 1, p.inputs).T()))
	}
}

func lastColumn(m lanes.Array) lanes.Array { return columnsOf(m, m.Cols-1, 1) }

// tallyLikelihood adds log(1/2πD) - v²/D for each sequential innovation, after what δ explains of it is taken out.
// It returns the sum of v²/D.
func (p *program) tallyLikelihood(tally *recur.Tally, unknown leastSquares, innovations, precisions lanes.Array) lanes.Value {
	squares, factors := p.NewArray(1, p.obsDim), p.NewArray(1, p.obsDim)
	p.For(p.obsDim, func(i lanes.Index) {
		precision := precisions.Get(i)
		square, factor := unknown.include(innovations.Row(i), precision)
		squares.Put(i, square)
		factors.Put(i, p.Select(p.Equals(precision, 0), p.Const(1), p.Mul(p.Mul(precision, p.Const(0.5/math.Pi)), factor)))
	})
	sum := p.Over(p.obsDim, lanes.Sum, squares.Get)
	tally.Add(p.Neg(sum))
	for i := range p.obsDim {
		tally.Multiply(factors.Get(lanes.I(i)))
	}
	return sum
}

// failUnlessFinite fails the step if one of a row of n values is infinite or NaN.
func (p *program) failUnlessFinite(tally *recur.Tally, row element, n int) {
	sum := p.Over(n, lanes.Sum, func(j lanes.Index) lanes.Value { return row(first, j) })
	tally.FailIf(lanes.IsNaN(p.Sub(sum, sum)))
}

// report writes a mean to a slot and its spread to the next, given both as they are conditional on δ.
// With a tally, an overflow in either fails the step.
func (p *program) report(slot int, unknown leastSquares, mean, spread lanes.Array, tally *recur.Tally) {
	mean, spread = unknown.marginalise(mean, spread)
	p.Write(slot, mean)
	if tally != nil {
		p.failUnlessFinite(tally, mean.At, mean.Cols)
	}
	if p.spread == MeansOnly {
		return
	}
	if tally != nil {
		p.failUnlessFinite(tally, variancesIn(spread), spread.Cols)
	}
	if p.form == udKind && p.exact {
		spread = p.withoutInfinitesimals(spread)
	}
	p.Write(slot+1, unknown.markInfinite(spread))
}

// filteredSpread returns how much of the filtered covariance the task needs.
func (p *program) filteredSpread() Spread {
	switch {
	case p.task == filterTask || p.task == forecastTask:
		return p.spread
	case p.smoothsStates():
		return Covariances
	}
	return MeansOnly
}
