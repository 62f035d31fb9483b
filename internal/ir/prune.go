package ir

import "slices"

// prune drops the lines that reach neither a stream nor the state.
func prune(code []Instruction, p *Program) []Instruction {
	moved, kept := make([]Value, len(code)), code[:0]
	for line, live := range liveLines(code, p) {
		if !live {
			continue
		}
		moved[line] = Value(len(kept))
		kept = append(kept, code[line])
		args := kept[len(kept)-1].Inputs()
		for i, arg := range args {
			args[i] = moved[arg]
		}
	}
	return slices.Clone(kept)
}

// touched returns the words that an instruction may read or write.
func (in *Instruction) touched() Extent {
	if (in.Op == OpLoad || in.Op == OpStore) && in.At.Fixed() && in.Of.contains(in.At.Offset) {
		return Extent{in.At.Offset, 1}
	}
	return in.Of
}

func (x Extent) contains(word int) bool { return x.First <= word && word < x.First+x.Len }

// liveLines goes backwards through the code until it finds no more lines, and no more words of memory, that are needed.
func liveLines(code []Instruction, p *Program) []bool {
	live, wanted := make([]bool, len(code)), make([]bool, p.Memory)
	marked := map[Extent]bool{} // A large matrix has thousands of loads.
	for _, word := range p.State {
		wanted[word] = true
	}
	for changed := true; changed; {
		changed = false
		var ends []int // of the loops round this line; one is live if anything in its loop is
		for v := len(code) - 1; v >= 0; v-- {
			in := &code[v]
			words := in.touched()
			touched := wanted[words.First:][:words.Len]
			switch {
			case in.Op == OpEnd:
				ends = append(ends, v)
				continue
			case in.Op.Opens():
				live[v] = live[ends[len(ends)-1]]
				ends = ends[:len(ends)-1]
			case in.Op == OpWrite, in.Op == OpAdvance, in.Op == OpScan:
				live[v] = true
			case in.Op.writes():
				live[v] = live[v] || slices.Contains(touched, true)
			case in.Op == OpNext:
				live[v] = live[in.Args[0]]
			}
			if !live[v] {
				continue
			}
			if len(ends) > 0 {
				live[ends[len(ends)-1]] = true
			}
			for _, arg := range in.Inputs() {
				changed = changed || !live[arg] && code[arg].Op == OpCarry
				live[arg] = true
			}
			if in.Op.reads() && (words.Len <= Together || !marked[words]) {
				for j := range touched {
					changed = changed || !touched[j]
					touched[j] = true
				}
				if words.Len > Together {
					marked[words] = true
				}
			}
		}
	}
	return live
}

// serialiseClashes makes a plain loop of one whose turns cannot run together after all: they store to the same word,
// as they do when the body has an array of its own, or each has its own bound for an inner loop.
func serialiseClashes(code []Instruction) {
	var loops []*Instruction
	for i := range code {
		in := &code[i]
		for depth, loop := range loops {
			if loop.Op == OpAcross && (in.Op == OpUpTo || in.Op.writes() && in.At.Strides[depth] == 0) {
				loop.Op = OpLoop
			}
		}
		if in.Op.Opens() {
			loops = append(loops, in)
		} else if in.Op == OpEnd {
			loops = loops[:len(loops)-1]
		}
	}
}
