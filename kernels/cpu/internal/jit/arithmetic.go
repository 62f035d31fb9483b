package jit

import (
	"slices"

	"github.com/mote/mote/internal/ir"
)

// arithmetic translates a line that computes a value from its arguments.
func (t *translator) arithmetic(line int32, in *node) {
	switch {
	case in.Op == ir.OpShiftLeft, in.Op == ir.OpShiftRight:
		x := t.inRegister(in.Args[0])
		t.shift(in.Op, t.result(line, in.Inputs()), x, in.N)
	case in.arity == 1:
		x := t.anywhere(in.Args[0])
		t.compute(in.Op, t.result(line, in.Inputs()), 0, x)
	case fuses(in.Op):
		t.fusedProduct(line, in)
	case in.Op == ir.OpSelect:
		t.selectOne(line, in)
	case in.inner != 0:
		t.threeWayLogic(line, in)
	case t.avx512 != nil && t.feedsMaximum(line):
		t.addOnMultipliers(line, in)
	default:
		x, y := t.operands(in)
		t.compute(in.Op, t.result(line, in.Inputs()), x, y)
	}
}

func fuses(op ir.Op) bool { return op == ir.OpMulAdd || op == ir.OpMulSub }

// commutes reports whether the first two arguments may be swapped.
func commutes(op ir.Op) bool {
	return op == ir.OpAdd || op == ir.OpMul || op == ir.OpAddWords || op == ir.OpMulWords || fuses(op) || logical(op)
}

// scales reports whether a line multiplies what varies by what does not.
func (t *translator) scales(in *node) bool {
	return (fuses(in.Op) || in.Op == ir.OpMul || in.Op == ir.OpMulWords) && t.code[in.Args[0]].varies != t.code[in.Args[1]].varies
}

// onlyScales reports whether a value is never more than a factor in such a line.
func (t *translator) onlyScales(v int32) bool {
	return !slices.ContainsFunc(t.uses.of(int(v)), func(line int32) bool {
		in := &t.code[line]
		return !t.scales(in) || slices.Contains(in.Inputs()[2:], v)
	})
}

// operands returns a line's first two arguments, in the order that suits the encoder if they commute.
func (t *translator) operands(in *node) (x int, y operand) {
	a, b := in.Args[0], in.Args[1]
	byElement := t.byElement && t.scales(in)
	// Where both are in memory, the one to load is the one that is needed again.
	loadsB := t.values[a].register == nowhere && (t.values[b].register != nowhere || t.nextUse(b) <= t.nextUse(a))
	if byElement && t.code[b].varies || !byElement && commutes(in.Op) && loadsB {
		a, b = b, a
	}
	x, y = t.inRegister(a), t.anywhere(b)
	y.broadcast = y.broadcast || byElement
	return x, y
}

// result returns a register for the line's value, which may be that of the last of some arguments to die here.
func (t *translator) result(line int32, args []int32) int {
	if r := t.values[line].pinned; r != 0 {
		return t.hold(int(r), line)
	}
	for _, arg := range slices.Backward(args) {
		if t.reusable(arg) {
			return t.hold(int(t.values[arg].register), line)
		}
	}
	return t.take(line)
}

// fusedProduct overwrites an argument that dies here, or else a copy of the addend.
func (t *translator) fusedProduct(line int32, in *node) {
	x, y := t.operands(in)
	args, third := in.Inputs(), in.Args[2]
	addend := t.place(third)
	if !t.overwritesFactors || t.values[line].pinned == 0 && !t.reusable(args[0]) && !t.reusable(args[1]) {
		args = args[2:]
	} else if addend = t.anywhere(third); addend.memory && y.memory {
		addend = register(t.inRegister(third))
	}
	t.multiplyAdd(in.Op, t.result(line, args), x, y, addend)
}

func (t *translator) selectOne(line int32, in *node) {
	test := comparison{in.Args[0], in.Args[1], ir.Compare(in.N), true}
	mask := slices.Index(t.compared, test)
	if mask < 0 {
		mask = int(in.part) % t.masks
		t.compare(mask, t.inRegister(test.x), test.how, t.anywhere(test.y))
		t.compared[mask] = test
	}
	no, yes := t.inRegister(in.Args[3]), t.anywhere(in.Args[2])
	t.blend(mask, t.result(line, in.Inputs()), no, yes)
}
