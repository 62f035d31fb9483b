package graph

import (
	"fmt"
	"math"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
	"github.com/mote/mote/sampling/linalg"
	"github.com/mote/mote/sampling/transform"
)

// A sampler moves a point u that has no bounds. These maps, which are those of Stan's Reference Manual
// ("Constraint Transforms"), take it within a lower bound a, an upper bound b, or both:
//
//	x = a + exp(u)                     log |dx/du| = u
//	x = b - exp(u)                     log |dx/du| = u
//	x = a + (b - a)·inv_logit(v)       log |dx/du| = log(k·(b - a)) + v - 2·log(1 + exp(v)),  where v = k·u + c
//
// Stan has k = 1 and c = 0.

// Bounds are those of a parameter. Either may be nil.
type Bounds struct{ Lower, Upper *Term }

// Parameter is a value within bounds, as a function of its part of the point.
type Parameter struct {
	Bounds
	Free, Value *Term
	LogJacobian *Term // nil if there are no bounds
	k, c        float64
	typed       *transform.Transform // in place of the bounds
}

// Constrain maps a [Variable] within bounds. If they are vague, as those of uniform(0, 1000) are, then
// u = 0 lies where it would without the far ones, and else it lies midway.
func (g *Graph) Constrain(free *Term, in Bounds, vague bool) Parameter {
	p := Parameter{Bounds: in, Free: free, k: 1}
	if rows, cols := free.Shape.Extent(); len(free.Shape) == 2 { // Stan's point has a matrix column by column.
		places := make([]int, free.Size())
		for i := range places {
			places[i] = i%cols*rows + i/cols
		}
		free = g.whole(free.Shape, func(b *builder, x []dist.Vector) func(lanes.Index) value {
			return func(i lanes.Index) value { return x[0].At(b.DataIndex(places, i)) }
		}, free)
	}
	p.Value = free
	switch {
	case in.Lower != nil && in.Upper != nil:
		width, v := g.Call("-", in.Upper, in.Lower), free
		if vague {
			p.k, p.c = centring(in.Lower.Constant(), in.Upper.Constant())
			v = g.Call("fma", Number(p.k), free, Number(p.c))
		}
		p.Value = g.Call("fma", width, g.Call("inv_logit", v), in.Lower)
		p.LogJacobian = g.Call("+", g.Call("log", g.scaledBy(p.k, width)), g.Call("fma", Number(-2), g.Call("log1p_exp", v), v))
	case in.Lower != nil:
		p.Value, p.LogJacobian = g.raw("+", in.Lower, g.Call("exp", free)), free
	case in.Upper != nil:
		p.Value, p.LogJacobian = g.raw("-", in.Upper, g.Call("exp", free)), free
	}
	p.Value.IsParameter = true
	p.Value.tail = noTail // A step is given the value, so no rewriting may look into it.
	return p
}

// Typed maps the point, from an offset on, to a value of a constrained type.
func (g *Graph) Typed(t *transform.Transform, s Shape, offset int) Parameter {
	rows, cols := s.Extent()
	p := Parameter{Free: Variable(Shape{t.Free(rows, cols)}, offset), typed: t}
	both := g.Kernel(Shape{s.Size() + 1}, func(b *builder, free []lanes.Array) lanes.Array {
		x, logJacobian := t.Constrain(b, free[0], rows, cols)
		return linalg.Flat(b, x, b.Scalar(logJacobian))
	}, p.Free)
	// The value is a term of its own, which a later gather does not look through.
	p.Value = g.Apply(func(_ *builder, x ...value) value { return x[0] }, g.Gather(both, s, Counting[int](0, s.Size())))
	p.Value.IsParameter, p.LogJacobian = true, g.Element(both, s.Size())
	return p
}

func centring(a, b float64) (k, c float64) {
	switch {
	case a >= 0 && b > a:
		return 1, min(0, math.Log(max(1, a)/(b-a)))
	case b <= 0 && b > a:
		return 1, max(0, math.Log((b-a)/max(1, -b)))
	case b > a:
		below, above := max(1, -a), max(1, b)
		return min(1, 1/below+1/above), math.Log(below / above)
	}
	return 1, 0
}

// Unconstrain sets the parameter's part of a point, in which those of the parameters that its bounds use are set.
func (p Parameter) Unconstrain(point []float64, name string, values []float64) error {
	rows, cols := p.Value.Shape.Extent()
	if p.typed != nil {
		free, err := p.typed.Unconstrain(values, rows, cols)
		if err != nil {
			return fmt.Errorf("%s %w", name, err)
		}
		copy(point[p.Free.offset:], free)
		return nil
	}
	lower, upper := Evaluate(orElse(p.Lower, math.Inf(-1)), point), Evaluate(orElse(p.Upper, math.Inf(1)), point)
	for i, x := range values {
		a, b := lower.Value(i), upper.Value(i)
		switch inside := a < x && x < b; {
		case math.IsNaN(a) || math.IsNaN(b):
			return fmt.Errorf("the bounds of %s depend on a parameter that has no value; give that one too", name)
		case !inside:
			return fmt.Errorf("%s is %v; give it a value strictly between %v and %v", p.Free.Shape.Element(name, i), x, a, b)
		case p.Lower != nil && p.Upper != nil:
			x = (math.Log(x-a) - math.Log(b-x) - p.c) / p.k
		case p.Lower != nil:
			x = math.Log(x - a)
		case p.Upper != nil:
			x = math.Log(b - x)
		}
		point[p.Free.offset+i%cols*rows+i/cols] = x
	}
	return nil
}
