package kalman

import (
	"slices"
)

// trendModel is a model with the form of a preset: each column has its own diffuse level, and if the
// order is 2 its own slope. A few numbers give a column's model, so a lane can hold them in its state.
type trendModel struct {
	order   int
	columns []trendColumn
}

// trendColumn says where each number of a column's model comes from.
type trendColumn struct {
	noise   parameter      // the observation's deviation
	root    [3]parameter   // the lower triangle of the process noise's root
	scale   parameter      // a factor on that root
	control [2][]parameter // of the level and of the slope, by input
}

// parameter is the value of a coordinate, or else a held one.
type parameter struct {
	coordinate int // -1 if it is held
	held       float64
}

func (n parameter) at(values []float64) float64 {
	if n.coordinate < 0 {
		return n.held
	}
	return values[n.coordinate]
}

// trendOrder returns the order of a model that has the form of a preset, and keeps it whatever its free parts become; or 0.
func (m Model) trendOrder(free partSet) int {
	s := m.sizes()
	d, order := s.seen, s.states/s.seen
	if order*d != s.states || order > 2 || m.diffuseStates() < s.states ||
		len(m.StateOffset)+len(m.ObservationOffset) > 0 || free.has(StateOffset, ObservationOffset) {
		return 0
	}
	for i := range s.states {
		for j := range s.states {
			if m.Transition.At(i, j) != indicator(j == i || j == i+d) || i%d != j%d && m.ProcessNoise.At(i, j) != 0 {
				return 0
			}
			if i < d && (m.Observation.At(i, j) != indicator(j == i) || j < i && m.ObservationNoise.At(i, j) != 0) {
				return 0
			}
		}
	}
	return order
}

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// asTrend returns nil for a model of another form.
func asTrend(c *chart, free partSet) *trendModel {
	m := c.start
	t := &trendModel{order: m.trendOrder(free)}
	if t.order == 0 || c.bases != nil {
		return nil
	}
	find := func(part Part, row, col int, held float64) parameter {
		if i := slices.Index(c.coordinates, coordinate{part, row, col}); i >= 0 {
			return parameter{coordinate: i}
		}
		return parameter{-1, held}
	}
	s := m.sizes()
	process, noise := c.numbers(m, ProcessNoise), c.numbers(m, ObservationNoise)
	t.columns = make([]trendColumn, s.seen)
	for level := range t.columns {
		column, slope := &t.columns[level], level+s.seen
		column.noise, column.scale = find(ObservationNoise, level, level, noise.At(level, level)), find(ProcessScale, 0, 0, 1)
		column.root = [3]parameter{find(ProcessNoise, level, level, process.At(level, level)), {coordinate: -1}, {coordinate: -1}}
		if t.order == 2 {
			column.root[1] = find(ProcessNoise, slope, level, process.At(slope, level))
			column.root[2] = find(ProcessNoise, slope, slope, process.At(slope, slope))
		}
		for k, state := range []int{level, slope}[:t.order] {
			for input := range s.inputs {
				column.control[k] = append(column.control[k], find(Control, state, input, m.Control.At(state, input)))
			}
		}
	}
	return t
}
