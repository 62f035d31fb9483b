package kalman

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/ssm/internal/recur"
)

// A free covariance is basis·root·rootᵀ·basisᵀ, with a lower triangular root, so every point is a valid
// model. An element of the root is unit·sinh(x). Far from 0 that is a logarithm's scale, which crosses
// orders of magnitude quickly. Near 0 it is linear, so a maximum at a variance of 0 is an ordinary one,
// at which the gradient vanishes. Any other free number is its start + unit·x.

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
	coordinates []coordinate
	axes        []axis
	bases       map[Part]*mat.Dense // only of a covariance whose variables are linked exactly
}

// axis is the scale of a coordinate.
type axis struct {
	origin, unit float64
	// top is the deviation at which a noise alone would explain the changes in the data.
	top float64
}

// newChart lists the coordinates. They get their axes from [chart.scale].
func newChart(start Model, free partSet) chart {
	c := chart{start: start}
	for _, part := range Parts() {
		if !free.has(part) {
			continue
		}
		switch m := start.Part(part); {
		case part == ProcessScale:
			if mat.Max(m) > 0 {
				c.coordinates = append(c.coordinates, coordinate{part: part})
			}
		case part.isCovariance():
			c.addRoot(part, m)
		default:
			rows, cols := m.Dims()
			for i := range rows * cols {
				c.coordinates = append(c.coordinates, coordinate{part, i / cols, i % cols})
			}
		}
	}
	return c
}

func (c *chart) addRoot(part Part, covariance *mat.Dense) {
	linked, variances := blocks(covariance), diagonalOf(covariance)
	if !slices.Equal(linked, recur.Range(len(linked))) {
		positive := func(v float64) bool { return v > 0 }
		if basis, own := recur.LDL(covariance); floats.Count(positive, own) < floats.Count(positive, variances) {
			if c.bases == nil {
				c.bases = map[Part]*mat.Dense{}
			}
			c.bases[part], variances = basis, own
		}
	}
	for i := range linked {
		for j := range i + 1 {
			if linked[i] == linked[j] && variances[i] > 0 && variances[j] > 0 {
				c.coordinates = append(c.coordinates, coordinate{part, i, j})
			}
		}
	}
}

// leastX keeps a free variance above 0, where a later fit would hold it. It changes no digit of a likelihood.
const leastX = 1e-20

// value returns the number that coordinate i stands for.
func (c *chart) value(i int, x float64) float64 {
	if c.coordinates[i].part.isCovariance() {
		return c.axes[i].unit * math.Sinh(x)
	}
	return c.axes[i].origin + c.axes[i].unit*x
}

// place is the inverse of [chart.value].
func (c *chart) place(i int, value float64) float64 {
	if c.coordinates[i].part.isCovariance() {
		return math.Asinh(value / c.axes[i].unit)
	}
	return (value - c.axes[i].origin) / c.axes[i].unit
}

// model returns the model at a point.
func (c *chart) model(x []float64) Model {
	m := c.start.clone()
	var root *mat.Dense
	for i, at := range c.coordinates {
		matrix, v := m.Part(at.part), c.value(i, x[i])
		if at.isDeviation() && math.Abs(x[i]) < leastX {
			v = c.value(i, leastX)
		}
		switch {
		case at.part == ProcessScale:
			matrix.Scale(v*v, matrix)
		case at.part.isCovariance():
			if n, _ := matrix.Dims(); root == nil {
				root = mat.NewDense(n, n, nil)
			}
			root.Set(at.row, at.col, v)
			if i+1 == len(x) || c.coordinates[i+1].part != at.part {
				setSquare(matrix, c.bases[at.part], root)
				root = nil
			}
		default:
			matrix.Set(at.row, at.col, v)
		}
	}
	return m
}

// setSquare sets dst to basis·root·rootᵀ·basisᵀ. A nil basis is the identity.
func setSquare(dst, basis, root *mat.Dense) {
	if basis != nil {
		root.Mul(basis, root)
	}
	for i := range root.RawMatrix().Rows {
		for j := range i + 1 {
			v := floats.Dot(root.RawRowView(i), root.RawRowView(j))
			dst.Set(i, j, v)
			dst.Set(j, i, v)
		}
	}
}

// locate sets x to the point of a model that has the start's structure.
func (c *chart) locate(x []float64, m Model) {
	var numbers *mat.Dense
	for i, at := range c.coordinates {
		if i == 0 || c.coordinates[i-1].part != at.part {
			numbers = c.numbers(m, at.part)
		}
		x[i] = c.place(i, numbers.At(at.row, at.col))
	}
}

// numbers returns the matrix that a part's coordinates are places in.
func (c *chart) numbers(m Model, part Part) *mat.Dense {
	matrix := m.Part(part)
	switch basis := c.bases[part]; {
	case part == ProcessScale:
		return mat.NewDense(1, 1, []float64{math.Sqrt(mat.Max(matrix) / mat.Max(c.start.ProcessNoise))})
	case !part.isCovariance():
		return matrix
	case basis != nil:
		var inner mat.Dense
		whitener, variances := recur.Whitener(c.start.Part(part))
		whitener.Apply(func(i, _ int, v float64) float64 { return v * math.Sqrt(variances[i]) }, whitener)
		inner.Product(whitener, matrix, whitener.T())
		return recur.Root(&inner)
	}
	return recur.Root(matrix)
}
