package particle

import (
	"fmt"
	"math"

	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
)

// The streams of a job.
const (
	// All the lanes of a filter share these rows.
	dataSlot = iota
	inputSlot
	statusSlot
	meanSlot
	varianceSlot
	errorSlot   // the standard errors of a filter's means
	varietySlot // of a smoother
	// Each lane has its own of these, to be described.
	cloudSlot  // its particles
	weightSlot // their weights, unless they are a smoother's, which are equal
	// These go from a smoother's forward pass to its backward one.
	historySlot  // the particles
	runningSlot  // the running sum of their weights
	ancestorSlot // of the next step's particles, and then the time
)

// The words of a row of statusSlot.
const (
	incrementWord = iota // of the log-likelihood
	effectiveWord        // the effective sample size
	invalidWord          // how many particles have just become invalid
	varianceWord         // the Monte Carlo variance of the log-likelihood so far
	aloneWord            // what this step would add to that, if the families' gains were independent from step to step
	roughnessWord        // the greatest ratio of a mean's Monte Carlo variance to its state's own variance
	roughestWord         // which state has that
	statusWords
)

// task is what a program is for.
type task int

const (
	scoring   task = iota
	filtering      // also gives moments
	smoothing      // scores, and keeps the history for the backward pass
	backward
	simulating
)

// layout is how a filter's particles are shared among its team of lanes. Particle number
// member·perLane + k is the k-th of that lane. Places past the last particle have no weight.
type layout struct{ team, perLane int }

func (e *Engine) layoutFor(o Options, filters int) (l layout) {
	work := lanes.TeamWork{Teams: filters, Items: o.Particles, Words: len(e.model.States), Unit: together}
	if !o.Unchecked {
		work.MinLanes = fewestFamilies
	}
	l.team, l.perLane = lanes.TeamLayout(e.device, work)
	return l
}

// variant is all that a program's code depends on, beside the engine's model.
type variant struct {
	Options
	layout
	task        task
	filters     int
	writesCloud bool
}

// passes returns those of a job for a group's filters.
func (r *run) passes(g *group) (passes []lanes.Pass) {
	r.load(lists.Pick(r.filters, g.filters))
	v := variant{r.Options, g.layout, r.task, len(g.filters), r.needsParticles() && r.task == filtering}
	steps := []lanes.Step{r.step(v, (*program).filter)}
	if r.task == smoothing {
		v.task, v.writesCloud = backward, r.needsParticles()
		steps = append(steps, r.step(v, (*program).sampleBackward))
	}
	for i, p := range r.programs.CompileAll(len(g.filters)*g.team, steps...) {
		passes = append(passes, lanes.Pass{Program: p, Reverse: i > 0})
	}
	return passes
}

func (e *Engine) load(filters []seededFilter) {
	e.loaded = filters
	e.programs.Refresh()
}

// program is a step under construction.
type program struct {
	*lanes.Builder
	*Engine
	variant
	dim int
	now Step // what the model sees
}

func (e *Engine) step(v variant, record func(*program)) lanes.Step {
	return lanes.Step{Key: v, Models: v.filters, Team: v.team, Record: func(b *lanes.Builder) {
		p := &program{Builder: b, Engine: e, variant: v, dim: len(e.model.States), now: Step{Builder: b}}
		p.now.Parameters = b.Param(1, len(e.model.Parameters), func(i int) []float64 { return e.loaded[i].Parameters }).Values()
		if n := len(e.model.Inputs); n > 0 {
			p.now.Inputs = b.Read(inputSlot, 1, n).Values()
		}
		record(p)
	}}
}

var (
	first      = lanes.I(0)
	impossible = math.Inf(-1)
)

func (p *program) fill(a lanes.Array, values []lanes.Value) {
	if len(values) != a.Cols {
		p.Reject(fmt.Sprintf("a function of the model returns %d values, and not %d", len(values), a.Cols))
		return
	}
	for j, v := range values {
		a.Put(lanes.I(j), v)
	}
}

func (p *program) is(flag lanes.Value) lanes.Test    { return p.Above(flag, 0) }
func (p *program) isNot(flag lanes.Value) lanes.Test { return p.Equals(flag, 0) }

// n is the number of particles, N.
func (p *program) n() lanes.Value { return p.Const(float64(p.Particles)) }

// zeros declares state that starts at zero.
func (p *program) zeros(rows, cols int) lanes.Array {
	return p.State(rows, cols, lanes.Filled(rows*cols, 0))
}

// tick advances the model's time, which counts from 1.
func (p *program) tick() {
	clock := p.zeros(1, 1)
	p.now.Time = p.Add(clock.Get(first), p.Const(1))
	clock.Put(first, p.now.Time)
}

func (p *program) random(purpose philox.Purpose, item lanes.Value) *lanes.Random {
	e := p.Engine
	return p.NewRandomByModel(func(i int) uint64 { return e.loaded[i].seed }, uint32(purpose), item, p.now.Time)
}

// together is how many particles' normal draws come from one block of random bits. It divides a lane's particles.
const together = 4

// fold runs a body on each of a lane's particles in turn, with carried values. A turn takes several, so that their work overlaps.
func (p *program) fold(start []lanes.Value, body func(k lanes.Index, carried []lanes.Value)) []lanes.Value {
	size := 2*together - p.perLane%(2*together)
	return p.Rolled(p.perLane/size, start, func(turn lanes.Index, carried []lanes.Value) {
		for k := range size {
			body(turn.Times(size).Plus(lanes.I(k)), carried)
		}
	})
}

func (p *program) eachParticle(body func(k lanes.Index)) {
	p.fold(nil, func(k lanes.Index, _ []lanes.Value) { body(k) })
}

// number returns that of a lane's k-th particle in the whole filter.
func (p *program) number(k lanes.Index) lanes.Value {
	return p.Add(p.Mul(p.Member(), p.Const(float64(p.perLane))), p.Number(k))
}

// exists holds for the places that have a particle.
func (p *program) exists(k lanes.Index) lanes.Test {
	return lanes.IsLess(p.Number(k), p.Sub(p.n(), p.number(first)))
}

// locate returns the lane that has a particle, and its place there.
func (p *program) locate(number lanes.Value) (member, k lanes.Value) {
	perLane := float64(p.perLane)
	member = p.Floor(p.MulAdd(number, p.Const(1/perLane), p.Const(0.5/perLane)))
	return member, p.MulSub(member, p.Const(perLane), number)
}

// particle returns a lane's k-th, from an array of [state][particle].
func particle(states lanes.Array, k lanes.Index) lanes.Array { return states.T().Row(k) }

// gather returns any particle of the filter.
func (p *program) gather(states lanes.Array, number lanes.Value) []lanes.Value {
	member, k := p.locate(number)
	state := make([]lanes.Value, states.Rows)
	for d := range state {
		state[d] = states.Row(lanes.I(d)).Gather(member, k)
	}
	return state
}
