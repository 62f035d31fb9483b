package lanes

import (
	"errors"
	"fmt"
	"math"
)

// ErrNoGradient is wrapped by the error of a program that [Builder.Gradient] cannot differentiate.
var ErrNoGradient = errors.New("the program cannot be differentiated")

// Err returns the builder's first error. [Run] returns it too, so a caller need not ask.
func (b *Builder) Err() error { return b.program.err }

// Err returns the first error of the program's builder.
func (p *Program) Err() error { return p.err }

// misuse keeps the first error. Recording goes on, but what it records is never run.
func (b *Builder) misuse(what string) {
	if b.program.err == nil {
		b.program.err = errors.New("the lane program is invalid: " + what)
	}
}

// refuse is [Builder.misuse] for a valid program whose gradient cannot be found.
func (b *Builder) refuse(why string) {
	if b.program.err == nil {
		b.program.err = fmt.Errorf("%w: %s", ErrNoGradient, why)
	}
}

// writeOnlyNaN gives a program that has an error code that writes NaN to all its streams,
// so that nothing that steps it without [Run] can take its results for numbers.
func (p *Program) writeOnlyNaN() {
	b := NewBuilder(1, false)
	for i, slot := range p.Slots {
		if slot.Written {
			b.Write(i, b.Vector(slot.Dim, func(Index) Value { return b.Const(math.NaN()) }))
		}
	}
	substitute := b.Finish()
	p.Code, p.Memory = substitute.Code, max(p.Memory, substitute.Memory)
}
