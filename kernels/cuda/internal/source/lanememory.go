package source

// A lane's memory is shared out word by word. A word that only fixed addresses name can be a register. An array that a
// loop indexes or that team-mates reach cannot, and lies in shared memory or in a buffer. Nothing lies on a thread's
// stack, since the driver reserves a stack for every thread that the card could hold.

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mote/mote/internal/ir"
	"github.com/mote/mote/kernels/lanes"
)

// absent is the index of a word in a kind of memory that does not hold it.
const absent = -1

// home is a word's index in each kind of memory of lanes.cuh. A word with none is a variable of the step. One that
// is both fast and far is written to both, so that its own lane reads it on the chip, and other blocks from the buffer.
type home struct{ near, fast, far int }

func (h home) inRegister() bool { return h.fast == absent && h.far == absent }

// placement is the homes of a program's words, and how many each kind of memory has.
type placement struct {
	homes     []home
	used      home
	variables []int
}

// usage is what a program does with some words, which stay together.
type usage struct {
	ir.Extent
	accesses                                    float64 // in a step, roughly
	state, indexed, loaded, gathered, scattered bool
}

func (u *usage) note(in *ir.Instruction, accesses float64) {
	u.accesses += accesses
	u.loaded = u.loaded || in.Op == ir.OpLoad
	u.gathered = u.gathered || in.Op == ir.OpGather
	u.scattered = u.scattered || in.Op == ir.OpScatter
}

// longestRowInRegisters bounds the code that moves a row word by word.
const longestRowInRegisters = 32

// isIndexed reports whether an instruction needs its array to have addresses.
func isIndexed(in *ir.Instruction) bool {
	switch in.Op {
	case ir.OpLoad, ir.OpStore: // A branch that is never taken may name a word outside its array.
		return !in.At.Fixed() || in.At.Offset < in.Of.First || in.At.Offset >= in.Of.First+in.Of.Len
	case ir.OpRead, ir.OpWrite, ir.OpLookup:
		return !in.At.Fixed() || in.N > longestRowInRegisters
	}
	return in.Op == ir.OpGather || in.Op == ir.OpScatter
}

// usages returns one for each indexed array, and for each other word that the program has a use for.
func usages(p *lanes.Program) (all []*usage) {
	code, byWord := ir.Code(p), make([]*usage, p.Memory)
	of := func(words ir.Extent) *usage {
		if byWord[words.First] == nil {
			all = append(all, &usage{Extent: words})
			for i := range words.Len {
				byWord[words.First+i] = all[len(all)-1]
			}
		}
		return byWord[words.First]
	}
	for i := range code {
		if in := &code[i]; isIndexed(in) && in.Of.Len > 0 {
			of(in.Of).indexed = true
		}
	}
	for _, word := range p.State {
		of(ir.Extent{First: word, Len: 1}).state = true
	}
	repeats := []float64{1}
	for i := range code {
		switch in, times := &code[i], repeats[len(repeats)-1]; {
		case in.Op.Opens():
			repeats = append(repeats, times*usualTurns(in))
		case in.Op == ir.OpEnd:
			repeats = repeats[:len(repeats)-1]
		case isIndexed(in) && in.Of.Len > 0:
			of(in.Of).note(in, times*float64(wordsMoved(in)))
		default:
			for k := range wordsMoved(in) {
				of(ir.Extent{First: in.At.Offset + k, Len: 1}).note(in, times)
			}
		}
	}
	return all
}

// usualTurns guesses those of a loop. Most branches are seldom taken, and a loop that may end early mostly does.
func usualTurns(loop *ir.Instruction) float64 {
	if loop.Op == ir.OpWhile {
		return min(float64(loop.N)/4, 2)
	}
	return float64(loop.N)
}

// wordsMoved returns how many words of the lane's memory an instruction reads or writes.
func wordsMoved(in *ir.Instruction) int {
	switch in.Op {
	case ir.OpLoad, ir.OpStore, ir.OpGather, ir.OpScatter:
		return 1
	case ir.OpRead, ir.OpWrite, ir.OpLookup:
		return in.N
	case ir.OpScan:
		return 2 * in.N
	}
	return 0
}

// place gives the busiest words the best homes, of which there is room for so many. If a lane's team-mates are
// in other blocks, what they reach must be far.
func place(p *lanes.Program, nearWords, fastWords int, matesAreFar bool) placement {
	all := usages(p)
	m := placement{homes: slices.Repeat([]home{{absent, absent, absent}}, p.Memory)}
	slices.SortStableFunc(all, func(a, b *usage) int { return cmp.Compare(b.accesses/float64(b.Len), a.accesses/float64(a.Len)) })
	kinds := map[*usage]struct{ near, fast, far bool }{}
	for _, u := range all {
		kind := kinds[u]
		switch {
		case !u.indexed && !u.state:
			m.variables = append(m.variables, u.First)
		case !u.indexed && nearWords > 0:
			kind.near = true
			nearWords--
		case u.Len > fastWords || matesAreFar && (u.scattered || u.gathered && !u.loaded):
			kind.far = true
		default:
			kind.fast, kind.far = true, u.gathered && matesAreFar
			fastWords -= u.Len
		}
		kinds[u] = kind
	}

	// Words keep their order, so that the state lies in a few runs.
	slices.SortFunc(all, func(a, b *usage) int { return a.First - b.First })
	next := func(holds bool, used *int) int {
		if !holds {
			return absent
		}
		*used++
		return *used - 1
	}
	for _, u := range all {
		for word, kind := u.First, kinds[u]; word < u.First+u.Len; word++ {
			m.homes[word] = home{next(kind.near, &m.used.near), next(kind.fast, &m.used.fast), next(kind.far, &m.used.far)}
		}
	}
	return m
}

// spellings returns in C++ each home of a word, the quickest first. In an array, a distance and terms such as " + i" lead on from it.
func (m placement) spellings(word, distance int, terms string) (all []string) {
	h := m.homes[word]
	switch {
	case h.near != absent:
		return []string{fmt.Sprintf("lane.near[%d]", h.near)}
	case h.inRegister():
		return []string{fmt.Sprint("m", word)}
	}
	if h.fast != absent {
		all = append(all, fmt.Sprintf("FAST(%d%s)", h.fast+distance, terms))
	}
	if h.far != absent {
		all = append(all, fmt.Sprintf("FAR(%d%s)", h.far+distance, terms))
	}
	return all
}

// follows reports whether a word lies next after another, in memory that has addresses.
func (m placement) follows(word, other int) bool {
	a, b := m.homes[other], m.homes[word]
	adjoin := func(i, j int) bool { return i == absent && j == absent || i != absent && j == i+1 }
	return !a.inRegister() && adjoin(a.fast, b.fast) && adjoin(a.far, b.far)
}
