package main

import (
	"fmt"
	"strings"
)

// portable emits plain Go, with vectors of one lane. Its Ints and Vecs are expressions.
type portable struct {
	strings.Builder
	names int
}

func (p *portable) line(format string, args ...any) { fmt.Fprintf(&p.Builder, format+"\n", args...) }

func (p *portable) declare(prefix, format string, args ...any) string {
	p.names++
	name := fmt.Sprint(prefix, p.names)
	p.line("%s := %s", name, fmt.Sprintf(format, args...))
	return name
}

func (p *portable) function(name, argType string, fields []field, body func()) {
	p.names = 0
	p.line("\nfunc %s(p %s) {", name, argType)
	for _, f := range fields {
		switch f.kind {
		case "Stride":
			p.line("p%s := 4 * p.%[1]s; _ = p%[1]s", f.name)
		case "Addr", "int":
			p.line("p%s := int(p.%[1]s); _ = p%[1]s", f.name)
		}
	}
	body()
	p.line("}")
}

func (p *portable) word(kind string, m Mem) string {
	return fmt.Sprintf("*at[%s](Addr(%s))", kind, p.address(m))
}

func (p *portable) address(m Mem) string {
	address := fmt.Sprint(m.Base)
	if m.Index != nil && m.Scale > 0 {
		address += fmt.Sprintf("+%v*%d", m.Index, m.Scale)
	}
	if m.Offset != 0 {
		address += fmt.Sprintf("%+d", m.Offset)
	}
	return address
}

func (p *portable) block(body func(), format string, args ...any) {
	p.line(format+" {", args...)
	body()
	p.line("}")
}

func (p *portable) Arg(name string) Int    { return "p" + name }
func (p *portable) Var(x Int) Int          { return p.declare("i", "%v", x) }
func (p *portable) Local(x Int) Int        { return p.Var(x) }
func (p *portable) Set(dst, x Int)         { p.line("%v = %v", dst, x) }
func (p *portable) Inc(dst, by Int)        { p.line("%v += %v", dst, by) }
func (p *portable) LoadInt32(m Mem) Int    { return p.declare("i", "int(%s)", p.word("int32", m)) }
func (p *portable) Stack(int) Int          { panic("the Go compiler does its own spilling") }
func (p *portable) Repeat(n Int, f func()) { p.block(f, "for range %v", n) }

func (p *portable) If(x Int, above int, f func())    { p.block(f, "if %v > %d", x, above) }
func (p *portable) While(x Int, above int, f func()) { p.block(f, "for %v > %d", x, above) }

func (p *portable) Const(c float64) Vec       { return fmt.Sprintf("float32(%v)", float32(c)) }
func (p *portable) FloatArg(name string) Vec  { return p.Copy("p." + name) }
func (p *portable) Zero() Vec                 { return p.Copy(p.Const(0)) }
func (p *portable) Copy(v Vec) Vec            { return p.declare("v", "%v", v) }
func (p *portable) Load(m Mem) Vec            { return p.Copy(p.word("float32", m)) }
func (p *portable) Reload(dst Vec, m Mem)     { p.Set(dst, p.word("float32", m)) }
func (p *portable) Broadcast(m Mem) Vec       { return p.Load(m) }
func (p *portable) Store(m Mem, v Vec)        { p.Set(p.word("float32", m), v) }
func (p *portable) Limit(n Int)               { p.Set("_", n) }
func (p *portable) StoreLimited(m Mem, v Vec) { p.Store(m, v) }
func (p *portable) Limited(v Vec) Vec         { return v }
func (p *portable) Prefetch(m Mem)            { p.Set("_", p.address(m)) }

var goOps = []string{
	Add: "%v + %v", Sub: "%v - %v", Mul: "%v * %v", Div: "%v / %v", Min: "min(%v, %v)", Max: "max(%v, %v)",
	Ldexp:   "math.Float32frombits(math.Float32bits(%v) + uint32(int32(%v))<<23)",
	WordAdd: onWords("+"), WordMul: onWords("*"), WordXor: onWords("^"), WordShiftRight: onWords(">>"),
}

func onWords(operator string) string {
	return "math.Float32frombits(math.Float32bits(%v) " + operator + " math.Float32bits(%v))"
}

func (p *portable) Do(op Op, a, b Vec) Vec   { return p.declare("v", goOps[op], a, b) }
func (p *portable) Update(op Op, dst, b Vec) { p.Set(dst, fmt.Sprintf(goOps[op], dst, b)) }
func (p *portable) AddProduct(dst, a, b Vec) { p.line("%v += %v * %v", dst, a, b) }
func (p *portable) Sqrt(v Vec) Vec           { return p.declare("v", "float32(math.Sqrt(float64(%v)))", v) }
func (p *portable) Round(v Vec) Vec {
	return p.declare("v", "float32(math.RoundToEven(float64(%v)))", v)
}
func (p *portable) MulAdd(a, b, c Vec) Vec {
	p.line("%v = %[1]v*%v + %v", a, b, c)
	return a
}
func (p *portable) Zip(a, b Vec) (Vec, Vec) { return a, b }

func (p *portable) Widen(dst Vec, m Mem, f floatType) {
	format := map[floatType]string{float16: "float16.Frombits(%s).Float32()", bf16: "math.Float32frombits(uint32(%s) << 16)"}[f]
	p.Set(dst, fmt.Sprintf(format, p.word("uint16", m)))
}

func (p *portable) Pair(low, high Vec) Vec        { return p.declare("v", "pairOf(%v, %v)", low, high) }
func (p *portable) AddPairProducts(dst, a, b Vec) { p.line("%v += pairProduct(%v, %v)", dst, a, b) }
