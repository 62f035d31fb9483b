package kalman

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/ssm/internal/recur"
)

// A search moves in unconstrained coordinates x (D&K §7.3.2). A free covariance is W·Wᵀ, where W = basis·root and the root
// is lower triangular, so every point is a valid model. An element of the root is unit·sinh(x). Far from 0 that is a
// logarithm's scale, which crosses orders of magnitude quickly. Near 0 it is linear, so a maximum at a variance of 0 is an
// ordinary one, at which the gradient vanishes. Any other free number is its start + unit·x.

// coordinate is the place of a free number. That of ProcessScale is the root of the factor on the start's noise.
type coordinate struct {
	part     Part
	row, col int
}

// isDeviation reports whether the coordinate is on the diagonal of a root.
func (c coordinate) isDeviation() bool { return c.part.isCovariance() && c.row == c.col }

// chart maps the points of a search to models.
type chart struct {
	start       Model
	system      *system // of the start
	coordinates []coordinate
	free        []freePart
	axes        []axis
	places      []int // of each coordinate in a point
}

// freePart is the run of coordinates that sets a part.
type freePart struct {
	part     Part
	id       partID
	from, to int
	basis    *mat.Dense // nil for the identity; only a covariance whose variables are linked exactly has another
}

// axis is the scale of a coordinate.
type axis struct {
	origin, unit float64
	// top is the deviation at which a noise alone would explain the changes in the data.
	top float64
}

// newChart lists the coordinates. They get their axes from [chart.scale].
func newChart(start Model, free partSet) *chart {
	c := &chart{start: start, system: start.system()}
	for _, part := range Parts() {
		if !free.has(part) {
			continue
		}
		f := freePart{part: part, id: part.id(), from: len(c.coordinates)}
		switch m := start.Part(part); {
		case part == ProcessScale:
			if mat.Max(m) > 0 {
				c.coordinates = append(c.coordinates, coordinate{part: part})
			}
		case part.isCovariance():
			f.basis = c.addRoot(part, m)
		default:
			rows, cols := m.Dims()
			for i := range rows * cols {
				c.coordinates = append(c.coordinates, coordinate{part, i / cols, i % cols})
			}
		}
		f.to = len(c.coordinates)
		if f.to > f.from {
			c.free = append(c.free, f)
		}
	}
	c.places = lists.Range(len(c.coordinates))
	return c
}

func positive(v float64) bool { return v > 0 }

func (c *chart) addRoot(part Part, covariance *mat.Dense) (basis *mat.Dense) {
	linked, variances := linksIn(covariance), diagonalOf(covariance)
	if !slices.Equal(linked, lists.Range(len(linked))) {
		if l, pivots := recur.LDL(covariance); floats.Count(positive, pivots) < floats.Count(positive, variances) {
			basis, variances = l, pivots
		}
	}
	for i := range linked {
		for j := range i + 1 {
			if linked[i] == linked[j] && variances[i] > 0 && variances[j] > 0 {
				c.coordinates = append(c.coordinates, coordinate{part, i, j})
			}
		}
	}
	return basis
}

// wanted returns the parts whose gradients a search needs.
func (c *chart) wanted() (flags partFlags) {
	for _, f := range c.free {
		flags[f.id] = true
	}
	return flags
}

// leastX keeps a free variance above 0, where a later fit would hold it. It changes no digit of a likelihood.
const leastX = 1e-20

// value returns the number that coordinate i stands for.
func (c *chart) value(i int, x float64) float64 {
	switch at := c.coordinates[i]; {
	case !at.part.isCovariance():
		return c.axes[i].origin + c.axes[i].unit*x
	case at.row == at.col && math.Abs(x) < leastX:
		x = leastX
	}
	return c.axes[i].unit * math.Sinh(x)
}

// place is the inverse of [chart.value].
func (c *chart) place(i int, value float64) float64 {
	if c.coordinates[i].part.isCovariance() {
		return math.Asinh(value / c.axes[i].unit)
	}
	return (value - c.axes[i].origin) / c.axes[i].unit
}

// eachInBasis visits the elements of a column of a part's basis that are not zero.
func (f freePart) eachInBasis(col int, visit func(row int, v float64)) {
	if f.basis == nil {
		visit(col, 1)
		return
	}
	for row := col; row < f.basis.RawMatrix().Rows; row++ {
		visit(row, f.basis.At(row, col))
	}
}

// setRoot sets the scratch memory of m to a covariance's W at a point.
func (c *chart) setRoot(m *laneModel, f freePart, x []float64) {
	n, _ := c.system.dims(f.id)
	m.root = zeroed(m.root, n*n)
	for i := f.from; i < f.to; i++ {
		at, v := c.coordinates[i], c.value(i, x[c.places[i]])
		f.eachInBasis(at.row, func(row int, b float64) { m.root[row*n+at.col] += b * v })
	}
}

// apply gives m the system at a point.
func (c *chart) apply(m *laneModel, x []float64) {
	m.system = *c.system
	for _, f := range c.free {
		_, cols := m.dims(f.id)
		m.own[f.id] = append(m.own[f.id][:0], c.system.parts[f.id]...)
		values := m.own[f.id]
		m.parts[f.id] = values
		switch {
		case f.part == ProcessScale:
			v := c.value(f.from, x[c.places[f.from]])
			floats.Scale(v*v, values)
		case f.part.isCovariance():
			c.setRoot(m, f, x)
			for at := range values {
				values[at] = floats.Dot(m.root[at/cols*cols:][:cols], m.root[at%cols*cols:][:cols])
			}
		default:
			for i := f.from; i < f.to; i++ {
				values[i-f.from] = c.value(i, x[c.places[i]])
			}
		}
	}
}

// subtractGradient takes from dst the gradient by the coordinates, by the chain rule from that by each part.
func (c *chart) subtractGradient(dst []float64, scratch *laneModel, x []float64, byPart func(partID) []float64) {
	for _, f := range c.free {
		g := byPart(f.id)
		n, _ := c.system.dims(f.id)
		if f.part.isCovariance() && f.part != ProcessScale {
			c.setRoot(scratch, f, x)
		}
		for i := f.from; i < f.to; i++ {
			at, place, byValue := c.coordinates[i], c.places[i], 0.0
			switch {
			case !f.part.isCovariance():
				dst[place] -= g[i-f.from] * c.axes[i].unit
				continue
			case f.part == ProcessScale:
				byValue = 2 * c.value(i, x[place]) * floats.Dot(g, c.system.parts[partQ])
			default: // The gradient by the root is 2·basisᵀ·G·W.
				f.eachInBasis(at.row, func(row int, b float64) {
					for k, v := range g[row*n:][:n] {
						byValue += 2 * b * v * scratch.root[k*n+at.col]
					}
				})
			}
			dst[place] -= byValue * c.axes[i].unit * math.Cosh(x[place])
		}
	}
}

// model returns the model at a point.
func (c *chart) model(x []float64) Model {
	var at laneModel
	c.apply(&at, x)
	m := c.start.Clone()
	for _, f := range c.free {
		copy(m.Part(f.part).RawMatrix().Data, at.parts[f.id])
	}
	return m
}

// locate sets x to the point of a model that has the start's structure.
func (c *chart) locate(x []float64, m Model) {
	for _, f := range c.free {
		numbers := c.numbers(m.Part(f.part), f)
		for i := f.from; i < f.to; i++ {
			x[i] = c.place(i, numbers.At(c.coordinates[i].row, c.coordinates[i].col))
		}
	}
}

// numbers returns the matrix that a part's coordinates are places in.
func (c *chart) numbers(matrix *mat.Dense, f freePart) *mat.Dense {
	switch {
	case f.part == ProcessScale:
		return mat.NewDense(1, 1, []float64{math.Sqrt(mat.Max(matrix) / mat.Max(c.start.ProcessNoise))})
	case !f.part.isCovariance():
		return matrix
	case f.basis != nil:
		var inner mat.Dense
		whitener, variances := recur.Whitener(c.start.Part(f.part))
		whitener.Apply(func(i, _ int, v float64) float64 { return v * math.Sqrt(variances[i]) }, whitener)
		inner.Product(whitener, matrix, whitener.T())
		return recur.Root(&inner)
	}
	return recur.Root(matrix)
}
