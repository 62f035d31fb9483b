package main

import (
	"fmt"
	"math/bits"
	"slices"
)

// neon emits arm64 code for one function. This file has its integers and its control flow.
type neon struct {
	listing
	parts     int       // registers in a vector
	constants *[]uint32 // the file's table

	arguments map[string]string // where the caller put each field
	strides   map[string]bool   // the fields to turn into bytes
	held      map[any]*register // what is loaded on entry
	entry     []instruction     // those loads
	context   instruction       // what a new line inherits
	labels    int
	short     *register // the limit, or 0 if that is a whole vector
	previous  access
}

// neonFunction returns the text of a primitive, unless it needs too many vector registers.
func neonFunction(p primitive, t Target, fields []field, constants *[]uint32) (string, bool) {
	n := &neon{
		parts: t.Lanes / registerLanes, constants: constants,
		arguments: map[string]string{}, strides: map[string]bool{}, held: map[any]*register{},
	}
	offset := 0
	for _, f := range fields {
		size := 8
		if f.kind == "float32" {
			size = 4
		}
		offset += -offset & (size - 1)
		n.arguments[f.name], n.strides[f.name] = fmt.Sprintf("p_%s+%d(FP)", f.name, offset), f.kind == "Stride"
		offset += size
	}
	p.emit(gen{n, t})
	if n.lines = slices.Concat(n.entry, n.lines); !n.allocate() {
		return "", false
	}
	return fmt.Sprintf("\n// Vectors have %d lanes.", t.Lanes) + n.print(p.name(t), offset+-offset&7), true
}

func (n *neon) add(in instruction) {
	in.cold, in.depth = n.context.cold, n.context.depth
	n.lines, n.previous = append(n.lines, in), access{}
}

// use emits a line that writes no register.
func (n *neon) use(text string, reads ...*register) { n.add(instruction{text: text, reads: reads}) }

// write emits a line that writes dst, and returns that.
func (n *neon) write(dst *register, text string, reads ...*register) *register {
	n.add(instruction{text: text, writes: []*register{dst}, reads: reads})
	return dst
}

func (n *neon) move(dst, src *register) {
	text := "MOVD R{1}, R{0}"
	if dst.vector {
		text = "VMOV V{1}.B16, V{0}.B16"
	}
	n.add(instruction{text: text, writes: []*register{dst}, reads: []*register{src}, copy: true})
}

// undo takes back the last line, so that a better one can replace it.
func (n *neon) undo() (last instruction) {
	last, n.lines = n.lines[len(n.lines)-1], n.lines[:len(n.lines)-1]
	return last
}

// hold returns a register that is loaded once, on entry.
func (n *neon) hold(key any, load func() *register) *register {
	if n.held[key] == nil {
		lines, context, previous := n.lines, n.context, n.previous
		n.lines, n.context, n.previous = nil, instruction{}, access{}
		n.held[key] = load()
		n.entry = append(n.entry, n.lines...)
		n.lines, n.context, n.previous = lines, context, previous
	}
	return n.held[key]
}

func (n *neon) Arg(name string) Int {
	return n.hold(name, func() *register {
		r := n.write(new(register), "MOVD "+n.arguments[name]+", R{0}")
		if n.strides[name] {
			r = n.write(new(register), "LSL $2, R{1}, R{0}", r)
		}
		return r
	})
}

func (n *neon) Var(x Int) Int {
	r := new(register)
	n.Set(r, x)
	return r
}

// Local leaves it to the allocator to choose what is in memory.
func (n *neon) Local(x Int) Int { return n.Var(x) }

func (n *neon) Set(dst, x Int) {
	if number, ok := x.(int); ok {
		n.write(dst.(*register), fmt.Sprintf("MOVD $%d, R{0}", number))
	} else {
		n.move(dst.(*register), x.(*register))
	}
}

func (n *neon) Inc(dst, by Int) {
	r, from := dst.(*register), dst.(*register)
	if last := len(n.lines) - 1; last >= 0 && n.lines[last].copy && n.lines[last].writes[0] == r && by != dst {
		from = n.undo().reads[0]
	}
	switch number, ok := by.(int); {
	case !ok:
		n.write(r, "ADD R{2}, R{1}, R{0}", from, by.(*register))
	case number < 0:
		n.write(r, fmt.Sprintf("SUB $%d, R{1}, R{0}", -number), from)
	default:
		n.write(r, fmt.Sprintf("ADD $%d, R{1}, R{0}", number), from)
	}
}

// base returns a register that holds the address, less its offset.
func (n *neon) base(m Mem) *register {
	if m.Index == nil || m.Scale == 0 {
		return m.Base.(*register)
	}
	text := "ADD R{2}, R{1}, R{0}"
	if m.Scale > 1 {
		text = fmt.Sprintf("ADD R{2}<<%d, R{1}, R{0}", bits.TrailingZeros(uint(m.Scale)))
	}
	return n.write(new(register), text, m.Base.(*register), m.Index.(*register))
}

// isSum reports whether an address is just the sum of two registers, which a load can take.
func (m Mem) isSum() bool { return m.Index != nil && m.Scale == 1 && m.Offset == 0 }

func (n *neon) LoadInt32(m Mem) Int {
	return n.write(new(register), fmt.Sprintf("MOVW %d(R{1}), R{0}", m.Offset), n.base(m))
}

func (n *neon) Stack(vectors int) Int {
	return n.write(new(register), fmt.Sprintf("ADD $%d, RSP, R{0}", n.reserve(vectors*n.parts*registerBytes)))
}

func (n *neon) Prefetch(m Mem) {
	if m.isSum() {
		n.add(instruction{word: 0xf8a06802, text: "prfm pldl2keep, [x{0}, x{1}]", reads: []*register{m.Base.(*register), m.Index.(*register)}})
	} else {
		n.use(fmt.Sprintf("PRFM %d(R{0}), PLDL2KEEP", m.Offset), n.base(m))
	}
}

func (n *neon) label() string {
	n.labels++
	return fmt.Sprint("l", n.labels)
}

// branch jumps if x and a number meet a condition.
func (n *neon) branch(x Int, condition string, number int, to string) {
	if condition == "LE" && number == -1 {
		n.use("TBNZ $63, R{0}, "+to, x.(*register))
		return
	}
	n.use(fmt.Sprintf("CMP $%d, R{0}", number), x.(*register))
	n.use("B" + condition + " " + to)
}

func (n *neon) If(x Int, above int, body func()) {
	end := n.label()
	n.branch(x, "LE", above, end)
	body()
	n.use(end + ":")
}

// loop emits a body that ends by jumping to its top, or not.
func (n *neon) loop(body func(top string)) {
	top := n.label()
	n.add(instruction{text: top + ":", opens: true})
	n.context.depth++
	body(top)
	n.context.depth--
	n.lines[len(n.lines)-1].closes = true
}

func (n *neon) While(x Int, above int, body func()) {
	n.If(x, above, func() {
		n.loop(func(top string) {
			body()
			n.branch(x, "GT", above, top)
		})
	})
}

func (n *neon) Repeat(count Int, body func()) {
	left := n.Var(count).(*register)
	n.loop(func(top string) {
		body()
		n.write(left, "SUBS $1, R{1}, R{0}", left)
		n.use("BNE " + top)
	})
}
