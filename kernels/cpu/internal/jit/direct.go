package jit

import (
	"maps"
	"slices"

	"github.com/mote/mote/internal/ir"
	"github.com/mote/mote/kernels/lanes"
)

// A row that passes through the lanes' memory waits a dozen cycles there, and a small step
// has little to do meanwhile. So where it can, each load takes its word from the row itself,
// and each store gives it.

// route belongs to a line that passes the memory by.
type route struct {
	row  *ir.Instruction // the read, write or lookup, which has a route as well
	line int32           // of that
	kept bool            // the memory needs the store too
}

// routes returns each line's route, or nil.
func (l *layout) routes(p *lanes.Program) []*route {
	routes := make([]*route, p.Len())
	if l.Lanes == 1 || p.Team > 0 || len(p.Calls) > 0 {
		return routes
	}
	touches, nested := touchesOf(p)
	for line := 0; line < p.Len() && touches != nil; line++ {
		if row := &ir.Code(p)[line]; movesRow(row.Op) && !nested[line] && l.movesWordByWord(p, row) {
			found := routesOf(p, line, touches, nested)
			lines := slices.Collect(maps.Keys(found))
			if found == nil || l.reorders(p, line, slices.Min(lines)) || l.reorders(p, line, slices.Max(lines)) {
				continue
			}
			for other, r := range found {
				routes[other] = r
			}
		}
	}
	return routes
}

// touchesOf lists the lines that name each word of memory, if all addresses are fixed, and marks the lines in loops.
func touchesOf(p *lanes.Program) (touches [][]int, nested []bool) {
	accesses := func(op ir.Op) bool { return op == ir.OpLoad || op == ir.OpStore || movesRow(op) }
	for line := range ir.Code(p) {
		if in := &ir.Code(p)[line]; accesses(in.Op) && !in.At.Fixed() {
			return nil, nil
		}
	}
	touches, nested = make([][]int, p.Memory), make([]bool, p.Len())
	for line, depth := 0, 0; line < p.Len(); line++ {
		switch in := &ir.Code(p)[line]; {
		case in.Op.Opens():
			depth++
		case in.Op == ir.OpEnd:
			depth--
		case accesses(in.Op):
			for word := range max(in.N, 1) {
				touches[in.At.Offset+word] = append(touches[in.At.Offset+word], line)
			}
		}
		nested[line] = depth > 0
	}
	return touches, nested
}

// routesOf returns a row's routes by line. It has none unless each word is set just once, and otherwise only loaded.
func routesOf(p *lanes.Program, line int, touches [][]int, nested []bool) map[int]*route {
	row := &ir.Code(p)[line]
	routes := map[int]*route{line: {row: row}}
	for word := row.At.Offset; word < row.At.Offset+row.N; word++ {
		lines := touches[word]
		r := &route{row, int32(line), len(lines) > 2 || slices.Contains(p.State, word)}
		others := slices.DeleteFunc(slices.Clone(lines), func(other int) bool { return other == line || ir.Code(p)[other].Op == ir.OpLoad })
		switch writes := row.Op == ir.OpWrite; {
		case !writes && len(others) == 0:
			for _, load := range lines {
				routes[load] = r
			}
		case writes && len(others) == 1 && others[0] < line && !nested[others[0]] && ir.Code(p)[others[0]].Op == ir.OpStore:
			routes[others[0]] = r
		default:
			return nil
		}
	}
	return routes
}

// reorders reports whether a word that moved at another line than its row's could pass a write
// to the same place, or a read of it. Only packed streams are known not to overlap.
func (l *layout) reorders(p *lanes.Program, line, other int) bool {
	row := &ir.Code(p)[line]
	return row.Op != ir.OpLookup && slices.ContainsFunc(ir.Code(p)[min(line, other+1):max(line, other)], func(in ir.Instruction) bool {
		switch {
		case l.Packs(row.Slot):
			return in.Op == ir.OpWrite && in.Slot == row.Slot
		case row.Op == ir.OpRead:
			return in.Op == ir.OpWrite || in.Op == ir.OpStore
		}
		return in.Op == ir.OpWrite || in.Op == ir.OpRead
	})
}

func movesRow(op ir.Op) bool {
	return op == ir.OpRead || op == ir.OpWrite || op == ir.OpLookup
}

// movesWordByWord reports whether a row's words are as quick to move apart, and at any time in the step.
func (l *layout) movesWordByWord(p *lanes.Program, row *ir.Instruction) bool {
	if row.Op == ir.OpLookup {
		return l.permutes(len(p.Tables), row)
	}
	use := p.Slots[row.Slot]
	return use.Read != use.Written && (row.N == 1 || l.Packs(row.Slot))
}

// direct translates a line that has a route.
func (t *translator) direct(line int32, in *node) {
	row := in.route.row
	word, cursors := in.At.Offset-row.At.Offset, t.cursors+row.Slot*mostLanes
	cursor := func(lane int) operand {
		t.loadWord(indexRegister, frame(cursors+lane))
		return memory(indexRegister, 0)
	}
	each := func(lane int) operand { return cursor(t.firstLane(in) + lane) }
	switch packed := word*t.Lanes + t.firstLane(in); {
	case in.Instruction == row:
		x := t.anywhere(in.Args[0])
		t.avx512.vector(vToWords, t.width, t.result(line, in.Inputs()), 0, x)
	case row.Op == ir.OpLookup:
		index := t.inRegister(in.Args[0])
		t.permute(t.take(line), index, row, word)
	case row.Op == ir.OpRead && t.Packs(row.Slot):
		r := t.take(line)
		t.load(r, t.width, cursor(0).plus(packed))
	case row.Op == ir.OpRead:
		t.gather(t.take(line), t.width, each)
		t.compared[0] = comparison{}
	default:
		r := t.inRegister(in.Args[0])
		if in.route.kept {
			t.write(r, in)
		}
		if t.Packs(row.Slot) {
			t.store(cursor(0).plus(packed), t.width, r)
		} else {
			t.scatter(r, t.width, each)
			t.compared[0] = comparison{}
		}
	}
}
