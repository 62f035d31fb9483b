package trace

import (
	"github.com/mote/mote/kernels/lanes"
)

// Routine is a finished graph, rolled into loops. It is safe for concurrent use.
type Routine struct {
	Inputs, Outputs int

	stages   []*stage
	constant float64 // of a total
	result   operand // of a vector
}

// Total returns the routine that adds up some numbers. See [Routine.AddTo].
func (g *Graph) Total(summands []Scalar) *Routine {
	g, summands = g.simplify(summands)
	terms, constant := g.splitTerms(summands)
	return &Routine{Inputs: g.inputs, stages: g.plan(terms).stages, constant: constant}
}

// Vector returns the routine that computes some numbers. See [Routine.Record].
func (g *Graph) Vector(outputs []Scalar) *Routine {
	g, outputs = g.simplify(outputs)
	p := g.plan(outputs)
	stage, at := p.gather(nil, outputs)
	return &Routine{Inputs: g.inputs, Outputs: len(outputs), stages: p.stages, result: operand{stage: stage, at: newIndex(at, len(at))}}
}

func (g *Graph) plan(roots []Scalar) *planner {
	p := &planner{forest: g.cut(roots), stages: []*stage{{size: g.inputs}}, places: make([]place, len(g.nodes)), costs: map[*Op]int{}}
	for i := range g.inputs {
		p.places[i].index = int32(i)
	}
	for _, component := range p.components() {
		p.schedule(component)
	}
	return p
}

// Steps returns how many operations the routine's classes have, however many trees are in each.
func (r *Routine) Steps() (steps int) {
	for _, s := range r.stages {
		steps += len(s.copies)
		for _, b := range s.batches {
			steps += len(b.steps)
			if s.loose {
				break
			}
		}
	}
	return steps
}

// AddTo adds the numbers of a [Graph.Total] at some inputs.
func (r *Routine) AddTo(total *lanes.Total, inputs lanes.Array) {
	e := &emitter{Builder: total.Builder, total: total}
	e.run(r, inputs)
	total.Term(total.Const(r.constant))
}

// Record returns the numbers of a [Graph.Vector] at some inputs. random may be nil if it draws nothing.
func (r *Routine) Record(b *lanes.Builder, random *lanes.Random, inputs lanes.Array) lanes.Array {
	e := &emitter{Builder: b, random: random}
	e.run(r, inputs)
	return b.Vector(r.Outputs, func(i lanes.Index) value {
		return e.load(r.result.stage, e.index(r.result.at, turn{turn: i, number: i}))
	})
}

// emitter records a routine.
type emitter struct {
	*lanes.Builder
	total  *lanes.Total
	random *lanes.Random
	stores []store // by stage
	own    lanes.Array
}

// store is an array, or the values of a loose stage.
type store struct {
	array  lanes.Array
	values []value
}

// turn is one of a batch: its round, its place in that, and its number among all.
type turn struct{ round, turn, number lanes.Index }

func (e *emitter) run(r *Routine, inputs lanes.Array) {
	e.stores = []store{{array: inputs}}
	for _, s := range r.stages[1:] {
		var next store
		switch {
		case s.loose:
			for _, b := range s.batches {
				e.turn(b, turn{}, func(_ lanes.Index, v value) { next.values = append(next.values, v) })
			}
		case s.size == 0:
			e.rounds(s)
		default:
			next.array = e.NewArray(1, s.size)
			e.own = next.array
			e.own.Define(func() {
				e.copy(s.copies)
				e.rounds(s)
			})
		}
		e.stores = append(e.stores, next)
	}
}

func (e *emitter) load(stage int, at lanes.Index) value {
	if stage == own {
		return e.own.Get(at)
	}
	if s := e.stores[stage]; s.values == nil {
		return s.array.Get(at)
	}
	k, _ := at.Known() // Only one number of a loose stage is read in a loop.
	return e.stores[stage].values[k]
}

func (e *emitter) copy(pieces []piece) {
	for _, p := range pieces {
		one := func(i lanes.Index) {
			if p.data != nil {
				e.own.Put(i.Plus(lanes.I(p.to)), e.datum(p.data, i))
			} else {
				e.own.Put(i.Plus(lanes.I(p.to)), e.load(p.stage, e.index(p.from, turn{turn: i, number: i})))
			}
		}
		for i := 0; i < p.count && p.count <= short; i++ {
			one(lanes.I(i))
		}
		if p.count > short {
			e.Loop(p.count, p.from.table == nil, one)
		}
	}
}

func (e *emitter) rounds(s *stage) {
	if len(s.batches) == 0 {
		return
	}
	e.Loop(s.rounds, false, func(round lanes.Index) {
		for _, b := range s.batches {
			first := round.Times(b.each)
			if b.counts != nil {
				first = e.DataIndex(b.starts, round)
			}
			body := func(i lanes.Index) {
				t := turn{round, i, first.Plus(i)}
				if b.counts != nil {
					t = turn{turn: t.number, number: t.number}
				}
				e.turn(b, t, func(k lanes.Index, v value) { e.own.Put(t.number.Times(b.outputs).Plus(k).Plus(lanes.I(b.first)), v) })
			}
			switch {
			case b.counts != nil:
				e.UpTo(e.DataIndex(b.counts, round), b.each, nil, func(i lanes.Index, _ []value) { body(i) })
			case b.outputs == 0 && b.each > short: // Threads may share these.
				e.total.Terms(b.each, func(i lanes.Index) value {
					body(i)
					return e.Const(0)
				})
			default:
				e.Loop(b.each, b.parallel, body)
			}
		}
	})
}

func (e *emitter) index(x index, t turn) lanes.Index {
	if x.table == nil {
		return t.round.Times(x.byRound).Plus(t.turn.Times(x.byTurn)).Plus(lanes.I(x.first))
	}
	return e.entry(x.table, t.number)
}

func (e *emitter) entry(table []int, i lanes.Index) lanes.Index {
	if k, known := i.Known(); known {
		return lanes.I(table[k])
	}
	return e.DataIndex(table, i)
}

func (e *emitter) datum(data []float64, i lanes.Index) value {
	switch k, known := i.Known(); {
	case len(data) == 1:
		return e.Const(data[0])
	case known:
		return e.Const(data[k])
	}
	return e.Data(data).Get(i)
}

// turn computes a tree, and gives put each of its results.
func (e *emitter) turn(b *batch, t turn, put func(k lanes.Index, v value)) {
	results := make([]value, len(b.steps))
	for i, s := range b.steps {
		switch {
		case s.kernel != nil:
			e.kernel(b, s, t, put)
			return
		case s.op == nil:
			results[i] = e.dot(&b.operands[^s.args[0]], &b.operands[^s.args[1]], t)
		default:
			x := make([]value, len(s.args))
			for k, arg := range s.args {
				if arg >= 0 {
					x[k] = results[arg]
				} else if o := &b.operands[^arg]; o.data != nil {
					x[k] = e.datum(o.data, t.number)
				} else {
					x[k] = e.load(o.stage, e.index(o.at, t))
				}
			}
			results[i] = s.op.apply(e.Builder, e.random, x)
		}
	}
	if b.outputs == 0 {
		e.total.Term(results[len(results)-1])
	} else {
		put(lanes.I(0), results[len(results)-1])
	}
}

// element returns one of a list.
func (e *emitter) element(o *operand, t turn, k lanes.Index) value {
	switch {
	case o.inRows && len(o.data) > 1:
		return e.DataRow(o.data, o.length, t.turn).Get(k)
	case o.data != nil:
		return e.datum(o.data, e.index(o.at, t).Plus(k))
	case o.places != nil:
		return e.load(o.stage, e.entry(o.places, e.index(o.at, t).Plus(k)))
	}
	return e.load(o.stage, e.index(o.at, t).Plus(e.index(o.offset, turn{turn: k, number: k})))
}

func (e *emitter) dot(x, y *operand, t turn) value {
	defer e.PromiseFiniteBranches()()
	if x.lengths == nil {
		return e.Dots(x.length, func(k lanes.Index) [][2]value { return [][2]value{{e.element(x, t, k), e.element(y, t, k)}} })[0]
	}
	return e.UpTo(e.entry(x.lengths, t.number), x.length, []value{e.Const(0)}, func(k lanes.Index, sum []value) {
		sum[0] = e.MulAdd(e.element(x, t, k), e.element(y, t, k), sum[0])
	})[0]
}

func (e *emitter) kernel(b *batch, s step, t turn, put func(k lanes.Index, v value)) {
	args := make([]lanes.Array, len(s.args))
	for n, arg := range s.args {
		o, shape := &b.operands[^arg], s.shapes[n]
		args[n] = e.Define(o.length, func(k lanes.Index) value { return e.element(o, t, k) }).Reshape(shape[0], shape[1])
	}
	eachElement(e.Builder, s.kernel.Record(e.Builder, e.random, args), put)
}
