package trace

// A graph that follows a point knows the value of every node there. So the program that it records can end its loops by
// those values, and the graph is then the tape of reverse mode for that point alone (Griewank and Walther 2008, chapter 6).

import "github.com/mote/mote/kernels/lanes"

// Follow forgets all the nodes, and returns inputs that have these values.
func (g *Graph) Follow(point []float64) []Scalar {
	inputs := g.Reset(len(point))
	g.values = append(make([]float64, 0, 1+cap(g.nodes)), point...)
	return inputs
}

// Follows reports whether the graph follows a point.
func (g *Graph) Follows() bool { return g.values != nil }

// Hide is the inverse of [Graph.Peek], for a graph that follows a point.
func (g *Graph) Hide(x Scalar) Scalar { return g.add(addCode, x, Zero) }

// Peek returns a number as a known one if the graph follows a point, and else as it is.
func (g *Graph) Peek(x Scalar) Scalar {
	if x.Known() || g.values == nil {
		return x
	}
	for len(g.values) <= int(x.node()) {
		g.advance(int32(len(g.values)))
	}
	return Const(g.values[x.node()])
}

// operands returns the args of a node, with the elements of each list in its place.
func (g *Graph) operands(id int32) (all []Scalar) {
	if g.kinds[g.nodes[id].code].op != nil {
		return g.argsOf(id)
	}
	for _, list := range g.argsOf(id) {
		all = append(all, g.argsOf(list.node())...)
	}
	return all
}

// peekAll returns the values of some numbers. The next call reuses them.
func (g *Graph) peekAll(x []Scalar) []Scalar {
	g.peeked = g.peeked[:0]
	for _, s := range x {
		if !s.Known() {
			s = Const(g.values[s.node()])
		}
		g.peeked = append(g.peeked, s)
	}
	return g.peeked
}

// arithmetic has the ops that Go computes in less time than it calls a machine, each with its derivatives.
var arithmetic = [fixedCodes]struct {
	value  func(g *Graph, x, y Scalar) Scalar
	slopes func(x, y float64) (byX, byY float64)
}{
	addCode:    {(*Graph).Add, func(_, _ float64) (byX, byY float64) { return 1, 1 }},
	subCode:    {(*Graph).Sub, func(_, _ float64) (byX, byY float64) { return 1, -1 }},
	mulCode:    {(*Graph).Mul, func(x, y float64) (byX, byY float64) { return y, x }},
	divCode:    {(*Graph).Div, func(x, y float64) (byX, byY float64) { return 1 / y, -x / y / y }},
	lessCode:   {value: (*Graph).Less},
	atMostCode: {value: (*Graph).AtMost},
	equalCode:  {value: (*Graph).Equal},
}

func (g *Graph) advance(id int32) {
	c := g.nodes[id].code
	if c == listCode {
		g.values = append(g.values, 0)
		return
	}
	switch x := g.peekAll(g.operands(id)); {
	case c == dotCode:
		g.values = append(g.values, g.Dot(x[:len(x)/2], x[len(x)/2:]).Float())
	case c < fixedCodes && arithmetic[c].value != nil:
		g.values = append(g.values, arithmetic[c].value(g, x[0], x[1]).Float())
	case g.kinds[c].kernel != nil:
		g.values = append(append(g.values, 0), g.evaluate(c, x)...)
	default:
		g.values = append(g.values, g.evaluate(c, x)[0])
	}
}

// Gradient returns the total of some numbers at the point that the graph follows, and fills dst with its gradient.
func (g *Graph) Gradient(dst []float64, summands []Scalar) (total float64) {
	adjoints := make([]float64, len(g.nodes))
	pass := func(to Scalar, amount float64) {
		if !to.Known() {
			adjoints[to.node()] += amount
		}
	}
	for _, s := range summands {
		total += g.Peek(s).Float()
		pass(s, 1)
	}
	for id := int32(len(g.values)) - 1; int(id) >= g.inputs; id-- {
		c, weights := g.nodes[id].code, adjoints[id:id+1]
		if k := g.kinds[c].kernel; k != nil {
			weights = adjoints[id+1:][:k.Outputs]
		}
		if c == outputCode || c == listCode || len(weights) == 1 && weights[0] == 0 {
			continue
		}
		args := g.operands(id)
		x := g.peekAll(args)
		if c < fixedCodes && arithmetic[c].slopes != nil {
			byX, byY := arithmetic[c].slopes(x[0].Float(), x[1].Float())
			pass(args[0], weights[0]*byX)
			pass(args[1], weights[0]*byY)
			continue
		}
		if c == dotCode {
			for i, arg := range args {
				pass(arg, weights[0]*x[(i+len(x)/2)%len(x)].Float())
			}
			continue
		}
		for i, slope := range g.pullBack(c, x, weights) {
			pass(args[i], slope)
		}
	}
	copy(dst, adjoints)
	return total
}

// pullBack returns the gradient of the weighted sum of the results of an op or a kernel.
func (g *Graph) pullBack(c code, x []Scalar, weights []float64) []float64 {
	k, n := g.kinds[c], len(x)
	m := g.machine(machineKey{c, n, true}, func(b *builder) {
		in, by, out := state(b, n), state(b, len(weights)), state(b, n)
		_, gradient := b.Gradient(in, func(t *lanes.Total) {
			eachElement(b, k.record(b, nil, in), func(place lanes.Index, v value) { t.Term(b.Mul(by.Get(place), v)) })
		})
		out.Fill(gradient.At)
	})
	m.set(x)
	copy(m.state[n:], weights)
	m.run()
	return m.state[n+len(weights):]
}
