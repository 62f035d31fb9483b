package lanes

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
	height := min(dst.Rows, max(independent/dst.Cols, 2))
	b.blocks(dst.Rows, height, func(i Index, rows int) {
		b.blocks(dst.Cols, independent/height, func(j Index, cols int) {
			// A few results are each split into chains, which take turns at the terms.
			n := rows * cols
			chains := max(min(independent/n, depth/3, 4), 1)
			results := make([]Value, chains*n)
			for e := range results {
				results[e] = b.Const(fold.Empty)
			}
			add := func(k Index, chain []Value) {
				for e := range n {
					chain[e] = term(i.Plus(I(e/cols)), j.Plus(I(e%cols)), k, chain[e])
				}
			}
			results = b.Reduce(depth/chains, results, func(k Index, running []Value) {
				for chain := range chains {
					add(k.Times(chains).Plus(I(chain)), running[chain*n:])
				}
			})
			for chain := range depth % chains {
				add(I(depth/chains*chains+chain), results[chain*n:])
			}
			for ; len(results) > n; results = results[2*n:] {
				for e := range n {
					results = append(results, fold.Join(b, results[e], results[n+e]))
				}
			}
			for e, v := range results {
				dst.Set(i.Plus(I(e/cols)), j.Plus(I(e%cols)), v)
			}
		})
	})
}

func (b *Builder) blocks(n, size int, body func(first Index, size int)) {
	b.For(n/size, func(block Index) { body(block.Times(size), size) })
	if n%size > 0 {
		body(I(n/size*size), n%size)
	}
}

// Each is [Builder.For] for a short body, which it writes out several times in each turn of the loop.
func (b *Builder) Each(n int, body func(Index)) {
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
	dst := b.NewArray(x.Rows, y.Cols)
	b.Contract(dst, x.Cols, Sum, func(i, j, k Index, sum Value) Value { return b.MulAdd(x.At(i, k), y.At(k, j), sum) })
	return dst
}
