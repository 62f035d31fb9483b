package kalman

import (
	"math"

	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// The streams of a job, each with a row for every step.
const (
	observationSlot = iota
	inputSlot

	// Results.
	meanSlot
	spreadSlot
	forecastMeanSlot // of the observations
	forecastSpreadSlot

	// From the filter to a smoother.
	savedMeanSlot
	savedCovarianceSlot
	innovationSlot
	gainSlot
	unmixSlot
	precisionSlot
	remainderSlot
	leastSquaresSlot

	// Each of these is the first of a run that has a slot for each matrix that may vary.
	varyingSlots
	factoredSlots = varyingSlots + int(partA1)  // the UD factors of a noise
	gradientSlots = factoredSlots + int(partA1) // a result
	slots         = gradientSlots + int(partA1)
)

type task int

const (
	likelihoodTask task = iota
	filterTask
	forecastTask // filters, and also describes the observations
	smoothTask
	gradientTask
)

// variant is all that a program's code depends on, beyond its runner's shape.
type variant struct {
	task    task
	spread  Spread
	wanted  partFlags // of a gradient
	varying partFlags
	form    formKind
	exact   bool // some observation may have no noise
	settles bool // see steady.go
	reverse bool // it is the smoother's pass
}

// shape is what the models of all the lanes have in common.
type shape struct {
	sizes
	unknowns int // the length of δ: see diffuse.go
	pattern  pattern
	exact    bool
	// shared is the model of every lane, which then lies in the program's table.
	// If it is nil, each lane carries its own model in its state, so a new model needs no new program.
	shared *laneModel
}

// shapeOf returns the shape that serves some systems of one size.
func shapeOf(systems ...*system) shape {
	s := shape{sizes: systems[0].sizes}
	var m laneModel
	for _, system := range systems {
		m.system = *system
		m.begin(s.states)
		s.unknowns, s.exact = max(s.unknowns, m.used), s.exact || system.exact()
		s.pattern.include(system)
	}
	return s
}

// share makes one system that of every lane.
func (s *shape) share(system *system) {
	s.shared = &laneModel{system: *system}
	s.shared.begin(s.unknowns)
}

// laneModel is a system with its start, as a lane begins.
type laneModel struct {
	system
	start
	own  [partMoments][]float64 // memory for the parts that a fit changes
	root []float64              // and for a covariance's root
}

// program is a step under construction.
type program struct {
	algebra
	variant
	sizes
	shape  *shape
	layout *layout
}

// layout names the words of a lane's state.
type layout struct {
	fields []field
	words  int
	sums   int // the first words, which add up over the steps
}

// field is a matrix in a lane's state.
type field struct {
	name           string
	at, rows, cols int
	initial        source // nil for zeros
}

// source gives the elements of a matrix of a lane's model, row by row.
type source func(m *laneModel) []float64

func partSource(id partID) source { return func(m *laneModel) []float64 { return m.parts[id] } }

func (l *layout) find(name string) *field {
	for i := range l.fields {
		if l.fields[i].name == name {
			return &l.fields[i]
		}
	}
	return nil
}

// row returns one row of the field, in a lane's state.
func (f *field) row(state []float64, i int) []float64 {
	return state[f.at+i*rowStride(f.cols):][:f.cols]
}

// fill gives the field its first value for a model.
func (f *field) fill(state []float64, m *laneModel) {
	if f.initial == nil || f.cols == 0 {
		return
	}
	values := f.initial(m)
	if rowStride(f.cols) == f.cols {
		copy(state[f.at:], values)
		return
	}
	for i := range f.rows {
		copy(f.row(state, i), values[i*f.cols:])
	}
}

// newTally declares the first field of a forward pass.
func (p *program) newTally() *recur.Tally {
	p.layout.words = recur.TallyWords
	return recur.NewTally(p.Builder)
}

// state declares a matrix that lasts from step to step.
func (p *program) state(name string, rows, cols int, initial source) lanes.Array {
	words := make([]float64, rows*rowStride(cols))
	f := field{name: name, rows: rows, cols: cols, initial: initial}
	if p.shape.shared != nil {
		f.fill(words, p.shape.shared)
	}
	f.at = p.layout.words
	p.layout.fields = append(p.layout.fields, f)
	p.layout.words += len(words)
	return columnsOf(p.State(rows, rowStride(cols), func(int) []float64 { return words }), 0, cols)
}

// endSums says that the fields so far are those that add up.
func (p *program) endSums() { p.layout.sums = p.layout.words }

// constant returns a matrix of the lane's model.
func (p *program) constant(rows, cols int, of source) lanes.Array {
	if p.shape.shared == nil {
		return p.state("", rows, cols, of)
	}
	return p.Param(rows, cols, func(int) []float64 { return of(p.shape.shared) })
}

// matrix returns a system matrix at this step.
func (p *program) matrix(id partID) lanes.Array {
	rows, cols := p.dims(id)
	if p.varying[id] {
		return p.Read(varyingSlots+int(id), rows, cols)
	}
	return p.constant(rows, cols, partSource(id))
}

// operator returns T, Z or B at this step.
func (p *program) operator(id partID) operator {
	const few, mostWrittenOut = 16, 4096 // elements
	o := operator{}
	o.rows, o.cols = p.dims(id)
	var nonzero, unknown []int
	for at, v := range p.shape.pattern[id] {
		if v != 0 {
			nonzero = append(nonzero, at)
		}
		if math.IsNaN(v) {
			unknown = append(unknown, at)
		}
	}
	switch o.sparse = !p.varying[id] && len(nonzero) <= min(max(o.rows*o.cols/3, few), mostWrittenOut); {
	case o.sparse:
		values := p.constant(1, len(unknown), func(m *laneModel) []float64 { return lists.Pick(m.parts[id], unknown) })
		next := 0
		for _, at := range nonzero {
			e := entry{at / o.cols, at % o.cols, p.Const(1)}
			if p.shape.pattern[id][at] != 1 {
				e.value = values.Get(lanes.I(next))
				next++
			}
			o.entries = append(o.entries, e)
		}
	case p.varying[id] || p.reverse:
		o.dense = p.matrix(id)
	default: // The filter's products read it column by column.
		o.dense = p.constant(o.cols, o.rows, func(m *laneModel) []float64 { return recur.Flat(m.matrix(id).T()) }).T()
	}
	return o
}

// doubt is a word of state that is 1 once rounding may have spoilt a result. The lane then runs again in a safer way.
type doubt struct {
	algebra
	word lanes.Array
}

const doubtField = "doubt"

func (p *program) newDoubt() doubt { return doubt{p.algebra, p.state(doubtField, 1, 1, nil)} }

// raise sets the doubt if any of n flags is 1.
func (d doubt) raise(n int, flag func(j lanes.Index) lanes.Value) {
	d.word.Put(first, d.Max(d.Over(n, lanes.Largest, flag), d.word.Get(first)))
}
