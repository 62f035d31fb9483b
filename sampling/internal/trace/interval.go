package trace

// Interval arithmetic (Moore 1966) finds what a node can be at any point, so that a check which must pass is never recorded.
// It takes no account of overflow or underflow: eˣ of a finite x is positive and finite.

import "math"

// Interval is the numbers from Low to High. If those are NaN, it is any number or NaN.
type Interval struct{ Low, High float64 }

const tiny, huge = 0x1p-1022, math.MaxFloat64

// Some intervals.
var (
	Anything    = Interval{math.NaN(), math.NaN()}
	NotNaN      = Interval{math.Inf(-1), math.Inf(1)}
	Finite      = Interval{-huge, huge}
	NonNegative = Interval{0, huge}
	Positive    = Interval{tiny, huge}
	Unit        = Interval{0, 1}
	InsideUnit  = Interval{tiny, 1 - 0x1p-53}
	Logarithms  = Interval{math.Inf(-1), huge} // of the finite numbers from 0
)

// Within reports whether another interval has all of this one.
func (i Interval) Within(other Interval) bool { return other.Low <= i.Low && i.High <= other.High }

// Maps returns the Range of an op whose result lies in one interval if its arguments lie in others. The last serves any further ones.
func Maps(to Interval, from ...Interval) func(x []Interval) Interval {
	return func(x []Interval) Interval {
		for k := 0; k < len(x) && len(from) > 0; k++ {
			if !x[k].Within(from[min(k, len(from)-1)]) {
				return Anything
			}
		}
		return to
	}
}

// Range returns an interval that a number is sure to lie in. The inputs are taken to be finite.
func (g *Graph) Range(x Scalar) Interval {
	if x.Known() {
		return Interval{x.Float(), x.Float()}
	}
	for len(g.ranges) <= int(x.node()) {
		g.ranges = append(doubled(g.ranges, 1), g.rangeOf(int32(len(g.ranges))))
	}
	return g.ranges[x.node()]
}

// Assume says where some results of a kernel lie.
func (g *Graph) Assume(i Interval, results ...Scalar) {
	for _, x := range results {
		if !x.Known() {
			g.Range(x)
			g.ranges[x.node()] = i
		}
	}
}

func (g *Graph) rangeOf(id int32) Interval {
	c, args := g.nodes[id].code, g.argsOf(id)
	switch op := g.kinds[c].op; {
	case int(id) < g.inputs:
		return Finite
	case c == dotCode:
		sum, factors := Interval{}, g.listArg(id, 1)
		for i, x := range g.listArg(id, 0) {
			sum = sum.plus(g.productRange(x, factors[i]))
		}
		return sum
	case op == nil:
		return Anything
	case op.Range != nil:
		x := make([]Interval, len(args))
		for k, arg := range args {
			x[k] = g.Range(arg)
		}
		return op.Range(x)
	case c >= fixedCodes:
		return Anything
	}
	x, y := g.Range(args[0]), g.Range(args[len(args)-1])
	switch c {
	case addCode:
		return x.plus(y)
	case subCode:
		return x.plus(Interval{-y.High, -y.Low})
	case mulCode:
		return g.productRange(args[0], args[1])
	case divCode:
		if y.Within(Positive) {
			return x.times(Interval{max(1/y.High, tiny), 1 / y.Low})
		}
	case lessCode, atMostCode, equalCode:
		return Unit
	case selectCode:
		x = g.Range(args[1])
		return Interval{min(x.Low, y.Low), max(x.High, y.High)}
	case maxCode:
		return Interval{max(x.Low, y.Low), max(x.High, y.High)}
	case minCode:
		return Interval{min(x.Low, y.Low), min(x.High, y.High)}
	case sqrtCode:
		return x.rising(math.Sqrt)
	case logCode:
		return x.rising(math.Log)
	case expCode:
		if x.Within(Finite) {
			return Interval{min(max(math.Exp(x.Low), tiny), huge), min(max(math.Exp(x.High), tiny), huge)}
		} else if x.Within(Logarithms) {
			return Interval{0, min(math.Exp(x.High), huge)}
		}
	}
	return Anything
}

func (i Interval) rising(f func(float64) float64) Interval {
	if !(i.Low >= 0) {
		return Anything
	}
	return Interval{f(i.Low), f(i.High)}
}

func (i Interval) plus(j Interval) Interval {
	if math.IsNaN(i.Low+j.High) || math.IsNaN(i.High+j.Low) {
		return Anything
	}
	add := func(x, y float64) float64 {
		if math.IsInf(x, 0) || math.IsInf(y, 0) {
			return x + y
		}
		return min(max(x+y, -huge), huge)
	}
	return Interval{add(i.Low, j.Low), add(i.High, j.High)}
}

func (i Interval) times(j Interval) Interval {
	if !i.Within(Finite) || !j.Within(Finite) {
		return Anything
	}
	multiply := func(x, y float64) float64 {
		if x == 0 || y == 0 {
			return 0
		}
		return math.Copysign(min(max(math.Abs(x*y), tiny), huge), x*y)
	}
	a, b, c, d := multiply(i.Low, j.Low), multiply(i.Low, j.High), multiply(i.High, j.Low), multiply(i.High, j.High)
	return Interval{min(a, b, c, d), max(a, b, c, d)}
}

func (g *Graph) productRange(x, y Scalar) Interval {
	if x == One {
		return g.Range(y)
	}
	product := g.Range(x).times(g.Range(y))
	if x == y {
		product.Low = max(product.Low, 0)
	}
	return product
}
