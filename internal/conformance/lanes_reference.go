package conformance

import (
	"math"
	"slices"

	"github.com/mote/mote/kernels/lanes"
)

// runLanes is the reference for lane programs. It runs a team, or one lane.
func runLanes(job lanes.Job, first, count int) {
	n, dim, team := job.Lengths[first], job.Slots()[laneInput].Dim, make([]*laneReference, count)
	for member := range team {
		team[member] = &laneReference{streams: [][]float64{laneTape: make([]float64, n*dim), laneOutput: nil}, team: team, member: member}
		for _, slot := range []int{laneInput, laneOutput} {
			team[member].streams[slot] = job.Streams[slot].Values[job.Streams[slot].Starts[first+member]*dim:]
		}
	}
	for _, pass := range job.Passes {
		p := pass.Program
		for member, l := range team {
			l.Program, l.table, l.advance = p, p.Tables[job.Model(first)], 1
			l.memory, l.values = slices.Repeat([]float64{math.NaN()}, p.Memory), make([]float64, len(p.Code))
			for i, word := range p.State {
				l.memory[word] = job.First(pass, first+member)[i]
			}
		}
		for step := 0; step < n; step += team[0].advance {
			if pass.Reverse {
				stepTeam(team, n-1-step)
			} else {
				stepTeam(team, step)
			}
		}
		for member, l := range team {
			for i, word := range p.State {
				pass.Final[(first+member)*len(p.State)+i] = l.memory[word]
			}
		}
	}
}

func stepTeam(team []*laneReference, time int) {
	for from, line := 0, 0; ; from = line + 1 {
		for _, l := range team {
			l.time = time
			line = l.block(from, nil)
		}
		if line == len(team[0].Code) {
			return
		}
		scan, words := &team[0].Code[line], [][]float64(nil)
		for _, l := range team {
			words = append(words, l.memory[scan.At.Offset:][:2*scan.N])
		}
		scan.Scan(words)
	}
}

type laneReference struct {
	*lanes.Program
	table, memory, values []float64
	streams               [][]float64
	team                  []*laneReference
	member, time, advance int
}

// block runs from a line to the end of its loop or a scan, and returns that line.
func (l *laneReference) block(line int, counters []int) int {
	for ; line < len(l.Code) && l.Code[line].Op != lanes.OpEnd && l.Code[line].Op != lanes.OpScan; line++ {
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
		case lanes.OpMember:
			v[line] = float64(l.member)
		case lanes.OpPeek:
			v[line] = l.team[math.Float64bits(a)].memory[at+int(math.Float64bits(v[in.Args[1]]))]
		case lanes.OpPoke:
			l.team[math.Float64bits(a)].memory[at+int(math.Float64bits(v[in.Args[1]]))] = v[in.Args[2]]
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
