package library

// These are the maps of Stan's Reference Manual ("Constraint Transforms") from a free number u:
//
//	x = a + exp(u)                  log |dx/du| = u
//	x = b - exp(u)                  log |dx/du| = u
//	x = a + (b - a)·inv_logit(u)    log |dx/du| = log(b - a) + u - 2·log(1 + exp(u))
//	x = m + s·u                     log |dx/du| = log s

import (
	"math"

	"github.com/mote/mote/sampling/internal/trace"
	"github.com/mote/mote/sampling/special"
)

// Bounds are those of one number. It has either a lower and an upper bound, or an offset and a multiplier.
type Bounds struct{ Lower, Upper, Offset, Multiplier Scalar }

// Unbounded leaves a number as it is.
var Unbounded = Bounds{trace.Const(math.Inf(-1)), trace.Const(math.Inf(1)), trace.Zero, trace.One}

var (
	boundsLogistic = ranged(trace.Unary("inv_logit", special.InvLogit))
	boundsSoftplus = trace.Unary("log1p_exp", special.Log1pExp)
)

// Constrain returns the number within the bounds, and the logarithm of the Jacobian.
// A bound that the parameters make infinite is no bound.
func (b Bounds) Constrain(c *Context, u Scalar) (x, logJacobian Scalar) {
	x, logJacobian = b.constrainFinite(c, u)
	open := func(infinite Scalar, rest Bounds) {
		y, slope := rest.Constrain(c, u)
		x, logJacobian = c.Select(infinite, y, x), c.Select(infinite, slope, logJacobian)
	}
	if !b.Lower.Known() {
		open(c.Equal(b.Lower, Unbounded.Lower), Bounds{Unbounded.Lower, b.Upper, b.Offset, b.Multiplier})
	}
	if !b.Upper.Known() {
		open(c.Equal(b.Upper, Unbounded.Upper), Bounds{b.Lower, Unbounded.Upper, b.Offset, b.Multiplier})
	}
	return x, logJacobian
}

func (b Bounds) constrainFinite(c *Context, u Scalar) (x, logJacobian Scalar) {
	switch lower, upper := b.Lower != Unbounded.Lower, b.Upper != Unbounded.Upper; {
	case lower && upper:
		c.Require(c.Less(b.Lower, b.Upper), "has the lower bound %v, which must be below its upper bound %v", b.Lower, b.Upper)
		width := c.Sub(b.Upper, b.Lower)
		slope := c.Sub(u, c.Mul(trace.Const(2), c.Apply(boundsSoftplus, u)))
		return c.Add(b.Lower, c.Mul(width, c.Apply(boundsLogistic, u))), c.Add(c.Log(width), slope)
	case lower:
		return c.Add(b.Lower, c.Exp(u)), u
	case upper:
		return c.Sub(b.Upper, c.Exp(u)), u
	case b == Unbounded:
		return u, trace.Zero
	}
	c.Require(c.Less(trace.Zero, b.Multiplier), "has the multiplier %v, which must be positive", b.Multiplier)
	return c.Add(b.Offset, c.Mul(b.Multiplier, u)), c.Log(b.Multiplier)
}

// Unconstrain is the inverse of [Bounds.Constrain].
func (b Bounds) Unconstrain(c *Context, x Scalar) Scalar {
	switch lower, upper := b.Lower != Unbounded.Lower, b.Upper != Unbounded.Upper; {
	case lower && upper:
		return c.Sub(c.Log(c.Sub(x, b.Lower)), c.Log(c.Sub(b.Upper, x)))
	case lower:
		return c.Log(c.Sub(x, b.Lower))
	case upper:
		return c.Log(c.Sub(b.Upper, x))
	}
	return c.Div(c.Sub(x, b.Offset), b.Multiplier)
}

// Hold returns 1 if a number is within the bounds, and else 0.
func (b Bounds) Hold(c *Context, x Scalar) Scalar {
	holds := trace.One
	if b.Lower != Unbounded.Lower {
		holds = c.AtMost(b.Lower, x)
	}
	if b.Upper != Unbounded.Upper {
		holds = c.And(holds, c.AtMost(x, b.Upper))
	}
	return holds
}
