package main

// product is the inner loop of gemm: it goes down the depth, adding to a block of sums.
type product struct {
	panel
	sums                  [][]Vec
	pointers              []Int // into the rows of A
	aRow, aCol, b, bRow   Int
	soonBytes, laterBytes Int
}

const rowsPerPointer = 3 // an address can hold 0, 1 or 2 strides

// multiply adds the products for the rows at a, and moves a past them.
func (p panel) multiply(sums [][]Vec, a Int) {
	l := product{panel: p, sums: sums, aRow: p.Var(p.Arg("ARow"))}
	next := p.Var(a)
	for r := range sums {
		if r%rowsPerPointer == 0 {
			l.pointers = append(l.pointers, p.Var(next))
		}
		p.Inc(next, l.aRow)
	}
	p.Set(a, next)
	l.b, l.aCol, l.bRow = p.sum(p.Arg("B"), p.offset), p.Var(p.Arg("ACol")), p.Var(p.Arg("BRow"))
	l.soonBytes, l.laterBytes = p.Var(p.Arg("SoonBytes")), p.Var(p.Arg("LaterBytes"))
	if m, ok := p.Machine.(laneMultiplier); ok {
		l.byLanes(m)
	} else {
		p.Repeat(p.Arg("Depth"), l.byWords)
	}
}

// row returns the present address in a row of A.
func (l product) row(r int) Mem {
	return Mem{Base: l.pointers[r/rowsPerPointer], Index: l.aRow, Scale: r % rowsPerPointer}
}

func (l product) moveAlongA(by Int) {
	for _, pointer := range l.pointers {
		l.Inc(pointer, by)
	}
}

// step adds a row of B, of which it holds some vectors at once, times a factor for each row of sums.
func (l product) step(atOnce int, factor func(row int) Vec) {
	for first := 0; first < l.vectors; first += atOnce {
		var held []Vec
		for v := first; v < min(first+atOnce, l.vectors); v++ {
			held = append(held, l.Load(Mem{Base: l.b, Offset: v * l.vectorBytes()}))
		}
		for r, sums := range l.sums {
			f := factor(r)
			for v, b := range held {
				l.addProduct(l.gen, sums[first+v], f, b)
			}
		}
	}
	l.Prefetch(Mem{Base: l.soon})
	l.Prefetch(Mem{Base: l.later})
	l.Inc(l.soon, l.soonBytes)
	l.Inc(l.later, l.laterBytes)
	l.Inc(l.b, l.bRow)
}

// byWords takes one step, with a load for each factor.
func (l product) byWords() {
	l.step(l.vectors, func(r int) Vec { return l.Broadcast(l.row(r)) })
	l.moveAlongA(l.aCol)
}

// byLanes loads whole registers of factors, along whichever way A is contiguous.
func (l product) byLanes(m laneMultiplier) {
	const wordBytes, atOnce = 4, 2 // a pair from B is all that the tallest block leaves room for
	depth := l.Var(l.Arg("Depth"))
	l.If(l.aCol, wordBytes, func() {
		l.Repeat(depth, func() {
			var column []Vec
			for r := 0; r < len(l.sums); r += l.Lanes {
				column = append(column, m.Factors(Mem{Base: l.pointers[0], Offset: r * wordBytes}, min(l.Lanes, len(l.sums)-r))...)
			}
			l.Inc(l.pointers[0], l.aCol)
			l.step(atOnce, func(r int) Vec { return column[r] })
		})
		l.Set(depth, 0)
	})
	l.While(depth, l.Lanes-1, func() {
		var rows [][]Vec
		for r := range l.sums {
			rows = append(rows, m.Factors(l.row(r), l.Lanes))
		}
		l.moveAlongA(l.vectorBytes())
		for lane := range l.Lanes {
			l.step(atOnce, func(r int) Vec { return rows[r][lane] })
		}
		l.Inc(depth, -l.Lanes)
	})
	l.If(depth, 0, func() { l.Repeat(depth, l.byWords) })
}
