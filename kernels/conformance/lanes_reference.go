package conformance

import (
	"math"
	"slices"

	"github.com/mote/mote/kernels/lanes"
)

// runLane is the reference for lane programs.
func runLane(job lanes.Job, lane int) {
	n, dim := job.Lengths[lane], job.Slots()[laneInput].Dim
	streams := [][]float64{laneTape: make([]float64, n*dim), laneOutput: nil}
	for _, slot := range []int{laneInput, laneOutput} {
		streams[slot] = job.Streams[slot].Values[job.Streams[slot].Starts[lane]*dim:]
	}
	for _, pass := range job.Passes {
		p := pass.Program
		l := &laneReference{p, p.Tables[job.Model(lane)], slices.Repeat([]float64{math.NaN()}, p.Memory), make([]float64, len(p.Code)), streams, 0, 1}
		for i, word := range p.State {
			l.memory[word] = job.First(pass, lane)[i]
		}
		for step := 0; step < n; step += l.advance {
			if l.time = step; pass.Reverse {
				l.time = n - 1 - step
			}
			l.block(0, nil)
		}
		for i, word := range p.State {
			pass.Final[lane*len(p.State)+i] = l.memory[word]
		}
	}
}

type laneReference struct {
	*lanes.Program
	table, memory, values []float64
	streams               [][]float64
	time, advance         int
}

// block runs from a line to the end of its loop, and returns that line.
func (l *laneReference) block(line int, counters []int) int {
	for ; line < len(l.Code) && l.Code[line].Op != lanes.OpEnd; line++ {
		in, v := &l.Code[line], l.values
		at := in.At.Offset
		for depth, i := range counters {
			at += i * in.At.Strides[depth]
		}
		if in.At.Indirect != 0 {
			at += in.At.Indirect * int(v[in.Via()])
		}
		switch a := v[in.Args[0]]; in.Op {
		case lanes.OpParam:
			v[line] = l.table[at]
		case lanes.OpLoad:
			v[line] = l.memory[at]
		case lanes.OpCarry:
			v[line] = a
		case lanes.OpNext:
			v[in.Args[0]] = v[in.Args[1]]
		case lanes.OpStore:
			l.memory[at] = a
		case lanes.OpRead:
			copy(l.memory[at:at+in.N], l.streams[in.Slot][l.time*in.N:])
		case lanes.OpWrite:
			copy(l.streams[in.Slot][l.time*in.N:], l.memory[at:at+in.N])
		case lanes.OpLookup:
			copy(l.memory[at:at+in.N], l.table[in.Slot+int(a)*in.N:])
		case lanes.OpCount:
			v[line] = float64(counters[in.N])
		case lanes.OpAdvance:
			l.advance = int(math.Float64bits(a) & 1)
		case lanes.OpLoop, lanes.OpAcross, lanes.OpWhile: // every turn, since those that a device skips change nothing
			top := line + 1
			for i := range in.N {
				line = l.block(top, append(counters, i))
			}
		default:
			v[line] = in.Evaluate(a, v[in.Args[1]], v[in.Args[2]], v[in.Args[3]])
		}
	}
	return line
}
