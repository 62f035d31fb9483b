package ir

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// Pass turns a program into another that computes the same.
type Pass struct {
	Name   string
	needed func(e *Emitter) bool
	run    func(e *Emitter) *Emitter
}

// Passes is the compiler, in order. The emitter folds, numbers values and hoists in each, and [Emitter.Finish] prunes.
var Passes = []Pass{
	{"differentiate", func(e *Emitter) bool { return e.used[OpDerive] }, differentiate},
	{"vectorise", func(e *Emitter) bool { return e.used[OpSum] || e.used[OpTile] }, vectorise},
	{"unroll", func(e *Emitter) bool { return e.short }, unroll},
}

// Finish runs the passes and returns the program. Unless it is nil, show gets the program as it was recorded and after each pass.
func (e *Emitter) Finish(show func(pass string, p *Program)) *Program {
	p := e.Program
	done := func(pass string) {
		if show != nil && p.err == nil {
			p.code = e.flatten(nil)
			show(pass, p)
		}
	}
	done("record")
	for _, pass := range Passes {
		if p.err == nil && pass.needed(e) {
			next := pass.run(e)
			e.release()
			e = next
			done(pass.Name)
		}
	}
	if p.Memory > MaxWords || len(p.Tables[0]) > 8*MaxWords {
		e.Fail(fmt.Errorf("the model is too large: it may work on %d numbers, and hold %d", MaxWords, 8*MaxWords))
	}
	if p.err != nil {
		e = onlyNaN(p)
	}
	lines := NewEmitter(p) // Only its storage is used.
	lines.code = e.flatten(lines.code)
	p.code = prune(lines.code, p)
	lines.release()
	e.release()
	if p.Wide {
		serialiseClashes(p.code)
		for model, table := range p.Tables {
			p.Tables[model] = append(table, make([]float64, Together)...) // Part of a vector reads a whole one.
		}
	}
	p.findCost()
	if show != nil {
		show("prune", p)
	}
	return p
}

// onlyNaN is the code of a program that has an error, so that nothing that steps it can take its results for numbers.
func onlyNaN(p *Program) *Emitter {
	e := NewEmitter(p)
	p.Memory = slices.Max(append([]int{0}, p.State...)) + 1
	for i, slot := range p.Slots {
		if slot.Written {
			row := e.Allocate(slot.Dim)
			e.eachWord(row, func(j Index) { e.store(row, j, e.Const(math.NaN())) })
			e.Emit(Instruction{Op: OpWrite, N: slot.Dim, Slot: i, Of: row}, I(row.First))
		}
	}
	return e
}

// flatten returns the tree as lines, in which a loop is its carries, its head, its body, an OpNext for each carry, and OpEnd.
func (e *Emitter) flatten(room []Instruction) []Instruction {
	code, lines := slices.Grow(room, len(e.code)), make([]Value, len(e.code))
	add := func(in *Instruction) Value {
		code = append(code, *in)
		args := code[len(code)-1].Inputs()
		for i, arg := range args {
			args[i] = lines[arg]
		}
		return Value(len(code) - 1)
	}
	var scope func(s *Scope)
	scope = func(s *Scope) {
		for _, v := range s.lines {
			switch in, body := &e.code[v], e.notes[v].body; {
			case in.Op.Opens():
				for i, carry := range body.carries {
					lines[carry] = add(&e.code[carry])
					lines[body.results[i]] = lines[carry]
				}
				add(in)
				scope(body)
				for i, carry := range body.carries {
					add(&Instruction{Op: OpNext, Args: [4]Value{carry, body.next[i]}})
				}
				add(&Instruction{Op: OpEnd})
			case in.Op != OpResult && !e.notes[v].dead:
				lines[v] = add(in)
			}
		}
	}
	scope(e.scopes[0])
	return code
}

// String lists the program's code.
func (p *Program) String() string {
	var text strings.Builder
	depth := 0
	for line := range p.code {
		in := &p.code[line]
		if in.Op == OpEnd {
			depth--
		}
		fmt.Fprintf(&text, "%-6s%s%s\n", fmt.Sprint("v", line), strings.Repeat("  ", depth), in)
		if in.Op.Opens() {
			depth++
		}
	}
	return text.String()
}

func (in *Instruction) String() string {
	words := []string{in.Op.String()}
	for _, arg := range in.Args[:ops[in.Op].arity] {
		words = append(words, fmt.Sprint("v", arg))
	}
	switch {
	case in.Op == OpConst:
		words = append(words, fmt.Sprint(math.Float64frombits(in.Bits)))
	case in.Op == OpParam || in.Op == OpTile || in.Of.Len > 0:
		words = append(words, "["+in.Where()+"]")
	}
	if in.N != 0 {
		words = append(words, fmt.Sprint("n=", in.N))
	}
	return strings.Join(words, " ")
}

// Where returns the address as an expression in C, in which i0 is the outermost counter and v0 the first line.
func (in *Instruction) Where() string { return fmt.Sprint(in.At.Offset) + in.Terms() }

// Terms returns what follows the offset in [Instruction.Where].
func (in *Instruction) Terms() (where string) {
	for d, stride := range in.At.Strides {
		if stride != 0 {
			where += fmt.Sprintf(" + %d * i%d", stride, d)
		}
	}
	if in.At.Indirect != 0 {
		where += fmt.Sprintf(" + %d * int(v%d)", in.At.Indirect, in.Via())
	}
	return where
}
