package graph

import (
	"math"
	"slices"

	"github.com/mote/mote/internal/lists"
)

// Gather returns some elements of a term, which must be in range.
func (g *Graph) Gather(from *Term, s Shape, indices []int) *Term {
	if !g.Fits(len(indices)) {
		return Unknown()
	}
	if w := from.Written(); w.Kind == GatherTerm {
		from, indices = w.Args[0], lists.Pick(w.indices, indices)
	}
	t := &Term{Kind: GatherTerm, Shape: s, Args: []*Term{from}, indices: indices, tail: from.tail, consecutive: true}
	if from.IsData() {
		return Data(s, lists.Pick(from.Values, indices)).from(t)
	}
	for i, index := range indices {
		t.consecutive = t.consecutive && index == indices[0]+i
	}
	return g.add(t)
}

// Counting returns n numbers that rise by 1.
func Counting[T int | float64](first, n int) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = T(first + i)
	}
	return values
}

func (g *Graph) slice(from *Term, first, n int) *Term {
	return g.Gather(from, Shape{n}, Counting[int](first, n))
}

// Element returns one element as a scalar.
func (g *Graph) Element(from *Term, i int) *Term { return g.Gather(from, nil, []int{i}) }

// Expand gives a term a shape, which it has already unless it is one number.
func (g *Graph) Expand(t *Term, s Shape) *Term {
	if slices.Equal(t.Shape, s) {
		return t
	}
	return g.Gather(t, s, make([]int, s.Size()))
}

// Transpose swaps a matrix's rows and columns.
func (g *Graph) Transpose(matrix *Term) *Term {
	rows, cols := matrix.Shape[0], matrix.Shape[1]
	indices := make([]int, rows*cols)
	for i := range indices {
		indices[i] = i%rows*cols + i/rows
	}
	return g.Gather(matrix, Shape{cols, rows}, indices)
}

// gatherOrZero takes each element from its source in x, or makes it 0 if that is negative.
func (g *Graph) gatherOrZero(x *Term, s Shape, source func(i int) int) *Term {
	if !g.Fits(s.Size()) {
		return Unknown()
	}
	present, indices := make([]float64, s.Size()), make([]int, s.Size())
	for i := range indices {
		if from := source(i); from >= 0 {
			present[i], indices[i] = 1, from
		}
	}
	return g.Call("ifelse", Data(s, present), g.Gather(x, s, indices), Number(0))
}

// Diagonal returns the matrix that has a vector on its diagonal.
func (g *Graph) Diagonal(x *Term) *Term {
	n := x.Size()
	return g.gatherOrZero(x, Shape{n, n}, func(i int) int {
		if i%(n+1) != 0 {
			return -1
		}
		return i / n
	})
}

// The names of the terms that [Graph.Join] makes, and of the source of a [Graph.Prod].
const (
	joining     = "join"
	multiplying = "prod"
)

// Join puts the elements of terms one after another.
func (g *Graph) Join(s Shape, parts []*Term) *Term {
	n := s.Size()
	if !g.Fits(n) {
		return Unknown()
	}
	if AllData(parts...) {
		joined := Data(s, nil)
		for _, part := range parts {
			joined.Values = append(joined.Values, part.Values...)
		}
		return joined
	}
	// Each element chooses its part. That folds away where the loop is written out.
	places := Data(s, Counting[float64](0, n))
	var joined *Term
	end := 0
	for _, part := range parts {
		if g.Err != nil {
			return Unknown()
		}
		start, size := end, part.Size()
		end += size
		if size > 1 || joined == nil {
			indices := make([]int, n)
			for i := range indices {
				indices[i] = min(max(i-start, 0), size-1)
			}
			part = g.Gather(part, s, indices)
		}
		if joined != nil {
			choose := func(b *builder, x ...value) value { return b.Select(b.Below(x[0], float64(start)), x[1], x[2]) }
			part = g.applyNamed(joining, choose, places, joined, part)
			part.offset = start
		}
		joined = part
	}
	return joined
}

// Sum adds all the elements.
func (g *Graph) Sum(x *Term) *Term { return g.add(&Term{Kind: SumTerm, Args: []*Term{x}}) }

// Mean averages all the elements.
func (g *Graph) Mean(x *Term) *Term { return g.Call("/", g.Sum(x), Number(float64(x.Size()))) }

// Prod multiplies all the elements.
func (g *Graph) Prod(x *Term) *Term {
	return g.Fold("*", x).from(&Term{Kind: ApplyTerm, Name: multiplying, Args: []*Term{x}, tail: max(powerTail, x.tail)})
}

// LogSumExp returns log Σ exp(x) as m + log Σ exp(x - m).
func (g *Graph) LogSumExp(x *Term) *Term {
	// Any finite m near the largest element will do, and a whole one has no derivative to find.
	m := g.Call("floor", g.Call("fmax", g.Fold("fmax", x), Number(-math.MaxFloat64)))
	return g.Call("+", m, g.raw("log", g.Sum(g.Call("exp", g.Call("-", x, m)))))
}

// Fold combines all the elements by an operation. It halves the vector at each stage, so that each stage is vectorised.
func (g *Graph) Fold(name string, x *Term) *Term {
	n := x.Size()
	if n == 1 {
		return g.Element(x, 0)
	}
	result := g.Fold(name, g.raw(name, g.slice(x, 0, n/2), g.slice(x, n/2, n/2)))
	if n%2 == 1 {
		return g.raw(name, result, g.Element(x, n-1))
	}
	return result
}

// CumulativeSum is the scan of Hillis and Steele (1986): each stage doubles the run of elements that a result has summed.
func (g *Graph) CumulativeSum(x *Term) *Term {
	for run := 1; run < x.Size() && g.Err == nil; run *= 2 {
		x = g.Call("+", x, g.gatherOrZero(x, x.Shape, func(i int) int { return i - run }))
	}
	return x
}

// Product multiplies a matrix by a vector that fits it.
func (g *Graph) Product(matrix, vector *Term) *Term {
	return g.add(&Term{Kind: ProductTerm, Shape: matrix.Shape[:1], Args: []*Term{matrix, vector}, cost: costly})
}
