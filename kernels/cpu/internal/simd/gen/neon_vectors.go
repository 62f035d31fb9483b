package main

import (
	"fmt"
	"math"
	"slices"
)

const registerLanes, registerBytes = 4, 16

// These are the forms of NEON's Vec.
type (
	// vector is one register or several.
	vector []*register
	// constant is the bits of each lane.
	constant uint32
	// element is one lane of a register, which stands for a vector that is full of it.
	element struct {
		*register
		lane int
	}
)

// each returns a new vector, whose registers fill emits in turn.
func (n *neon) each(fill func(r *register, part int)) (v vector) {
	for part := range n.parts {
		v = append(v, &register{vector: true})
		fill(v[part], part)
	}
	return v
}

func (n *neon) fresh() vector { return n.each(func(*register, int) {}) }

func (n *neon) registers(v Vec) vector {
	c, ok := v.(constant)
	if !ok {
		return v.(vector)
	}
	return slices.Repeat(vector{n.hold(c, func() *register { return n.loadConstant(&register{vector: true}, c) })}, n.parts)
}

// encode emits an instruction that Go's assembler lacks.
func (n *neon) encode(word uint32, text string, dst *register, reads ...*register) {
	n.add(instruction{word: word, text: text, writes: vector{dst}, reads: reads})
}

func (n *neon) Const(c float64) Vec { return constant(math.Float32bits(float32(c))) }

func (n *neon) FloatArg(name string) Vec {
	return slices.Repeat(vector{n.hold(name, func() *register {
		r := n.write(&register{vector: true}, "FMOVS "+n.arguments[name]+", F{0}")
		return n.write(r, "VDUP V{1}.S[0], V{0}.S4", r)
	})}, n.parts)
}

func (n *neon) Zero() Vec {
	return n.each(func(r *register, _ int) { n.encode(0x6f00e400, "movi v{0}.2d, #0", r) })
}

func (n *neon) Copy(v Vec) Vec {
	return n.each(func(r *register, part int) { n.move(r, n.registers(v)[part]) })
}

func (n *neon) unary(word uint32, text string, v Vec) vector {
	return n.each(func(r *register, part int) { n.encode(word, text, r, n.registers(v)[part]) })
}

func (n *neon) Sqrt(v Vec) Vec  { return n.unary(0x6ea1f800, "fsqrt v{0}.4s, v{1}.4s", v) }
func (n *neon) Round(v Vec) Vec { return n.unary(0x4e218800, "frintn v{0}.4s, v{1}.4s", v) }

var neonOps = map[Op]struct {
	word uint32
	name string
}{
	Add: {0x4e20d400, "fadd"}, Sub: {0x4ea0d400, "fsub"}, Mul: {0x6e20dc00, "fmul"}, Div: {0x6e20fc00, "fdiv"},
	Min: {0x4ea0f400, "fmin"}, Max: {0x4e20f400, "fmax"}, WordAdd: {0x4ea08400, "add"}, WordMul: {0x4ea09c00, "mul"},
}

func (n *neon) Do(op Op, a, b Vec) Vec {
	v := n.fresh()
	n.binary(op, v, n.registers(a), b)
	return v
}

func (n *neon) Update(op Op, dst, b Vec) { n.binary(op, dst.(vector), dst.(vector), b) }

func (n *neon) binary(op Op, dst, a vector, b Vec) {
	if op == Ldexp { // as a fixed-point number, b lands on the exponent
		op, b = WordAdd, n.unary(0x4f29fc00, "fcvtzs v{0}.4s, v{1}.4s, #23", b)
	}
	for part, r := range dst {
		switch op {
		case WordShiftRight:
			n.write(r, fmt.Sprintf("VUSHR $%d, V{1}.S4, V{0}.S4", b.(constant)), a[part])
		case WordXor:
			n.write(r, "VEOR V{2}.B16, V{1}.B16, V{0}.B16", a[part], n.registers(b)[part])
		default:
			n.encode(neonOps[op].word, neonOps[op].name+" v{0}.4s, v{1}.4s, v{2}.4s", r, a[part], n.registers(b)[part])
		}
	}
}

func (n *neon) AddProduct(dst, a, b Vec) {
	for part, r := range dst.(vector) {
		if e, ok := a.(element); ok {
			word := 0x4f801000 | e.lane%2<<21 | e.lane/2<<11
			n.encode(uint32(word), fmt.Sprintf("fmla v{0}.4s, v{1}.4s, v{2}.s[%d]", e.lane), r, n.registers(b)[part], e.register, r)
		} else {
			n.write(r, "VFMLA V{2}.S4, V{1}.S4, V{0}.S4", n.registers(a)[part], n.registers(b)[part], r)
		}
	}
}

// MulAdd must copy the addend, since FMLA overwrites it. A constant is loaded afresh,
// which takes nothing from the arithmetic pipes.
func (n *neon) MulAdd(a, b, c Vec) Vec {
	return n.each(func(r *register, part int) {
		if number, ok := c.(constant); ok {
			n.loadConstant(r, number)
		} else {
			n.move(r, c.(vector)[part])
		}
		n.write(r, "VFMLA V{2}.S4, V{1}.S4, V{0}.S4", n.registers(a)[part], n.registers(b)[part], r)
	})
}

func (n *neon) Zip(a, b Vec) (low, high Vec) {
	var both vector
	for part := range n.parts {
		for _, name := range []string{"VZIP1", "VZIP2"} {
			both = append(both, n.write(&register{vector: true}, name+" V{2}.S4, V{1}.S4, V{0}.S4", a.(vector)[part], b.(vector)[part]))
		}
	}
	return both[:n.parts], both[n.parts:]
}
