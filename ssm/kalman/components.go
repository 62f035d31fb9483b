package kalman

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/lists"
)

// component is some states and columns of a model that are independent of the rest, whatever its
// free parts become. The likelihood is a product over components, so each is fitted alone.
type component struct{ states, columns []int }

// components leaves aside the link that a free ProcessScale makes.
func (m Model) components(free partSet) (all []component) {
	s := m.sizes()
	whole := []component{{lists.Range(s.states), lists.Range(s.obsDim)}}
	if s.obsDim == 1 || free.has(Transition, Observation) {
		return whole
	}
	l := links(lists.Range(s.states + s.obsDim))
	l.joinAll(m.Transition, 0, 0)
	l.joinAll(m.ProcessNoise, 0, 0)
	l.joinAll(m.known(), 0, 0)
	l.joinAll(m.Observation, s.states, 0)
	l.joinAll(m.ObservationNoise, s.states, s.states)
	groups := make([]component, len(l))
	for i, first := range l {
		if i < s.states {
			groups[first].states = append(groups[first].states, i)
		} else {
			groups[first].columns = append(groups[first].columns, i-s.states)
		}
	}
	// A model needs both states and columns, so those that lack the other go with the first component.
	var strays component
	for _, g := range groups {
		if g.states != nil && g.columns != nil {
			all = append(all, g)
		} else {
			strays = strays.with(g)
		}
	}
	if all == nil {
		return whole
	}
	all[0] = all[0].with(strays)
	return all
}

func (c component) with(other component) component {
	c = component{slices.Concat(c.states, other.states), slices.Concat(c.columns, other.columns)}
	slices.Sort(c.states)
	slices.Sort(c.columns)
	return c
}

// indices returns the rows and columns of a part that belong to the component.
func (c component) indices(p Part, inputs int) (rows, columns []int) {
	switch p {
	case Observation:
		return c.columns, c.states
	case ObservationNoise:
		return c.columns, c.columns
	case Control:
		return c.states, lists.Range(inputs)
	case InitialMean, StateOffset:
		return []int{0}, c.states
	case ObservationOffset:
		return []int{0}, c.columns
	}
	return c.states, c.states
}

// of returns the component as a model. If it is all of m, it shares m's memory.
func (c component) of(m Model) Model {
	s := m.sizes()
	if len(c.columns) == s.obsDim && len(c.states) == s.states {
		return m
	}
	matrix := func(p Part) *mat.Dense {
		whole := m.Part(p)
		if whole == nil {
			return nil
		}
		rows, columns := c.indices(p, s.inputs)
		return submatrix(whole, rows, columns)
	}
	return Model{
		Transition: matrix(Transition), Observation: matrix(Observation), Control: matrix(Control),
		ProcessNoise: matrix(ProcessNoise), ObservationNoise: matrix(ObservationNoise),
		InitialMean: lists.Pick(m.InitialMean, c.states), InitialCovariance: matrix(InitialCovariance),
		Diffuse:     lists.Pick(m.Diffuse, c.states),
		StateOffset: lists.Pick(m.StateOffset, c.states), ObservationOffset: lists.Pick(m.ObservationOffset, c.columns),
	}
}

// put copies the free parts of the component's model into the whole one.
func (c component) put(whole, own Model, free partSet) {
	for _, p := range free {
		to, from := whole.Part(p), own.Part(p)
		rows, columns := c.indices(p, whole.sizes().inputs)
		for i, row := range rows {
			for j, column := range columns {
				to.Set(row, column, from.At(i, j))
			}
		}
	}
}

// absorbsShift reports whether a constant that is added to a column only moves a diffuse state.
// It then leaves the likelihood as it is.
func (m Model) absorbsShift(column int) bool {
	for state, diffuse := range m.Diffuse {
		if diffuse && isUnitColumn(m.Transition, state, state) && isUnitColumn(m.Observation, state, column) {
			return true
		}
	}
	return false
}

// isUnitColumn reports whether a column has 1 in that row, and 0 in the others.
func isUnitColumn(m *mat.Dense, column, row int) bool {
	for i := range m.RawMatrix().Rows {
		if v := m.At(i, column); i == row && v != 1 || i != row && v != 0 {
			return false
		}
	}
	return true
}
