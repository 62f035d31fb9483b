package lanes

import "math"

// Random draws numbers by Philox4x32-10, from a seed, a purpose, an item and a step. Each
// call that records a draw, and each turn of the loops round it, gets numbers of its own.
type Random struct {
	b          *Builder
	keys       Array
	item, step Value
	purpose    uint32
	calls      uint32
	spare      [2]spare // of the last pair of uniform numbers, and of normal ones
}

type spare struct {
	value Value
	scope *scope
}

const philoxRounds = 10

// NewRandom returns a generator. The purpose is below 256; item and step are whole numbers below 2³².
func (b *Builder) NewRandom(seed uint64, purpose uint32, item, step Value) *Random {
	return b.NewRandomByModel(func(int) uint64 { return seed }, purpose, item, step)
}

// NewRandomByModel is [Builder.NewRandom] with a seed for each model.
func (b *Builder) NewRandomByModel(seed func(model int) uint64, purpose uint32, item, step Value) *Random {
	keys := b.Param(philoxRounds, 2, func(model int) []float64 { return roundKeys(seed(model)) })
	return &Random{b: b, keys: keys, item: b.low(item), step: b.low(step), purpose: purpose}
}

// low returns a word whose low half is a whole number's.
func (b *Builder) low(x Value) Value { return b.Add(x, b.Const(twoTo52)) }

func roundKeys(seed uint64) []float64 {
	keys := make([]float64, 2*philoxRounds)
	for i := range keys {
		key := uint32(seed>>(i%2*32)) + uint32(i/2)*[]uint32{0x9E3779B9, 0xBB67AE85}[i%2]
		keys[i] = math.Float64frombits(1<<62 | uint64(key)) // never a value that folds, so all seeds share a kernel
	}
	return keys
}

// pair returns the two uniform numbers of a block. Only the low half of each word counts.
func (r *Random) pair(call uint32, block Value) (u, v Value) {
	b := r.b
	c0, c1, c2, c3 := b.low(block), r.item, r.step, b.Word(uint64(r.purpose|call<<8))
	for round := range philoxRounds {
		p0, p1 := b.MulWords(c0, b.Word(0xD2511F53)), b.MulWords(c2, b.Word(0xCD9E8D57))
		k0, k1 := r.keys.At(I(round), I(0)), r.keys.At(I(round), I(1))
		c0, c1, c2, c3 = b.Xor(b.ShiftRight(p1, 32), b.Xor(c1, k0)), p1, b.Xor(b.ShiftRight(p0, 32), b.Xor(c3, k1)), p0
	}
	join := func(low, high Value) Value { return b.Unit(b.Or(b.ShiftLeft(high, 32), b.And(low, b.Word(1<<32-1)))) }
	return join(c0, c1), join(c2, c3)
}

// begin numbers a call that takes n blocks, and returns the first of those for this turn of the loops.
func (r *Random) begin(n int) (call uint32, first Index) {
	if r.b.turns() > 1<<32/max(n, 1) {
		r.b.misuse("a step draws too many random numbers")
	}
	for _, s := range r.b.scopes[1:] {
		if first = first.Times(s.loop.N); s.loop.N > 1 {
			first.Strides[s.depth-1] = 1
		}
	}
	r.calls++
	return r.calls - 1, first.Times(n)
}

// normalPair is the Box-Muller transform.
func (r *Random) normalPair(call uint32, block Value) (x, y Value) {
	b := r.b
	u, v := r.pair(call, block)
	radius := b.Sqrt(b.Mul(b.logOfNormal(u, b.Const(0)), b.Const(-2)))
	sin, cos := b.SinCosTurns(v)
	return b.Mul(radius, cos), b.Mul(radius, sin)
}

type pairs func(call uint32, block Value) (Value, Value)

func (r *Random) one(kept *spare, pair pairs) (v Value) {
	if kept.scope == r.b.top() {
		kept.scope = nil
		return kept.value
	}
	call, block := r.begin(1)
	v, kept.value = pair(call, r.b.Number(block))
	kept.scope = r.b.top()
	return v
}

func (r *Random) many(n int, pair pairs) Array {
	half := (n + 1) / 2
	call, first := r.begin(half)
	a := r.b.NewArray(1, 2*half)
	r.b.Across(half, func(j Index) {
		x, y := pair(call, r.b.Number(first.Plus(j)))
		a.Put(j, x)
		a.Put(j.Plus(I(half)), y)
	})
	return a.View(I(0), I(0), 1, n)
}

// Uniform returns a number strictly between 0 and 1.
func (r *Random) Uniform() Value { return r.one(&r.spare[0], r.pair) }

// Normal returns a standard normal number.
func (r *Random) Normal() Value { return r.one(&r.spare[1], r.normalPair) }

// Sequence returns uniform numbers by their place, a whole number below 2³². A place has the same one wherever it is asked for.
func (r *Random) Sequence() func(place Value) Value {
	call, _ := r.begin(1)
	return func(place Value) Value {
		u, _ := r.pair(call, place)
		return u
	}
}

// Uniforms returns a vector of them, which is the same whether or not loops are written out.
func (r *Random) Uniforms(n int) Array { return r.many(n, r.pair) }

// Normals is like [Random.Uniforms].
func (r *Random) Normals(n int) Array { return r.many(n, r.normalPair) }
