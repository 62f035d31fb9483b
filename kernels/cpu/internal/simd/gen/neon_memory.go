package main

import (
	"fmt"
	"slices"
)

// access is a load or store of one register, which the next may join in a pair.
type access struct {
	store  bool
	base   *register
	offset int
}

// transfer loads or stores neighbouring registers, in pairs where it can.
func (n *neon) transfer(store bool, m Mem, list vector) {
	base := n.base(m)
	for i, r := range list {
		offset := m.Offset + i*registerBytes
		switch before := (access{store, base, offset - registerBytes}); {
		case n.previous == before && store:
			n.use(fmt.Sprintf("FSTPQ (F{0}, F{1}), %d(R{2})", before.offset), n.undo().reads[0], r, base)
			continue
		case n.previous == before:
			n.add(instruction{text: fmt.Sprintf("FLDPQ %d(R{2}), (F{0}, F{1})", before.offset), writes: vector{n.undo().writes[0], r}, reads: []*register{base}})
			continue
		case store:
			n.use(fmt.Sprintf("FMOVQ F{0}, %d(R{1})", offset), r, base)
		default:
			n.write(r, fmt.Sprintf("FMOVQ %d(R{1}), F{0}", offset), base)
		}
		n.previous = access{store, base, offset}
	}
}

func (n *neon) Load(m Mem) Vec {
	v := n.fresh()
	n.Reload(v, m)
	return v
}

func (n *neon) Reload(dst Vec, m Mem) { n.transfer(false, m, dst.(vector)) }
func (n *neon) Store(m Mem, v Vec)    { n.transfer(true, m, n.registers(v)) }

func (n *neon) Widen(dst Vec, m Mem, f floatType) {
	base := n.base(m)
	for part, r := range dst.(vector) {
		n.write(r, fmt.Sprintf("FMOVD %d(R{1}), F{0}", m.Offset+part*registerBytes/2), base)
		if f == float16 {
			n.encode(0x0e217800, "fcvtl v{0}.4s, v{1}.4h", r, r)
		} else {
			n.encode(0x2e613800, "shll v{0}.4s, v{1}.4h, #16", r, r)
		}
	}
}

// loadConstant reads a constant from the file's table.
func (n *neon) loadConstant(dst *register, c constant) *register {
	if !slices.Contains(*n.constants, uint32(c)) {
		*n.constants = append(*n.constants, uint32(c))
	}
	table := n.hold(n.constants, func() *register { return n.write(new(register), "MOVD $constants<>(SB), R{0}") })
	n.transfer(false, Mem{Base: table, Offset: registerBytes * slices.Index(*n.constants, uint32(c))}, vector{dst})
	return dst
}

func (n *neon) Broadcast(m Mem) Vec { return n.Factors(m, 1)[0] }

// Factors implements [laneMultiplier].
func (n *neon) Factors(m Mem, count int) (factors []Vec) {
	r := &register{vector: true}
	switch load := map[int]string{1: "FMOVS", 2: "FMOVD", 4: "FMOVQ"}[count]; {
	case !m.isSum():
		n.write(r, fmt.Sprintf("%s %d(R{1}), F{0}", load, m.Offset), n.base(m))
	case count < registerLanes:
		n.write(r, load+" (R{1})(R{2}), F{0}", m.Base.(*register), m.Index.(*register))
	default:
		n.encode(0x3ce06800, "ldr q{0}, [x{1}, x{2}]", r, m.Base.(*register), m.Index.(*register))
	}
	for lane := range count {
		factors = append(factors, element{r, lane})
	}
	return factors
}

func (n *neon) Limit(count Int) {
	n.use(fmt.Sprintf("CMP $%d, R{0}", n.parts*registerLanes), count.(*register))
	n.short = n.write(new(register), "CSEL LT, R{1}, ZR, R{0}", count.(*register))
}

// ifShort emits the two ways to treat a limit. NEON has no masks, so a short vector goes
// lane by lane, out of line, and a whole one pays for a branch that is not taken.
func (n *neon) ifShort(short func(end string), whole func()) {
	start, end := n.label(), n.label()
	n.use("CBNZ R{0}, "+start, n.short)
	n.context.cold = true
	n.use(start + ":")
	short(end)
	n.use("B " + end)
	n.context.cold = false
	whole()
	n.use(end + ":")
}

func (n *neon) StoreLimited(m Mem, v Vec) {
	n.ifShort(func(end string) {
		to := n.write(new(register), fmt.Sprintf("ADD $%d, R{1}, R{0}", m.Offset), n.base(m))
		for i, r := range n.registers(v) {
			if i > 0 {
				n.branch(n.short, "EQ", i*registerLanes, end)
			}
			filled := n.label()
			if i < n.parts-1 {
				n.branch(n.short, "GE", (i+1)*registerLanes, filled)
			}
			for lane := range registerLanes - 1 {
				if lane > 0 {
					n.branch(n.short, "EQ", i*registerLanes+lane, end)
				}
				n.write(to, fmt.Sprintf("VST1.P V{1}.S[%d], 4(R{0})", lane), r, to)
			}
			if i < n.parts-1 {
				n.use("B " + end)
				n.use(filled + ":")
				n.write(to, "FMOVQ.P F{1}, 16(R{0})", r, to)
			}
		}
	}, func() { n.Store(m, v) })
}

func (n *neon) Limited(v Vec) Vec {
	n.ifShort(func(end string) {
		for lane := n.parts*registerLanes - 1; lane > 0; lane-- {
			r := v.(vector)[lane/registerLanes]
			if n.write(r, fmt.Sprintf("VMOV ZR, V{0}.S[%d]", lane%registerLanes), r); lane > 1 {
				n.branch(n.short, "EQ", lane, end)
			}
		}
	}, func() {})
	return v
}
