package forecast

import (
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/kernels/lanes"
)

// polynomial has the coefficients of 1, B, B², … in each lane. Those that are known to be zero cost nothing.
type polynomial []lanes.Value

func zeros(b *lanes.Builder, n int) polynomial { return slices.Repeat(polynomial{b.Const(0)}, n) }

// lagPolynomial returns 1 + sign·(c₁·Bˢ + c₂·B²ˢ + …).
func lagPolynomial(b *lanes.Builder, c []lanes.Value, s int, sign float64) polynomial {
	p := zeros(b, len(c)*s+1)
	p[0] = b.Const(1)
	for i, v := range c {
		p[(i+1)*s] = b.Mul(v, b.Const(sign))
	}
	return p
}

func (p polynomial) times(b *lanes.Builder, q polynomial) polynomial {
	product := zeros(b, len(p)+len(q)-1)
	for i, x := range p {
		if b.Is(x, 0) {
			continue
		}
		for j, y := range q {
			product[i+j] = b.MulAdd(x, y, product[i+j])
		}
	}
	return product
}

// padded returns p with zeros up to that degree.
func (p polynomial) padded(b *lanes.Builder, degree int) polynomial {
	return slices.Concat(p, zeros(b, degree+1-len(p)))
}

// fromPartial turns partial autocorrelations into the coefficients of a stationary autoregression, in place
// (Durbin and Levinson's recursion, as Jones 1980 uses it).
func fromPartial(c []float64) {
	for n, partial := range c {
		for i, j := 0, n-1; i <= j; i, j = i+1, j-1 {
			c[i], c[j] = c[i]-partial*c[j], c[j]-partial*c[i]
		}
	}
}

// toPartial undoes [fromPartial], and reports false if the autoregression is not stationary. That is the Schur-Cohn test.
func toPartial(c []float64) bool {
	for n := len(c) - 1; n >= 0; n-- {
		k := c[n]
		if !(math.Abs(k) < 1) {
			return false
		}
		for i, j := 0, n-1; i <= j; i, j = i+1, j-1 {
			c[i], c[j] = (c[i]+k*c[j])/(1-k*k), (c[j]+k*c[i])/(1-k*k)
		}
	}
	return true
}

// rootsBeyond reports whether every root of 1 + sign·Σ cᵢ·zⁱ lies outside a circle.
func rootsBeyond(c []float64, sign, radius float64) bool {
	scaled, power := make([]float64, len(c)), -sign
	for i := range c {
		power *= radius
		scaled[i] = c[i] * power
	}
	return toPartial(scaled)
}

// makeInvertible moves each root of 1 + Σ cᵢ·zⁱ that lies inside the unit circle to its mirror image outside.
// The autocorrelations of the moving average stay as they were.
func makeInvertible(c []float64) {
	if rootsBeyond(c, 1, 1) {
		return
	}
	n := len(c)
	companion := mat.NewDense(n, n, nil)
	for i := range n {
		companion.Set(0, i, -c[i])
		if i > 0 {
			companion.Set(i, i-1, 1)
		}
	}
	var eigen mat.Eigen
	if !eigen.Factorize(companion, mat.EigenNone) {
		return
	}
	product := make([]complex128, n+1)
	product[0] = 1
	for _, inverseRoot := range eigen.Values(nil) {
		if cmplx.Abs(inverseRoot) > 1 {
			inverseRoot = 1 / cmplx.Conj(inverseRoot)
		}
		for i := n; i > 0; i-- {
			product[i] -= inverseRoot * product[i-1]
		}
	}
	for i := range c {
		c[i] = real(product[i+1])
	}
}
