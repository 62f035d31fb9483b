package kalman

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/lists"
)

// Part names a part of a model, as its file does.
type Part string

// The parts that can be estimated. A covariance keeps its structure: variables that start
// unlinked stay so, and what has no variance at the start gets none.
const (
	Transition        Part = "transition"
	Observation       Part = "observation"
	ProcessNoise      Part = "process_noise"
	ProcessScale      Part = "process_scale" // one factor on the whole of ProcessNoise
	ObservationNoise  Part = "observation_noise"
	InitialMean       Part = "initial_mean"
	InitialCovariance Part = "initial_covariance"
	Control           Part = "control"
	StateOffset       Part = "state_offset"
	ObservationOffset Part = "observation_offset"
)

// Parts lists them all.
func Parts() []Part {
	return []Part{
		Transition, Observation, ProcessNoise, ProcessScale, ObservationNoise,
		InitialMean, InitialCovariance, Control, StateOffset, ObservationOffset,
	}
}

// Part returns a part as a matrix in the model's own memory, or nil if the model lacks it. A vector has one row.
func (m Model) Part(p Part) *mat.Dense {
	var vector []float64
	switch p {
	case Transition:
		return m.Transition
	case Observation:
		return m.Observation
	case ProcessNoise, ProcessScale:
		return m.ProcessNoise
	case ObservationNoise:
		return m.ObservationNoise
	case InitialCovariance:
		return m.InitialCovariance
	case Control:
		return m.Control
	case InitialMean:
		vector = m.InitialMean
	case StateOffset:
		vector = m.StateOffset
	case ObservationOffset:
		vector = m.ObservationOffset
	}
	if len(vector) == 0 {
		return nil
	}
	return mat.NewDense(1, len(vector), vector)
}

// Estimable returns all the parts that the model has, and that a fit to so many series can estimate together.
func (m Model) Estimable(series int) []Part {
	return slices.DeleteFunc(Parts(), func(p Part) bool {
		switch p {
		case ProcessScale:
			return true
		case InitialCovariance:
			// The first states of so few series lie in a plane, on which the likelihood can grow without end.
			return m.diffuse() || series <= m.sizes().states
		case Transition, Observation, InitialMean:
			return m.diffuse()
		}
		return m.Part(p) == nil
	})
}

func (p Part) isCovariance() bool {
	return p == ProcessNoise || p == ProcessScale || p == ObservationNoise || p == InitialCovariance
}

// partSet is the parts that a fit estimates.
type partSet []Part

func (s partSet) has(parts ...Part) bool {
	return slices.ContainsFunc(parts, func(p Part) bool { return slices.Contains(s, p) })
}

// complete returns a copy in which the free parts that were nil have their zeros.
func (m Model) complete(free partSet) Model {
	m, s := m.Clone(), m.sizes()
	if free.has(InitialMean) {
		m.InitialMean = orZeros(m.InitialMean, s.states)
	}
	if free.has(StateOffset) {
		m.StateOffset = orZeros(m.StateOffset, s.states)
	}
	if free.has(ObservationOffset) {
		m.ObservationOffset = orZeros(m.ObservationOffset, s.obsDim)
	}
	return m
}

// Clone returns a model that shares no number with m.
func (m Model) Clone() Model {
	for _, matrix := range []**mat.Dense{
		&m.Transition, &m.Observation, &m.ProcessNoise, &m.ObservationNoise, &m.InitialCovariance, &m.Control,
	} {
		if *matrix != nil {
			*matrix = mat.DenseCopyOf(*matrix)
		}
	}
	for _, vector := range []*[]float64{&m.InitialMean, &m.StateOffset, &m.ObservationOffset} {
		*vector = slices.Clone(*vector)
	}
	return m
}

// links holds, for each of some variables, the first one that it is linked to by any chain.
type links []int

func (l links) join(i, j int) {
	low, high := min(l[i], l[j]), max(l[i], l[j])
	for k := 0; k < len(l) && low != high; k++ {
		if l[k] == high {
			l[k] = low
		}
	}
}

// joinAll links the row and the column of each element that is not zero. The first of each has that number.
func (l links) joinAll(m *mat.Dense, firstRow, firstColumn int) {
	for i := 0; m != nil && i < m.RawMatrix().Rows; i++ {
		for j, v := range m.RawRowView(i) {
			if v != 0 {
				l.join(firstRow+i, firstColumn+j)
			}
		}
	}
}

// linksIn returns the links among the variables of a covariance.
func linksIn(c *mat.Dense) links {
	l := links(lists.Range(c.RawMatrix().Rows))
	l.joinAll(c, 0, 0)
	return l
}
