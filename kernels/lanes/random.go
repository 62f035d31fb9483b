package lanes

// Random numbers are blocks of Philox4x32-10 (Salmon, Moraes, Dror and Shaw 2011), whose counter is
//
//	(turn of the loops, item, step, purpose + 256·call)
//
// Half a block gives one uniform number, or two normal ones by Box and Muller (1958):
//
//	√(-2·log u)·(cos θ, sin θ)
//
// That takes no branch and no table, so it suits vectors better than a ziggurat does.

import (
	"math"

	"github.com/mote/mote/internal/ir"
	"github.com/mote/mote/internal/numeric"
)

// Random draws numbers from a seed, a purpose, an item and a step. Each
// call that records a draw, and each turn of the loops round it, gets numbers of its own.
type Random struct {
	b          *Builder
	keys       Array
	item, step Value
	purpose    uint32
	calls      uint32
	depth      int // of the loops that its counter leaves out
	// What the latest draws left over, which only later ones in the same loop may take.
	spareHalf   spare[halfBlock]
	spareNormal spare[Value]
}

// halfBlock is 64 random bits, in the low halves of two words.
type halfBlock struct{ low, high Value }

type spare[T any] struct {
	value T
	scope *ir.Scope
}

// next returns the spare one if it is of this scope, or else makes two and keeps the second.
func (s *spare[T]) next(current *ir.Scope, two func() (T, T)) T {
	if s.scope == current {
		s.scope = nil
		return s.value
	}
	first, second := two()
	*s = spare[T]{second, current}
	return first
}

const philoxRounds = 10

// NewRandom returns a generator. The purpose is below 256; item and step are whole numbers below 2³².
func (b *Builder) NewRandom(seed uint64, purpose uint32, item, step Value) *Random {
	return b.NewRandomByModel(func(int) uint64 { return seed }, purpose, item, step)
}

// NewRandomByModel is [Builder.NewRandom] with a seed for each model.
func (b *Builder) NewRandomByModel(seed func(model int) uint64, purpose uint32, item, step Value) *Random {
	keys := b.Param(philoxRounds, 2, func(model int) []float64 { return roundKeys(seed(model)) })
	r := &Random{b: b, keys: keys, item: b.low(item), step: b.low(step), purpose: purpose}
	b.randoms = append(b.randoms, r)
	return r
}

// Fork serves a loop whose bound is too large to number its turns by. It draws an item and a step, and returns
// what makes a generator from them for one turn. Call that in the loop's body.
func (r *Random) Fork() func(turn Index) *Random {
	b, start := r.b, r.half()
	return func(turn Index) *Random {
		step := b.AddWords(start.low, b.low(b.Number(turn)))
		fork := &Random{b: b, keys: r.keys, item: start.high, step: step, purpose: r.purpose, depth: b.code.Depth()}
		b.randoms = append(b.randoms, fork)
		return fork
	}
}

// markRandoms returns what takes each generator back to here, so that it records the same draws again.
func (b *Builder) markRandoms() (rewind func()) {
	marks := make([]Random, len(b.randoms))
	for i, r := range b.randoms {
		marks[i] = *r
	}
	return func() {
		for i, mark := range marks {
			*b.randoms[i] = mark
		}
	}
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

// block returns a block of a call. Only the low half of each word counts.
func (r *Random) block(call uint32, number Value) (first, second halfBlock) {
	b := r.b
	c0, c1, c2, c3 := b.low(number), r.item, r.step, b.Word(uint64(r.purpose|call<<8))
	for round := range philoxRounds {
		p0, p1 := b.MulWords(c0, b.Word(0xD2511F53)), b.MulWords(c2, b.Word(0xCD9E8D57))
		k0, k1 := r.keys.At(I(round), I(0)), r.keys.At(I(round), I(1))
		c0, c1 = b.Xor(b.ShiftRight(p1, 32), b.Xor(c1, k0)), p1
		c2, c3 = b.Xor(b.ShiftRight(p0, 32), b.Xor(c3, k1)), p0
	}
	return halfBlock{c0, c1}, halfBlock{c2, c3}
}

// begin numbers a call that takes n blocks, and returns the first of those for this turn of the loops.
func (r *Random) begin(n int) (call uint32, first Index) {
	turn, turns := r.b.code.Turn(min(r.depth, r.b.code.Depth()))
	if turns > 1<<32/max(n, 1) {
		r.b.Reject("a step draws too many random numbers")
	}
	r.calls++
	return r.calls - 1, turn.Times(n)
}

// half returns the next half of a block.
func (r *Random) half() halfBlock {
	return r.spareHalf.next(r.b.code.Top(), func() (first, second halfBlock) {
		call, number := r.begin(1)
		return r.block(call, r.b.Number(number))
	})
}

// uniform returns the middle of the cell of (0, 1) that the top 52 bits name.
func (r *Random) uniform(h halfBlock) Value { return r.cell(h.high, r.b.ShiftRight(h.low, 12)) }

// cell returns the middle of the cell that 32 coarse bits and 20 fine ones name.
func (r *Random) cell(coarse, fine Value) Value {
	b := r.b
	bits := b.Or(b.MulWords(coarse, b.Word(1<<20)), b.And(fine, b.Word(1<<20-1)))
	return b.Sub(b.Or(bits, b.Const(1)), b.Const(1-0x1p-53))
}

// normals is the Box-Muller transform. The radius has 52 bits, so the tails reach 8.57, and the angle has the
// low word. The two share only their finest 20 bits: whatever the radius, the angle is as likely to be in any 4096th of the circle.
func (r *Random) normals(halves ...halfBlock) (all []Value) {
	b := r.b
	// The radii go first, so that a processor has the angles to work on while it waits for their divisions and roots.
	radii := make([]Value, len(halves))
	for i, h := range halves {
		radii[i] = b.Sqrt(b.Mul(b.logOfNormal(r.cell(h.high, h.low)), b.Const(-2)))
	}
	for _, h := range halves {
		// The word's top bit picks half of the circle, and the other 31 a place in it. The exponent of 1 absorbs the top bit there.
		halfTurns := b.Sub(b.Or(b.MulWords(h.low, b.Word(1<<21)), b.Const(1)), b.Const(1.5-0x1p-32))
		square := b.Mul(halfTurns, halfTurns)
		all = append(all, b.horner(square, cosPiSeries), b.Mul(halfTurns, b.horner(square, sinPiSeries)))
	}
	for i, v := range all {
		sign := b.And(b.ShiftLeft(halves[i/2].low, 32), b.Word(1<<63))
		all[i] = b.Mul(b.Xor(radii[i/2], sign), v)
	}
	return all
}

// By the square of x, for |x| ≤ 1/2: the coefficients of cos(π·x) and sin(π·x)/x.
var (
	cosPiSeries = economise(circularSeries(math.Pi, 0), 0, 0.25, 9)
	sinPiSeries = economise(circularSeries(math.Pi, 1), 0, 0.25, 8)
)

// Uniform returns a number strictly between 0 and 1.
func (r *Random) Uniform() Value { return r.uniform(r.half()) }

// Normal returns a standard normal number. Four in a row cost little more than one.
func (r *Random) Normal() Value {
	return r.spareNormal.next(r.b.code.Top(), func() (x, y Value) {
		pair := r.normals(r.half())
		return pair[0], pair[1]
	})
}

// Exponential returns an exponential number of rate 1, which is minus the logarithm of a uniform one.
func (r *Random) Exponential() Value { return r.b.Neg(r.b.logOfNormal(r.Uniform())) }

// Retry returns the first of at most that many tries that is not rejected. The first try lies outside
// any loop and shares its blocks with the draws round it, so this suits a method that seldom rejects.
func (r *Random) Retry(most int, try func() Value, rejected func(Value) Test) Value {
	start := []Value{try()}
	half, normal := r.spareHalf, r.spareNormal
	last := r.b.While(most-1, start, func(v []Value) Test { return rejected(v[0]) }, func(_ Index, v []Value) { v[0] = try() })
	r.spareHalf, r.spareNormal = half, normal
	return last[0]
}

// Sequence returns uniform numbers by their place, a whole number below 2³². A place has the same one wherever it is asked for.
func (r *Random) Sequence() func(place Value) Value {
	call, _ := r.begin(1)
	return func(place Value) Value {
		first, _ := r.block(call, place)
		return r.uniform(first)
	}
}

// Uniforms returns a vector of them, which is the same whether or not its loop is written out.
func (r *Random) Uniforms(n int) Array {
	a := r.b.NewArray(1, numeric.RoundUp(n, 2))
	r.fill(a, 2, func(halves ...halfBlock) []Value { return []Value{r.uniform(halves[0]), r.uniform(halves[1])} })
	return a.View(I(0), I(0), 1, n)
}

// Normals is like [Random.Uniforms].
func (r *Random) Normals(n int) Array {
	a := r.b.NewArray(1, n)
	r.fill(a, 4, r.normals)
	for j := n - n%4; j < n; j++ {
		a.Put(I(j), r.Normal())
	}
	return a
}

// fill gives a vector as many whole blocks as it has room for. The numbers of a block lie evenly apart.
func (r *Random) fill(a Array, perBlock int, numbers func(...halfBlock) []Value) {
	blocks := a.Cols / perBlock
	call, first := r.begin(blocks)
	r.b.Across(blocks, func(j Index) {
		for k, v := range numbers(r.block(call, r.b.Number(first.Plus(j)))) {
			a.Put(j.Plus(I(k*blocks)), v)
		}
	})
}
