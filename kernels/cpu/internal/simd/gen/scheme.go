package main

import (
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
var same = scheme{
	name: "Same", step: 4,
	input: matrix{
		{4, 0, -5, 0, 1, 0},
		{0, -4, -4, 1, 1, 0},
		{0, 4, -4, -1, 1, 0},
		{0, -2, -1, 2, 1, 0},
		{0, 2, -1, -2, 1, 0},
		{0, 4, 0, -5, 0, 1},
	},
	filter: matrix{
		{1. / 4, 0, 0},
		{-1. / 6, -1. / 6, -1. / 6},
		{-1. / 6, 1. / 6, -1. / 6},
		{1. / 24, 1. / 12, 1. / 6},
		{1. / 24, -1. / 12, 1. / 6},
		{0, 0, 1},
	},
	output: matrix{
		{1, 1, 1, 1, 1, 0},
		{0, 1, -1, 2, -2, 0},
		{0, 1, 1, 4, 4, 0},
		{0, 1, -1, 8, -8, 1},
	},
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
