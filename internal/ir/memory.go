package ir

import "slices"

// contents is what memory is known to hold since the last edge of a loop. With it a load takes its
// value from an earlier load or store, and a store that nothing has read gives way to the next.
// Times are counts of instructions, and an array is named by its first word.
type contents struct {
	fixed   map[int]content
	indexed []element

	lastEdge            Value
	lastRead, lastWrite map[int]Value // by array; a store to a fixed word does not count
}

// content is the value of a word, and the load or the store that shows it.
type content struct{ value, line Value }

// element is a word of an array whose place is not fixed.
type element struct {
	array int
	index Index
	content
}

func newContents() contents {
	return contents{fixed: map[int]content{}, lastRead: map[int]Value{}, lastWrite: map[int]Value{}}
}

func (e *Emitter) now() Value { return Value(len(e.code)) }

func (e *Emitter) forget() {
	e.lastEdge = e.now()
	e.indexed = e.indexed[:0]
}

func (e *Emitter) recall(array int, i *Index) (content, bool) {
	if i.at.Fixed() {
		known, ok := e.fixed[i.at.Offset]
		return known, ok && known.line >= max(e.lastEdge, e.lastWrite[array])
	}
	for k := range e.indexed {
		if known := &e.indexed[k]; known.array == array && known.index.at.Offset == i.at.Offset && known.index == *i {
			return known.content, true
		}
	}
	return content{}, false
}

func (e *Emitter) remember(array int, i *Index, known content) {
	if i.at.Fixed() {
		e.fixed[i.at.Offset] = known
	} else {
		e.indexed = append(e.indexed, element{array, *i, known})
	}
}

// access emits an instruction that may read or write memory.
func (e *Emitter) access(in *Instruction, at *Index) Value {
	e.check(in)
	array := in.Of.First
	if in.Op == OpLoad || in.Op == OpStore {
		switch known, ok := e.recall(array, at); {
		case !ok:
		case in.Op == OpLoad:
			return known.value
		case e.code[known.line].Op == OpStore && e.lastRead[array] <= known.line:
			e.notes[known.line].dead = true
		}
	}
	v := e.line(e.Top(), in)
	if in.Op.reads() {
		e.lastRead[array] = e.now()
	}
	if in.Op.writes() {
		e.indexed = slices.DeleteFunc(e.indexed, func(known element) bool { return known.array == array })
		if in.Op != OpStore || !in.At.Fixed() {
			e.lastWrite[array] = e.now()
		}
	}
	switch in.Op {
	case OpLoad:
		e.remember(array, at, content{v, v})
	case OpStore:
		e.remember(array, at, content{in.Args[0], v})
	case OpScan: // Team-mates may have written anywhere.
		e.forget()
	}
	return v
}

// Aligned returns where n words may start, so that a wide program's vectors do not straddle cache lines.
func (e *Emitter) Aligned(free, n int) int {
	if !e.Program.Wide || n < Together {
		return free
	}
	return (free + Together - 1) / Together * Together
}

// Allocate returns n new words of a lane's memory.
func (e *Emitter) Allocate(n int) Extent {
	array := Extent{e.Aligned(e.Program.Memory, n), n}
	e.Program.Memory = array.First + n
	return array
}

// load reads the i-th word of an array.
func (e *Emitter) load(array Extent, i Index) Value {
	return e.Emit(Instruction{Op: OpLoad, Of: array}, i.Plus(I(array.First)))
}

func (e *Emitter) store(array Extent, i Index, v Value) {
	e.Emit(Instruction{Op: OpStore, Of: array, Args: [4]Value{v}}, i.Plus(I(array.First)))
}

// addTo adds x·y to the i-th word of an array.
func (e *Emitter) addTo(array Extent, i Index, x, y Value) {
	e.store(array, i, e.MulAdd(x, y, e.load(array, i)))
}

// eachWord runs a body for each word of an array.
func (e *Emitter) eachWord(array Extent, body func(i Index)) {
	if array.Len > 2*Together {
		e.Across(array.Len, body)
		return
	}
	for i := range array.Len {
		body(I(i))
	}
}

func (e *Emitter) clear(array Extent) {
	e.eachWord(array, func(i Index) { e.store(array, i, e.Const(0)) })
}
