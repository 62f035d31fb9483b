package main

// side is where a transform finds or leaves the values of a tile.
type side int

const (
	points side = iota // strided, in scratch memory
	taps               // strided, in a tensor
	pixels             // listed, in a tensor
)

// transform is m·tile·mᵀ, transposed: both sides are then visited in order, and the
// transform back undoes the transposition.
type transform struct {
	m        matrix
	from, to side
	bias     bool
}

func (s scheme) primitives() []primitive {
	var list []primitive
	add := func(name string, t transform) {
		list = append(list, primitive{s.name + "." + name, "Transform", t.emit})
	}
	add("Input", transform{m: s.input, from: pixels, to: points})
	add("Filter", transform{m: s.filter, from: taps, to: points})
	add("Output", transform{m: s.output, from: points, to: pixels, bias: true})
	add("InputGrad", transform{m: s.input.transposed(), from: points, to: pixels})
	add("FilterGrad", transform{m: s.filter.transposed(), from: points, to: taps})
	add("OutputGrad", transform{m: s.output.transposed(), from: pixels, to: points})
	return list
}

func (t transform) emit(g gen) {
	in, out := len(t.m[0]), len(t.m)
	if max(in, out) > len(same.input) { // Longer rows, and their constants, take most of the spare registers.
		g.Spare /= 4
	}
	c, between := factorise(t.m), newShelf(g, in*out)
	var list Int
	if t.from == pixels || t.to == pixels {
		list = g.Var(g.Arg("Pixels"))
	}
	g.While(g.Arg("Tiles"), 0, func() {
		g.eachVector(g.Arg("Channels"), func(channel Int) {
			load := t.loader(g, list, channel)
			for range in {
				var row []Vec
				for range in {
					row = append(row, load())
				}
				c.apply(g, row, between.put)
			}
			store := t.storer(g, list, channel)
			for j := range out {
				var column []Vec
				for i := range in {
					column = append(column, between.take(i*out+j))
				}
				c.apply(g, column, store)
			}
		})
		for i, s := range []side{t.from, t.to} {
			if operand := "XY"[i : i+1]; s == pixels {
				g.Inc(list, 4*[]int{in * in, out * out}[i])
			} else {
				g.Inc(g.Arg(operand), g.Arg(operand+"Tile"))
			}
		}
		if t.to == taps {
			g.If(g.Arg("Addend"), 0, func() { g.Inc(g.Arg("Addend"), g.Arg("YTile")) })
		}
		g.Inc(g.Arg("Tiles"), -1)
	})
}

// walker returns a function that visits the byte offset of each value of a tile in
// turn, unless that value lies in the border.
func (s side) walker(g gen, list Int, stride string) func(visit func(offset Int)) {
	if s == pixels {
		next := 0
		return func(visit func(Int)) {
			offset := g.LoadInt32(Mem{Base: list, Offset: 4 * next})
			g.If(offset, -1, func() { visit(offset) })
			next++
		}
	}
	offset, step := g.Var(0), g.Var(g.Arg(stride))
	return func(visit func(Int)) {
		visit(offset)
		g.Inc(offset, step)
	}
}

func (t transform) loader(g gen, list, channel Int) func() Vec {
	x, next := g.sum(g.Arg("X"), channel), t.from.walker(g, list, "XPoint")
	var ahead Int
	if t.from == taps {
		ahead = g.sum(x, g.Arg("XAhead"))
	}
	return func() (v Vec) {
		if t.from == pixels {
			v = g.Zero()
			next(func(offset Int) { g.Reload(v, Mem{Base: x, Index: offset, Scale: 1}) })
		} else {
			next(func(offset Int) {
				v = g.Load(Mem{Base: x, Index: offset, Scale: 1})
				if ahead != nil {
					g.Prefetch(Mem{Base: ahead, Index: offset, Scale: 1})
				}
			})
		}
		return v
	}
}

func (t transform) storer(g gen, list, channel Int) func(Vec) {
	y, next := g.sum(g.Arg("Y"), channel), t.to.walker(g, list, "YPoint")
	if t.to == points {
		return func(v Vec) { next(func(offset Int) { g.Store(Mem{Base: y, Index: offset, Scale: 1}, v) }) }
	}
	present, addend := g.Var(g.Arg("Addend")), g.sum(g.Arg("Addend"), channel)
	var bias Vec
	if t.bias {
		bias = g.Load(g.at("Bias", channel))
	}
	return func(v Vec) {
		next(func(offset Int) {
			if t.bias {
				g.Update(Add, v, bias)
			}
			g.If(present, 0, func() { g.Update(Add, v, g.Load(Mem{Base: addend, Index: offset, Scale: 1})) })
			g.StoreLimited(Mem{Base: y, Index: offset, Scale: 1}, v)
		})
	}
}

// shelf holds vectors between the two passes: the last in registers, the rest on the stack.
type shelf struct {
	gen
	stack   Int
	spilled int
	values  []Vec
}

func newShelf(g gen, n int) *shelf {
	s := &shelf{gen: g, spilled: max(n-g.Spare, 0)}
	if s.spilled > 0 {
		s.stack = g.Stack(s.spilled)
	}
	return s
}

func (s *shelf) put(v Vec) {
	if i := len(s.values); i < s.spilled {
		s.Store(Mem{Base: s.stack, Offset: i * s.vectorBytes()}, v)
	}
	s.values = append(s.values, v)
}

func (s *shelf) take(i int) Vec {
	if i < s.spilled {
		return s.Load(Mem{Base: s.stack, Offset: i * s.vectorBytes()})
	}
	return s.values[i]
}
