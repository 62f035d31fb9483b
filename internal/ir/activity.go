package ir

// Activity analysis (Hascoët and Pascual 2013): a value is varied if it depends on the point, useful if the total
// depends on it, and active if it is both. Only active values get adjoints. An array counts as one value.

// region is what is known of the code between an OpWatch and its OpDerive.
type region struct {
	*Emitter
	statements      []Value // its outermost lines
	total           Value
	point, gradient Extent

	arrays map[Extent]Value // their nodes, which are numbered after the values
	// masked marks the nodes whose adjoint may be 0 because they went unused, as in a branch that was not
	// taken. Their derivatives may be NaN there, so they pass on nothing.
	active, masked []bool
	activeLoops    map[*Scope]bool

	statement map[Value]int    // that each load lies in
	lastWrite map[Extent]int   // the last statement that writes each array, plus 1
	feeders   map[Value]*Scope // by sum: the one loop that has all its terms, or nil
}

// analyse takes the lines from an OpWatch on.
func analyse(e *Emitter, lines []Value) *region {
	watch, end := &e.code[lines[0]], 1
	for e.code[lines[end]].Op != OpDerive {
		end++
	}
	r := &region{
		Emitter: e, statements: lines[1:end], total: watch.Args[0], point: watch.Of, gradient: e.code[lines[end]].Of,
		arrays: map[Extent]Value{}, activeLoops: map[*Scope]bool{},
		statement: map[Value]int{}, lastWrite: map[Extent]int{}, feeders: map[Value]*Scope{},
	}
	var flows [][2]Value
	var unused []Value
	point := r.array(r.point)
	r.each(func(statement int, v Value, in *Instruction) {
		r.noteAccess(statement, v, in)
		r.flows(v, in, func(from, to Value, mayGoUnused bool) {
			flows = append(flows, [2]Value{from, to})
			if mayGoUnused {
				unused = append(unused, from)
			}
		})
	})
	nodes := e.Len() + len(r.arrays)
	varied, useful := reach(nodes, flows, 0, point), reach(nodes, flows, 1, r.total)
	r.masked, r.active = reach(nodes, flows, 1, unused...), varied
	for node := range r.active {
		r.active[node] = varied[node] && useful[node]
	}
	r.each(func(_ int, v Value, in *Instruction) {
		s, active := e.notes[v].scope, r.active[r.target(v)]
		if in.Op.Opens() {
			s, active = e.notes[v].body, r.carriesActive(e.notes[v].body)
		}
		for ; active && s != nil; s = s.outer {
			r.activeLoops[s] = true
		}
	})
	return r
}

func (r *region) each(visit func(statement int, v Value, in *Instruction)) {
	for k := range r.statements {
		r.walk(&Scope{lines: r.statements[k : k+1]}, func(v Value, in *Instruction) { visit(k, v, in) })
	}
}

func (r *region) array(of Extent) Value {
	if _, ok := r.arrays[of]; !ok {
		r.arrays[of] = Value(r.Len() + len(r.arrays))
	}
	return r.arrays[of]
}

// target returns the node that a line gives a value to.
func (r *region) target(v Value) Value {
	switch in := &r.code[v]; {
	case in.Op.writes():
		return r.array(in.Of)
	case in.Op == OpAccumulate:
		return in.Args[0]
	}
	return v
}

func (r *region) noteAccess(statement int, v Value, in *Instruction) {
	switch {
	case in.Op == OpLoad:
		r.statement[v] = statement
	case in.Op.writes():
		r.lastWrite[in.Of] = statement + 1
	case in.Op == OpAccumulate:
		sum, loop := in.Args[0], r.notes[v].scope
		for loop != nil && loop.outer != r.notes[sum].scope {
			loop = loop.outer
		}
		earlier, fed := r.feeders[sum]
		r.feeders[sum] = choose(fed && earlier != loop, nil, loop)
	}
}

// flows gives each way in which a line passes a derivative on.
func (r *region) flows(v Value, in *Instruction, flow func(from, to Value, mayGoUnused bool)) {
	to, doubtful := r.target(v), !r.notes[v].finite
	from, mayGoUnused := in.Args[:ops[in.Op].arity], false
	switch in.Op {
	case OpFloor, OpDetach, OpLookup, OpAdvance:
		return
	case OpLoop, OpAcross, OpWhile, OpUpTo:
		loop := r.notes[v].body
		for i, carry := range loop.carries {
			flow(r.code[carry].Args[0], carry, false)
			flow(loop.next[i], carry, doubtful)
			flow(carry, loop.results[i], false)
		}
		return
	case OpLoad, OpGather:
		from = []Value{r.array(in.Of)}
	case OpSelect:
		from, mayGoUnused = from[2:], doubtful
	case OpMin, OpMax:
		mayGoUnused = doubtful
	case OpStore:
		mayGoUnused = doubtful && in.N != WrittenOnce
	case OpScatter:
		from = from[2:]
	case OpSlope:
		from = from[:2]
	}
	for _, arg := range from {
		flow(arg, to, mayGoUnused)
	}
}

// reach marks what some nodes lead to, along edges that are followed from one side.
func reach(nodes int, edges [][2]Value, side int, seeds ...Value) []bool {
	first, next := make([]int32, nodes), make([]int32, len(edges)+1) // lists of each node's edges, from 1
	for i, edge := range edges {
		next[i+1] = first[edge[side]]
		first[edge[side]] = int32(i + 1)
	}
	reached := make([]bool, nodes)
	for len(seeds) > 0 {
		node := seeds[len(seeds)-1]
		seeds = seeds[:len(seeds)-1]
		for i := first[node]; i != 0 && !reached[node]; i = next[i] {
			seeds = append(seeds, edges[i-1][1-side])
		}
		reached[node] = true
	}
	return reached
}

func (r *region) carriesActive(loop *Scope) bool {
	for _, carry := range loop.carries {
		if r.active[carry] {
			return true
		}
	}
	return false
}

// settled reports whether a load comes after the last write to its array.
func (r *region) settled(load Value) bool { return r.statement[load] >= r.lastWrite[r.code[load].Of] }

// rereadable reports whether the reverse sweep finds the word of a load as it was.
func (r *region) rereadable(load Value) bool { return r.settled(load) || r.code[load].N == WrittenOnce }

// repeatable reports whether the reverse sweep can run a loop again, rather than tape what it did.
func (r *region) repeatable(loop *Scope) bool {
	return r.all(loop, func(v Value, in *Instruction) bool {
		return !in.Op.writes() && (!in.Op.reads() || in.Op == OpLoad && r.rereadable(v))
	})
}

// tapeless reports whether each turn of a loop can be reversed as soon as it has run. So it can
// if its derivatives matter only through the terms that it adds to the total, whose adjoint is 1.
func (r *region) tapeless(loop *Scope) bool {
	return r.activeLoops[loop] && !r.carriesActive(loop) && r.all(loop, func(v Value, in *Instruction) bool {
		switch {
		case !r.active[r.target(v)]:
		case in.Op == OpAccumulate:
			return in.Args[0] == r.total || r.notes[in.Args[0]].scope.Depth >= loop.Depth
		case in.Op == OpLoad || in.Op.writes():
			return in.Of.First >= loop.firstWord || in.Op == OpLoad && r.settled(v)
		}
		return true
	})
}

// all reports whether something holds of every line in a loop.
func (e *Emitter) all(loop *Scope, holds func(v Value, in *Instruction) bool) bool {
	all := true
	e.walk(loop, func(v Value, in *Instruction) { all = all && holds(v, in) })
	return all
}
