package jit

import (
	"math"
	"slices"
	"unsafe"

	"github.com/mote/mote/internal/ir"
	"github.com/mote/mote/kernels/lanes"
)

// interpreter keeps each instruction's value in the frame.
func interpreter(p *lanes.Program, l layout) *code {
	first, partners, open := l.reserve(p.Len()*l.Lanes), make([]int, p.Len()), []int(nil)
	for i, in := range ir.Code(p) {
		if in.Op.Opens() {
			open = append(open, i)
		} else if in.Op == ir.OpEnd {
			partners[i], partners[open[len(open)-1]], open = open[len(open)-1], i, open[:len(open)-1]
		}
	}
	return &code{layout: l, constants: func([]float64) {}, run: func(m *Machine) {
		for ; m.words[stepsWord] > 0; m.words[stepsWord]-- {
			m.interpret(m.frame[first:], partners)
			if m.scan != nil {
				return
			}
			for lane, moving := range m.words[movingVector:][:m.Lanes] {
				for slot := range p.Slots {
					m.words[m.cursors+slot*mostLanes+lane] += m.words[m.advances+slot*mostLanes+lane] & moving
				}
				if p.Paced && moving != 0 {
					m.frame[leftVector+lane]--
				}
			}
			if p.Paced && slices.Contains(m.frame[leftVector:][:m.Lanes], 0) {
				return
			}
		}
	}}
}

// interpret runs a step, or up to a scan. partners pairs the two ends of each loop.
func (m *Machine) interpret(values []float64, partners []int) {
	counters := make([]int, 0, ir.Strided)
	code, w := ir.Code(m.program), m.Lanes
	takes := func(loop *ir.Instruction, turn int) bool {
		switch bound := values[int(loop.Args[0])*w:][:w]; loop.Op {
		case ir.OpWhile:
			return turn < loop.N && slices.ContainsFunc(bound, func(guard float64) bool { return guard != 0 })
		case ir.OpUpTo:
			return float64(turn) < bound[0]
		}
		return turn < loop.N
	}
	from := m.resume
	m.scan, m.resume = nil, 0
	for i := from; i < len(code); i++ {
		in := &code[i]
		y, a, b := values[i*w:][:w], values[int(in.Args[0])*w:][:w], values[int(in.Args[1])*w:][:w]
		c, d := values[int(in.Args[2])*w:][:w], values[int(in.Args[3])*w:][:w]
		at := in.At.Offset
		for depth, turn := range counters[:min(len(counters), ir.Strided)] {
			at += in.At.Strides[depth] * turn
		}
		if in.At.Indirect != 0 {
			at += in.At.Indirect * int(values[int(in.Via())*w])
		}
		switch in.Op {
		case ir.OpParam:
			for lane := range y {
				y[lane] = m.table(lane)[at]
			}
		case ir.OpCount:
			for lane := range y {
				y[lane] = float64(counters[in.N])
			}
		case ir.OpLoad:
			copy(y, m.frame[m.memory+at*w:])
		case ir.OpStore:
			copy(m.frame[m.memory+at*w:], a)
		case ir.OpCarry:
			copy(y, a)
		case ir.OpNext:
			copy(a, b)
		case ir.OpAdvance:
			copy(m.frame[movingVector:], a)
		case ir.OpRead, ir.OpWrite, ir.OpLookup:
			m.moveRows(in, a)
		case ir.OpMember:
			copy(y, m.frame[memberVector:])
		case ir.OpGather, ir.OpScatter:
			for lane := range y {
				word := m.team.word(at+int(math.Float64bits(b[lane])), int(math.Float64bits(a[lane])))
				if in.Op == ir.OpGather {
					y[lane] = *word
				} else {
					*word = c[lane]
				}
			}
		case ir.OpScan:
			m.scan, m.resume = in, i+1
			return
		case ir.OpCall:
			m.callGo(in)
		case ir.OpLoop, ir.OpAcross, ir.OpWhile, ir.OpUpTo:
			if takes(in, 0) {
				counters = append(counters, 0)
			} else {
				i = partners[i]
			}
		case ir.OpEnd:
			depth := len(counters) - 1
			counters[depth]++
			if takes(&code[partners[i]], counters[depth]) {
				i = partners[i]
			} else {
				counters = counters[:depth]
			}
		case ir.OpMulAdd: // the commonest skips Evaluate's switch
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

func (m *Machine) moveRows(in *ir.Instruction, tableRows []float64) {
	cursor := func(lane, words int) []float64 {
		return unsafe.Slice(*(**float64)(unsafe.Pointer(&m.words[m.cursors+in.Slot*mostLanes+lane])), words)
	}
	for lane := range m.Lanes {
		row, step := []float64(nil), 1
		switch {
		case in.Op == ir.OpLookup:
			row = m.table(lane)[in.Slot+int(tableRows[lane])*in.N:]
		case m.Packs(in.Slot):
			row, step = cursor(0, in.N*m.Lanes)[lane:], m.Lanes
		default:
			row = cursor(lane, in.N)
		}
		for i := range in.N {
			word := m.word(in.At.Offset+i, lane)
			if in.Op == ir.OpWrite {
				row[i*step] = *word
			} else {
				*word = row[i*step]
			}
		}
	}
}

// table gives a lane that has yet to begin the first model's.
func (m *Machine) table(lane int) []float64 { return m.program.Tables[max(m.models[lane], 0)] }
