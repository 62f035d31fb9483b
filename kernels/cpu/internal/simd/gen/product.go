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
	l.b, l.aCol, l.bRow = p.sum(p.Arg("B"), p.offset), p.Arg("ACol"), p.Var(p.Arg("BRow"))
	l.soonBytes, l.laterBytes = p.Var(p.Arg("SoonBytes")), p.Var(p.Arg("LaterBytes"))
	if p.Lanes > 1 {
		l.inTurns()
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

// step adds a row of B times a factor for each row of sums.
func (l product) step(factor func(row int) Vec) {
	atOnce := l.vectors
	if _, ok := l.Machine.(laneMultiplier); ok {
		atOnce = 2 // A pair from B is all that the tallest block leaves room for.
	}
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

// byWords takes one step, however A lies.
func (l product) byWords() {
	l.step(func(r int) Vec { return l.Broadcast(l.row(r)) })
	l.moveAlongA(l.aCol)
}

// A turn of the inner loop takes this many neighbouring words of A.
const wordsInTurn, wordBytes = 4, 4

// factors returns a function that gives each of some neighbouring words in every lane.
func (l product) factors(from Mem, count int) func(int) Vec {
	m, ok := l.Machine.(laneMultiplier)
	if !ok {
		return func(i int) Vec { return l.Broadcast(Mem{from.Base, from.Index, from.Scale, from.Offset + i*wordBytes}) }
	}
	var loaded []Vec
	for len(loaded) < count {
		loaded = append(loaded, m.Factors(Mem{from.Base, from.Index, from.Scale, from.Offset + len(loaded)*wordBytes}, min(wordsInTurn, count-len(loaded)))...)
	}
	return func(i int) Vec { return loaded[i] }
}

// inTurns reads A along whichever way it is contiguous, which takes the fewest instructions.
// They count where two threads share a core's decoder.
func (l product) inTurns() {
	depth := l.Var(l.Arg("Depth"))
	l.If(l.aCol, wordBytes, func() {
		l.Repeat(l.Arg("Depth"), func() {
			l.step(l.factors(Mem{Base: l.pointers[0]}, len(l.sums)))
			l.Inc(l.pointers[0], l.aCol)
		})
		l.Set(depth, 0)
	})
	l.While(depth, wordsInTurn-1, func() {
		var rows []func(int) Vec
		for r := range l.sums {
			rows = append(rows, l.factors(l.row(r), wordsInTurn))
		}
		for word := range wordsInTurn {
			l.step(func(r int) Vec { return rows[r](word) })
		}
		l.moveAlongA(wordsInTurn * wordBytes)
		l.Inc(depth, -wordsInTurn)
	})
	l.While(depth, 0, func() {
		l.byWords()
		l.Inc(depth, -1)
	})
}
