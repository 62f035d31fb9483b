package lanes

import "slices"

// Finish returns the program, less whatever does not reach a stream or the state. The builder is then of no more use.
func (b *Builder) Finish() *Program {
	if b.Err() != nil {
		b.program.writeOnlyNaN()
		return b.program
	}
	p, live := b.program, b.live()
	lines := slices.DeleteFunc(b.scopes[0].lines, func(v Value) bool { return !live[v] })
	moved, kept := make([]int32, len(b.code)), make([]Instruction, len(lines))
	for line, v := range lines {
		in := &kept[line]
		*in = b.code[v]
		for j, arg := range in.Inputs() {
			in.Args[j] = moved[arg]
		}
		in.At.via, moved[v] = 0, int32(line)
	}
	b.release()
	b.record = nil
	if p.Code, p.Wide, p.Team, p.cost = kept, b.Wide, b.Team, costOf(kept); p.Wide {
		p.serialiseClashes()
		for model, table := range p.Tables {
			p.Tables[model] = append(table, make([]float64, together)...) // part of a vector reads a whole one
		}
	}
	return p
}

var reads = [OpEnd + 1]bool{OpLoad: true, OpWrite: true, OpCall: true, OpPeek: true, OpScan: true}

func (b *Builder) live() []bool {
	code := b.code
	live, wanted := make([]bool, len(code)), make([]bool, b.program.Memory)
	marked := map[extent]bool{} // a large matrix has thousands of loads
	for _, word := range b.program.State {
		wanted[word] = true
	}
	for changed := true; changed; {
		changed = false
		var ends []Value // of the loops round this line; one is live if anything in its loop is
		for _, v := range slices.Backward(b.scopes[0].lines) {
			in, touched := &code[v], wanted[b.notes[v].touches.first:][:b.notes[v].touches.len]
			switch in.Op {
			case OpEnd:
				ends = append(ends, v)
				continue
			case OpLoop, OpAcross, OpWhile:
				live[v], ends = live[ends[len(ends)-1]], ends[:len(ends)-1]
			case OpWrite, OpAdvance, OpScan:
				live[v] = true
			case OpStore, OpRead, OpLookup, OpCall, OpPoke:
				live[v] = live[v] || slices.Contains(touched, true)
			case OpNext:
				live[v] = live[in.Args[0]]
			}
			if !live[v] {
				continue
			}
			if len(ends) > 0 {
				live[ends[len(ends)-1]] = true
			}
			for _, arg := range in.Inputs() {
				changed, live[arg] = changed || !live[arg] && code[arg].Op == OpCarry, true
			}
			if whole := b.notes[v].touches; reads[in.Op] && (whole.len <= together || !marked[whole]) {
				for j := range touched {
					changed, touched[j] = changed || !touched[j], true
				}
				if whole.len > together {
					marked[whole] = true
				}
			}
		}
	}
	return live
}

// serialiseClashes makes a plain loop of one whose turns all store to the same word, as
// they do when the body has an array of its own.
func (p *Program) serialiseClashes() {
	var loops []*Instruction
	for i := range p.Code {
		switch in := &p.Code[i]; {
		case in.Op.Opens():
			loops = append(loops, in)
		case in.Op == OpEnd:
			loops = loops[:len(loops)-1]
		case in.Op == OpStore || in.Op == OpCall:
			for depth, loop := range loops {
				if loop.Op == OpAcross && in.At.Strides[depth] == 0 {
					loop.Op = OpLoop
				}
			}
		}
	}
}
