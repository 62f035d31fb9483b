package lanes

import (
	"maps"
	"math"
	"slices"
)

// Array is a matrix in each lane's memory, or in its model's table. A vector has one row.
type Array struct {
	Rows, Cols int

	b                    *Builder
	param                bool
	whole                extent // that it is a view of
	start                Index
	rowStride, colStride int
}

// NewArray returns memory whose contents are undefined at the start of each step.
func (b *Builder) NewArray(rows, cols int) Array {
	first := b.program.Memory
	b.program.Memory += rows * cols
	return Array{Rows: rows, Cols: cols, b: b, whole: extent{first, rows * cols}, start: I(first), rowStride: cols, colStride: 1}
}

// Param returns a matrix that each model has its own of, given row by row.
func (b *Builder) Param(rows, cols int, of func(model int) []float64) Array {
	tables := b.program.Tables
	first := len(tables[0])
	for model := range tables {
		tables[model] = append(tables[model], of(model)[:rows*cols]...)
	}
	return Array{Rows: rows, Cols: cols, b: b, param: true, start: I(first), rowStride: cols, colStride: 1}
}

// State returns memory that lasts from step to step. A lane's state is all such arrays in order.
func (b *Builder) State(rows, cols int, initial func(model int) []float64) Array {
	a, p := b.NewArray(rows, cols), b.program
	for word := range rows * cols {
		p.State = append(p.State, a.whole.first+word)
	}
	for model := range p.Initial {
		p.Initial[model] = append(p.Initial[model], initial(model)[:rows*cols]...)
	}
	return a
}

// Filled is the start, for [Builder.State], of n words that all have one value.
func Filled(n int, value float64) func(int) []float64 {
	values := slices.Repeat([]float64{value}, n)
	return func(int) []float64 { return values }
}

// Read returns this step's row of a stream.
func (b *Builder) Read(slot, rows, cols int) Array {
	a := b.NewArray(rows, cols)
	b.move(Instruction{Op: OpRead, Slot: slot}, a)
	return a
}

// Write sets this step's row of a stream, after any Read of it.
func (b *Builder) Write(slot int, a Array) {
	b.move(Instruction{Op: OpWrite, Slot: slot}, b.Map(a.Rows, a.Cols, a.At))
}

func (b *Builder) move(in Instruction, a Array) {
	if in.At, in.N = a.start, a.Rows*a.Cols; b.depth > 0 {
		panic("lanes: rows cannot be moved inside a loop")
	}
	b.emit(in, a.whole)
	if in.Op == OpLookup {
		return
	}
	slots := &b.program.Slots
	for len(*slots) <= in.Slot {
		*slots = append(*slots, Slot{})
	}
	s := &(*slots)[in.Slot]
	s.Dim, s.Read, s.Written = in.N, s.Read || in.Op == OpRead, s.Written || in.Op == OpWrite
}

// Lookup returns a row, which may differ between lanes, of a whole [Builder.Param].
// A row that is NaN or too large is the last, and a negative one the first.
func (b *Builder) Lookup(table Array, row Value) Array {
	row = b.Max(b.Min(row, b.Const(float64(table.Rows-1))), b.Const(0))
	a := b.NewArray(1, table.Cols)
	b.move(Instruction{Op: OpLookup, Slot: table.start.Offset, Args: [4]int32{int32(row)}}, a)
	return a
}

func (a Array) index(i, j Index) Index {
	return a.start.Plus(i.Times(a.rowStride)).Plus(j.Times(a.colStride))
}

// At returns an element.
func (a Array) At(i, j Index) Value {
	b, at := a.b, a.index(i, j)
	switch {
	case a.param:
		if c, ok := b.structural(at); ok {
			return b.Const(c)
		}
		return b.once(Instruction{Op: OpParam, At: at}, extent{})
	case !at.Fixed():
		return b.once(Instruction{Op: OpLoad, At: at}, a.whole)
	}
	v, ok := b.stored[at.Offset]
	if !ok {
		v = b.emit(Instruction{Op: OpLoad, At: at}, extent{at.Offset, 1})
		b.stored[at.Offset] = v
	}
	return v
}

// structural returns a parameter that folds, if every model has it. Other values stay
// out of the code, so that models of one structure share a compiled kernel.
func (b *Builder) structural(at Index) (float64, bool) {
	if !at.Fixed() {
		return 0, false
	}
	c := b.program.Tables[0][at.Offset]
	return c, (c == 0 || c == 1 || math.IsInf(c, -1)) && !slices.ContainsFunc(b.program.Tables, func(t []float64) bool { return t[at.Offset] != c })
}

// Set replaces an element of an array in memory.
func (a Array) Set(i, j Index, v Value) {
	b, at, touches := a.b, a.index(i, j), a.whole
	inArray := func(word int) bool { return word >= a.whole.first && word < a.whole.first+a.whole.len }
	if b.depth > 0 {
		maps.DeleteFunc(b.computed, func(in Instruction, load Value) bool { return in.Op == OpLoad && b.extents[load] == a.whole })
	}
	if at.Fixed() {
		touches, b.stored[at.Offset] = extent{at.Offset, 1}, v
	} else {
		maps.DeleteFunc(b.stored, func(word int, _ Value) bool { return inArray(word) })
	}
	b.emit(Instruction{Op: OpStore, At: at, Args: [4]int32{int32(v)}}, touches)
}

// Get returns an element of a vector.
func (a Array) Get(j Index) Value { return a.At(I(0), j) }

// Put replaces an element of a vector.
func (a Array) Put(j Index, v Value) { a.Set(I(0), j, v) }

// Fill sets every element.
func (a Array) Fill(f func(i, j Index) Value) {
	a.b.For(a.Rows, func(i Index) { a.b.For(a.Cols, func(j Index) { a.Set(i, j, f(i, j)) }) })
}

// Map returns a new array of the given elements.
func (b *Builder) Map(rows, cols int, f func(i, j Index) Value) Array {
	a := b.NewArray(rows, cols)
	a.Fill(f)
	return a
}

// Vector returns a new vector of the given elements.
func (b *Builder) Vector(n int, f func(j Index) Value) Array {
	return b.Map(1, n, func(_, j Index) Value { return f(j) })
}

// Scalar returns an array of one element.
func (b *Builder) Scalar(v Value) Array { return b.Vector(1, func(Index) Value { return v }) }

// View returns a block of a, in the same memory.
func (a Array) View(i, j Index, rows, cols int) Array {
	a.start, a.Rows, a.Cols = a.index(i, j), rows, cols
	return a
}

// Row returns a view of one row.
func (a Array) Row(i Index) Array { return a.View(i, I(0), 1, a.Cols) }

// T returns a transposed view.
func (a Array) T() Array {
	a.Rows, a.Cols, a.rowStride, a.colStride = a.Cols, a.Rows, a.colStride, a.rowStride
	return a
}
