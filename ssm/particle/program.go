package particle

import (
	"math"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
)

// The streams of a job. All of a team shares the rows of the first six.
const (
	dataSlot = iota
	inputSlot
	scoreSlot   // the words below
	momentSlot  // means, then variances
	errorSlot   // the standard errors of a filter's means
	varietySlot // of a smoother
	cloudSlot   // a lane's states
	weightSlot  // their weights, unless they are a smoother's, which are equal
	// From the forward pass to the reverse one.
	historySlot // the states
	runningSlot // the running sum of their weights
	parentSlot  // of the next step's particles, and then the time
	slots
)

// The words of a row of scoreSlot.
const (
	incrementWord = iota // of the log-likelihood
	effectiveWord        // the effective sample size
	invalidWord          // how many particles have just become invalid
	varianceWord         // the Monte Carlo variance of the log-likelihood so far
	aloneWord            // what this step would add to that, if the families' gains were independent from step to step
	roughnessWord        // the greatest ratio of a mean's Monte Carlo variance to its state's own variance
	roughestWord         // which state has that
	scoreWords
)

// layout is how a filter's particles are shared among its team. Particle number
// member·each + k is the k-th of that lane; those past the last have no weight.
type layout struct{ team, each int }

// together is how many particles a turn of a loop takes, so that their work overlaps.
const together = 4

// fewestFamilies is the lanes that a filter needs for a steady estimate of its error.
const fewestFamilies = 32

// layoutFor gives a CPU runs that fill its cache, whatever the batch, and a GPU as many lanes as it wants.
func (e *Engine) layoutFor(filters int) layout {
	n := e.options.Particles
	each := min(max(n>>12, 128), 512) / len(e.model.States)
	if wanted := e.device.Capacity().Lanes; wanted > 1<<14 {
		each = min(each, n*filters/wanted)
	}
	if !e.options.Unchecked {
		each = min(each, n/fewestFamilies)
	}
	team := roundUp(roundUp(n, max(each, together))/max(each, together), lanes.TeamUnit)
	return layout{team, roundUp(roundUp(n, team)/team, together)}
}

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

type task int

const (
	score    task = iota
	filter        // also gives moments
	record        // scores, and keeps the history
	backward      // reverse: draws paths, and gives their moments
	moving        // simulates the states
	emitting      // simulates their observations
)

// variant names a program.
type variant struct {
	task
	layout
	filters int
	cloud   bool
}

// program is a step under construction.
type program struct {
	*lanes.Builder
	*Engine
	variant
	dim  int
	step Step
}

var (
	first      = lanes.I(0)
	impossible = math.Inf(-1)
)

// program returns one whose tables hold the current chunk's filters.
func (e *Engine) program(v variant) *lanes.Program {
	if known := e.programs[v]; known != nil && known.Reload() {
		return known
	}
	p := &program{Builder: lanes.NewBuilder(v.filters, false), Engine: e, variant: v, dim: len(e.model.States)}
	p.Team, p.Unroll = v.team, 16
	parameters := p.Param(1, len(e.model.Parameters), func(i int) []float64 { return e.current.Filters[i].Parameters })
	p.step = Step{Builder: p.Builder, Inputs: read(p.Builder, inputSlot, len(e.model.Inputs)), Parameters: values(parameters)}
	switch v.task {
	case moving, emitting:
		p.simulate()
	case backward:
		p.observe()
		p.backward()
	default:
		p.observe()
		p.forward()
	}
	e.programs[v] = p.Finish()
	return e.programs[v]
}

func (p *program) observe() { p.step.Observed = read(p.Builder, dataSlot, len(p.model.Observed)) }

func read(b *lanes.Builder, slot, n int) []lanes.Value {
	if n == 0 {
		return nil
	}
	return values(b.Read(slot, 1, n))
}

func values(a lanes.Array) []lanes.Value {
	v := make([]lanes.Value, a.Cols)
	for j := range v {
		v[j] = a.Get(lanes.I(j))
	}
	return v
}

func fill(a lanes.Array, values []lanes.Value) lanes.Array {
	if len(values) != a.Cols {
		panic("particle: a function of the model returns the wrong number of values")
	}
	for j, v := range values {
		a.Put(lanes.I(j), v)
	}
	return a
}

func (p *program) is(flag lanes.Value) lanes.Test    { return lanes.IsLess(p.Const(0), flag) }
func (p *program) isNot(flag lanes.Value) lanes.Test { return lanes.IsEqual(flag, p.Const(0)) }
func (p *program) count() lanes.Value                { return p.Const(float64(p.options.Particles)) }

func (p *program) zeros(rows, cols int) lanes.Array {
	return p.State(rows, cols, lanes.Filled(rows*cols, 0))
}

func (p *program) random(purpose philox.Purpose, item lanes.Value) *lanes.Random {
	e := p.Engine
	return p.NewRandomByModel(func(i int) uint64 { return e.seed(i) }, uint32(purpose), item, p.step.Time)
}

// seed returns that of one of the current filters.
func (e *Engine) seed(filter int) uint64 {
	number := e.current.First + uint64(filter)
	return philox.Stream{Seed: e.options.Seed, Purpose: philox.Filters, Item: uint32(number), Step: uint32(number >> 32)}.Rand().Uint64()
}

// fold runs a body on each of a lane's particles in turn, with carried values.
func (p *program) fold(start []lanes.Value, body func(k lanes.Index, carried []lanes.Value)) []lanes.Value {
	inner := p.Unroll // which is for the model's own loops
	p.Unroll = 1
	return p.Reduce(p.each/together, start, func(turn lanes.Index, carried []lanes.Value) {
		p.Unroll = inner
		for k := range together {
			body(turn.Times(together).Plus(lanes.I(k)), carried)
		}
	})
}

func (p *program) all(body func(k lanes.Index)) {
	p.fold(nil, func(k lanes.Index, _ []lanes.Value) { body(k) })
}

// number returns that of a lane's k-th particle in the whole filter.
func (p *program) number(k lanes.Index) lanes.Value {
	turn := k
	turn.Offset = 0
	return p.Add(p.MulAdd(p.Member(), p.Const(float64(p.each)), p.Const(float64(k.Offset))), p.Number(turn))
}

// counts holds for the particles that exist.
func (p *program) counts(k lanes.Index) lanes.Test {
	return lanes.IsLess(p.Number(k), p.MulSub(p.Member(), p.Const(float64(p.each)), p.count()))
}

// locate returns the lane that has a particle, and its place there.
func (p *program) locate(number lanes.Value) (member, k lanes.Value) {
	each := float64(p.each)
	member = p.Floor(p.MulAdd(number, p.Const(1/each), p.Const(0.5/each)))
	return member, p.MulSub(member, p.Const(each), number)
}

// column returns a particle of [state][particle].
func column(states lanes.Array, k lanes.Index) lanes.Array { return states.T().Row(k) }

// fetch returns any particle of the filter.
func (p *program) fetch(states lanes.Array, number lanes.Value) []lanes.Value {
	member, k := p.locate(number)
	state := make([]lanes.Value, states.Rows)
	for d := range state {
		state[d] = states.Row(lanes.I(d)).Peek(member, k)
	}
	return state
}
