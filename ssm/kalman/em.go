package kalman

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
)

// regression is the expected moments of one of the model's equations: of its errors
// under the present model, so that they do not cancel, and of its regressors.
type regression struct {
	count                float64
	errors, cross, given *mat.Dense
}

func newRegression(targets, regressors int) *regression {
	return &regression{0, mat.NewDense(targets, targets, nil), mat.NewDense(targets, regressors, nil), mat.NewDense(regressors, regressors, nil)}
}

// addOuter adds x·yᵀ to m.
func addOuter(m *mat.Dense, x, y []float64) {
	for i, v := range x {
		floats.AddScaled(m.RawRowView(i), v, y)
	}
}

// equation sums the means and covariances of target = weights·[state, constants] + error.
type equation struct {
	*regression
	spread, targetSpread, lag []float64 // of the state, of the target, and between them
}

func newEquation(targets, states, constants int) *equation {
	return &equation{newRegression(targets, states+constants), make([]float64, states*states), make([]float64, targets*targets), make([]float64, targets*states)}
}

func (e *equation) add(errors, regressors, spread []float64) {
	e.count++
	addOuter(e.errors, errors, errors)
	addOuter(e.cross, errors, regressors)
	addOuter(e.given, regressors, regressors)
	floats.Add(e.spread, spread)
}

// close adds what the covariances contribute, given the weights on the state.
func (e *equation) close(weights *mat.Dense) *regression {
	targets, n := weights.Dims()
	spread, lag := mat.NewDense(n, n, e.spread), mat.NewDense(targets, n, e.lag)
	var cross, back mat.Dense // the errors' covariance with the state
	cross.Mul(weights, spread)
	cross.Sub(lag, &cross)
	addTo(e.cross, &cross)
	addTo(e.given, spread)
	addTo(e.errors, mat.NewDense(targets, targets, e.targetSpread))
	back.Mul(weights, lag.T())
	e.errors.Sub(e.errors, &back)
	back.Mul(&cross, weights.T())
	e.errors.Sub(e.errors, &back)
	return e.regression
}

// addTo adds m to the top left of dst.
func addTo(dst *mat.Dense, m mat.Matrix) {
	rows, cols := m.Dims()
	corner := dst.Slice(0, rows, 0, cols).(*mat.Dense)
	corner.Add(corner, m)
}

// expectations is one E-step.
type expectations struct {
	Model
	sizes
	start, move *equation
	patterns    []string // of missing elements, as 0s and 1s
	seen        map[string]*equation
}

func (x *expectations) addSeries(y, inputs, means, spreads, lags []float64) {
	n, m := x.states, x.sizes.seen
	errors, regressors, key := make([]float64, max(n, m)), make([]float64, n+x.inputs+1), make([]byte, m)
	for t := range len(y) / m {
		mean, spread := means[t*n:][:n], spreads[t*n*n:][:n*n]
		if t == 0 {
			x.start.add(floats.SubTo(errors[:n], mean, orZeros(x.InitialMean, n)), []float64{1}, nil)
			floats.Add(x.start.targetSpread, spread)
		}
		copy(regressors, mean)
		regressors[n] = 1
		residual(errors[:m], y[t*m:][:m], x.ObservationOffset, x.Observation, mean)
		for i, e := range errors[:m] {
			if key[i] = 0; math.IsNaN(e) {
				key[i], errors[i] = 1, 0
			}
		}
		if x.seen[string(key)] == nil {
			x.patterns, x.seen[string(key)] = append(x.patterns, string(key)), newEquation(m, n, 1)
		}
		x.seen[string(key)].add(errors[:m], regressors[:n+1], spread)
		if (t+1)*m == len(y) {
			break
		}
		copy(regressors[n+1:], inputs[t*x.inputs:])
		residual(errors[:n], means[(t+1)*n:][:n], x.StateOffset, x.Transition, mean)
		for i := 0; i < n && x.inputs > 0; i++ {
			errors[i] -= floats.Dot(x.Control.RawRowView(i), regressors[n+1:])
		}
		x.move.add(errors[:n], regressors, spread)
		floats.Add(x.move.targetSpread, spreads[(t+1)*n*n:][:n*n])
		floats.Add(x.move.lag, lags[t*n*n:][:n*n])
	}
}

func residual(dst, target, offset []float64, weights *mat.Dense, x []float64) {
	clear(dst)
	copy(dst, offset)
	addProduct(dst, weights, x)
	floats.SubTo(dst, target, dst)
}

// observations joins the patterns, with each missing error given its conditional distribution.
func (x *expectations) observations() *regression {
	all := newRegression(x.sizes.seen, x.states+1)
	for _, key := range x.patterns {
		missing := make([]bool, len(key))
		for i := range key {
			missing[i] = key[i] == 1
		}
		if !slices.Contains(missing, false) {
			continue
		}
		r := x.seen[key].close(x.Observation)
		fill, rest := recur.Fill(x.ObservationNoise, missing)
		var errors, cross mat.Dense
		errors.Product(fill, r.errors, fill.T())
		cross.Mul(fill, r.cross)
		rest.Scale(r.count, rest)
		all.count += r.count
		addTo(all.errors, &errors)
		addTo(all.errors, rest)
		addTo(all.cross, &cross)
		addTo(all.given, r.given)
	}
	return all
}

// columns is a part of the model that weighs some of a regression's regressors.
type columns struct {
	part Part
	n    int
}

// maximise moves the free weights, and returns the errors' covariance after that.
func (f *fitter) maximise(m *Model, r *regression, parts ...columns) *mat.Dense {
	var free []bool
	for _, c := range parts {
		free = append(free, slices.Repeat([]bool{f.frees(c.part)}, c.n)...)
	}
	r.given.Apply(func(i, j int, v float64) float64 {
		if free[i] && free[j] {
			return v
		}
		return 0
	}, r.given)
	var change, covariance mat.Dense
	change.Mul(r.cross, recur.Inverse(r.given))
	left := 0
	for _, c := range parts {
		for i := 0; f.frees(c.part) && i < len(m.numbers(c.part)); i++ {
			m.numbers(c.part)[i] += change.At(i/c.n, left+i%c.n)
		}
		left += c.n
	}
	covariance.Mul(&change, r.cross.T())
	covariance.Sub(r.errors, &covariance)
	covariance.Scale(1/r.count, &covariance)
	recur.Symmetrise(&covariance)
	return &covariance
}

// refit replaces a free covariance by the estimate, within the structure that it has.
func (f *fitter) refit(m *Model, part Part, estimate *mat.Dense) {
	c := m.covariance(part)
	if !f.frees(part) || math.IsNaN(estimate.At(0, 0)) { // the data has no such step
		return
	}
	// In coordinates where the old covariance is white, its null space is easy to keep.
	root, labels := recur.Root(c), blocks(c)
	whitener, variances := recur.Whitener(c)
	var white mat.Dense
	white.Product(whitener, estimate, whitener.T())
	if part == ProcessScale {
		c.Scale(max(mat.Trace(&white), 0)/float64(max(floats.Count(func(v float64) bool { return v > 0 }, variances), 1)), c)
		return
	}
	white.Apply(func(i, j int, v float64) float64 {
		if labels[i] != labels[j] {
			return 0
		}
		return v
	}, &white)
	root.Mul(root, recur.Root(&white))
	c.Mul(root, root.T())
	recur.Symmetrise(c)
}

// mostMoments bounds the words of smoothed moments that are held at once, but for a few series'.
const mostMoments = 1 << 23

func (f *fitter) expect(ctx context.Context, m Model) (x *expectations, logLikelihood float64, err error) {
	s, e := m.sizes(), f.engine(m)
	x = &expectations{Model: m, sizes: s, start: newEquation(s.states, 0, 1), move: newEquation(s.states, s.states, 1+s.inputs), seen: map[string]*equation{}}
	for order := f.order; len(order) > 0; {
		n := 0
		for words := 0; n < len(order) && (words < mostMoments || n%16 != 0 && words < 16*mostMoments); n++ {
			words += 2 * s.states * s.states * f.data.Len(order[n])
		}
		o, err := e.run(ctx, newBatch(f.data, order[:n], nil), expect, Covariances)
		if err != nil {
			return nil, 0, err
		}
		for lane, series := range order[:n] {
			var inputs []float64
			if s.inputs > 0 {
				inputs = f.data.Inputs.At(series)
			}
			logLikelihood += o.LogLikelihoods[lane]
			x.addSeries(f.data.At(series), inputs, o.results[meanSlot].At(lane), o.results[spreadSlot].At(lane), o.results[lagSlot].At(lane))
		}
		order = order[n:]
	}
	return x, logLikelihood, nil
}

func (f *fitter) em(ctx context.Context) error {
	for next := f.Model; ; {
		x, l, err := f.expect(ctx, next)
		if err != nil {
			return err
		}
		f.Trace = append(f.Trace, l)
		if f.Stop = f.Judge(f.Trace, f.Steps); f.Stop == ssm.Fell {
			return nil
		}
		f.Model, f.LogLikelihood = next, l
		if f.Progress(len(f.Trace)-1, l); f.Stop != "" {
			return nil
		}
		if recur.CheckValues("", x.move.spread) != nil {
			return errors.New("a series is too short to pin down its diffuse start, which EM needs: use the method ml")
		}
		next = next.clone()
		n := x.states
		process := f.maximise(&next, x.move.close(x.Transition), columns{Transition, n}, columns{StateOffset, 1}, columns{Control, x.inputs})
		f.refit(&next, ProcessNoise, process)
		f.refit(&next, ProcessScale, process)
		f.refit(&next, ObservationNoise, f.maximise(&next, x.observations(), columns{Observation, n}, columns{ObservationOffset, 1}))
		addTo(x.start.errors, mat.NewDense(n, n, x.start.targetSpread))
		f.refit(&next, InitialCovariance, f.maximise(&next, x.start.regression, columns{InitialMean, 1}))
	}
}
