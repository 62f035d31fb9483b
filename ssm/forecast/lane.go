package forecast

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
)

// A filter runs on several columns at once: the diffuse directions of the first state, the regressors, and last the values.
// What is left is least squares on their innovations, each row weighed by 1/F (de Jong 1991). A lane keeps that problem
// as Uᵀ·D·U with a unit upper triangular U, by Givens rotations without square roots (Gentleman 1973). With the last
// pivot S and ν values beyond the diffuse ones, the weights and the variance S/ν drop out of the search:
//
//	-2·log-likelihood = ν·(log(2π·S/ν) + 1) + Σ log F + Σ log D, over the diffuse columns.

// The streams of a filter.
const (
	dataSlot = iota
	innovationSlot
)

const (
	// firstPivot lets the rotations begin. The columns are of about unit size, so it is a prior that is lost in rounding.
	firstPivot = 1e-16
	// leastPivot is that of a column which the data tells from the ones before it.
	leastPivot = 1e-12
)

// The words of a lane's state, after its parameters.
const (
	begunWord    = iota // 0 before the first step, at which the rest of the state may be anything
	fractionWord        // of the product of the variances F
	exponentWord
	factorWord // U row by row, with D on its diagonal
)

// lane is the part of a step that the filters share.
type lane struct {
	*lanes.Builder
	parameters    []lanes.Value
	first         lanes.Test
	words, factor lanes.Array
}

func newLane(b *lanes.Builder, parameters, columns int) lane {
	l := lane{Builder: b, parameters: newState(b, 1, parameters).Values()}
	l.words = newState(b, 1, factorWord)
	l.factor = newState(b, columns, columns)
	l.first = b.Equals(l.words.Get(lanes.I(begunWord)), 0)
	b.When(l.first, func() {
		l.words.PutAll([]lanes.Value{b.Const(1), b.Const(1), b.Const(0)})
		wipe(b, l.factor)
		b.For(columns, func(i lanes.Index) { l.factor.Set(i, i, b.Const(firstPivot)) })
	})
	return l
}

// weigh counts an innovation's variance, and returns its inverse. That is NaN if rounding has left no variance.
func (l lane) weigh(variance lanes.Value) lanes.Value {
	fraction, exponent := l.Split(l.Mul(l.words.Get(lanes.I(fractionWord)), variance))
	l.words.Put(lanes.I(fractionWord), fraction)
	l.words.Put(lanes.I(exponentWord), l.Add(l.words.Get(lanes.I(exponentWord)), exponent))
	return l.Div(l.Const(1), l.Select(l.Above(variance, 0), variance, l.Const(math.NaN())))
}

// addRow rotates some columns of a weighted row into the factor. It leaves in the later ones what those do not explain,
// and returns the weight of that.
func (l lane) addRow(row lanes.Array, from, to int, weight lanes.Value) lanes.Value {
	return l.Reduce(to-from, []lanes.Value{weight}, func(i lanes.Index, w []lanes.Value) {
		i = i.Plus(lanes.I(from))
		x, pivot := row.Get(i), l.factor.At(i, i)
		weighted := l.Mul(w[0], x)
		raised := l.MulAdd(weighted, x, pivot)
		l.factor.Set(i, i, raised)
		inverse := l.Div(l.Const(1), raised)
		cos, sin := l.Mul(pivot, inverse), l.Mul(weighted, inverse)
		l.UpTo(lanes.I(row.Cols-1).Plus(i.Times(-1)), row.Cols-1-from, nil, func(j lanes.Index, _ []lanes.Value) {
			j = j.Plus(i).Plus(lanes.I(1))
			y, u := row.Get(j), l.factor.At(i, j)
			row.Put(j, l.MulSub(x, u, y))
			l.factor.Set(i, j, l.MulAdd(sin, y, l.Mul(cos, u)))
		})
		w[0] = l.Mul(w[0], cos)
	})[0]
}

func newState(b *lanes.Builder, rows, cols int) lanes.Array {
	return b.State(rows, cols, lanes.Filled(rows*cols, 0))
}

func wipe(b *lanes.Builder, a lanes.Array) {
	b.Loop(a.Rows, false, func(i lanes.Index) {
		b.Loop(a.Cols, false, func(j lanes.Index) { a.Set(i, j, b.Const(0)) })
	})
}

// flush ends a geometric decay before it comes to subnormal numbers, which some processors are slow at.
func flush(b *lanes.Builder, x lanes.Value) lanes.Value {
	return b.Select(b.Below(b.Abs(x), 1e-100), b.Const(0), x)
}

// tally is what a lane has found, in the units of its rows.
type tally struct {
	words            []float64
	columns, diffuse int
	seen             int // values
}

func (t tally) at(i, j int) float64 { return t.words[factorWord+i*t.columns+j] }

func (t tally) identified(i int) bool { return t.at(i, i) > leastPivot }

// freedom returns ν.
func (t tally) freedom() int {
	n := t.seen
	for i := range t.diffuse {
		if t.identified(i) {
			n--
		}
	}
	return n
}

func (t tally) variance() float64 { return t.at(t.columns-1, t.columns-1) / float64(t.freedom()) }

func (t tally) logLikelihood() float64 {
	product, exponent := t.words[fractionWord], t.words[exponentWord]
	for i := range t.diffuse {
		if t.identified(i) {
			fraction, power := math.Frexp(product * t.at(i, i))
			product, exponent = fraction, exponent+float64(power)
		}
	}
	return -(float64(t.freedom())*(math.Log(2*math.Pi*t.variance())+1) + math.Log(product) + exponent*math.Ln2) / 2
}

// weights returns those of the regressors. One that the columns before it explain gets 0.
func (t tally) weights() []float64 {
	last := t.columns - 1
	weights := make([]float64, last)
	for i := last - 1; i >= t.diffuse; i-- {
		if !t.identified(i) {
			continue
		}
		weights[i] = t.at(i, last)
		for j := i + 1; j < last; j++ {
			weights[i] -= t.at(i, j) * weights[j]
		}
	}
	return weights[t.diffuse:]
}

// leverage returns the variance of x·weights, for a unit variance of the noise. It overwrites x.
func (t tally) leverage(x []float64) (sum float64) {
	for i := range x {
		if column := t.diffuse + i; t.identified(column) {
			sum += x[i] * x[i] / t.at(column, column)
			for j := i + 1; j < len(x); j++ {
				x[j] -= x[i] * t.at(column, t.diffuse+j)
			}
		}
	}
	return sum
}
