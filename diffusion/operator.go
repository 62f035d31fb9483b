package diffusion

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/advice"
)

// Operator is a differentiable measurement of an example, which is flattened with its channels first.
// Its methods must be safe for concurrent use.
type Operator interface {
	// Size returns the number of values that it makes of so many, or says why it takes no such example.
	Size(example int) (int, error)
	// Apply sets y to the measurement of x.
	Apply(y, x []float64)
	// Adjoint sets dx to the transpose of Apply's Jacobian at x, times dy.
	Adjoint(dx, x, dy []float64)
}

// Matrix returns the operator that multiplies by a, which is [measurements, values in an example].
func Matrix(a mat.Matrix) Operator {
	rows, columns := a.Dims()
	s := sparse{outer: 1, length: columns, inner: 1, rows: make([][]tap, rows)}
	for i := range rows {
		for j := range columns {
			if weight := a.At(i, j); weight != 0 {
				s.rows[i] = append(s.rows[i], tap{j, weight})
			}
		}
	}
	return s
}

// Downsample returns the operator that averages blocks of a side of factor, in examples of a shape.
func Downsample(shape []int, factor int) (Operator, error) {
	if len(shape) < 2 {
		return nil, fmt.Errorf("examples of %v have no axis to downsample along", shape)
	}
	if factor < 1 || slices.ContainsFunc(shape[1:], func(side int) bool { return side%factor != 0 }) {
		return nil, fmt.Errorf("the sides %v cannot be downsampled by %d: use a factor that divides them", shape[1:], factor)
	}
	return separable(shape, func(_, side int) [][]tap {
		rows := make([][]tap, side/factor)
		for i := range side {
			rows[i/factor] = append(rows[i/factor], tap{i, 1 / float64(factor)})
		}
		return rows
	}), nil
}

// Blur returns the operator that blurs examples of a shape by a Gaussian of sd pixels.
// As in SciPy's gaussian_filter, that ends at 4·sd, and the edges reflect.
func Blur(shape []int, sd float64) (Operator, error) {
	if len(shape) < 2 {
		return nil, fmt.Errorf("examples of %v have no axis to blur along", shape)
	}
	if err := advice.CheckRange("the blur", sd, 0.01, float64(slices.Max(shape[1:]))); err != nil {
		return nil, err
	}
	radius, total := int(4*sd+0.5), 0.0
	bell := func(offset int) float64 { return math.Exp(-float64(offset*offset) / (2 * sd * sd)) }
	for offset := -radius; offset <= radius; offset++ {
		total += bell(offset)
	}
	return separable(shape, func(_, side int) [][]tap {
		rows := make([][]tap, side)
		for i := range rows {
			for offset := -radius; offset <= radius; offset++ {
				at := ((i+offset)%(2*side) + 2*side) % (2 * side)
				rows[i] = append(rows[i], tap{min(at, 2*side-1-at), bell(offset) / total})
			}
		}
		return rows
	}), nil
}

// tap is one term of a sum.
type tap struct {
	index  int
	weight float64
}

// sparse multiplies by a sparse matrix along the middle axis of [outer, length, inner].
type sparse struct {
	outer, length, inner int
	rows                 [][]tap
}

func (s sparse) Size(example int) (int, error) {
	if want := s.outer * s.length * s.inner; example != want {
		return 0, fmt.Errorf("the operator takes %d values, and an example has %d", want, example)
	}
	return s.outer * len(s.rows) * s.inner, nil
}

func (s sparse) Apply(y, x []float64) {
	clear(y)
	for o := range s.outer {
		for r, taps := range s.rows {
			out, in := y[(o*len(s.rows)+r)*s.inner:][:s.inner], x[o*s.length*s.inner:]
			for _, t := range taps {
				for i := range out {
					out[i] += t.weight * in[t.index*s.inner+i]
				}
			}
		}
	}
}

func (s sparse) Adjoint(dx, _, dy []float64) {
	clear(dx)
	for o := range s.outer {
		for r, taps := range s.rows {
			out, in := dy[(o*len(s.rows)+r)*s.inner:][:s.inner], dx[o*s.length*s.inner:]
			for _, t := range taps {
				for i, v := range out {
					in[t.index*s.inner+i] += t.weight * v
				}
			}
		}
	}
}

// separable applies a matrix along each axis but the channels.
func separable(shape []int, rows func(axis, side int) [][]tap) chain {
	c, outer := chain{sizes: []int{sizeOf(shape)}}, shape[0]
	for axis := 1; axis < len(shape); axis++ {
		s := sparse{outer: outer, length: shape[axis], inner: sizeOf(shape[axis:]) / shape[axis], rows: rows(axis, shape[axis])}
		outer *= len(s.rows)
		c.stages, c.sizes = append(c.stages, s), append(c.sizes, outer*s.inner)
	}
	return c
}

// chain applies operators in turn. Without any it is the identity.
type chain struct {
	stages []Operator
	sizes  []int // before the first, and after each
}

// then returns the chain with one more operator, unless that is nil.
func (c chain) then(o Operator) (chain, error) {
	if o == nil {
		return c, nil
	}
	size, err := o.Size(c.sizes[len(c.stages)])
	return chain{append(slices.Clip(c.stages), o), append(slices.Clip(c.sizes), size)}, err
}

func (c chain) Size(example int) (int, error) {
	if example != c.sizes[0] {
		return 0, fmt.Errorf("the operator takes %d values, and an example has %d", c.sizes[0], example)
	}
	return c.sizes[len(c.stages)], nil
}

// through returns x, and what the first n stages make of it.
func (c chain) through(x []float64, n int) [][]float64 {
	values := append(make([][]float64, 0, n+1), x)
	for i, stage := range c.stages[:n] {
		values = append(values, make([]float64, c.sizes[i+1]))
		stage.Apply(values[i+1], values[i])
	}
	return values
}

func (c chain) Apply(y, x []float64) { copy(y, c.through(x, len(c.stages))[len(c.stages)]) }

func (c chain) Adjoint(dx, x, dy []float64) {
	inputs := c.through(x, max(len(c.stages)-1, 0))
	for i, stage := range slices.Backward(c.stages) {
		earlier := make([]float64, c.sizes[i])
		stage.Adjoint(earlier, inputs[i], dy)
		dy = earlier
	}
	copy(dx, dy)
}

// convert copies floats to another precision.
func convert[To, From float32 | float64](dst []To, src []From) []To {
	for i, v := range src {
		dst[i] = To(v)
	}
	return dst
}
