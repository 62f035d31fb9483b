package main

import "slices"

// gemm walks panels of columns, widest first, and down each in blocks of rows.
func gemm(addProduct func(g gen, dst, a, b Vec)) func(gen) {
	return func(g gen) { emitGemm(g, addProduct) }
}

func addPairProducts(g gen, dst, a, b Vec) { g.Machine.(pairer).AddPairProducts(dst, a, b) }

func emitGemm(g gen, addProduct func(g gen, dst, a, b Vec)) {
	later := g.Var(g.Arg("Later"))
	g.While(g.Arg("Count"), 0, func() {
		p := panel{gen: g, addProduct: addProduct, offset: g.Local(0), soon: g.Var(g.Arg("Soon")), later: later}
		left := g.Local(g.Arg("Cols"))
		for p.vectors = len(g.BlockRows); p.vectors > 0; p.vectors-- {
			whole := (p.vectors - 1) * g.Lanes
			g.While(left, whole, func() {
				g.Limit(g.sum(left, -whole))
				p.emit()
				g.Inc(p.offset, p.vectors*g.vectorBytes())
				g.Inc(left, -p.vectors*g.Lanes)
			})
		}
		for _, operand := range []string{"A", "B", "C", "Soon"} {
			g.Inc(g.Arg(operand), g.Arg(operand+"Next"))
		}
		g.If(g.Arg("Addend"), 0, func() { g.Inc(g.Arg("Addend"), g.Arg("CNext")) })
		g.Inc(g.Arg("Count"), -1)
	})
}

// panel is some vectors of columns, at a byte offset into the rows of B and C.
type panel struct {
	gen
	addProduct          func(g gen, dst, a, b Vec)
	vectors             int
	offset, soon, later Int
}

func (p panel) emit() {
	left, a, c := p.Local(p.Arg("Rows")), p.Local(p.Arg("A")), p.Local(p.offset)
	tallest := p.BlockRows[p.vectors-1]
	for _, rows := range slices.Compact([]int{tallest, max(tallest*3/4, 4), 4, 2, 1}) {
		p.While(left, rows-1, func() {
			sums := p.start(rows, c)
			p.multiply(sums, a)
			p.finish(sums, c)
			p.Inc(left, -rows)
		})
	}
}

// start returns a block of sums that holds the addend, so that splitting a product
// along its depth does not change the order of the additions.
func (p panel) start(rows int, c Int) [][]Vec {
	sums := make([][]Vec, rows)
	for r := range sums {
		for range p.vectors {
			sums[r] = append(sums[r], p.Zero())
		}
	}
	p.If(p.Arg("Addend"), 0, func() {
		addend := p.sum(p.Arg("Addend"), c)
		for _, row := range sums {
			for v, sum := range row {
				p.Reload(sum, Mem{Base: addend, Offset: v * p.vectorBytes()})
			}
			p.Inc(addend, p.Arg("CRow"))
		}
	})
	return sums
}

// finish adds the bias, stores the block at c, and moves c past it.
func (p panel) finish(sums [][]Vec, c Int) {
	p.If(p.Arg("Bias"), 0, func() {
		address := p.sum(p.Arg("Bias"), p.offset)
		for v := range p.vectors {
			bias := p.Load(Mem{Base: address, Offset: v * p.vectorBytes()})
			for _, row := range sums {
				p.Update(Add, row[v], bias)
			}
		}
	})
	base, offset, cRow := p.sum(p.Arg("C"), c), p.Var(c), p.Var(p.Arg("CRow"))
	for _, row := range sums {
		for v, sum := range row {
			if to := (Mem{Base: base, Offset: v * p.vectorBytes()}); v < p.vectors-1 {
				p.Store(to, sum)
			} else {
				p.StoreLimited(to, sum)
			}
		}
		p.Inc(base, cRow)
		p.Inc(offset, cRow)
	}
	p.Set(c, offset)
}
