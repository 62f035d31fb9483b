package lanes

import (
	"math"
	"slices"
)

// derivation is a gradient under construction, in reverse mode. Loops are not taped: the
// way back through a sum or a defined vector computes its terms again.
type derivation struct {
	*Builder
	total   *Total
	ledger  *ledger // of the scope that adjoints are now passed back in
	rules   map[Value]func(adjoint Value)
	sources map[extent]*source
	activity
	// masked are the values whose adjoint may be 0 because a branch was not taken. Their
	// derivatives may be NaN there, so they pass on nothing where it is.
	masked  map[Value]bool
	passing passing
}

// passing is the value whose adjoint is being passed back.
type passing struct {
	adjoint Value
	masked  bool
}

// noMark is the mark of the point, whose adjoints go no further.
const noMark Value = -1

// source is a vector that does not change, and so can have adjoints.
type source struct {
	b       *Builder
	serial  int
	mark    Value // whose rule passes the adjoints on, if the vector is a defined one
	scope   *scope
	adjoint Array
	// Turns that run together add to copies of their own, [turn][word], where they might clash.
	// One set lies as suits an indirect index, and one as suits an index that the turns share.
	copies [2]Array // of no rows, until they are needed
}

// Gradient returns the total of the terms that f adds, and its derivative by each element of
// the vector x. Whatever depends on x must be made inside f: by arithmetic, this package's
// functions, [Builder.Sum] and [Builder.Define], or else be given a [Builder.Primitive].
// Where the total depends on x in any other way, such as through the carried values of a loop
// that is not written out, the builder's error is an [ErrNoGradient].
func (b *Builder) Gradient(x Array, f func(t *Total)) (Value, Array) {
	if b.derivation != nil || x.param || !x.start.Fixed() {
		b.refuse("a gradient is taken inside another, or by a vector that has no fixed place in memory")
		return b.Const(math.NaN()), x
	}
	d := &derivation{
		Builder: b, total: b.newTotal(), rules: map[Value]func(Value){}, sources: map[extent]*source{}, masked: map[Value]bool{},
		activity: activity{tainted: map[extent]bool{}, lastLoad: map[extent]Value{}, versions: map[extent]int{}},
	}
	first := len(b.notes)
	b.derivation = d
	s := d.newSource(x)
	d.sweep(&ledger{b: b, scope: b.top(), sums: sums{}}, func() {
		d.total.gather(f)
		d.credit(d.total.sum, b.Const(1), b.Const(1))
	})
	for i := range b.notes[first:] {
		b.notes[first+i].active = false
	}
	b.derivation = nil
	gradient := s.adjoints()
	x.start.Offset += gradient.whole.first - x.whole.first
	x.whole, x.born = gradient.whole, gradient.born
	return d.total.sum, x
}

// Primitive tells [Builder.Gradient] the derivative of y by each of the values that it was made from, and returns y.
func (b *Builder) Primitive(y Value, args []Value, partial func(i int) Value) Value {
	_, constant := b.Known(y)
	d, active := b.derivation, func(v Value) bool { return b.notes[v].active }
	if constant || !slices.ContainsFunc(args, active) || slices.ContainsFunc(args, func(v Value) bool { return active(v) && v >= y }) {
		return y // it folded, and is right as it is
	}
	b.notes[y].active = true
	d.rules[y] = func(adjoint Value) {
		for i, arg := range args {
			if active(arg) {
				d.credit(arg, adjoint, partial(i))
			}
		}
	}
	return y
}

// PromiseFiniteBranches says, of each Select, Min and Max that is recorded until end is called, that the branch
// not taken has finite derivatives. [Builder.Gradient] then spends nothing on keeping a NaN out of it.
func (b *Builder) PromiseFiniteBranches() (end func()) {
	before := b.finite
	b.finite = true
	return func() { b.finite = before }
}

func (d *derivation) newSource(a Array) *source {
	if d.ledger != nil && (d.top() != d.ledger.scope || len(d.ledger.carried) > 0) {
		d.refuse("Define is called inside a loop or a When; define the vector before it")
	}
	s := &source{b: d.Builder, serial: len(d.notes) + 1, mark: noMark, scope: d.top(), adjoint: d.Vector(a.whole.len, func(Index) Value { return d.Const(0) })}
	d.sources[a.whole] = s
	d.tainted[a.whole], d.tainted[s.adjoint.whole] = true, true
	return s
}

// load reads a source. Since that does not change, the load is hoisted like arithmetic.
func (d *derivation) load(a Array, at Index) Value {
	s := d.sources[a.whole]
	if s.scope.closed {
		return d.Const(math.NaN()) // The builder has an error already.
	}
	v := d.fetch(OpLoad, &at, s.serial, s.scope.depth, a.touched(at))
	d.notes[v].active = true
	d.rules[v] = func(adjoint Value) {
		to, word := s.adjoint, at.Plus(I(-a.whole.first))
		if across := d.top().across; across >= 0 && (at.Indirect != 0 || at.Strides[across] == 0) {
			var turn Index
			turn.Strides[across] = 1
			to = s.copiesFor(at).Row(turn)
		}
		to.Put(word, d.Add(to.Get(word), adjoint))
		d.passOnMask(s.mark)
	}
	return v
}

// copiesFor returns the set that suits an index. Its first use clears it, before the loops that are open round that use.
func (s *source) copiesFor(at Index) Array {
	b, copies := s.b, &s.copies[choose(at.Indirect != 0, 0, 1)]
	if copies.Rows == 0 {
		open, zero := b.scopes, func(_, _ Index) Value { return b.Const(0) }
		b.scopes = slices.Clone(open[:s.scope.depth+1])
		if at.Indirect != 0 {
			*copies = b.Map(together, s.adjoint.Cols, zero)
		} else {
			*copies = b.Map(s.adjoint.Cols, together, zero).T()
		}
		b.scopes = open
		b.derivation.tainted[copies.whole] = true
	}
	return *copies
}

// adjoints returns them, once all have been added.
func (s *source) adjoints() Array {
	for _, copies := range s.copies {
		if copies.Rows > 0 {
			s.adjoint.Fill(func(_, j Index) Value {
				return s.b.Add(s.adjoint.Get(j), s.b.joinParts(copies.T().Row(j), Sum))
			})
		}
	}
	return s.adjoint
}

// define makes a vector a source. back is called with its adjoints, after those of all later values have been passed back.
func (d *derivation) define(a Array, back func(adjoints Array)) {
	s := d.newSource(a)
	s.mark = d.add(d.top(), Instruction{Op: OpEnd}, extent{})
	d.rules[s.mark] = func(Value) { back(s.adjoints()) }
	d.ledger.add(s.mark, d.Const(1), d.Const(1))
}

// credit adds x·y to the adjoint of v.
func (d *derivation) credit(v, x, y Value) {
	if !d.notes[v].active {
		return
	}
	d.passOnMask(v)
	if c, known := d.Known(y); d.passing.masked && (x != d.passing.adjoint || !known || math.IsInf(c, 0) || math.IsNaN(c)) {
		x, y = d.Select(d.Equals(d.passing.adjoint, 0), d.Const(0), d.Mul(x, y)), d.Const(1)
	}
	d.ledger.add(v, x, y)
}

// passOnMask masks v, if the value that is passing it an adjoint is masked.
func (d *derivation) passOnMask(v Value) {
	if d.passing.masked {
		d.masked[v] = true
	}
}

// sweep passes back, through the values of one scope, the adjoints that seed credits.
func (d *derivation) sweep(l *ledger, seed func()) {
	outer, resumed, totals := d.ledger, d.passing, d.totals
	d.ledger = l
	for seed(); len(l.pending) > 0; {
		v := l.pending[len(l.pending)-1]
		adjoint := l.sums[v]
		l.pending = l.pending[:len(l.pending)-1]
		delete(l.sums, v)
		if d.Err() != nil {
			continue
		}
		d.passing, d.totals = passing{adjoint, d.masked[v]}, 0 // Rules may use any value that was hoisted.
		if rule := d.rules[v]; rule != nil {
			rule(adjoint)
		} else if !d.Is(adjoint, 0) {
			d.passBack(v, adjoint)
		}
	}
	d.ledger, d.passing, d.totals = outer, resumed, totals
}

func (d *derivation) passBack(v, adjoint Value) {
	in, zero, one := d.code[v], d.Const(0), d.Const(1)
	x, y, z := Value(in.Args[0]), Value(in.Args[1]), Value(in.Args[2])
	either := func(t Test, yes, no Value) {
		// These credits are 0 wherever the adjoint is, so they only need their marks.
		if d.passing.masked || !d.notes[v].finite {
			d.masked[yes], d.masked[no], d.passing.masked = true, true, false
		}
		d.credit(yes, d.Select(t, adjoint, zero), one)
		d.credit(no, d.Select(t, zero, adjoint), one)
	}
	switch in.Op {
	case OpAdd, OpSub:
		d.credit(x, adjoint, one)
		d.credit(y, adjoint, d.Const(choose(in.Op == OpAdd, 1.0, -1.0)))
	case OpMul, OpMulAdd, OpMulSub:
		if in.Op != OpMul {
			d.credit(z, adjoint, one)
		}
		if in.Op == OpMulSub {
			adjoint = d.Neg(adjoint)
		}
		if x == y {
			d.credit(x, d.Add(adjoint, adjoint), x)
			return
		}
		d.credit(x, adjoint, y)
		d.credit(y, adjoint, x)
	case OpDiv:
		share := d.Mul(adjoint, d.Div(one, y))
		d.credit(x, share, one)
		d.credit(y, share, d.Neg(v))
	case OpSqrt:
		d.credit(x, adjoint, d.Div(d.Const(0.5), v))
	case OpMin:
		either(Test{x, Less, y}, x, y)
	case OpMax:
		either(Test{y, Less, x}, x, y)
	case OpSelect:
		either(Test{x, Compare(in.N), y}, z, Value(in.Args[3]))
	case OpFloor:
	default:
		if c, _ := d.Known(y); in.Op != OpAnd || math.Float64bits(c) != allButSign {
			d.refuse(whyNoRule(in.Op))
			return
		}
		d.credit(x, adjoint, d.Or(d.And(x, d.Word(1<<63)), one))
	}
}
