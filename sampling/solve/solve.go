// Package solve has differential equations, roots and integrals as lane programs, for models that contain them.
//
// Each solver adapts its steps in each lane, and finds the derivatives of its result by the parameters as it goes.
// [lanes.Builder.Gradient] takes those in place of a tape of the steps. A solver that fails gives NaN.
package solve

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
)

type (
	builder = lanes.Builder
	value   = lanes.Value
	array   = lanes.Array
	index   = lanes.Index
)

var first = lanes.I(0)

// Function records a function of a vector, which has the solver's own variables and then the parameters.
// It must depend on nothing else that a gradient is taken by.
type Function func(x lanes.Array) lanes.Array

// join returns some vectors end to end, as constants to a gradient.
func join(b *builder, parts ...array) array {
	n := 0
	for _, part := range parts {
		n += part.Cols
	}
	all, done := b.NewArray(1, n), 0
	for _, part := range parts {
		columns(all, done, part.Cols).Fill(func(_, j index) value { return b.Detach(part.Get(j)) })
		done += part.Cols
	}
	return all
}

func columns(a array, from, n int) array { return a.View(first, lanes.I(from), a.Rows, n) }

// withSlopes returns a constant y, and gives it those derivatives by a vector.
func withSlopes(b *builder, y value, slopes, by array) value {
	return b.Primitive(y, []value{b.Dot(slopes, by)}, func(int) value { return b.Const(1) })
}

// largest returns the greatest size of some numbers, which is infinite if one is NaN.
func largest(b *builder, rows, cols int, at func(i, j index) value) value {
	return b.Reduce(rows, []value{b.Const(0)}, func(i index, most []value) {
		most[0] = b.Reduce(cols, most, func(j index, most []value) {
			most[0] = b.Max(b.Min(b.Abs(at(i, j)), b.Const(math.Inf(1))), most[0])
		})[0]
	})[0]
}

func nanUnless(b *builder, t lanes.Test, x value) value { return b.Select(t, x, b.Const(math.NaN())) }

// word is a number in memory, which a loop changes only in the lanes that are still going.
type word struct{ array }

func newWord(b *builder, v value) word { return word{b.Scalar(v)} }
func (w word) get() value              { return w.Get(first) }
func (w word) set(v value)             { w.Put(first, v) }
