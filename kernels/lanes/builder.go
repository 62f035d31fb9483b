package lanes

import (
	"fmt"
	"io"
	"math"

	"github.com/mote/mote/internal/ir"
)

// Value is a number in each lane.
type Value = ir.Value

// Builder records a program. It keeps its first error, which [Run] returns: see [Builder.Err].
type Builder struct {
	layout  Layout
	code    *ir.Emitter
	show    func(pass string, p *ir.Program)
	loaders []func(model int) bool
	logs    map[Value]Value // by what Exp returned
	data    map[dataKey]Array
	randoms []*Random

	guard      guard
	derivation *derivation // that is being recorded
	totals     int         // that are being recorded
	loops      int         // that are open
	unrolled   bool        // see Unrolled
	checked    bool        // loops have been recorded before, and need no second recording
}

// Layout is how a step becomes code: its Unroll is the most turns of a loop that is written out, Wide runs
// the vectors along a lane's loops and not across lanes, and Team is that of [Step]. [Compile] chooses one.
type Layout = ir.Layout

// NewBuilder starts a program for some models. With unroll, all loops are written out.
func NewBuilder(models int, unroll bool) *Builder {
	return NewBuilderIn(models, Layout{Unroll: choose(unroll, math.MaxInt, 1)})
}

// NewBuilderIn starts a program in a given layout, which is for devices and for tests. Algorithms use [Compile].
func NewBuilderIn(models int, layout Layout) *Builder {
	code := ir.NewEmitter(ir.NewProgram(max(models, 1), layout))
	if models < 1 || layout.Team < 0 {
		code.Misuse("it has no model, or a team of negative size")
	}
	return &Builder{layout: layout, code: code, logs: map[Value]Value{}}
}

// LongestUnrolled returns the most turns of a loop that is written out here.
func (b *Builder) LongestUnrolled() int {
	return choose(b.unrolled, math.MaxInt, max(b.layout.Unroll, 1))
}

// Finish compiles the program, less whatever does not reach a stream or the state. The builder is then of no more use.
func (b *Builder) Finish() *Program {
	if b.code.Depth() > 0 || b.totals > 0 {
		b.Reject("it is finished inside a loop or a total")
	}
	p := &Program{b.code.Finish(b.show), b.loaders}
	b.code.Program = ir.NewProgram(1, b.layout)
	b.Reject("its builder has been finished already")
	return p
}

// Dump makes [Builder.Finish] list the program as it was recorded, and again after each pass of the compiler.
func (b *Builder) Dump(w io.Writer) {
	b.show = func(pass string, p *ir.Program) { _, _ = fmt.Fprintf(w, "After %s:\n%s\n", pass, p) }
}

// Err returns the builder's first error. [Run] returns it too, so a caller need not ask.
func (b *Builder) Err() error { return b.code.Program.Err() }

// Reject makes the program invalid, for a mistake in the code that is being recorded.
func (b *Builder) Reject(why string) { b.code.Misuse(why) }

// Len returns how many instructions have been recorded.
func (b *Builder) Len() int { return b.code.Len() }

func (b *Builder) op(op ir.Op, n int, args ...Value) Value { return b.code.Apply(op, n, args...) }

// Const returns a constant.
func (b *Builder) Const(c float64) Value { return b.code.Const(c) }

// Word returns the constant that has these bits.
func (b *Builder) Word(bits uint64) Value { return b.code.Word(bits) }

// Known returns the value of a constant, and whether v is one.
func (b *Builder) Known(v Value) (float64, bool) { return b.code.Known(v) }

// Is reports whether v is known to be c.
func (b *Builder) Is(v Value, c float64) bool { return b.code.Is(v, c) }

func choose[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}
