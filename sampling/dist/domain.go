package dist

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
)

// domain is the numbers from low to high, ends included.
type domain struct {
	words     string
	low, high float64
	whole     bool
}

var (
	anyNumber   = domain{"a finite number", -math.MaxFloat64, math.MaxFloat64, false}
	positive    = domain{"positive and finite", math.SmallestNonzeroFloat64, math.MaxFloat64, false}
	nonNegative = domain{"at least 0 and finite", 0, math.MaxFloat64, false}
	probability = domain{"from 0 to 1", 0, 1, false}
	count       = domain{"a whole number of at least 0", 0, math.MaxFloat64, true}
	binary      = domain{"0 or 1", 0, 1, true}
	integer     = domain{"a whole number", -math.MaxFloat64, math.MaxFloat64, true}
	natural     = domain{"a whole number of at least 1", 1, math.MaxFloat64, true}
	proportion  = domain{"strictly between 0 and 1", 0x1p-1022, 1 - 0x1p-53, false}
	// The reciprocal of a scale must be finite too.
	scale = domain{"positive and finite", 0x1p-1022, math.MaxFloat64, false}
)

func (d domain) contains(v float64) bool {
	return d.low <= v && v <= d.high && (!d.whole || v == math.Floor(v))
}

// ends returns the ends as mathematics has them: the least positive numbers are 0, and the greatest are infinite.
func (d domain) ends() (low, high float64) {
	low, high = d.low, d.high
	if low > 0 && low < 1 {
		low = 0
	}
	if d == proportion {
		high = 1
	}
	if low == -math.MaxFloat64 {
		low = -infinity
	}
	if high == math.MaxFloat64 {
		high = infinity
	}
	return low, high
}

func (d domain) nearest(c calc, v value) value {
	if d.whole {
		v = c.Floor(v)
	}
	return c.Max(c.Min(v, c.Const(d.high)), c.Const(d.low))
}

func (d domain) holds(c calc, v value) lanes.Test { return lanes.IsEqual(d.nearest(c, v), v) }

// safe returns v, or else some member, so that no NaN gets into a gradient. A program lets any
// number pass as a finite one: the formulas deal with infinities, and a row's mean costs nothing.
func (d domain) safe(c calc, v value) value {
	switch {
	case d == anyNumber:
		return v
	case d.whole:
		return d.nearest(c, v)
	}
	return c.Select(d.holds(c, v), v, c.Const(min(d.high/2, 1)))
}

// keep returns y if v is a member, NaN if v is NaN, and else -∞.
func (d domain) keep(c calc, v, y value) value {
	if d == anyNumber {
		return y
	}
	return c.Select(d.holds(c, v), y, c.Min(c.Const(-infinity), v))
}
