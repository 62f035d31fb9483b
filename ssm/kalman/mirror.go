package kalman

import "github.com/mote/mote/kernels/lanes"

// mirror is a Householder reflection of independent sources of unit variance, which leaves
// them so. It gathers one variable's factors on a single source, the pivot.
type mirror struct {
	normal lanes.Array // the reflection is I - normal·normalᵀ
	pivot  lanes.Value // -1 if the variable has no variance, and nothing moves
	// The variable's variance, and the inverse of its factor on the pivot.
	variance, inverse lanes.Value
}

// leastVariance is the one below which a variable has none, so that every inverse is finite.
const leastVariance = 1e-290

// unless returns zero where the test holds.
func (p *program) unless(t lanes.Test, v lanes.Value) lanes.Value { return p.Select(t, p.Const(0), v) }

func (p *program) at(j lanes.Index, place lanes.Value) lanes.Test {
	return lanes.IsEqual(p.Number(j), place)
}

// largest returns the place of the factor that is. As the pivot, it keeps huge sources from swamping the others.
func (p *program) largest(factors lanes.Array) lanes.Value {
	most := p.Over(factors.Cols, lanes.Largest, func(j lanes.Index) lanes.Value { return p.Abs(factors.Get(j)) })
	return p.Over(factors.Cols, lanes.Largest, func(j lanes.Index) lanes.Value {
		return p.unless(lanes.IsLess(p.Abs(factors.Get(j)), most), p.Number(j))
	})
}

// variances returns those that rows of factors have from the sources that are marked 1.
func (p *program) variances(rows, marks lanes.Array) lanes.Array {
	sums := p.NewArray(1, rows.Rows)
	p.For(rows.Rows, func(i lanes.Index) {
		sums.Put(i, p.Over(rows.Cols, lanes.Sum, func(j lanes.Index) lanes.Value { return p.Mul(p.Mul(rows.At(i, j), marks.Get(j)), rows.At(i, j)) }))
	})
	return sums
}

func (p *program) newMirror(factors lanes.Array, pivot lanes.Value) mirror {
	k, zero, one := factors.Cols, p.Const(0), p.Const(1)
	variance := p.Dots(factors, factors).Get(first)
	onPivot := p.Over(k, lanes.Sum, func(j lanes.Index) lanes.Value { return p.Select(p.at(j, pivot), factors.Get(j), zero) })
	none, deviation := p.Below(variance, leastVariance), p.Sqrt(variance)
	signed := p.Select(p.Below(onPivot, 0), p.Neg(deviation), deviation)
	scale := p.unless(none, p.Div(one, p.Sqrt(p.MulAdd(signed, onPivot, variance))))
	normal := p.Vector(k, func(j lanes.Index) lanes.Value {
		return p.Mul(p.Add(factors.Get(j), p.Select(p.at(j, pivot), signed, zero)), scale)
	})
	return mirror{normal, p.Select(none, p.Const(-1), pivot), variance, p.unless(none, p.Div(p.Const(-1), signed))}
}

// reflect moves rows of factors to the new sources, and multiplies them by the marks, if there are any.
func (p *program) reflect(rows, normal, marks lanes.Array) {
	along := p.Dots(rows, normal)
	p.For(rows.Rows, func(i lanes.Index) {
		p.Each(rows.Cols, func(j lanes.Index) {
			factor := p.MulSub(along.Get(i), normal.Get(j), rows.At(i, j))
			if marks.Rows > 0 {
				factor = p.Mul(factor, marks.Get(j))
			}
			rows.Set(i, j, factor)
		})
	})
}

// gather gives each row in turn one of the open sources, which are marked 1, and unmarks it. No
// row is left with a factor on one that stays open. It returns the normal of each reflection.
func (p *program) gather(rows, open lanes.Array, pivot func(i lanes.Index, factors lanes.Array) lanes.Value) lanes.Array {
	const block = 16 // a loop cannot shrink, so it takes the rows from the top of a block
	normals := p.NewArray(rows.Rows, rows.Cols)
	for top := 0; top < rows.Rows; top += block {
		p.For(min(block, rows.Rows-top), func(i lanes.Index) {
			i = i.Plus(lanes.I(top))
			factors := p.Weighted(rows.Row(i), open)
			m := p.newMirror(factors, pivot(i, factors))
			p.When(p.Above(m.pivot, -1), func() { p.reflect(rowsOf(rows, top, rows.Rows-top), m.normal, lanes.Array{}) })
			p.Each(rows.Cols, func(j lanes.Index) {
				open.Put(j, p.unless(p.at(j, m.pivot), open.Get(j)))
				rows.Set(i, j, p.MulSub(rows.At(i, j), open.Get(j), rows.At(i, j)))
				normals.Set(i, j, m.normal.Get(j))
			})
		})
	}
	return normals
}
