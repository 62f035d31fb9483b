package jit

import (
	"math"
	"unsafe"

	"github.com/mote/mote/kernels/lanes"
)

// interpreter keeps each instruction's value in the frame.
func interpreter(p *lanes.Program, l layout) *code {
	first := l.end
	l.end += len(p.Code)
	return &code{layout: l, run: func(m *Machine) {
		for range m.words[stepsWord] {
			m.interpret(m.frame[first*m.Lanes:])
			for i := range len(p.Slots) * m.Lanes {
				m.words[m.cursors*m.Lanes+i] += m.words[m.advances*m.Lanes+i]
			}
		}
	}}
}

func (m *Machine) interpret(values []float64) {
	var counters, tops [lanes.MaxDepth]int
	code, w, depth := m.program.Code, m.Lanes, -1
	for line := 0; line < len(code); line++ {
		in := &code[line]
		y, a, b := values[line*w:][:w], values[int(in.Args[0])*w:][:w], values[int(in.Args[1])*w:][:w]
		c, d := values[int(in.Args[2])*w:][:w], values[int(in.Args[3])*w:][:w]
		at := in.At.Offset
		for i := 0; i <= depth; i++ {
			at += in.At.Strides[i] * counters[i]
		}
		switch in.Op {
		case lanes.OpParam:
			for lane := range y {
				y[lane] = m.program.Tables[m.models[lane]][at]
			}
		case lanes.OpLoad:
			copy(y, m.frame[(m.memory+at)*w:])
		case lanes.OpStore:
			copy(m.frame[(m.memory+at)*w:], a)
		case lanes.OpCarry:
			copy(y, a)
		case lanes.OpNext:
			copy(a, b)
		case lanes.OpRead, lanes.OpWrite, lanes.OpLookup:
			m.moveRows(in, a)
		case lanes.OpLoop:
			depth++
			counters[depth], tops[depth] = 0, line
		case lanes.OpEnd:
			if counters[depth]++; counters[depth] < code[tops[depth]].N {
				line = tops[depth]
			} else {
				depth--
			}
		case lanes.OpMulAdd: // the commonest skips Evaluate's switch
			for lane := range y {
				y[lane] = math.FMA(a[lane], b[lane], c[lane])
			}
		default:
			for lane := range y {
				y[lane] = in.Evaluate(a[lane], b[lane], c[lane], d[lane])
			}
		}
	}
}

func (m *Machine) moveRows(in *lanes.Instruction, tableRows []float64) {
	for lane := range m.Lanes {
		var row []float64
		if in.Op == lanes.OpLookup {
			row = m.program.Tables[m.models[lane]][in.Slot+int(tableRows[lane])*in.N:][:in.N]
		} else {
			row = unsafe.Slice(*(**float64)(unsafe.Pointer(&m.words[(m.cursors+in.Slot)*m.Lanes+lane])), in.N)
		}
		for i := range row {
			if word := &m.frame[(m.memory+in.At.Offset+i)*m.Lanes+lane]; in.Op == lanes.OpWrite {
				row[i] = *word
			} else {
				*word = row[i]
			}
		}
	}
}
