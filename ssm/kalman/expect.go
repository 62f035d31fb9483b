package kalman

import (
	"context"
	"math"
	"runtime"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/parallel"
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

func (e *equation) join(other *equation) {
	e.count += other.count
	addTo(e.errors, other.errors)
	addTo(e.cross, other.cross)
	addTo(e.given, other.given)
	floats.Add(e.spread, other.spread)
	floats.Add(e.targetSpread, other.targetSpread)
	floats.Add(e.lag, other.lag)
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

func newExpectations(m Model) *expectations {
	s := m.sizes()
	return &expectations{Model: m, sizes: s, start: newEquation(s.states, 0, 1), move: newEquation(s.states, s.states, 1+s.inputs), seen: map[string]*equation{}}
}

func (x *expectations) pattern(key []byte) *equation {
	e := x.seen[string(key)]
	if e == nil {
		e = newEquation(x.sizes.seen, x.states, 1)
		x.patterns, x.seen[string(key)] = append(x.patterns, string(key)), e
	}
	return e
}

func (x *expectations) join(other *expectations) {
	x.start.join(other.start)
	x.move.join(other.move)
	for _, key := range other.patterns {
		x.pattern([]byte(key)).join(other.seen[key])
	}
}

// addBatch sums shares of the steps on all cores. The shares do not depend on how many there are, so nor does any bit.
func (x *expectations) addBatch(b batch, o *outcome) {
	const stepsInShare = 1024
	var shares [][]recur.Piece
	for lane, room := 0, 0; lane < len(b.Lengths); lane++ {
		for from := 0; from < b.Lengths[lane]; {
			if room == 0 {
				shares, room = append(shares, nil), stepsInShare
			}
			steps := min(room, b.Lengths[lane]-from)
			shares[len(shares)-1] = append(shares[len(shares)-1], recur.Piece{Lane: lane, From: from, To: from + steps})
			from, room = from+steps, room-steps
		}
	}
	for wave := range slices.Chunk(shares, 4*runtime.GOMAXPROCS(0)) { // each share has sums for every pattern of gaps in it
		parts := make([]*expectations, len(wave))
		parallel.Each(len(wave), func(i int) {
			parts[i] = newExpectations(x.Model)
			for _, steps := range wave[i] {
				parts[i].addSteps(b, o, steps)
			}
		})
		for _, part := range parts {
			x.join(part)
		}
	}
}

// addSteps takes some steps of a lane that has been smoothed.
func (x *expectations) addSteps(b batch, o *outcome, steps recur.Piece) {
	n, m, lane := x.states, x.sizes.seen, steps.Lane
	y, means, spreads, lags := b.data.At(b.series[lane]), o.results[meanSlot].At(lane), o.results[spreadSlot].At(lane), o.results[lagSlot].At(lane)
	var inputs []float64
	if x.inputs > 0 {
		inputs = b.data.Inputs.At(b.series[lane])
	}
	errors, regressors, key := make([]float64, max(n, m)), make([]float64, n+x.inputs+1), make([]byte, m)
	for t := steps.From; t < steps.To; t++ {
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
		x.pattern(key).add(errors[:m], regressors[:n+1], spread)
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

// mostMoments bounds the words of smoothed moments that are held at once, but for a few series'.
const mostMoments = 1 << 23

func (l *engineLikelihoods) expect(ctx context.Context, m Model, order []int) (x *expectations, logLikelihood float64, err error) {
	s, e, x := m.sizes(), l.engine(m), newExpectations(m)
	for len(order) > 0 {
		n := 0
		for words := 0; n < len(order) && (words < mostMoments || n%16 != 0 && words < 16*mostMoments); n++ {
			words += 2 * s.states * s.states * l.data.Len(order[n])
		}
		b := newBatch(l.data, order[:n], nil)
		b.gaps = l.gaps
		o, err := e.run(ctx, b, expect, Covariances)
		if err != nil {
			return nil, 0, err
		}
		x.addBatch(b, &o)
		logLikelihood += o.Total()
		order = order[n:]
	}
	return x, logLikelihood, nil
}
