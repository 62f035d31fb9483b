package lanes

import (
	"slices"

	"github.com/mote/mote/internal/ir"
)

// Array is a matrix in each lane's memory, or in its model's table. A vector has one row.
type Array struct {
	Rows, Cols int

	b                    *Builder
	param                bool
	whole                ir.Extent // that it is a view of
	start                Index
	born                 *ir.Scope
	rowStride, colStride int
}

// NewArray returns memory whose contents are undefined at the start of each step, or of each turn of the loop that it is made in.
func (b *Builder) NewArray(rows, cols int) Array {
	rows, cols = b.shape(rows, cols)
	return b.array(rows, cols, b.code.Allocate(rows*cols))
}

func (b *Builder) shape(rows, cols int) (int, int) {
	if rows < 0 || cols < 0 || float64(rows)*float64(cols) > 1<<40 {
		b.Reject("an array has a negative or a vast size")
		return 1, 1
	}
	return rows, cols
}

func (b *Builder) array(rows, cols int, whole ir.Extent) Array {
	return Array{Rows: rows, Cols: cols, b: b, whole: whole, start: I(whole.First), born: b.code.Top(), rowStride: cols, colStride: 1}
}

// load gives each model's row some more words, and returns what copies them again.
func (b *Builder) load(rows [][]float64, words ir.Extent, of func(model int) []float64) func(model int) bool {
	load := func(model int) bool { return copy(rows[model][words.First:][:words.Len], of(model)) == words.Len }
	for model := range rows {
		rows[model] = append(rows[model], make([]float64, words.First+words.Len-len(rows[model]))...)
		if !load(model) {
			b.Reject("a Param, a Table or a State is given too few numbers")
		}
	}
	return load
}

// Param returns a matrix that each model has its own of, given row by row.
func (b *Builder) Param(rows, cols int, of func(model int) []float64) Array {
	a, reload := b.param(rows, cols, of)
	b.loaders = append(b.loaders, reload)
	return a
}

// Table is a [Builder.Param] that all models share and that never changes, so that [Program.Reload] passes it by.
func (b *Builder) Table(rows, cols int, values []float64) Array {
	a, _ := b.param(rows, cols, func(int) []float64 { return values })
	return a
}

func (b *Builder) param(rows, cols int, of func(model int) []float64) (a Array, reload func(model int) bool) {
	rows, cols = b.shape(rows, cols)
	tables := b.code.Program.Tables
	a = b.array(rows, cols, ir.Extent{First: b.code.Aligned(len(tables[0]), rows*cols), Len: rows * cols})
	a.param = true
	return a, b.load(tables, a.whole, of)
}

// State returns memory that lasts from step to step. A lane's state is all such arrays in order.
func (b *Builder) State(rows, cols int, initial func(model int) []float64) Array {
	a, p := b.NewArray(rows, cols), b.code.Program
	if b.code.Top().Turns > 1 || b.totals > 0 && b.code.Depth() > 0 {
		b.Reject("a State is made inside a loop")
	}
	b.loaders = append(b.loaders, b.load(p.Initial, ir.Extent{First: len(p.State), Len: a.whole.Len}, initial))
	for word := range a.whole.Len {
		p.State = append(p.State, a.whole.First+word)
	}
	return a
}

// Filled is the start, for [Builder.State], of n words that all have one value.
func Filled(n int, value float64) func(int) []float64 {
	values := slices.Repeat([]float64{value}, max(n, 0))
	return func(int) []float64 { return values }
}

// Read returns this step's row of a stream.
func (b *Builder) Read(slot, rows, cols int) Array {
	a := b.NewArray(rows, cols)
	b.stream(ir.OpRead, slot, a)
	return a
}

// Write sets this step's row of a stream, after any Read of it. Inside [Builder.When], the
// row is undefined in lanes where the test fails, so those must not [Builder.Advance].
func (b *Builder) Write(slot int, a Array) {
	_, fixed := a.start.Known()
	whole := a.Rows*a.Cols == a.whole.Len && fixed && a.colStride == 1 && a.rowStride == a.Cols
	if a.param || !whole {
		a = b.Map(a.Rows, a.Cols, a.At)
	}
	b.stream(ir.OpWrite, slot, a)
}

func (b *Builder) stream(op ir.Op, slot int, a Array) {
	const mostSlots = 1 << 16
	if b.code.Top().Turns > 1 || slot < 0 || slot >= mostSlots {
		b.Reject("Read and Write need a stream's number, and cannot be used inside a loop")
		return
	}
	b.move(ir.Instruction{Op: op, Slot: slot}, a)
	p := b.code.Program
	for len(p.Slots) <= slot {
		p.Slots = append(p.Slots, Slot{})
	}
	s := &p.Slots[slot]
	if (s.Read || s.Written) && s.Dim != a.Rows*a.Cols {
		b.Reject("a stream's rows have two lengths")
	}
	*s = Slot{Dim: a.Rows * a.Cols, Read: s.Read || op == ir.OpRead, Written: s.Written || op == ir.OpWrite}
}

// move emits an instruction that takes a whole array.
func (b *Builder) move(in ir.Instruction, a Array) {
	in.N, in.Of = a.Rows*a.Cols, a.whole
	b.code.Emit(in, a.start)
}

// Lookup returns a row, which may differ between lanes, of a whole [Builder.Param].
// A row that is NaN or too large is the last, and a negative one the first.
func (b *Builder) Lookup(table Array, row Value) Array {
	start, fixed := table.start.Known()
	if !table.param || table.Rows < 1 || !fixed {
		b.Reject("Lookup needs a Param or a Table")
	}
	const few = 4 // rows, which are quicker to choose among than to fetch lane by lane
	if table.Rows <= few {
		return b.Vector(table.Cols, func(j Index) Value {
			v := table.At(I(table.Rows-1), j)
			for i := table.Rows - 2; i >= 0; i-- {
				v = b.Select(b.Below(row, float64(i+1)), table.At(I(i), j), v)
			}
			return v
		})
	}
	row = b.Max(b.Min(row, b.Const(float64(table.Rows-1))), b.Const(0))
	a := b.NewArray(1, table.Cols)
	b.move(ir.Instruction{Op: ir.OpLookup, Slot: start, Bits: uint64(table.Rows), Args: [4]Value{row}}, a)
	return a
}

// Indirect returns an element of a [Builder.Param] vector as an index. The program must have
// one model or else teams, and the caller must see that the elements are whole numbers in range.
func (b *Builder) Indirect(table Array, i Index) Index {
	if !table.param || len(b.code.Program.Tables) > 1 && b.layout.Team == 0 {
		b.Reject("an index must come from the table of a lone model")
	}
	return b.code.Index(table.Get(i))
}

// Call returns what a Go function makes of a vector. Only a CPU can run such a program. It
// calls f from many goroutines, and also for lanes in which a guard fails.
func (b *Builder) Call(in Array, outputs int, f func(in, out []float64)) Array {
	both := b.NewArray(1, in.Cols+outputs)
	copied := both.View(I(0), I(0), 1, in.Cols)
	copied.Fill(in.At)
	p := b.code.Program
	b.move(ir.Instruction{Op: ir.OpCall, Slot: len(p.Calls), Bits: uint64(outputs)}, copied)
	p.Calls = append(p.Calls, f)
	return both.View(I(0), I(in.Cols), 1, outputs)
}

func (a *Array) index(i, j *Index) Index {
	at := a.start
	at.Add(i, a.rowStride)
	at.Add(j, a.colStride)
	return at
}

// access emits a load or a store of an element.
func (a *Array) access(op ir.Op, i, j *Index, v Value) Value {
	b, at := a.b, a.index(i, j)
	in := ir.Instruction{Op: op, Of: a.whole, Args: [4]Value{v}}
	switch {
	case !b.code.MayLieIn(at, a.whole):
		b.Reject("an index lies outside its array")
		return b.Const(0)
	case a.param:
		return b.code.Emit(ir.Instruction{Op: ir.OpParam}, at)
	case b.totals > 0 && a.born.Closed():
		b.Reject("an array is used outside the loop or the When that made it")
	}
	if d := b.derivation; d != nil {
		if d.defined == a.whole {
			in.N = ir.WrittenOnce
		}
		if serial := d.frozen[a.whole]; serial != 0 && op == ir.OpLoad {
			in.Slot, in.Bits = serial, uint64(d.scope.Depth)
		} else if serial != 0 {
			b.Reject("a gradient writes to the point, or to the result of Define, Cholesky or a solve; write to a copy")
		}
	}
	return b.code.Emit(in, at)
}

// At returns an element.
func (a Array) At(i, j Index) Value { return a.access(ir.OpLoad, &i, &j, 0) }

// Set replaces an element of an array in memory.
func (a Array) Set(i, j Index, v Value) {
	if a.param {
		a.b.Reject("a Param or a Table cannot be written to")
	}
	if a.b.guard.depth > a.born.Depth {
		v = a.b.unlessIdle(v, a.At(i, j))
	}
	a.access(ir.OpStore, &i, &j, v)
}

// Get returns an element of a vector.
func (a Array) Get(j Index) Value { return a.At(I(0), j) }

// Put replaces an element of a vector.
func (a Array) Put(j Index, v Value) { a.Set(I(0), j, v) }

// Values returns all the elements of a vector, in unrolled code.
func (a Array) Values() []Value {
	values := make([]Value, a.Cols)
	for j := range values {
		values[j] = a.Get(I(j))
	}
	return values
}

// PutAll sets the first elements of a vector, in unrolled code.
func (a Array) PutAll(values []Value) {
	for j, v := range values {
		a.Put(I(j), v)
	}
}

// Fill sets every element. In a wide program, f may read only the element that it replaces.
func (a Array) Fill(f func(i, j Index) Value) {
	if a.b.layout.Wide && a.runsDown() {
		a.T().Fill(func(j, i Index) Value { return f(i, j) })
		return
	}
	a.b.For(a.Rows, func(i Index) { a.b.Across(a.Cols, func(j Index) { a.Set(i, j, f(i, j)) }) })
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
	a.start = a.index(&i, &j)
	a.Rows, a.Cols = a.b.shape(rows, cols)
	return a
}

// Reshape returns a view of a vector as a matrix, row by row.
func (a Array) Reshape(rows, cols int) Array {
	if a.Rows != 1 || rows*cols != a.Cols {
		a.b.Reject("Reshape needs a vector with as many elements as the matrix")
	}
	a.Rows, a.Cols, a.rowStride = rows, cols, cols*a.colStride
	return a
}

// Row returns a view of one row.
func (a Array) Row(i Index) Array { return a.View(i, I(0), 1, a.Cols) }

// T returns a transposed view.
func (a Array) T() Array {
	a.Rows, a.Cols = a.Cols, a.Rows
	a.rowStride, a.colStride = a.colStride, a.rowStride
	return a
}
