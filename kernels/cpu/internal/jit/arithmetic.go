package jit

import (
	"slices"

	"github.com/mote/mote/kernels/lanes"
)

// arithmetic translates a line that computes a value from its arguments.
func (t *translator) arithmetic(line int, in *node) {
	a, b := int(in.Args[0]), int(in.Args[1])
	switch in.Op {
	case lanes.OpFloor, lanes.OpSqrt:
		x := t.anywhere(a)
		t.compute(in.Op, t.result(line, in), 0, x)
	case lanes.OpShiftLeft, lanes.OpShiftRight:
		x := t.inRegister(a)
		t.shift(in.Op, t.result(line, in), x, in.N)
	case lanes.OpMulAdd, lanes.OpMulSub:
		t.multiplyAdd(line, in)
	case lanes.OpSelect:
		t.selectOne(line, in)
	case lanes.OpAdd:
		if uses := t.values[line].uses; t.avx512 != nil && len(uses) == 1 && t.code[uses[0]].Op == lanes.OpMax {
			t.addOnMultipliers(line, a, b)
			break
		}
		fallthrough
	default:
		x, y := t.operands(in)
		t.compute(in.Op, t.result(line, in), x, y)
	}
}

func multiplies(op lanes.Op) bool {
	return op == lanes.OpMul || op == lanes.OpMulAdd || op == lanes.OpMulSub || op == lanes.OpMulWords
}

// operands returns a line's first two arguments, in the order that suits the encoder if they commute.
func (t *translator) operands(in *node) (x int, y operand) {
	a, b := int(in.Args[0]), int(in.Args[1])
	byElement := t.byElement && multiplies(in.Op) && t.code[a].varies != t.code[b].varies
	commutes := in.Op != lanes.OpSub && in.Op != lanes.OpDiv && in.Op != lanes.OpMin && in.Op != lanes.OpMax
	if byElement && t.code[b].varies || !byElement && commutes && t.values[a].register == nowhere {
		a, b = b, a
	}
	x, y = t.inRegister(a), t.anywhere(b)
	y.broadcast = y.broadcast || byElement
	return x, y
}

// onlyMultiplies reports whether a value is never more than a factor of what varies.
func (t *translator) onlyMultiplies(v int) bool {
	return !slices.ContainsFunc(t.values[v].uses, func(line int32) bool {
		in := &t.code[line]
		factor := multiplies(in.Op) && t.code[in.Args[0]].varies != t.code[in.Args[1]].varies && !slices.Contains(in.Inputs()[2:], int32(v))
		return !factor && in.Op != lanes.OpEnd
	})
}

// result returns a register for the line's value, which may be that of an argument that dies here.
func (t *translator) result(line int, in *node) int {
	args := in.Inputs()
	for i := range args {
		if in.Op == lanes.OpSelect { // the last are those that a blend may have to overwrite
			i = len(args) - 1 - i
		}
		if t.reusable(int(args[i])) {
			t.hold(t.values[args[i]].register, line)
			return t.values[line].register
		}
	}
	return t.take(line)
}

func (t *translator) reusable(v int) bool { return t.values[v].register != nowhere && t.diesHere(v) }

// multiplyAdd overwrites its addend, so it starts from a copy unless that dies here.
func (t *translator) multiplyAdd(line int, in *node) {
	x, y := t.operands(in)
	addend := int(in.Args[2])
	if from := t.place(addend); t.reusable(addend) {
		t.hold(from.register, line)
	} else {
		t.move(t.take(line), from)
	}
	t.compute(in.Op, t.values[line].register, x, y)
}

func (t *translator) selectOne(line int, in *node) {
	mask := int(in.part) % t.masks
	if test := (comparison{in.Args[0], in.Args[1], lanes.Compare(in.N), true}); !slices.Contains(t.compared, test) {
		t.compare(mask, t.inRegister(int(test.x)), test.how, t.anywhere(int(test.y)))
		t.compared[mask] = test
	} else {
		mask = slices.Index(t.compared, test)
	}
	no, yes := t.inRegister(int(in.Args[3])), t.anywhere(int(in.Args[2]))
	t.blend(mask, t.result(line, in), no, yes)
}
