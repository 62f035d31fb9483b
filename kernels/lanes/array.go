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
	born                 int // the depth at which it was made
	rowStride, colStride int
}

// NewArray returns memory whose contents are undefined at the start of each step.
func (b *Builder) NewArray(rows, cols int) Array {
	first := b.aligned(b.program.Memory, rows*cols)
	b.program.Memory = first + rows*cols
	return Array{Rows: rows, Cols: cols, b: b, whole: extent{first, rows * cols}, start: I(first), born: b.top().depth, rowStride: cols, colStride: 1}
}

// aligned returns where n words may start, so that a wide program's vectors do not straddle cache lines.
func (b *Builder) aligned(free, n int) int {
	if !b.Wide || n < together {
		return free
	}
	return (free + together - 1) / together * together
}

// load appends n words to each model's row, and returns what copies them again.
func load(rows [][]float64, first, n int, of func(model int) []float64) func(model int) {
	load := func(model int) { copy(rows[model][first:], of(model)[:n]) }
	for model := range rows {
		rows[model] = append(rows[model], make([]float64, first+n-len(rows[model]))...)
		load(model)
	}
	return load
}

// Param returns a matrix that each model has its own of, given row by row.
func (b *Builder) Param(rows, cols int, of func(model int) []float64) Array {
	a, reload := b.param(rows, cols, of)
	b.program.loaders = append(b.program.loaders, reload)
	return a
}

// Table is a [Builder.Param] that all models share and that never changes, so that [Program.Reload] passes it by.
func (b *Builder) Table(rows, cols int, values []float64) Array {
	a, _ := b.param(rows, cols, func(int) []float64 { return values })
	return a
}

func (b *Builder) param(rows, cols int, of func(model int) []float64) (a Array, reload func(model int)) {
	first := b.aligned(len(b.program.Tables[0]), rows*cols)
	return Array{Rows: rows, Cols: cols, b: b, param: true, start: I(first), rowStride: cols, colStride: 1}, load(b.program.Tables, first, rows*cols, of)
}

// State returns memory that lasts from step to step. A lane's state is all such arrays in order.
func (b *Builder) State(rows, cols int, initial func(model int) []float64) Array {
	a, p := b.NewArray(rows, cols), b.program
	p.loaders = append(p.loaders, load(p.Initial, len(p.State), rows*cols, initial))
	for word := range rows * cols {
		p.State = append(p.State, a.whole.first+word)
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

// Write sets this step's row of a stream, after any Read of it. Inside [Builder.When], the
// row is undefined in lanes where the test fails, so those must not [Builder.Advance].
func (b *Builder) Write(slot int, a Array) {
	if whole := a.Rows*a.Cols == a.whole.len && a.start.Fixed() && a.colStride == 1 && a.rowStride == a.Cols; a.param || !whole {
		a = b.Map(a.Rows, a.Cols, a.At)
	}
	b.move(Instruction{Op: OpWrite, Slot: slot}, a)
}

func (b *Builder) move(in Instruction, a Array) {
	if in.At, in.N = a.start, a.Rows*a.Cols; b.turns() > 1 && in.Op != OpCall {
		b.misuse("Read, Write and Lookup cannot be used inside a loop")
	}
	b.emit(b.top(), in, a.whole)
	if in.Op == OpLookup || in.Op == OpCall {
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
	if !table.param {
		b.misuse("Lookup needs a Param or a Table")
	}
	row = b.Max(b.Min(row, b.Const(float64(table.Rows-1))), b.Const(0))
	a := b.NewArray(1, table.Cols)
	b.move(Instruction{Op: OpLookup, Slot: table.start.Offset, Bits: uint64(table.Rows), Args: [4]int32{int32(row)}}, a)
	return a
}

// Indirect returns an element of a [Builder.Param] vector as an index. The program must have
// one model or else teams, and the caller must see that the elements are whole numbers in range.
func (b *Builder) Indirect(table Array, i Index) Index {
	if !table.param || len(b.program.Tables) > 1 && b.Team == 0 {
		b.misuse("an index must come from the table of a lone model")
	}
	via := table.Get(i)
	if c, ok := b.Known(via); ok {
		return I(int(c))
	}
	return Index{Indirect: 1, via: via}
}

// Call returns what a Go function makes of a vector. Only a CPU can run such a program. It
// calls f from many goroutines, and also for lanes in which a guard fails.
func (b *Builder) Call(in Array, outputs int, f func(in, out []float64)) Array {
	both := b.NewArray(1, in.Cols+outputs)
	copied := both.View(I(0), I(0), 1, in.Cols)
	copied.Fill(in.At)
	b.move(Instruction{Op: OpCall, Slot: len(b.program.Calls), Bits: uint64(outputs)}, copied)
	b.program.Calls = append(b.program.Calls, f)
	return both.View(I(0), I(in.Cols), 1, outputs)
}

func (a *Array) index(i, j *Index) Index {
	at := a.start
	at.add(i, a.rowStride)
	at.add(j, a.colStride)
	return a.b.usable(at)
}

// usable returns an index, or else records why it cannot be used.
func (b *Builder) usable(i Index) Index {
	if i.via == twoIndirect {
		b.misuse("an index has two indirect terms")
		return I(0)
	}
	return i
}

// At returns an element.
func (a Array) At(i, j Index) Value {
	b, at := a.b, a.index(&i, &j)
	switch {
	case a.param:
		if c, ok := b.structural(at); ok {
			return b.Const(c)
		}
		return b.fetch(OpParam, &at, 0, 0, extent{})
	case b.derivation != nil && b.derivation.sources[a.whole] != nil:
		return b.derivation.load(a, at)
	}
	if at.Fixed() {
		if v, ok := b.stored[at.Offset]; ok {
			return v
		}
	} else if i := slices.IndexFunc(b.indexed, func(e element) bool { return e.at == at && e.of == a.whole }); i >= 0 {
		return b.indexed[i].value
	}
	v := b.emit(b.top(), Instruction{Op: OpLoad, At: at}, a.touched(at))
	b.noteLoad(a.whole, v)
	a.remember(at, v)
	return v
}

func (a *Array) touched(at Index) extent { return choose(at.Fixed(), extent{at.Offset, 1}, a.whole) }

func (a *Array) remember(at Index, v Value) {
	if at.Fixed() {
		a.b.stored[at.Offset] = v
	} else {
		a.b.indexed = append(a.b.indexed, element{a.whole, at, v})
	}
}

// structural returns a parameter that folds, if every model has it. Other values stay
// out of the code, so that models of one structure share a compiled kernel.
func (b *Builder) structural(at Index) (float64, bool) {
	if !at.Fixed() {
		return 0, false
	}
	c := b.program.Tables[0][at.Offset]
	if c != 0 && c != 1 && !math.IsInf(c, -1) || slices.ContainsFunc(b.program.Tables, func(t []float64) bool { return t[at.Offset] != c }) {
		return 0, false
	}
	b.program.folded[at.Offset] = c
	return c, true
}

// Set replaces an element of an array in memory.
func (a Array) Set(i, j Index, v Value) {
	b, at := a.b, a.index(&i, &j)
	if s := b.top(); s.guarded > a.born {
		v = b.Select(b.idle(), a.At(i, j), v)
	}
	if a.param {
		b.misuse("a Param or a Table cannot be written to")
	}
	b.noteStore(a.whole, v)
	b.indexed = slices.DeleteFunc(b.indexed, func(e element) bool { return e.of == a.whole })
	if !at.Fixed() {
		maps.DeleteFunc(b.stored, func(word int, _ Value) bool { return word >= a.whole.first && word < a.whole.first+a.whole.len })
	}
	a.remember(at, v)
	b.emit(b.top(), Instruction{Op: OpStore, At: at, Args: [4]int32{int32(v)}}, a.touched(at))
}

// Get returns an element of a vector.
func (a Array) Get(j Index) Value { return a.At(I(0), j) }

// Put replaces an element of a vector.
func (a Array) Put(j Index, v Value) { a.Set(I(0), j, v) }

// Fill sets every element. In a wide program, f may read only the element that it replaces.
func (a Array) Fill(f func(i, j Index) Value) {
	if a.b.Wide && a.runsDown() {
		a.T().Fill(func(j, i Index) Value { return f(i, j) })
		return
	}
	a.b.each(a.Rows, func(i Index) { a.b.Across(a.Cols, func(j Index) { a.Set(i, j, f(i, j)) }) })
}

// runsDown reports whether a vector is better laid along a column than along a row.
func (a Array) runsDown() bool {
	return a.Rows >= together/2 && (a.Cols < together/2 || a.rowStride < a.colStride)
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

// List returns a new vector of the given values.
func (b *Builder) List(values ...Value) Array {
	a := b.NewArray(1, len(values))
	for j, v := range values {
		a.Put(I(j), v)
	}
	return a
}

// Scalar returns an array of one element.
func (b *Builder) Scalar(v Value) Array { return b.List(v) }

// View returns a block of a, in the same memory.
func (a Array) View(i, j Index, rows, cols int) Array {
	a.start, a.Rows, a.Cols = a.index(&i, &j), rows, cols
	return a
}

// Row returns a view of one row.
func (a Array) Row(i Index) Array { return a.View(i, I(0), 1, a.Cols) }

// T returns a transposed view.
func (a Array) T() Array {
	a.Rows, a.Cols, a.rowStride, a.colStride = a.Cols, a.Rows, a.colStride, a.rowStride
	return a
}
