package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// x86 emits AVX2 (8 lanes) or AVX-512 (16 lanes) through avo, which allocates registers.
type x86 struct {
	*build.Context
	lanes  int
	tables map[string]operand.Mem // read-only data, shared by the file's functions

	labels  int
	hoisted []func() // loads of constants, to run on entry
	held    map[string]operand.Op
	limit   operand.Op // a mask register, or the count of lanes
}

func (x *x86) wide() bool { return x.lanes == 16 }

// function emits one function, whose argument is a struct of the given fields.
func (x *x86) function(name string, fields []field, body func()) {
	x.hoisted, x.held, x.limit = nil, map[string]operand.Op{}, nil
	x.Function(name)
	x.SignatureExpr("func(p " + plainStruct(fields) + ")")
	// The constants are known only after the body, so their loads come last.
	x.JMP(operand.LabelRef("constants"))
	x.Label("start")
	for _, f := range fields {
		if f.kind == "Stride" {
			x.SHLQ(operand.U8(2), x.Arg(f.name).(operand.Mem))
		}
	}
	body()
	x.VZEROUPPER()
	x.RET()
	x.Label("constants")
	for _, load := range x.hoisted {
		load()
	}
	x.JMP(operand.LabelRef("start"))
}

func (x *x86) Arg(name string) Int {
	field, err := x.Param("p").Field(name).Resolve()
	if err != nil {
		panic(err)
	}
	return field.Addr
}

func (x *x86) Var(v Int) Int {
	r := x.GP64()
	x.Set(r, v)
	return r
}

func (x *x86) Local(v Int) Int {
	local := x.AllocLocal(8)
	x.Set(local, v)
	return local
}

func (x *x86) Set(dst, v Int)  { x.MOVQ(x.source(dst, v), dst.(operand.Op)) }
func (x *x86) Inc(dst, by Int) { x.ADDQ(x.source(dst, by), dst.(operand.Op)) }

// source returns v in a form that can share an instruction with dst.
func (x *x86) source(dst, v Int) operand.Op {
	if n, ok := v.(int); ok {
		return operand.I32(n)
	}
	if operand.IsMem(v.(operand.Op)) && operand.IsMem(dst.(operand.Op)) {
		v = x.Var(v)
	}
	return v.(operand.Op)
}

func (x *x86) mem(m Mem) operand.Mem {
	address := operand.Mem{Base: m.Base.(reg.Register), Disp: m.Offset}
	if m.Index != nil && m.Scale > 0 {
		address = address.Idx(m.Index.(reg.Register), uint8(m.Scale))
	}
	return address
}

func (x *x86) LoadInt32(m Mem) Int {
	r := x.GP64()
	x.MOVLQSX(x.mem(m), r)
	return r
}

func (x *x86) Stack(vectors int) Int {
	r, size := x.GP64(), 4*x.lanes
	x.LEAQ(x.AllocLocal((vectors+1)*size).Offset(size-1), r)
	x.ANDQ(operand.I32(-size), r)
	return r
}

func (x *x86) label() operand.LabelRef {
	x.labels++
	return operand.LabelRef(fmt.Sprint("l", x.labels))
}

func (x *x86) If(v Int, above int, body func()) {
	end := x.label()
	x.CMPQ(v.(operand.Op), operand.I32(above))
	x.JLE(end)
	body()
	x.Label(string(end))
}

func (x *x86) While(v Int, above int, body func()) {
	x.If(v, above, func() {
		top := x.label()
		x.Label(string(top))
		body()
		x.CMPQ(v.(operand.Op), operand.I32(above))
		x.JG(top)
	})
}

func (x *x86) Repeat(n Int, body func()) {
	top, left := x.label(), x.Var(n).(operand.Op)
	x.Label(string(top))
	body()
	x.DECQ(left)
	x.JNZ(top)
}

func (x *x86) vector() reg.VecVirtual {
	if x.wide() {
		return x.ZMM()
	}
	return x.YMM()
}

// table returns read-only words.
func (x *x86) table(name string, words []uint32) operand.Mem {
	if _, ok := x.tables[name]; !ok {
		x.tables[name] = x.StaticGlobal(name)
		x.DataAttributes(build.RODATA | build.NOPTR)
		for i := 0; i < len(words); i += 2 {
			x.AppendDatum(operand.U64(uint64(words[i]) | uint64(words[i+1])<<32))
		}
	}
	return x.tables[name]
}

// constant returns a vector in memory or, where registers are plenty, in a register.
func (x *x86) constant(name string, words []uint32) operand.Op {
	table := x.table(name, words)
	if !x.wide() {
		return table
	}
	if x.held[name] == nil {
		r := x.vector()
		x.held[name], x.hoisted = r, append(x.hoisted, func() { x.VMOVUPS(table, r) })
	}
	return x.held[name]
}

func (x *x86) Const(c float64) Vec {
	bits := math.Float32bits(float32(c))
	return x.constant(fmt.Sprintf("f%08x", bits), slices.Repeat([]uint32{bits}, x.lanes))
}

// register returns v in a register, for an operand that cannot be in memory.
func (x *x86) register(v Vec) operand.Op {
	if operand.IsMem(v.(operand.Op)) {
		v = x.Copy(v)
	}
	return v.(operand.Op)
}

// unary emits an instruction into a new vector.
func (x *x86) unary(emit func(...operand.Op), from ...operand.Op) Vec {
	r := x.vector()
	emit(append(from, r)...)
	return r
}

func (x *x86) FloatArg(name string) Vec { return x.unary(x.VBROADCASTSS, x.Arg(name).(operand.Mem)) }
func (x *x86) Copy(v Vec) Vec           { return x.unary(x.VMOVUPS, v.(operand.Op)) }
func (x *x86) Load(m Mem) Vec           { return x.Copy(x.mem(m)) }
func (x *x86) Reload(dst Vec, m Mem)    { x.VMOVUPS(x.mem(m), dst.(operand.Op)) }
func (x *x86) Broadcast(m Mem) Vec      { return x.unary(x.VBROADCASTSS, x.mem(m)) }
func (x *x86) Store(m Mem, v Vec)       { x.VMOVUPS(x.register(v), x.mem(m)) }
func (x *x86) Prefetch(m Mem)           { x.PREFETCHT1(x.mem(m)) }
func (x *x86) Sqrt(v Vec) Vec           { return x.unary(x.VSQRTPS, v.(operand.Op)) }

func (x *x86) Zero() Vec {
	r := x.vector()
	x.VXORPS(r, r, r)
	return r
}

func (x *x86) Limit(n Int) {
	if !x.wide() {
		x.limit = x.Local(n).(operand.Op)
		return
	}
	count, most, bits := x.Var(n).(reg.GPVirtual), x.Var(x.lanes).(operand.Op), x.Var(-1).(reg.GPVirtual)
	x.CMPQ(count, most)
	x.CMOVQGT(most, count)
	x.BZHIQ(count, bits, bits)
	x.limit = x.K()
	x.KMOVW(bits.As32(), x.limit)
}

func (x *x86) StoreLimited(m Mem, v Vec) {
	if x.wide() {
		x.VMOVUPS(v.(operand.Op), x.limit, x.mem(m))
		return
	}
	// AVX2's masked store is slow on AMD, so whole vectors avoid it.
	end := x.label()
	x.If(x.limit, x.lanes-1, func() {
		x.Store(m, v)
		x.JMP(end)
	})
	x.VMASKMOVPS(v.(operand.Op), x.limitMask(), x.mem(m))
	x.Label(string(end))
}

// limitMask returns AVX2's mask for a limit of less than a vector.
func (x *x86) limitMask() operand.Op {
	masks, back := x.GP64(), x.Var(x.limit).(reg.GPVirtual)
	x.LEAQ(x.table("masks", append(slices.Repeat([]uint32{math.MaxUint32}, 8), make([]uint32, 8)...)), masks)
	x.NEGQ(back)
	return x.Load(Mem{masks, back, 4, 32}).(operand.Op)
}

func (x *x86) Limited(v Vec) Vec {
	r := v.(operand.Op)
	if x.wide() {
		x.VMOVUPS_Z(r, x.limit, r)
		return r
	}
	end := x.label()
	x.If(x.limit, x.lanes-1, func() { x.JMP(end) })
	x.VANDPS(x.limitMask(), r, r)
	x.Label(string(end))
	return r
}

func (x *x86) Do(op Op, a, b Vec) Vec {
	r := x.vector()
	x.binary(op, r, x.register(a), b.(operand.Op))
	return r
}

func (x *x86) Update(op Op, dst, b Vec) {
	x.binary(op, dst.(operand.Op), dst.(operand.Op), b.(operand.Op))
}

func (x *x86) binary(op Op, dst, a, b operand.Op) {
	if op == Ldexp && !x.wide() {
		exponent := x.unary(x.VCVTPS2DQ, b).(operand.Op)
		x.VPSLLD(operand.U8(23), exponent, exponent)
		x.VPADDD(exponent, a, dst)
		return
	}
	[]func(...operand.Op){
		x.VADDPS, x.VSUBPS, x.VMULPS, x.VDIVPS, x.VMINPS, x.VMAXPS, x.VSCALEFPS, x.VPADDD, x.VPMULLD, x.VXORPS, x.VPSRLVD,
	}[op](b, a, dst)
}

func (x *x86) AddProduct(dst, a, b Vec) {
	x.VFMADD231PS(b.(operand.Op), x.register(a), dst.(operand.Op))
}

func (x *x86) MulAdd(a, b, c Vec) Vec {
	x.VFMADD213PS(c.(operand.Op), x.register(b), a.(operand.Op))
	return a
}

func (x *x86) Round(v Vec) Vec {
	const nearest = operand.U8(8)
	if x.wide() {
		return x.unary(x.VRNDSCALEPS, nearest, v.(operand.Op))
	}
	r := x.vector()
	x.VROUNDPS(nearest, v.(operand.Op), r)
	return r
}

func (x *x86) Zip(first, second Vec) (low, high Vec) {
	a, b := first.(operand.Op), second.(operand.Op)
	if !x.wide() {
		even, odd := x.unary(x.VUNPCKLPS, b, a).(operand.Op), x.unary(x.VUNPCKHPS, b, a).(operand.Op)
		x.VPERM2F128(operand.U8(0x20), odd, even, a)
		x.VPERM2F128(operand.U8(0x31), odd, even, b)
		return a, b
	}
	halves := [2]operand.Op{x.Copy(a).(operand.Op), a}
	for half, dst := range halves {
		indices := make([]uint32, x.lanes)
		for i := range indices {
			indices[i] = uint32(half*x.lanes/2 + i/2 + i%2*x.lanes)
		}
		x.VPERMT2PS(b, x.constant(fmt.Sprint("zip", half), indices), dst)
	}
	return halves[0], halves[1]
}
