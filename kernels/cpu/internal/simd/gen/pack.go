package main

// These primitives put the factors of a product in the form that it reads.

// transpose turns square blocks of one vector's width by repeated interleaving.
func transpose(f floatType) func(gen) {
	return func(g gen) {
		load, bytes := g.Reload, g.vectorBytes()
		if f != single {
			load, bytes = func(dst Vec, from Mem) { g.Widen(dst, from, f) }, bytes/2
		}
		ahead := g.Var(g.Arg("AheadBytes"))
		g.eachVector(g.Arg("Rows"), func(yOffset Int) {
			x, y, cols := g.Var(g.Arg("X")), g.sum(g.Arg("Y"), yOffset), g.Var(g.Arg("Cols"))
			g.While(cols, 0, func() {
				block, from := make([]Vec, g.Lanes), g.Var(x)
				for r := range block {
					block[r] = g.Zero()
					g.If(g.Arg("Rows"), r, func() {
						load(block[r], Mem{Base: from})
						g.Prefetch(Mem{Base: from, Index: ahead, Scale: 1})
					})
					g.Inc(from, g.Arg("XBytes"))
				}
				for c, v := range g.transposed(block) {
					g.If(cols, c, func() { g.StoreLimited(Mem{Base: y}, v) })
					g.Inc(y, g.Arg("YRow"))
				}
				g.Inc(x, bytes)
				g.Inc(cols, -g.Lanes)
			})
			for range g.Lanes {
				g.Inc(g.Arg("X"), g.Arg("XBytes"))
			}
			g.Inc(g.Arg("Rows"), -g.Lanes)
		})
	}
}

func (g gen) transposed(block []Vec) []Vec {
	for width := 1; width < g.Lanes; width *= 2 {
		zipped := make([]Vec, g.Lanes)
		for r := range g.Lanes / 2 {
			zipped[2*r], zipped[2*r+1] = g.Zip(block[r], block[r+g.Lanes/2])
		}
		block = zipped
	}
	return block
}

func pair(g gen) {
	x, z, y := g.Var(g.Arg("X")), g.Var(g.Arg("Z")), g.Var(g.Arg("Y"))
	g.Repeat(g.Arg("Rows"), func() {
		g.eachVector(g.Arg("Cols"), func(column Int) {
			at := func(row Int) Mem { return Mem{Base: row, Index: column, Scale: 1} }
			high := g.Zero()
			g.If(g.Arg("Z"), 0, func() { g.Reload(high, at(z)) })
			g.StoreLimited(at(y), g.Machine.(pairer).Pair(g.Load(at(x)), high))
		})
		g.Inc(x, g.Arg("XRow"))
		g.Inc(z, g.Arg("XRow"))
		g.Inc(y, g.Arg("YRow"))
	})
}
