package lanes

import "math"

// A team's lanes share one problem, such as a filter's particles. They wait for each other
// at each [Builder.Scan]. Between two of those, a word that one lane writes must not be
// touched by another. The end of a step is no such meeting.

// TeamUnit divides the size of every team.
const TeamUnit = 8

// Member returns a lane's number in its team.
func (b *Builder) Member() Value { return b.once(b.draft(OpMember), 0, extent{}) }

// within returns a whole number below n as a word. NaN and what is too large give the last.
func (b *Builder) within(x Value, n int) Value {
	return b.ToWord(b.Max(b.Min(x, b.Const(float64(n-1))), b.Const(0)))
}

// Peek returns an element of a team-mate's vector. Both numbers are whole, and may differ between lanes.
func (a Array) Peek(member, j Value) Value {
	b := a.b
	v := b.emit(b.top(), Instruction{Op: OpPeek, At: a.start, Args: [4]int32{int32(b.within(member, b.Team)), int32(b.within(j, a.Cols))}}, a.whole)
	b.noteLoad(a.whole, v)
	return v
}

// Poke replaces an element of a team-mate's vector, where the test holds.
func (a Array) Poke(t Test, member, j, v Value) {
	b := a.b
	// The other lanes write to a word of their own that nothing reads.
	skip, spare := Test{b.where(t), Equal, b.Const(0)}, b.Word(uint64(b.NewArray(1, 1).start.Offset-a.start.Offset))
	member, j = b.Select(skip, b.ToWord(b.Member()), b.within(member, b.Team)), b.Select(skip, spare, b.within(j, a.Cols))
	b.noteStore(a.whole, v)
	b.emit(b.top(), Instruction{Op: OpPoke, At: a.start, Args: [4]int32{int32(member), int32(j), int32(v)}}, a.whole)
}

// Scan waits for the whole team, outside any loop. For each value it returns the sum over the
// lanes before this one, and over all; or with largest, the greatest. The order of a sum is the device's own.
func (b *Builder) Scan(largest bool, values ...Value) (before, all []Value) {
	if b.top().depth > 0 || b.Team == 0 {
		b.misuse("only a team can meet, and outside any loop")
	}
	n := len(values)
	a := b.NewArray(1, 2*n)
	for j, v := range values {
		a.Put(I(j), v)
	}
	b.emit(b.top(), Instruction{Op: OpScan, At: a.start, N: n, Slot: choose(largest, 1, 0)}, a.whole)
	b.forget()
	for j := range n {
		before, all = append(before, a.Get(I(j))), append(all, a.Get(I(n+j)))
	}
	return before, all
}

// Scan does an OpScan, given its 2·N words as [word][lane] for each group of a team's lanes.
func (in *Instruction) Scan(groups [][]float64) {
	if in.N == 0 {
		return
	}
	half, join := len(groups[0])/2, choose(in.Slot == 1, largestBefore, sumBefore)
	for at, width := 0, half/in.N; at < half; at += width {
		all := choose(in.Slot == 1, minusInfinity, 0)
		for _, group := range groups {
			all = join(group[at:at+width], all)
		}
		for _, group := range groups {
			totals := group[half+at:][:width]
			for lane := range totals {
				totals[lane] = all
			}
		}
	}
}

func sumBefore(values []float64, all float64) float64 {
	for lane, v := range values {
		values[lane], all = all, all+v
	}
	return all
}

func largestBefore(values []float64, all float64) float64 {
	for lane, v := range values {
		if values[lane] = all; !math.IsNaN(v) {
			all = max(all, v) // which has no branch to mispredict
		}
	}
	return all
}
