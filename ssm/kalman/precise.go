package kalman

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
)

// The last resort, for a series that float64 cannot follow, is the univariate filter (D&K §6.4) with the exact diffuse
// recursions (§5.2), in a thousand bits or more. The observation noise joins the state, so that it may be correlated.
// The covariance is P + κ·P∞, as κ goes to infinity. For each observed value y, whose row is z,
//
//	v = y - z·a        F = z·P·zᵀ        F∞ = z·P∞·zᵀ
//	1/(F + κ·F∞) = f₀ + f₁/κ + f₂/κ²,    f = (1/F, 0, 0) if F∞ = 0, and else (0, 1/F∞, -F/F∞²)
//	K₀ = P·zᵀ·f₀ + P∞·zᵀ·f₁              K₁ = P·zᵀ·f₁ + P∞·zᵀ·f₂
//	a ← a + K₀·v       P ← P - K₀·z·P - K₁·z·P∞        P∞ ← P∞ - K₀·z·P∞
//
// The smoother (§5.3) expands r, N and L = I - K·z in powers of 1/κ likewise:
//
//	r ← zᵀ·f·v + Lᵀ·r      N ← zᵀ·f·z + Lᵀ·N·L      α̂ = a + (P + κ·P∞)·r      V = P + κ·P∞ - (P + κ·P∞)·N·(P + κ·P∞)

const (
	// firstBits is doubled for exact observations, whose infinitesimals need room, and again whenever a sum is unclear.
	firstBits = 1024
	// fadePerStep is the most bits of variance that a step is taken to remove from a state that it does not forget outright.
	fadePerStep = 128
	// mostWork is the most multiplications for a series, which take a minute or two.
	mostWork = 1e8
	// bytesForElement is what the smoother keeps of each element of a step's covariances, with the collector's slack.
	bytesForElement = 1000
)

var (
	errUnclear  = errors.New("there are too few bits")
	errTooFaint = errors.New("the data pins the diffuse states down too faintly to compute: give them an initial_covariance")
	errTooFine  = errors.New("the variances differ too widely to compute: " +
		"give exact observations a little noise, and a huge prior a smaller variance")
)

// gaussian is a, P and P∞.
type gaussian struct{ mean, finite, diffuse bigMatrix }

// preciseUpdate is what the smoother needs of one observed value.
type preciseUpdate struct {
	z, v bigMatrix
	f    [3]bigMatrix
	gain [2]bigMatrix
}

// preciseStep is what the smoother needs of one step.
type preciseStep struct {
	predicted  gaussian
	updates    []preciseUpdate
	transition bigMatrix
}

// preciseFilter is one run over a lane. Its state is the model's, and then the observation noise.
type preciseFilter struct {
	arithmetic
	careful arithmetic // for P∞, whose zeros matter
	gaussian
	batch         *batch
	runner        *runner // for the tail, if there is a device
	lane          int
	system        *system // at this step
	logLikelihood float64
	unpinned      int         // the rank of P∞, at most
	r, n          []bigMatrix // the terms of r and N, by their powers of 1/κ
}

// runPrecisely replaces a lane's results, but for its gradient. It doubles the bits until no sum is unclear.
func (b *batch) runPrecisely(ctx context.Context, lane int, r *runner) error {
	var m laneModel
	b.model(lane, &m)
	m.setScales()
	if slices.ContainsFunc(slices.Concat(m.parts[:]...), numeric.NotFinite) { // A fit may try such a point, which has failed.
		return nil
	}
	bits, work := firstBits, 0.0
	if b.exact {
		bits *= 2
	}
	for ; ; bits *= 2 {
		f := preciseFilter{batch: b, runner: r, lane: lane}
		f.arithmetic, f.careful = arithmetic{bits, &work, nil}, arithmetic{bits, &work, new(bool)}
		failure, err := f.run(ctx, &m)
		switch {
		case errors.Is(err, errUnclear) || err == nil && *f.careful.unclear:
			continue
		case errors.Is(err, errTooFaint) && countTrue(m.diffuse) == 0:
			failure = &ssm.Failure{Reason: errTooFine.Error()}
		case errors.Is(err, errTooFaint):
			failure = &ssm.Failure{Reason: err.Error()}
		case err != nil:
			return err
		}
		b.LogLikelihoods[lane], b.Failures[lane] = f.logLikelihood, failure
		if failure != nil && failure.Step < b.data.Len(b.series[lane]) {
			b.fail(lane, failure)
		}
		return nil
	}
}

// interrupted returns why the run must stop, if it must.
func (f *preciseFilter) interrupted(ctx context.Context) error {
	switch {
	case *f.work > mostWork:
		return errTooFaint
	case *f.careful.unclear:
		return errUnclear
	}
	return ctx.Err()
}

func (f *preciseFilter) run(ctx context.Context, model *laneModel) (*ssm.Failure, error) {
	b, series := f.batch, f.batch.series[f.lane]
	past, ahead := b.data.Len(series), 0
	if b.task == forecastTask {
		ahead = b.future.Len(series)
	}
	f.begin(&model.system)
	var steps []preciseStep
	var input []float64
	horizon, whole := 0, 0 // No step can pin a state after as many whole steps in a row as there are states.
	t := 0
	for ; t < past+ahead; t++ {
		if err := f.interrupted(ctx); err != nil {
			return nil, err
		}
		data, row := b.data, t
		if t >= past {
			data, row = b.future, t-past
		}
		if t > 0 && !f.predict(input) {
			return b.failureAt(series, t), nil
		}
		if f.mayHandOver(model, t) {
			break
		}
		f.system, input = b.data.systemAt(model.system, series, t), rowOf(data.Inputs, series, row)
		f.finite = f.withNoise(f.finite, partH, model.states)
		step := preciseStep{predicted: f.gaussian}
		possible, err := f.observe(&step, rowOf(data.Series, series, row))
		if err != nil || !possible {
			return b.failureAt(series, t), err
		}
		switch {
		case b.task == smoothTask:
			if memory.Check("", int64(t*len(f.finite.values))*bytesForElement) != nil {
				return nil, errTooFaint
			}
			step.transition = f.padded(f.system.matrix(partT), 0)
			steps = append(steps, step)
		case b.task == filterTask:
			f.write(meanSlot, t, f.gaussian)
		case t >= past:
			f.write(meanSlot, row, f.gaussian)
			f.write(forecastMeanSlot, row, f.mapped(f.loadings(), bigColumn(f.system.parts[partD]...), f.gaussian))
		}
		if whole < model.states && len(step.updates) > 0 {
			horizon = t + 1
		}
		whole++
		if whole <= model.states && len(step.updates) < model.obsDim {
			whole = 0
		}
	}
	if f.unpinned > 0 && f.bits/2 < fadePerStep*horizon && (b.varying[partT] || model.forgets()) {
		return nil, errUnclear // A diffuse state may have faded until it looked like rounding.
	}
	if t < past {
		if failure, err := f.runTail(ctx, model.system, t); failure != nil || err != nil {
			return failure, err
		}
	}
	return nil, f.smooth(ctx, steps)
}

// padded puts a matrix on the diagonal of one for the whole state, from that row on.
func (f *preciseFilter) padded(m mat.Matrix, from int) bigMatrix {
	all := f.system.states + f.system.obsDim
	whole := mat.NewDense(all, all, nil)
	whole.Slice(from, all, from, all).(*mat.Dense).Copy(m)
	return bigMatrixOf(whole)
}

// column pads values for the model's states with zeros.
func (f *preciseFilter) column(values []float64) bigMatrix {
	return bigColumn(slices.Concat(values, make([]float64, f.system.obsDim))...)
}

// withNoise adds a covariance by way of its root, so that what is singular but for rounding is exactly so.
func (f *preciseFilter) withNoise(covariance bigMatrix, id partID, from int) bigMatrix {
	root := f.padded(recur.Root(f.system.matrix(id)), from)
	covariance = f.plus(covariance, root, root.transposed())
	if f.batch.exact && id != partP1 {
		least := f.system.infinitesimals(id)
		covariance = f.plus(covariance, f.padded(mat.NewDiagDense(len(least), least), from), f.padded(identity(len(least)), from))
	}
	return covariance
}

func (f *preciseFilter) begin(s *system) {
	all, ones := s.states+s.obsDim, make([]float64, s.states)
	for i, diffuse := range s.diffuse {
		ones[i] = indicator(diffuse)
	}
	f.system, f.unpinned = s, countTrue(s.diffuse)
	f.mean = f.column(s.parts[partA1])
	f.finite = f.withNoise(newBigMatrix(all, all), partP1, 0)
	f.diffuse = f.padded(mat.NewDiagDense(s.states, ones), 0)
	f.r, f.n = slices.Repeat([]bigMatrix{newBigMatrix(all, 1)}, 2), slices.Repeat([]bigMatrix{newBigMatrix(all, all)}, 3)
}

// loadings returns [Z, I].
func (f *preciseFilter) loadings() bigMatrix {
	var z mat.Dense
	z.Augment(f.system.matrix(partZ), identity(f.system.obsDim))
	return bigMatrixOf(&z)
}

// mapped returns the distribution of m·x + offset.
func (f *preciseFilter) mapped(m, offset bigMatrix, x gaussian) gaussian {
	return gaussian{f.plus(offset, m, x.mean), f.times(m, x.finite, m.transposed()), f.careful.times(m, x.diffuse, m.transposed())}
}

// predict takes the state to the next step. It reports false if an input is not finite.
func (f *preciseFilter) predict(input []float64) bool {
	push := slices.Clone(f.system.parts[partC])
	for i := range push {
		push[i] += floats.Dot(f.system.parts[partB][i*len(input):][:len(input)], input)
	}
	if slices.ContainsFunc(push, numeric.NotFinite) {
		return false
	}
	f.gaussian = f.mapped(f.padded(f.system.matrix(partT), 0), f.column(push), f.gaussian)
	f.finite = f.withNoise(f.finite, partQ, 0)
	return true
}

// observe conditions on a step's values. It reports false if one is impossible.
func (f *preciseFilter) observe(step *preciseStep, y []float64) (possible bool, err error) {
	loadings, none := f.loadings(), newBigMatrix(1, 1)
	for i, value := range y {
		if math.IsNaN(value) {
			continue
		}
		if tooLarge(value) {
			return false, nil
		}
		z := loadings.row(i)
		u := preciseUpdate{z: z, v: f.minus(bigColumn(value-f.system.parts[partD][i]), z, f.mean)}
		finite, diffuse := f.times(f.finite, z.transposed()), f.careful.times(f.diffuse, z.transposed())
		variance, diffuseVariance := f.times(z, finite), f.careful.times(z, diffuse)
		terms := math.Abs(value)
		for j := range f.system.states {
			terms += math.Abs(z.at(0, j) * f.mean.at(j, 0))
		}
		switch {
		case diffuseVariance.sign(0, 0) > 0:
			inverse := f.reciprocal(diffuseVariance)
			u.f = [3]bigMatrix{none, inverse, f.minus(none, f.times(inverse, inverse), variance)}
			f.logLikelihood -= diffuseVariance.log() / 2
			f.unpinned--
		case variance.sign(0, 0) <= 0 || diffuseVariance.sign(0, 0) < 0:
			return false, errUnclear
		case !f.batch.exact || variance.at(0, 0) > max(infinitesimalBelow, lastPlaces*terms*lastPlaces*terms):
			u.f = [3]bigMatrix{f.reciprocal(variance), none, none}
			f.logLikelihood -= (math.Log(2*math.Pi) + variance.log() + f.times(u.v, u.f[0], u.v).at(0, 0)) / 2
		case math.Abs(u.v.at(0, 0)) > asPredicted*terms:
			return false, nil
		case variance.at(0, 0) > infinitesimalBelow:
			continue // The variance is finer than the value's digits, whose rounding the gain would magnify.
		default:
			u.f = [3]bigMatrix{f.reciprocal(variance), none, none}
		}
		for k := range u.gain {
			u.gain[k] = f.plus(f.times(finite, u.f[k]), diffuse, u.f[k+1])
		}
		f.mean = f.plus(f.mean, u.gain[0], u.v)
		f.finite = f.minus(f.minus(f.finite, u.gain[0], finite.transposed()), u.gain[1], diffuse.transposed())
		f.diffuse = f.careful.minus(f.diffuse, u.gain[0], diffuse.transposed())
		step.updates = append(step.updates, u)
	}
	return !math.IsInf(f.logLikelihood, 0), nil
}

// smooth writes the smoothed moments.
func (f *preciseFilter) smooth(ctx context.Context, steps []preciseStep) error {
	all, r, n := f.finite.rows, f.r, f.n
	if f.batch.spread == MeansOnly {
		n = nil
	}
	for t, s := range slices.Backward(steps) {
		if err := f.interrupted(ctx); err != nil {
			return err
		}
		f.carryBack(r, n, s.transition)
		for _, u := range slices.Backward(s.updates) {
			f.carryBack(r, n, f.minus(bigMatrixOf(identity(all)), u.gain[0], u.z), f.minus(newBigMatrix(all, all), u.gain[1], u.z))
			for k := range r {
				r[k] = f.plus(r[k], u.z.transposed(), f.times(u.f[k], u.v))
			}
			for k := range n {
				n[k] = f.plus(n[k], u.z.transposed(), f.times(u.f[k], u.z))
			}
		}
		p := s.predicted
		g := gaussian{mean: f.plus(f.plus(p.mean, p.finite, r[0]), p.diffuse, r[1])}
		if n != nil {
			onFinite, onDiffuse := f.plus(f.times(p.finite, n[0]), p.diffuse, n[1]), f.plus(f.times(p.finite, n[1]), p.diffuse, n[2])
			g.finite = f.minus(f.minus(p.finite, onFinite, p.finite), onDiffuse, p.diffuse)
			g.diffuse = f.careful.minus(p.diffuse, f.times(p.diffuse, n[1]), p.diffuse)
		}
		f.write(meanSlot, t, g)
	}
	return nil
}

// carryBack replaces r by Lᵀ·r and N by Lᵀ·N·L, given the terms of L.
func (f *preciseFilter) carryBack(r, n []bigMatrix, l ...bigMatrix) {
	multiply := func(terms []bigMatrix) { // by Lᵀ, from the highest power down so that the lower are still as they were
		for k, term := range slices.Backward(terms) {
			terms[k] = f.times(l[0].transposed(), term)
			if k > 0 && len(l) > 1 {
				terms[k] = f.plus(terms[k], l[1].transposed(), terms[k-1])
			}
		}
	}
	multiply(r)
	multiply(n)
	for k := range n {
		n[k] = n[k].transposed()
	}
	multiply(n)
}

// write rounds the first of a Gaussian's variables to a row of a slot, and their spread to the next.
func (f *preciseFilter) write(slot, row int, g gaussian) {
	means, spreads := rowOf(f.batch.results[slot], f.lane, row), rowOf(f.batch.results[slot+1], f.lane, row)
	for i := range means {
		means[i] = g.mean.at(i, 0)
	}
	for at := range spreads {
		i, j := at/len(means), at%len(means)
		if f.batch.spread == Variances {
			i, j = at, at
		}
		spreads[at] = g.finite.at(i, j)
		if sign := g.diffuse.sign(i, j); sign != 0 && g.diffuse.sign(i, i) != 0 && g.diffuse.sign(j, j) != 0 {
			spreads[at] = math.Inf(sign)
		} else if math.Abs(spreads[at]) < infinitesimalBelow {
			spreads[at] = 0
		}
	}
}
