package lanes

import "slices"

// Fold is a way to combine terms: its result for none, and how to join two results.
type Fold struct {
	Empty float64
	Join  func(b *Builder, x, y Value) Value
}

// The usual folds.
var (
	Sum     = Fold{0, (*Builder).Add}
	Largest = Fold{minusInfinity, (*Builder).Max}
)

// independent is how many results are worth working on at once: enough to hide the
// latency of an instruction, and few enough for the registers.
const independent = 8

// Contract sets each element of dst to a fold over k below depth, of which term adds
// the k-th to a running result. term must not read dst.
func (b *Builder) Contract(dst Array, depth int, fold Fold, term func(i, j, k Index, running Value) Value) {
	switch c := (contraction{b, dst, depth, fold, term}); {
	case dst.Rows*dst.Cols == 0:
	case b.vacant() && dst.runsDown():
		b.Contract(dst.T(), depth, fold, func(j, i, k Index, running Value) Value { return term(i, j, k, running) })
	case b.vacant() && dst.Cols >= together/2 && !b.writesOut(dst.Cols):
		c.alongRows()
	case b.vacant() && depth >= 2*together && !b.writesOut(depth):
		b.For(dst.Rows, func(i Index) { b.For(dst.Cols, func(j Index) { c.alongDepth(i, j) }) })
	default:
		height := min(dst.Rows, max(independent/dst.Cols, 2))
		b.blocks(dst.Rows, height, func(i Index, rows int) {
			b.blocks(dst.Cols, independent/height, func(j Index, cols int) { c.tile(i, j, rows, cols, 1) })
		})
	}
}

type contraction struct {
	*Builder
	dst   Array
	depth int
	fold  Fold
	term  func(i, j, k Index, running Value) Value
}

// alongRows makes each result of a tile a vector of neighbours in a row.
func (c contraction) alongRows() {
	vectors := c.dst.Cols / together
	height := min(c.dst.Rows, max(independent/max(vectors, 1), 2))
	c.blocks(c.dst.Rows, height, func(i Index, rows int) {
		c.blocks(vectors, independent/height, func(j Index, cols int) {
			c.code.Vector(together, func(p Index) { c.tile(i, j.Times(together).Plus(p), rows, cols, together) })
		})
		c.code.Vector(c.dst.Cols%together, func(p Index) { c.tile(i, I(vectors*together).Plus(p), rows, 1, 1) })
	})
}

// alongDepth finds one result as a vector of partial ones.
func (c contraction) alongDepth(i, j Index) {
	parts, rounds := c.NewArray(1, together), c.depth/together
	contraction{c.Builder, parts, rounds, c.fold, func(_, p, k Index, running Value) Value {
		return c.term(i, j, k.Times(together).Plus(p), running)
	}}.alongRows()
	c.code.Vector(c.depth%together, func(p Index) { parts.Put(p, c.term(i, j, I(rounds*together).Plus(p), parts.Get(p))) })
	c.dst.Set(i, j, c.joinParts(parts, c.fold))
}

func (b *Builder) joinParts(parts Array, fold Fold) Value {
	if parts.Cols == 1 {
		return parts.Get(I(0))
	}
	half := parts.Cols / 2
	return fold.Join(b, b.joinParts(parts.View(I(0), I(0), 1, half), fold), b.joinParts(parts.View(I(0), I(half), 1, half), fold))
}

// tile finds a few results, whose columns lie step apart. Very few are each split into
// chains, which take turns at the terms.
func (c contraction) tile(i, j Index, rows, cols, step int) {
	n := rows * cols
	chains := max(min(independent/n, c.depth/3, 4), 1)
	results := slices.Repeat([]Value{c.Const(c.fold.Empty)}, chains*n)
	add := func(k Index, chain []Value) {
		for e := range n {
			chain[e] = c.term(i.Plus(I(e/cols)), j.Plus(I(e%cols*step)), k, chain[e])
		}
	}
	turn := chains // terms in each turn of the loop, whose own cost matters if there are many
	if c.depth >= 24*chains {
		turn *= 4
	}
	results = c.Reduce(c.depth/turn, results, func(k Index, running []Value) {
		for i := range turn {
			add(k.Times(turn).Plus(I(i)), running[i%chains*n:])
		}
	})
	for i := range c.depth % turn {
		add(I(c.depth/turn*turn+i), results[i%chains*n:])
	}
	for ; len(results) > n; results = results[2*n:] {
		for e := range n {
			results = append(results, c.fold.Join(c.Builder, results[e], results[n+e]))
		}
	}
	for e, v := range results {
		c.dst.Set(i.Plus(I(e/cols)), j.Plus(I(e%cols*step)), v)
	}
}

func (b *Builder) blocks(n, size int, body func(first Index, size int)) {
	b.For(n/size, func(block Index) { body(block.Times(size), size) })
	if n%size > 0 {
		body(I(n/size*size), n%size)
	}
}

// Each is [Builder.For] for a short body, which it writes out several times in each turn of
// the loop. A wide program runs the turns together, so none may read what another writes.
func (b *Builder) Each(n int, body func(Index)) {
	if b.vacant() {
		b.Across(n, body)
		return
	}
	b.blocks(n, independent, func(first Index, size int) {
		for k := range size {
			body(first.Plus(I(k)))
		}
	})
}

// Over folds n terms into one value.
func (b *Builder) Over(n int, fold Fold, term func(k Index) Value) Value {
	result := b.NewArray(1, 1)
	b.Contract(result, n, fold, func(_, _, k Index, running Value) Value { return fold.Join(b, running, term(k)) })
	return result.Get(I(0))
}

// Product returns the matrix product x·y.
func (b *Builder) Product(x, y Array) Array {
	if x.Cols != y.Rows {
		b.Reject("the matrices of a product do not fit")
	}
	dst := b.NewArray(x.Rows, y.Cols)
	b.Contract(dst, x.Cols, Sum, func(i, j, k Index, sum Value) Value { return b.MulAdd(x.At(i, k), y.At(k, j), sum) })
	return dst
}
