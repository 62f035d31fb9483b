package formula

import (
	"slices"

	"github.com/mote/mote/kernels/lanes"
)

// line is an instruction of a traced function, or one of its inputs.
type line struct {
	lanes.Instruction
	args  []*line
	input *term // if it is one
	data  bool  // it depends on no parameter
}

func inputLine(t *term) *line { return &line{input: t, data: t.isData()} }

func constantLine(x float64) *line { return inputLine(number(x)) }

// trace lists the instructions of a function's value and then of its derivative by each arg.
// It returns nil for a function that is not straight-line code.
func trace(op laneFunction, args []*term) (results []*line) {
	const free, known, output = 0, 1, 2
	b, n := lanes.NewBuilder(1, true), len(args)
	rows := [...]lanes.Array{free: b.Read(free, 1, n), known: b.Read(known, 1, n)}
	y, gradient := b.Gradient(rows[free], func(t *lanes.Total) {
		x := make([]value, n)
		for k, arg := range args {
			switch {
			case !arg.isData():
				x[k] = rows[free].Get(lanes.I(k))
			case arg.size() > 1:
				x[k] = rows[known].Get(lanes.I(k))
			default:
				x[k] = b.Const(arg.values[0])
			}
		}
		defer b.PromiseFiniteBranches()()
		t.Term(op(b, x...))
	})
	b.Write(output, b.Scalar(y))
	b.Write(output+1, gradient)

	code, memory := b.Finish().Code, map[int]*line{}
	lines := make([]*line, len(code))
	for i, in := range code {
		l := &line{Instruction: in, data: true}
		for _, arg := range in.Inputs() {
			l.args, l.data = append(l.args, lines[arg]), l.data && lines[arg].data
		}
		switch lines[i] = l; in.Op {
		case lanes.OpRead:
			for k, arg := range args {
				memory[in.At.Offset+k] = inputLine(arg)
			}
		case lanes.OpLoad:
			lines[i] = memory[in.At.Offset]
		case lanes.OpStore:
			memory[in.At.Offset] = l.args[0]
		case lanes.OpWrite:
			for k := range in.N {
				results = append(results, memory[in.At.Offset+k])
			}
		default:
			if instructions[in.Op] == nil {
				return nil
			}
		}
	}
	return results
}

// visit calls f once for each line that some lines are made from, themselves included. It goes
// on to a line's args if f returns true.
func visit(lines []*line, f func(*line) bool) {
	seen := map[*line]bool{}
	var walk func([]*line)
	walk = func(lines []*line) {
		for _, l := range lines {
			if !seen[l] {
				if seen[l] = true; f(l) {
					walk(l.args)
				}
			}
		}
	}
	walk(lines)
}

// replay records lines in a program, in which the terms have the values x.
type replay struct {
	b     *builder
	terms []*term
	x     []value
	done  map[*line]value
}

func (r replay) of(l *line) value {
	if l.input != nil {
		return r.x[slices.Index(r.terms, l.input)]
	}
	if _, ok := r.done[l]; !ok {
		var x [4]value
		for k, arg := range l.args {
			x[k] = r.of(arg)
		}
		r.done[l] = instructions[l.Op](r.b, l, x)
	}
	return r.done[l]
}

type instruction func(b *builder, l *line, x [4]value) value

func ofTwo(f func(b *builder, x, y value) value) instruction {
	return func(b *builder, _ *line, x [4]value) value { return f(b, x[0], x[1]) }
}

var instructions = map[lanes.Op]instruction{
	lanes.OpAdd: ofTwo((*builder).Add), lanes.OpSub: ofTwo((*builder).Sub), lanes.OpMul: ofTwo((*builder).Mul), lanes.OpDiv: ofTwo((*builder).Div),
	lanes.OpMin: ofTwo((*builder).Min), lanes.OpMax: ofTwo((*builder).Max), lanes.OpAnd: ofTwo((*builder).And), lanes.OpOr: ofTwo((*builder).Or),
	lanes.OpXor: ofTwo((*builder).Xor), lanes.OpAddWords: ofTwo((*builder).AddWords), lanes.OpMulWords: ofTwo((*builder).MulWords),

	lanes.OpConst:      func(b *builder, l *line, _ [4]value) value { return b.Word(l.Bits) },
	lanes.OpMulAdd:     func(b *builder, _ *line, x [4]value) value { return b.MulAdd(x[0], x[1], x[2]) },
	lanes.OpMulSub:     func(b *builder, _ *line, x [4]value) value { return b.MulSub(x[0], x[1], x[2]) },
	lanes.OpSqrt:       func(b *builder, _ *line, x [4]value) value { return b.Sqrt(x[0]) },
	lanes.OpFloor:      func(b *builder, _ *line, x [4]value) value { return b.Floor(x[0]) },
	lanes.OpShiftLeft:  func(b *builder, l *line, x [4]value) value { return b.ShiftLeft(x[0], l.N) },
	lanes.OpShiftRight: func(b *builder, l *line, x [4]value) value { return b.ShiftRight(x[0], l.N) },
	lanes.OpSelect: func(b *builder, l *line, x [4]value) value {
		return b.Select(lanes.Test{X: x[0], Compare: lanes.Compare(l.N), Y: x[1]}, x[2], x[3])
	},
}
