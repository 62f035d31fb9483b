package kalman

import (
	"context"
	"errors"
	"math"
	"math/big"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
)

// The last resort, for a series that float64 cannot follow, is the univariate filter and
// smoother of Durbin and Koopman (2012, section 6.4) in thousands of bits. The observation noise joins
// the state, so that it may be correlated. For each observed value y, whose row is z:
//
//	v = y - z·a    F = z·P·zᵀ    K = P·zᵀ/F      a ← a + K·v    P ← P - K·F·Kᵀ
//	L = I - K·z    r ← zᵀ·v/F + Lᵀ·r             N ← zᵀ·z/F + Lᵀ·N·L
//
// The smoothed mean is a + P·r, and the covariance P - P·N·P. A diffuse state has the variance 2^exponent,
// which is raised until every F is plainly finite or plainly not.

const (
	firstExponent = 1024
	// fadePerStep is the most bits of variance that a step is taken to remove from a state that it does not forget outright.
	fadePerStep = 128
	// mostWork is the most multiplications for a series, which take a minute or two.
	mostWork = 1e8
)

var (
	errUnclear  = errors.New("the prior is not wide enough")
	errTooFaint = errors.New("the data pins the diffuse states down too faintly to compute: give them an initial_covariance")
	errTooFine  = errors.New("the variances differ too widely to compute: give exact observations a little noise, and a huge prior a smaller variance")
)

// gaussian is a mean, as a column, and a covariance.
type gaussian struct{ mean, covariance bigMatrix }

// update is what the smoother needs of one observed value: z, K, 1/F and v.
type update struct{ row, gain, inverse, innovation bigMatrix }

// preciseStep is what the smoother needs of one step.
type preciseStep struct {
	predicted, filtered gaussian
	updates             []update
	bits                uint
}

// preciseFilter is the filter of one series. Its state is the model's, and then the observation noise.
type preciseFilter struct {
	arithmetic
	sizes
	model                          Model
	transition, observation, noise bigMatrix
	exponent                       int
	exact                          bool // the model is
	gaussian
	logLikelihood float64
	pinned        int // the diffuse states, so far
	horizon       int // the steps that could pin one: none can after as many whole steps in a row as there are states
}

func newPreciseFilter(m Model, exponent int) *preciseFilter {
	f := &preciseFilter{sizes: m.sizes(), model: m, exponent: exponent, exact: m.exact()}
	f.bits = uint(3*exponent) + f.spareBits()
	n, all := f.states, f.states+f.seen
	transition, observation := mat.NewDense(all, all, nil), new(mat.Dense)
	transition.Copy(m.Transition)
	observation.Augment(m.Observation, identity(f.seen))
	f.transition, f.observation, f.noise = bigMatrixOf(transition), bigMatrixOf(observation), f.withObservationNoise(m.ProcessNoise)
	f.gaussian = gaussian{f.column(m.InitialMean), f.withObservationNoise(m.known())}
	for i := range n {
		if m.diffuse() && m.Diffuse[i] {
			f.covariance.values[i*all+i] = new(big.Float).SetMantExp(big.NewFloat(1), exponent)
		}
	}
	return f
}

func (f *preciseFilter) anyDiffuse() bool { return f.pinned < f.model.diffuseStates() }

// spareBits are those beyond what the prior takes. Exact observations need room for the infinitesimal.
func (f *preciseFilter) spareBits() uint {
	if f.exact {
		return 1536
	}
	return 128
}

// column pads values for the model's states with zeros.
func (f *preciseFilter) column(values []float64) bigMatrix {
	return bigColumn(append(slices.Clone(values), make([]float64, f.states+f.seen-len(values))...)...)
}

// withObservationNoise is made from roots, so that what is singular but for rounding is exactly so.
func (f *preciseFilter) withObservationNoise(state *mat.Dense) bigMatrix {
	n, all := f.states, f.states+f.seen
	root := mat.NewDense(all, all, nil)
	root.Copy(recur.Root(state))
	root.Slice(n, all, n, all).(*mat.Dense).Copy(recur.Root(f.model.ObservationNoise))
	covariance := f.times(bigMatrixOf(root), bigMatrixOf(root.T()))
	if !f.exact {
		return covariance
	}
	least := slices.Concat(f.model.leastProcessNoise(), f.model.leastObservationNoise())
	return f.plus(covariance, bigMatrixOf(mat.NewDiagDense(all, least)), bigMatrixOf(identity(all)))
}

// observe conditions on a step's values. It reports false if one is impossible.
func (f *preciseFilter) observe(y []float64) (updates []update, possible bool, err error) {
	offsets := orZeros(f.model.ObservationOffset, f.seen)
	for i, value := range y {
		if math.IsNaN(value) {
			continue
		}
		if math.IsInf(value, 0) {
			return nil, false, nil
		}
		z := f.observation.row(i)
		v, pz := f.minus(bigColumn(value-offsets[i]), z, f.mean), f.times(f.covariance, z.transposed())
		variance := f.times(z, pz)
		if variance.values[0] == nil || variance.values[0].Sign() <= 0 {
			return nil, false, errUnclear
		}
		inverse := f.reciprocal(variance)
		fraction := new(big.Float)
		power := variance.values[0].MantExp(fraction)
		mantissa, _ := fraction.Float64()
		switch {
		case power > 5*f.exponent/8 && f.anyDiffuse():
			f.logLikelihood -= (math.Log(mantissa) + float64(power-f.exponent)*math.Ln2) / 2
			f.pinned++
		case power > 3*f.exponent/8:
			return nil, false, errUnclear
		case f.belowRounding(variance.at(0, 0), i, value):
			if math.Abs(v.at(0, 0)) > asPredicted*f.termsOf(i, value) {
				return nil, false, nil
			}
			continue // its error is only the data's rounding, which the gain would magnify
		case variance.at(0, 0) > recur.InfinitesimalBelow:
			f.logLikelihood -= (math.Log(2*math.Pi*mantissa) + float64(power)*math.Ln2 + f.times(v, inverse, v).at(0, 0)) / 2
		case math.Abs(v.at(0, 0)) > asPredicted*f.termsOf(i, value):
			return nil, false, nil
		}
		gain := f.times(pz, inverse)
		f.gaussian = gaussian{f.plus(f.mean, gain, v), f.minus(f.covariance, gain, pz.transposed())}
		updates = append(updates, update{z, gain, inverse, v})
	}
	return updates, !math.IsInf(f.logLikelihood, 0), nil
}

// belowRounding reports whether a variance, though not infinitesimal, is finer than the digits of an exact observation.
func (f *preciseFilter) belowRounding(variance float64, i int, value float64) bool {
	const rounding = 1e-14 // of the terms: some dozens of units in their last place
	return f.exact && variance > recur.InfinitesimalBelow && math.Sqrt(variance) < rounding*f.termsOf(i, value)
}

// termsOf returns the size of those of an observed value's error.
func (f *preciseFilter) termsOf(i int, value float64) float64 {
	size := math.Abs(value)
	for j, loading := range f.model.Observation.RawRowView(i) {
		size += math.Abs(loading * f.mean.at(j, 0))
	}
	return size
}

// predict takes the state to the next step. It reports false if an input is not finite.
func (f *preciseFilter) predict(input []float64) bool {
	push := slices.Clone(orZeros(f.model.StateOffset, f.states))
	if f.inputs > 0 {
		addProduct(push, f.model.Control, input)
	}
	if recur.CheckValues("", push) != nil {
		return false
	}
	if !f.anyDiffuse() { // the prior has cancelled, and needs no more room
		f.bits = uint(f.exponent/2) + f.spareBits()
	}
	f.mean = f.plus(f.column(push), f.transition, f.mean)
	f.covariance = f.plus(f.noise, f.times(f.transition, f.covariance), f.transition.transposed())
	return true
}

// run filters a series and visits its steps. It returns [errUnclear] if the prior must be wider.
func (f *preciseFilter) run(ctx context.Context, data Data, series int, visit func(t int, s preciseStep)) (*ssm.Failure, error) {
	whole := 0
	for t := range data.Len(series) {
		if f.work > mostWork {
			return nil, errTooFaint
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		possible := t == 0 || f.predict(data.input(series, t-1))
		s, y := preciseStep{predicted: f.gaussian, bits: f.bits}, data.At(series)[t*f.seen:][:f.seen]
		if possible {
			var err error
			if s.updates, possible, err = f.observe(y); err != nil {
				return nil, err
			}
		}
		if !possible {
			return &ssm.Failure{Step: t, Reason: data.explain(series, t)}, nil
		}
		s.filtered = f.gaussian
		visit(t, s)
		if whole < f.states && len(s.updates) > 0 {
			f.horizon = t + 1
		}
		if whole < f.states && len(s.updates) < f.seen {
			whole = 0
		} else {
			whole++
		}
	}
	return nil, nil
}

// mayHaveFaded reports whether a state that is not pinned down could have faded until it looked finite.
func (f *preciseFilter) mayHaveFaded() bool {
	return f.anyDiffuse() && f.model.forgetful() && f.exponent/2 < fadePerStep*f.horizon
}

// input returns that of a step, if there are any.
func (d Data) input(series, step int) []float64 {
	if d.Inputs.Dim == 0 {
		return nil
	}
	return d.Inputs.At(series)[step*d.Inputs.Dim:][:d.Inputs.Dim]
}

// smooth visits the steps in reverse. With lags, it gives the covariance of the next state with each.
func (f *preciseFilter) smooth(ctx context.Context, steps []preciseStep, spread Spread, lags bool, visit func(t int, smoothed gaussian, lag bigMatrix)) error {
	all, back := f.states+f.seen, f.transition.transposed()
	r, information := newBigMatrix(all, 1), newBigMatrix(all, all)
	for t, s := range slices.Backward(steps) {
		if f.work > mostWork {
			return errTooFaint
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		f.bits = s.bits
		lag := newBigMatrix(all, all)
		if lags && t+1 < len(steps) {
			moved := f.times(f.transition, s.filtered.covariance)
			lag = f.minus(moved, steps[t+1].predicted.covariance, f.times(information, moved))
		}
		r, information = f.times(back, r), f.times(back, information, f.transition)
		for _, u := range slices.Backward(s.updates) {
			z, gain := u.row.transposed(), u.gain.transposed()
			r = f.plus(r, z, f.minus(f.times(u.inverse, u.innovation), gain, r))
			if spread != MeansOnly {
				information = f.minus(information, f.times(information, u.gain), u.row)
				information = f.plus(information, z, f.minus(f.times(u.inverse, u.row), gain, information))
			}
		}
		p := s.predicted.covariance
		visit(t, gaussian{f.plus(s.predicted.mean, p, r), f.minus(p, f.times(p, information), p)}, lag)
	}
	return nil
}
