package lanes

import "slices"

// survey is what a term of a sum is seen to do, when it is recorded once in a loop that is then dropped.
type survey struct {
	first  Value // the values from here on were made by the term
	memory int   // and so were the arrays from this word on
	size   int   // in instructions
	result Value

	loads, stores []extent // of the arrays that were made outside the term
	indirect      bool     // it loads at an indirect index
	products      bool     // it has a Dot that can share its pass
}

func (b *Builder) surveyOf(term func(i Index) Value) *survey {
	b.program.Memory = b.aligned(b.program.Memory, together) // so that the term's own arrays lie alike each time
	found, outer, outerTurn := &survey{first: Value(len(b.code)), memory: b.program.Memory}, b.survey, b.turn
	s, i := b.open(OpLoop, 1)
	sample := &turn{scope: s, term: i, left: 1, products: map[[2]Array]Value{}}
	s.summing, b.survey, b.turn = true, found, sample
	found.result = term(i)
	s.lines = nil
	b.close(nil)
	b.survey, b.turn = outer, outerTurn
	found.size, found.products = len(b.code)-int(found.first), len(sample.products) > 0
	found.indirect = slices.ContainsFunc(b.code[found.first:], func(in Instruction) bool { return in.Op == OpLoad && in.At.Indirect != 0 })
	return found
}

// recurrent reports whether a term may read what an earlier one wrote, so that they must be taken in order.
func (s *survey) recurrent() bool {
	return slices.ContainsFunc(s.stores, func(array extent) bool { return slices.Contains(s.loads, array) })
}

// signature says what a term computes. A term has the same one each time, unless a Go variable or an array that it reads has changed.
type signature struct {
	code     []Instruction // an argument that is one of these is its place, counted down from -1
	result   int32
	versions []int // of the arrays that it reads
	hoists   bool  // it made a new value outside its loop, which the same term does only the first time
}

func (b *Builder) signatureOf(term func(i Index) Value) (sig signature) {
	s, places := b.surveyOf(term), map[int32]int32{}
	name := func(v int32) int32 {
		if place, own := places[v]; own {
			return place
		}
		return v
	}
	for v := s.first; int(v) < len(b.code); v++ {
		if !b.notes[v].scope.closed {
			op := b.code[v].Op
			sig.hoists = sig.hoists || op != OpLoop && op != OpEnd // Those two are the survey's own loop.
			continue                                               // The next survey finds this very value.
		}
		in := b.code[v]
		for j, arg := range in.Inputs() {
			in.Args[j] = name(arg)
		}
		if touches := b.notes[v].touches; touches.len > 0 && touches.first >= s.memory {
			in.At.Offset -= s.memory
		}
		if in.At.via = 0; in.Op == OpCall {
			in.Slot = 0 // Each recording of a call has a number of its own.
		}
		sig.code = append(sig.code, in)
		places[int32(v)] = -int32(len(sig.code))
	}
	for _, array := range s.loads {
		if b.derivation != nil {
			sig.versions = append(sig.versions, b.derivation.versions[array])
		}
	}
	sig.result = name(int32(s.result))
	return sig
}

func (s signature) sameCode(other signature) bool {
	return s.result == other.result && slices.Equal(s.code, other.code)
}

// checkStateless refuses a term or a loop of a total that keeps a state in a Go variable. That would
// be a recursion where the loop is written out, and one step over and over where it is not.
func (b *Builder) checkStateless(n int, term func(i Index) Value) {
	if b.totals == 0 || b.survey != nil || b.unrolls(n) {
		return
	}
	first, tables := b.signatureOf(term), len(b.program.Tables[0])
	// A term that makes a table of its own reads another one each time.
	if second := b.signatureOf(term); (second.hoists || !second.sameCode(first)) && tables == len(b.program.Tables[0]) {
		b.misuse("the function of a sum or a loop computes something else each time it is called; it is not called for each turn, " +
			"so it must not change Go variables or draw random numbers; to carry a value, pass it on with Reduce, or write the loop in Go")
	}
}

// checkBodyStateless is [Builder.checkStateless] for a loop that carries values.
func (b *Builder) checkBodyStateless(n int, start []Value, body func(i Index, carried []Value)) {
	b.checkStateless(n, func(i Index) Value {
		body(i, slices.Clone(start))
		return b.Const(0)
	})
}

// repeatable returns a check, for the way back, that calling term again will compute what it does now.
func (d *derivation) repeatable(term func(i Index) Value) (check func()) {
	if d.survey != nil {
		return func() {} // No adjoint reaches what is only surveyed.
	}
	before := d.signatureOf(term)
	return func() {
		now := d.signatureOf(term)
		if !now.sameCode(before) || !slices.Equal(now.versions, before.versions) {
			d.refuse("the function of a Sum or a Define is called again for the gradient, and then computes something else; " +
				"leave the variables and arrays that it reads unchanged, and draw random numbers outside it")
		}
	}
}
