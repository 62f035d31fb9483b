package jit

import (
	"math"
	"slices"
	"unsafe"

	"github.com/mote/mote/kernels/lanes"
)

// interpreter keeps each instruction's value in the frame.
func interpreter(p *lanes.Program, l layout) *code {
	first, partners, open := l.reserve(len(p.Code)*l.Lanes), make([]int, len(p.Code)), []int(nil)
	for i, in := range p.Code {
		if in.Op.Opens() {
			open = append(open, i)
		} else if in.Op == lanes.OpEnd {
			partners[i], partners[open[len(open)-1]], open = open[len(open)-1], i, open[:len(open)-1]
		}
	}
	return &code{layout: l, constants: func([]float64) {}, run: func(m *Machine) {
		for ; m.words[stepsWord] > 0; m.words[stepsWord]-- {
			if m.interpret(m.frame[first:], partners); m.scan != nil {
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
	var counters [lanes.MaxDepth]int
	code, w, depth := m.program.Code, m.Lanes, -1
	going := func(loop *lanes.Instruction) bool {
		return loop.Op != lanes.OpWhile || slices.ContainsFunc(values[int(loop.Args[0])*w:][:w], func(guard float64) bool { return guard != 0 })
	}
	from := m.resume
	m.scan, m.resume = nil, 0
	for i := from; i < len(code); i++ {
		in := &code[i]
		y, a, b := values[i*w:][:w], values[int(in.Args[0])*w:][:w], values[int(in.Args[1])*w:][:w]
		c, d := values[int(in.Args[2])*w:][:w], values[int(in.Args[3])*w:][:w]
		at := in.At.Offset
		for d := 0; d <= depth; d++ {
			at += in.At.Strides[d] * counters[d]
		}
		if in.At.Indirect != 0 {
			at += in.At.Indirect * int(values[int(in.Via())*w])
		}
		switch in.Op {
		case lanes.OpParam:
			for lane := range y {
				y[lane] = m.table(lane)[at]
			}
		case lanes.OpCount:
			for lane := range y {
				y[lane] = float64(counters[in.N])
			}
		case lanes.OpLoad:
			copy(y, m.frame[m.memory+at*w:])
		case lanes.OpStore:
			copy(m.frame[m.memory+at*w:], a)
		case lanes.OpCarry:
			copy(y, a)
		case lanes.OpNext:
			copy(a, b)
		case lanes.OpAdvance:
			copy(m.frame[movingVector:], a)
		case lanes.OpRead, lanes.OpWrite, lanes.OpLookup:
			m.moveRows(in, a)
		case lanes.OpMember:
			copy(y, m.frame[memberVector:])
		case lanes.OpPeek, lanes.OpPoke:
			for lane := range y {
				if word := m.team.word(at+int(math.Float64bits(b[lane])), int(math.Float64bits(a[lane]))); in.Op == lanes.OpPeek {
					y[lane] = *word
				} else {
					*word = c[lane]
				}
			}
		case lanes.OpScan:
			m.scan, m.resume = in, i+1
			return
		case lanes.OpCall:
			m.callGo(in)
		case lanes.OpLoop, lanes.OpAcross, lanes.OpWhile:
			if going(in) {
				depth++
				counters[depth] = 0
			} else {
				i = partners[i]
			}
		case lanes.OpEnd:
			if counters[depth]++; counters[depth] < code[partners[i]].N && going(&code[partners[i]]) {
				i = partners[i]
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
	cursor := func(lane, words int) []float64 {
		return unsafe.Slice(*(**float64)(unsafe.Pointer(&m.words[m.cursors+in.Slot*mostLanes+lane])), words)
	}
	for lane := range m.Lanes {
		row, step := []float64(nil), 1
		switch {
		case in.Op == lanes.OpLookup:
			row = m.table(lane)[in.Slot+int(tableRows[lane])*in.N:]
		case m.Packs(in.Slot):
			row, step = cursor(0, in.N*m.Lanes)[lane:], m.Lanes
		default:
			row = cursor(lane, in.N)
		}
		for i := range in.N {
			if word := m.word(in.At.Offset+i, lane); in.Op == lanes.OpWrite {
				row[i*step] = *word
			} else {
				*word = row[i*step]
			}
		}
	}
}

// table gives a lane that has yet to begin the first model's.
func (m *Machine) table(lane int) []float64 { return m.program.Tables[max(m.models[lane], 0)] }
