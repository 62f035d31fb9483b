package kalman

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/ssm/internal/recur"
)

// partID numbers the system matrices, under their symbols. Those before partA1 may vary with time.
type partID int

const (
	partT partID = iota
	partZ
	partQ
	partH
	partB
	partC
	partD
	partA1
	partP1
	partMoments // is no matrix of the model, but EM has it summed beside their gradients
	partIDs
)

var partNames = [partIDs]Part{
	Transition, Observation, ProcessNoise, ObservationNoise, Control, StateOffset, ObservationOffset,
	InitialMean, InitialCovariance, "moments",
}

// id returns the matrix that a part stands for, or -1.
func (p Part) id() partID {
	if p == ProcessScale {
		return partQ
	}
	return partID(slices.Index(partNames[:partMoments], p))
}

// partFlags is a set of matrices.
type partFlags [partIDs]bool

// sizes is the lengths of the state, the observation and the input.
type sizes struct{ states, obsDim, inputs int }

// dims returns the shape of a matrix. A vector is a column.
func (s sizes) dims(id partID) (rows, cols int) {
	switch id {
	case partZ:
		return s.obsDim, s.states
	case partH:
		return s.obsDim, s.obsDim
	case partB:
		return s.states, s.inputs
	case partC, partA1:
		return s.states, 1
	case partD:
		return s.obsDim, 1
	case partMoments:
		return s.states + 1 + s.inputs, s.states + 1 + s.inputs
	}
	return s.states, s.states
}

func (s sizes) words(id partID) int {
	rows, cols := s.dims(id)
	return rows * cols
}

// system is a model as the filters take it: each matrix row by row, with zeros for what the model leaves out.
type system struct {
	sizes
	parts    [partMoments][]float64
	diffuse  []bool
	response [][]float64 // see [response]
}

func (m Model) system() *system {
	s := &system{sizes: m.sizes(), diffuse: m.Diffuse, response: m.respond(1).soon}
	m.InitialCovariance = m.known()
	for id := range partMoments {
		s.parts[id] = make([]float64, s.words(id))
		if matrix := m.Part(partNames[id]); matrix != nil {
			rows, cols := matrix.Dims()
			for i := range rows {
				copy(s.parts[id][i*cols:], matrix.RawRowView(i))
			}
		}
	}
	return s
}

// matrix returns a view of a part.
func (s *system) matrix(id partID) *mat.Dense {
	rows, cols := s.dims(id)
	return mat.NewDense(rows, cols, s.parts[id])
}

// freshVariance returns about how much variance the noises add to an observed value in a step,
// directly or through other states. It is the scale against which other variances are large or small.
func (s *system) freshVariance(i int) float64 {
	variance := s.parts[partH][i*s.obsDim+i]
	for j, effect := range s.response[i] {
		variance += effect * s.parts[partQ][j*s.states+j]
	}
	return variance
}

// exact reports whether some combination of the observed values has no noise, or less than the rounding of Q.
func (s *system) exact() bool {
	pivots := s.parts[partH]
	if s.obsDim > 1 {
		_, pivots = recur.LDL(s.matrix(partH))
	}
	for i, pivot := range pivots {
		if pivot <= 1e-17*s.freshVariance(i) {
			return true
		}
	}
	return false
}

// pattern is the elements of T, Z and B that are 0 or 1 in every lane, and so cost no multiplication. The others are NaN.
type pattern [partIDs][]float64

var patterned = []partID{partT, partZ, partB}

// include narrows the pattern to what a system has too.
func (p *pattern) include(s *system) {
	for _, id := range patterned {
		if p[id] == nil {
			p[id] = slices.Clone(s.parts[id])
		}
		for at, v := range s.parts[id] {
			if v != p[id][at] || v != 0 && v != 1 {
				p[id][at] = math.NaN()
			}
		}
	}
}
