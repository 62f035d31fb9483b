package lanes

import "github.com/mote/mote/internal/ir"

// A team's lanes share one problem, such as a filter's particles. They wait for each other
// at each [Builder.Scan]. Between two of those, a word that one lane writes must not be
// touched by another. The end of a step is no such meeting.

// TeamUnit divides the size of every team.
const TeamUnit = 8

// Member returns a lane's number in its team.
func (b *Builder) Member() Value { return b.op(ir.OpMember, 0) }

// within returns a whole number below n as a word. NaN and what is too large give the last.
func (b *Builder) within(x Value, n int) Value {
	return b.ToWord(b.Max(b.Min(x, b.Const(float64(n-1))), b.Const(0)))
}

// Gather returns an element of a team-mate's vector. Both numbers are whole, and may differ between lanes.
func (a Array) Gather(member, j Value) Value {
	return a.ofTeam(ir.OpGather, [4]Value{a.b.within(member, a.b.layout.Team), a.b.within(j, a.Cols)})
}

// Scatter replaces an element of a team-mate's vector, where the test holds.
func (a Array) Scatter(t Test, member, j, v Value) {
	b := a.b
	// The other lanes write to a word of their own that nothing reads.
	start, _ := a.start.Known() // ofTeam checks that it is.
	spare := b.Word(uint64(b.NewArray(1, 1).whole.First - start))
	if b.guard.depth > 0 {
		t = b.Above(b.where(t), 0)
	}
	member = b.Select(t, b.within(member, b.layout.Team), b.ToWord(b.Member()))
	a.ofTeam(ir.OpScatter, [4]Value{member, b.Select(t, b.within(j, a.Cols), spare), v})
}

func (a Array) ofTeam(op ir.Op, args [4]Value) Value {
	if _, fixed := a.start.Known(); !fixed || a.param || a.b.layout.Team == 0 {
		a.b.Reject("Gather and Scatter need a team, and a vector that has a fixed place in memory")
	}
	return a.b.code.Emit(ir.Instruction{Op: op, Of: a.whole, Args: args}, a.start)
}

// Scan waits for the whole team, outside any loop. For each value it returns the sum over the
// lanes before this one, and over all; or with largest, the greatest. The order of a sum is the device's own.
func (b *Builder) Scan(largest bool, values ...Value) (before, all []Value) {
	return b.MixedScan(choose(largest, len(values), 0), values...)
}

// MixedScan is a [Builder.Scan] for the greatest of the first few values and the sums of the rest, which spares a team a meeting.
func (b *Builder) MixedScan(maxima int, values ...Value) (before, all []Value) {
	if b.code.Depth() > 0 || b.layout.Team == 0 {
		b.Reject("only a team can meet, and outside any loop")
	}
	n := len(values)
	a := b.NewArray(1, 2*n)
	for j, v := range values {
		a.Put(I(j), v)
	}
	b.code.Emit(ir.Instruction{Op: ir.OpScan, N: n, Slot: maxima, Of: a.whole}, a.start)
	for j := range n {
		before = append(before, a.Get(I(j)))
		all = append(all, a.Get(I(n+j)))
	}
	return before, all
}
