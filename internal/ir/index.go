package ir

// Strided is how many loops, outermost first, have a stride in an address. A deeper loop's counter is an indirect term.
const Strided = 6

// Together is how many turns of a loop a wide program runs at once.
const Together = 8

// Address is Offset, plus each enclosing loop's counter times its stride, plus Indirect times the instruction's last argument.
type Address struct {
	Offset   int
	Strides  [Strided]int
	Indirect int
}

// Fixed reports whether the address is a constant.
func (a *Address) Fixed() bool {
	terms := a.Indirect
	for _, stride := range &a.Strides {
		terms |= stride
	}
	return terms == 0
}

// Index is an address with the value of its indirect term. Its parts are hidden, since a counter's offset would pass for its value.
type Index struct {
	at  Address
	via Value
	e   *Emitter // that has that value
}

// I returns a constant index.
func I(i int) Index { return Index{at: Address{Offset: i}} }

// Known returns the value of a constant index, and whether i is one.
func (i Index) Known() (int, bool) {
	if !i.at.Fixed() {
		return -1, false
	}
	return i.at.Offset, true
}

// Plus returns i + j.
func (i Index) Plus(j Index) Index {
	i.Add(&j, 1)
	return i
}

// Times returns i·n.
func (i Index) Times(n int) (product Index) {
	product.Add(&i, n)
	return product
}

// Add adds j·n to i.
func (i *Index) Add(j *Index, n int) {
	i.at.Offset += j.at.Offset * n
	for d, stride := range &j.at.Strides {
		i.at.Strides[d] += stride * n
	}
	switch factor, e := j.at.Indirect*n, j.e; {
	case factor == 0:
	case i.at.Indirect == 0 || i.via == j.via:
		i.at.Indirect += factor
		i.via, i.e = j.via, e
	default:
		i.via = e.MulAdd(j.via, e.Const(float64(factor)), e.Mul(i.via, e.Const(float64(i.at.Indirect))))
		i.at.Indirect = 1
	}
}

// Index returns as an index a whole number that is the same in all lanes.
func (e *Emitter) Index(v Value) Index {
	if c, ok := e.Known(v); ok {
		return I(int(c))
	}
	return Index{Address{Indirect: 1}, v, e}
}

// Number returns an index as a value.
func (e *Emitter) Number(i Index) Value {
	v := e.Const(float64(i.at.Offset))
	for d, stride := range i.at.Strides {
		if stride != 0 && d >= e.Depth() {
			e.Misuse("an index is used outside its loop")
		} else if stride != 0 {
			v = e.MulAdd(e.pure(&Instruction{Op: OpCount, N: d}, d+1), e.Const(float64(stride)), v)
		}
	}
	if i.at.Indirect != 0 {
		v = e.MulAdd(i.via, e.Const(float64(i.at.Indirect)), v)
	}
	return v
}

// Tile returns i/Together, rounded down. That costs nothing once a loop has been cut into vectors.
func (e *Emitter) Tile(i Index) Index {
	if tile, ok := e.linearTile(i); ok {
		return tile
	}
	return e.Index(e.Emit(Instruction{Op: OpTile}, i))
}

// linearTile reports false unless the terms of i that are not whole tiles add up to less than one.
func (e *Emitter) linearTile(i Index) (tile Index, ok bool) {
	tile = I(i.at.Offset / Together)
	rest := i.at.Offset % Together
	for d, stride := range i.at.Strides[:min(e.Depth(), Strided)] {
		switch {
		case stride%Together == 0:
			tile.at.Strides[d] = stride / Together
		case stride < 0:
			return tile, false
		default:
			rest += stride * (e.scopes[d+1].loop.N - 1)
		}
	}
	return tile, i.at.Indirect == 0 && i.at.Offset >= 0 && rest < Together
}

// MayLieIn reports false if an index is sure to leave an array.
func (e *Emitter) MayLieIn(i Index, array Extent) bool {
	low, high := i.at.Offset, i.at.Offset
	for d, stride := range i.at.Strides[:min(e.Depth(), Strided)] {
		switch loop := &e.scopes[d+1].loop; {
		case stride == 0:
		case len(loop.Inputs()) > 0:
			return true
		default:
			low += min(stride*(loop.N-1), 0)
			high += max(stride*(loop.N-1), 0)
		}
	}
	return i.at.Indirect != 0 || array.contains(low) && array.contains(high)
}
