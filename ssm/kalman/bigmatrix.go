package kalman

import (
	"math"
	"math/big"

	"gonum.org/v1/gonum/mat"
)

// bigMatrix holds numbers of any precision, row by row, with nil for zero. Neither it nor they are changed once made.
type bigMatrix struct {
	rows, cols int
	values     []*big.Float
}

func newBigMatrix(rows, cols int) bigMatrix {
	return bigMatrix{rows, cols, make([]*big.Float, rows*cols)}
}

func bigMatrixOf(m mat.Matrix) bigMatrix {
	b := newBigMatrix(m.Dims())
	for at := range b.values {
		if v := m.At(at/b.cols, at%b.cols); v != 0 {
			b.values[at] = big.NewFloat(v)
		}
	}
	return b
}

func bigColumn(values ...float64) bigMatrix { return bigMatrixOf(mat.NewVecDense(len(values), values)) }

func (b bigMatrix) row(i int) bigMatrix { return bigMatrix{1, b.cols, b.values[i*b.cols:][:b.cols]} }

func (b bigMatrix) transposed() bigMatrix {
	t := newBigMatrix(b.cols, b.rows)
	for at, v := range b.values {
		t.values[at%b.cols*b.rows+at/b.cols] = v
	}
	return t
}

// at returns an element, rounded.
func (b bigMatrix) at(i, j int) (x float64) {
	if v := b.values[i*b.cols+j]; v != nil {
		x, _ = v.Float64()
	}
	return x
}

// sign returns that of an element, which may be too small for a float64.
func (b bigMatrix) sign(i, j int) int {
	if v := b.values[i*b.cols+j]; v != nil {
		return v.Sign()
	}
	return 0
}

// log returns the logarithm of a matrix of one positive element.
func (b bigMatrix) log() float64 {
	fraction := new(big.Float)
	power := b.values[0].MantExp(fraction)
	mantissa, _ := fraction.Float64()
	return math.Log(mantissa) + float64(power)*math.Ln2
}

// arithmetic rounds to some bits, and counts its work in multiplications of about a thousand bits.
type arithmetic struct {
	bits int
	work *float64
	// unclear, if it is not nil, makes the sums careful. One that has lost half its bits is zero.
	// One that has lost an eighth may or may not be, and sets it.
	unclear *bool
}

func (a arithmetic) number() *big.Float { return new(big.Float).SetPrec(uint(a.bits)) }

// times returns the product of the matrices.
func (a arithmetic) times(x bigMatrix, more ...bigMatrix) bigMatrix {
	for _, y := range more {
		x = a.plus(newBigMatrix(x.rows, y.cols), x, y)
	}
	return x
}

// plus returns c + x·y.
func (a arithmetic) plus(c, x, y bigMatrix) bigMatrix { return a.combine(c, x, y, (*big.Float).Add) }

// minus returns c - x·y.
func (a arithmetic) minus(c, x, y bigMatrix) bigMatrix { return a.combine(c, x, y, (*big.Float).Sub) }

func (a arithmetic) combine(c, x, y bigMatrix, op func(z, x, y *big.Float) *big.Float) bigMatrix {
	result, term, count := newBigMatrix(c.rows, c.cols), a.number(), 0
	for at, sum := range c.values {
		var own *big.Float
		largest := math.MinInt32 // of the terms' exponents
		for k, left := range x.row(at / c.cols).values {
			right := y.values[k*y.cols+at%c.cols]
			if left == nil || right == nil {
				continue
			}
			if own == nil {
				own = a.number()
				if sum != nil {
					own.Set(sum)
				}
				sum = own
			}
			op(own, own, term.Mul(left, right))
			largest = max(largest, term.MantExp(nil))
			count++
		}
		if sum != nil && !a.cancelled(sum, largest) {
			result.values[at] = sum
		}
	}
	*a.work += float64(count) * (1 + float64(a.bits*a.bits)/(1<<20)) / 2
	return result
}

// cancelled reports whether a sum is zero, given the exponent of its largest term.
func (a arithmetic) cancelled(sum *big.Float, largest int) bool {
	if a.unclear == nil || sum.Sign() == 0 {
		return sum.Sign() == 0
	}
	lost := largest - sum.MantExp(nil)
	*a.unclear = *a.unclear || lost > a.bits/8 && lost <= a.bits/2
	return lost > a.bits/2
}

// reciprocal returns that of a matrix of one element, which is not zero.
func (a arithmetic) reciprocal(x bigMatrix) bigMatrix {
	return bigMatrix{1, 1, []*big.Float{a.number().Quo(big.NewFloat(1), x.values[0])}}
}
