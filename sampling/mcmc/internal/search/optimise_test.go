package search

import (
	"math"
	"testing"
)

func TestANeckIsASlopeAndANarrowTopIsNot(t *testing.T) {
	// x ~ normal(0, eᵛ), and v ~ normal(0, sd).
	funnel := func(sd float64) evaluator {
		return func(xs ...[]float64) (points []Point) {
			for _, p := range xs {
				x, v := p[0], p[1]
				z := x * math.Exp(-v)
				points = append(points, Point{p, []float64{-z * math.Exp(-v), z*z - 9 - v/sd/sd}, -z*z/2 - 9*v - v*v/sd/sd/2})
			}
			return points
		}
	}
	if neck := funnel(100); !onSlope(neck, neck([]float64{1e-15, -20})[0]) {
		t.Error("a neck is taken for a top")
	}
	if top := funnel(1e-4); onSlope(top, top([]float64{1e-3, 1e-6})[0]) {
		t.Error("a narrow top is taken for a slope")
	}
}
