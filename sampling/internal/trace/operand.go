package trace

import (
	"slices"
)

// index is a whole number for each turn of a loop: first + byRound·round + byTurn·turn, or else a table's.
type index struct {
	first, byRound, byTurn int
	table                  []int
}

// newIndex is for rounds of that many turns each.
func newIndex(values []int, each int) index {
	if len(values) == 0 {
		return index{}
	}
	x := index{first: values[0]}
	if each > 1 {
		x.byTurn = values[1] - values[0]
	}
	if each < len(values) {
		x.byRound = values[each] - values[0]
	}
	for i, v := range values {
		if v != x.first+x.byRound*(i/each)+x.byTurn*(i%each) {
			return index{table: values}
		}
	}
	return x
}

// operand is a leaf of a batch's trees. It is data, with one number for all the turns or one for each, or else it lies in a stage.
type operand struct {
	data  []float64
	stage int
	at    index

	// The k-th element of a list lies at at + offset[k], or if the lists have no offsets in common, at places[at + k].
	offset  index
	places  []int
	length  int
	lengths []int // by turn, if they differ
	inRows  bool  // each turn of a round has the next row of the data
}

// piece is some numbers that a stage copies to its places from to on: data, or else some of another stage.
type piece struct {
	to, count int
	data      []float64
	stage     int
	from      index
}

// findOperands gives a batch its operands. recurrence is its stage, if that reads its own results.
func (p *planner) findOperands(recurrence *stage, b *batch, trees []tree) {
	each := b.each
	if b.counts != nil {
		each = len(trees)
	}
	width := len(trees[0].leaves)
	column, seen, same := make([]Scalar, len(trees)), map[uint64]int{}, make([]int, width)
	for k := range width {
		for i, t := range trees {
			column[i] = t.leaves[k]
		}
		hash := hashOf(0, column)
		if other, ok := seen[hash]; ok && !slices.ContainsFunc(trees, func(t tree) bool { return t.leaves[k] != t.leaves[other] }) {
			same[k] = same[other]
			continue
		}
		seen[hash], same[k] = k, len(b.operands)
		switch {
		case !column[0].Known() && p.nodes[column[0].node()].code == listCode:
			b.operands = append(b.operands, p.listOperand(recurrence, column, each))
		case AllKnown(column):
			b.operands = append(b.operands, operand{data: compact(column)})
		default:
			stage, at := p.gather(recurrence, column)
			b.operands = append(b.operands, operand{stage: stage, at: newIndex(at, each)})
		}
	}
	for _, s := range b.steps {
		for k, arg := range s.args {
			if arg < 0 {
				s.args[k] = ^same[^arg]
			}
		}
	}
	b.specialise()
}

// compact returns known numbers, or only one if they are all equal.
func compact(x []Scalar) []float64 {
	if !slices.ContainsFunc(x, func(s Scalar) bool { return s != x[0] }) {
		x = x[:min(len(x), 1)]
	}
	return Floats(x)
}

func (p *planner) listOperand(recurrence *stage, lists []Scalar, each int) (o operand) {
	var elements []Scalar // of the distinct lists
	var firsts []int      // of each of those, and then their end
	starts, lengths, known := make([]int, len(lists)), make([]int, len(lists)), map[Scalar]int{}
	for i, list := range lists {
		if _, ok := known[list]; !ok {
			known[list] = len(elements)
			firsts = append(firsts, len(elements))
			elements = append(doubled(elements, len(p.argsOf(list.node()))), p.argsOf(list.node())...)
		}
		starts[i], lengths[i] = known[list], len(p.argsOf(list.node()))
	}
	o.length = slices.Max(lengths)
	if slices.Min(lengths) < o.length {
		o.lengths = lengths
	}
	o.at, o.offset = newIndex(starts, each), index{byTurn: 1}
	if AllKnown(elements) {
		o.data = compact(elements)
		o.inRows = o.lengths == nil && each > short && len(firsts) == each && o.at.table == nil && o.at.byRound == 0
		return o
	}
	o.stage, o.places = p.gather(recurrence, elements)
	const reused = 4 // times, which repay a copy that lies in order
	if uses := len(lists) * o.length; o.stage != own && uses >= reused*len(elements) && newIndex(o.places[:lengths[0]], lengths[0]).table != nil {
		o.stage, o.places = p.inOrder(o.stage, o.places), nil
		return o
	}
	longest := o.places[starts[slices.Index(lengths, o.length)]:][:o.length]
	for n, first := range firsts {
		end := len(elements)
		if n+1 < len(firsts) {
			end = firsts[n+1]
		}
		for k, at := range o.places[first:end] {
			if at-o.places[first] != longest[k]-longest[0] {
				return o
			}
		}
	}
	offsets := make([]int, o.length)
	for k := range offsets {
		offsets[k] = longest[k] - longest[0]
	}
	for i := range starts {
		starts[i] = o.places[starts[i]]
	}
	o.at, o.offset, o.places = newIndex(starts, each), newIndex(offsets, len(offsets)), nil
	return o
}

// inOrder returns a new stage that has some numbers of another.
func (p *planner) inOrder(from int, at []int) int {
	p.stages = append(p.stages, &stage{size: len(at), copies: []piece{{count: len(at), stage: from, from: newIndex(at, len(at))}}})
	return len(p.stages) - 1
}

// gather returns one stage that has all of some numbers, and their places in it. If they lie in several, it copies
// them to a new one; or to the recurrence, if some are its own results.
func (p *planner) gather(recurrence *stage, x []Scalar) (stageNumber int, at []int) {
	const data = -2
	type run struct{ low, high int } // of the places that are used
	runs, order, at := map[int]*run{}, []int(nil), make([]int, len(x))
	constants, values := map[Scalar]int{}, []float64(nil)
	source := func(s Scalar) int {
		if s.Known() {
			return data
		}
		return int(p.places[s.node()].stage)
	}
	var last *run
	for i, s := range x {
		if !s.Known() {
			at[i] = int(p.places[s.node()].index)
		} else if _, ok := constants[s]; ok {
			at[i] = constants[s]
		} else {
			at[i], constants[s], values = len(values), len(values), append(values, s.Float())
		}
		if from := source(s); i == 0 || from != source(x[i-1]) {
			if runs[from] == nil {
				runs[from], order = &run{at[i], at[i]}, append(order, from)
			}
			last = runs[from]
		}
		last.low, last.high = min(last.low, at[i]), max(last.high, at[i])
	}
	if len(order) == 1 && order[0] != data && (order[0] == own || !p.stages[order[0]].loose || last.low == last.high) {
		return order[0], at
	}
	to, stageNumber := recurrence, own
	if runs[own] == nil {
		to, stageNumber = &stage{}, len(p.stages)
		p.stages = append(p.stages, to)
	}
	shifts := map[int]int{}
	for _, from := range order {
		if r := runs[from]; from != own {
			next := piece{to: to.size, count: r.high - r.low + 1, stage: from, from: index{first: r.low, byTurn: 1}}
			if from == data {
				next.data = values
			}
			shifts[from] = to.size - r.low
			to.size += next.count
			to.copies = append(to.copies, next)
		}
	}
	for i, s := range x {
		at[i] += shifts[source(s)]
	}
	return stageNumber, at
}
