package main

import (
	"math"
	"slices"
)

type matrix [][]float64

func (m matrix) transposed() matrix {
	t := make(matrix, len(m[0]))
	for _, row := range m {
		for j, c := range row {
			t[j] = append(t[j], c)
		}
	}
	return t
}

// scheme computes a 3-tap convolution as output·((filter·taps) ⊙ (input·pixels)).
// Images apply it along both axes.
type scheme struct {
	name                  string
	step                  int // between input tiles
	input, filter, output matrix
}

// same is Winograd's F(4, 3), at the points 0, ±1, ±2 and ∞ (Lavin & Gray, 2016).
var same = fromPoints("Same", 0, 1, -1, 2, -2)

// wide is F(5, 3). Its points magnify rounding about as much as those of same do. F(6, 3) would double that.
var wide = fromPoints("Wide", 0.25, -0.25, 1, -1, 2, -2)

// fromPoints is F(m, 3) by the Toom-Cook construction, at m + 1 finite points and ∞. Each row of the input matrix
// holds the coefficients of the polynomial whose roots are the other points.
func fromPoints(name string, points ...float64) scheme {
	m := len(points) - 1
	s, powers := scheme{name: name, step: m}, matrix{}
	for i, p := range points {
		others, value := slices.Delete(slices.Clone(points), i, i+1), 1.0
		for _, q := range others {
			value *= p - q
		}
		s.input = append(s.input, append(withRoots(others), 0))
		s.filter = append(s.filter, []float64{1 / value, p / value, p * p / value})
		powers = append(powers, nil)
		for n := range m {
			powers[i] = append(powers[i], math.Pow(p, float64(n)))
		}
	}
	s.input, s.filter = append(s.input, withRoots(points)), append(s.filter, []float64{0, 0, 1})
	s.output = append(powers, append(make([]float64, m-1), 1)).transposed()
	return s
}

// withRoots returns the coefficients of a monic polynomial, lowest first.
func withRoots(roots []float64) []float64 {
	c := []float64{1}
	for _, root := range roots {
		c = slices.Insert(c, 0, 0)
		for i := range len(c) - 1 {
			c[i] -= root * c[i+1]
		}
	}
	return c
}

// down has stride 2. Its two outputs share the product of the middle pixel.
var down = scheme{
	name: "Down", step: 4,
	input: matrix{
		{1, 0, -1, 0, 0},
		{0, 1, 0, 0, 0},
		{0, 0, 1, 0, 0},
		{0, 0, 0, 1, 0},
		{0, 0, -1, 0, 1},
	},
	filter: matrix{{1, 0, 0}, {0, 1, 0}, {1, 0, 1}, {0, 1, 0}, {0, 0, 1}},
	output: matrix{{1, 1, 1, 0, 0}, {0, 0, 1, 1, 1}},
}

// up is same on pixels that were doubled, as (a, b, b, c, c, d). The product at the
// point -1 is then always zero.
func up() scheme {
	s := scheme{name: "Up", step: 2}
	var columns matrix
	for point, r := range same.input {
		if row := []float64{r[0], r[1] + r[2], r[3] + r[4], r[5]}; !slices.Equal(row, make([]float64, 4)) {
			s.input, s.filter = append(s.input, row), append(s.filter, same.filter[point])
			columns = append(columns, same.output.transposed()[point])
		}
	}
	s.output = columns.transposed()
	return s
}

// sumPoint returns the point of a square tile that every output takes once.
func (s scheme) sumPoint() int {
	ones := slices.Repeat([]float64{1}, len(s.output))
	i := slices.IndexFunc(s.output.transposed(), func(column []float64) bool { return slices.Equal(column, ones) })
	return i*len(s.input) + i
}
