package jit

import (
	"cmp"
	"runtime"

	"github.com/mote/mote/internal/ir"
	"github.com/mote/mote/kernels/lanes"
)

// Target is an instruction set, and how many lanes to run at once.
type Target struct {
	Vector int // the most lanes in a register: 8 for AVX-512, 4 for AVX2, 2 for NEON, 0 for plain Go
	Lanes  int // 2, 4, 8 or 16; or 1, for a wide program's vectors to run along its loops
	// Packed has a bit for each stream whose rows are [word][lane], and so need no
	// transposing. The first lane's cursor serves all.
	Packed uint64
	// Streamed has a bit for each stream that a lone lane writes in whole, aligned cache lines,
	// and that is too large to be worth caching.
	Streamed uint64
}

const neonVector = 2

// NewTarget returns the narrowest target that holds n lanes of a program, or else the widest
// that is worth running, given how many numbers fit a register.
func NewTarget(vector int, p *lanes.Program, n int) Target {
	t, most := Target{Vector: vector, Lanes: 2}, cmp.Or(vector, line)
	if vector > 0 && runtime.GOARCH == "arm64" {
		// One register for each value would leave four pipes waiting. Two leave room for 13 values.
		t.Vector, most = neonVector, 2*neonVector
	}
	for t.Lanes < min(n, most) {
		t.Lanes *= 2
	}
	if p.Wide && (vector > 0 || n == 1) {
		t.Lanes = 1
	}
	return t
}

// Paired returns a target of two registers for each value, if that suits a program. A small step
// mostly waits for its own results, and a second set of lanes fills the gaps. A large one needs the
// cache, and where lanes at their own pace skip much work, more of them together would skip less.
func (t Target) Paired(p *lanes.Program) Target {
	const lines, words = 4096, 1024
	if t.Lanes == t.Vector && p.Len() < lines && p.Memory < words && p.Team%(2*t.Lanes) == 0 && (!p.Paced || 3*guarded(ir.Code(p)) < p.Len()) {
		t.Lanes *= 2
	}
	return t
}

// guarded returns how many lines may be skipped.
func guarded(code []ir.Instruction) (lines int) {
	depth := 0 // from the outermost guard
	for i := range code {
		switch op := code[i].Op; {
		case op == ir.OpWhile, op.Opens() && depth > 0:
			depth++
		case op == ir.OpEnd && depth > 0:
			depth--
		case depth > 0:
			lines++
		}
	}
	return lines
}

// Packs reports whether a stream is packed.
func (t Target) Packs(slot int) bool { return t.Packed>>slot&1 == 1 }
