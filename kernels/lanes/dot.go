package lanes

import "slices"

// turn is a turn of a sum's loop, which takes several terms.
type turn struct {
	scope       *scope
	term        Index // that is being recorded
	apart, left int   // from one term to the next, and how many are yet to be finished
	products    map[[2]Array]Value
	// back passes the adjoints of the products back, once every term has given its own.
	back []func()
}

// Dot returns the product of a row with a vector, and can be differentiated.
// Where i follows the index of a long sum, the rows of a table that several terms read share one pass over the vector.
func (b *Builder) Dot(row func(i Index) Array, i Index, vector Array) Value {
	t, own := b.turn, row(i)
	if t == nil || t.scope != b.top() || t.term.Strides != i.Strides || i.Indirect != 0 || own.start.Fixed() || !own.param {
		return b.Sum(vector.Cols, func(k Index) Value { return b.Mul(own.Get(k), vector.Get(k)) })
	}
	key := [2]Array{own, vector}
	if _, ok := t.products[key]; !ok {
		rows := make([]Array, t.left)
		for r := range rows {
			rows[r] = row(i.Plus(I(r * t.apart)))
		}
		for r, v := range b.products(t, rows, vector) {
			t.products[[2]Array{rows[r], vector}] = v
		}
	}
	return t.products[key]
}

func (b *Builder) products(t *turn, rows []Array, vector Array) []Value {
	add := func(first Index, n int, sums []Value) {
		for k := range n {
			for r, row := range rows {
				sums[r] = b.MulAdd(row.Get(first.Plus(I(k))), vector.Get(first.Plus(I(k))), sums[r])
			}
		}
	}
	d, rounds, adjoints := b.derivation, vector.Cols/independent, slices.Repeat([]Value{b.Const(0)}, len(rows))
	products := b.reduce(rounds, adjoints, func(k Index, sums []Value) { add(k.Times(independent), independent, sums) })
	if add(I(rounds*independent), vector.Cols%independent, products); d == nil || d.sources[vector.whole] == nil {
		return products
	}
	for r, v := range products {
		d.rules[v] = func(adjoint Value) {
			adjoints[r] = b.Add(adjoints[r], adjoint)
			d.passOnMask(d.sources[vector.whole].mark)
		}
	}
	t.back = append(t.back, func() {
		b.blocks(vector.Cols, independent, func(first Index, n int) {
			for k := range n {
				sum, at := b.Const(0), first.Plus(I(k))
				for r, row := range rows {
					sum = b.MulAdd(row.Get(at), adjoints[r], sum)
				}
				d.rules[vector.Get(at)](sum)
			}
		})
	})
	return products
}

// Dots returns the sums of the products of some pairs, in one pass. They cannot be differentiated.
func (b *Builder) Dots(n int, pairs func(i Index) [][2]Value) (all []Value) {
	if b.unrolls(n) {
		for i := range n {
			for k, pair := range pairs(I(i)) {
				if i == 0 {
					all = append(all, b.Const(0))
				}
				all[k] = b.MulAdd(pair[0], pair[1], all[k])
			}
		}
		return all
	}
	results := b.sumsOver(n, b.widthOf(n), 1, func(t *turn, l *ledger) {
		for k, pair := range pairs(t.term) {
			l.add(ofTerms-Value(k), pair[0], pair[1])
		}
	})
	for k := range len(results) {
		all = append(all, results[ofTerms-Value(k)])
	}
	return all
}
