package trace

import (
	"math"
	"slices"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

// stage fills one store: with copies of other numbers, and then with the results of some batches, round by round.
type stage struct {
	size    int
	copies  []piece
	rounds  int
	batches []*batch
	// A loose stage is written out, and its results stay in registers.
	loose bool
}

// batch is a loop over trees of one shape. Its turns are numbered round by round.
type batch struct {
	steps    []step
	operands []operand
	first    int // the place of its first result
	outputs  int // of each turn; 0 for a term
	each     int // the turns of a round, or the most
	// starts and counts are those of each round's turns, if the counts differ.
	starts, counts []int
	parallel       bool
}

// step is an op, a kernel, or with neither the product of two lists. An arg is an earlier step, or else ^ an operand.
type step struct {
	kind
	args []int
}

// place is where a stored number lies. Stage 0 is the inputs.
type place struct{ stage, index int32 }

type planner struct {
	*forest
	stages []*stage
	places []place
	costs  map[*Op]int
}

// mostWrittenOut is the instructions of a class that is written out, and not made a loop.
const mostWrittenOut = 2000

func (c *class) steps(kinds []kind) (steps []step) {
	operands := 0
	for words := c.shape; len(words) > 0; words = words[2+words[1]:] {
		s := step{kind: kinds[words[0]]}
		for _, arg := range words[2:][:words[1]] {
			if arg == leaf {
				arg = ^int32(operands)
				operands++
			}
			s.args = append(s.args, int(arg))
		}
		steps = append(steps, s)
	}
	return steps
}

func (p *planner) newBatch(c *class) *batch {
	b := &batch{steps: c.steps(p.kinds)}
	last := b.steps[len(b.steps)-1]
	b.parallel = last.kernel == nil
	if last.op != fixedOps[termCode] {
		b.outputs = last.outputs()
	}
	return b
}

// cost returns about how many instructions a turn has.
func (p *planner) cost(steps []step) (instructions int) {
	for _, s := range steps {
		if s.op == nil || s.impure() {
			return mostWrittenOut
		}
		if _, ok := p.costs[s.op]; !ok {
			b := lanes.NewBuilder(1, false)
			s.record(b, nil, b.NewArray(1, len(s.args)))
			p.costs[s.op] = b.Len() - len(s.args) - 1
		}
		instructions += p.costs[s.op]
	}
	return instructions
}

// addParallel plans trees of which none needs another.
func (p *planner) addParallel(c *class, trees []tree) {
	b := p.newBatch(c)
	if b.outputs == 0 {
		trees = p.interpolated(b, p.summarised(b, trees))
	}
	trees, twins := p.distinct(b, trees)
	if b.outputs == 0 && len(trees) > short && !b.steps[len(b.steps)-1].impure() {
		trees = p.layered(b, trees)
	}
	s, n := &stage{rounds: 1}, len(trees)
	s.loose = n <= short && (n*p.cost(b.steps) <= mostWrittenOut || n == 1) && b.outputs <= 1
	if s.loose {
		for i := range trees {
			p.fill(s, p.newBatch(c), trees[i:i+1], 1)
		}
	} else {
		s.rounds = n / p.period(trees)
		p.fill(s, b, trees, n/s.rounds)
	}
	p.stages = append(p.stages, s)
	for k, b := range s.batches {
		p.locate(len(p.stages)-1, b, trees[k*n/len(s.batches):][:n/len(s.batches)])
	}
	for _, twin := range twins {
		p.setPlace(twin[0], p.places[twin[1]], b.outputs)
	}
}

// fill is [planner.append] for a stage that does not read its own results.
func (p *planner) fill(s *stage, b *batch, trees []tree, each int) {
	s.append(b, len(trees), each)
	p.findOperands(nil, b, trees)
}

func (s *stage) append(b *batch, turns, each int) {
	b.first, b.each = s.size, each
	s.size += turns * b.outputs
	s.batches = append(s.batches, b)
}

// addRounds plans a stretch of a recurrence.
func (p *planner) addRounds(parts []part, rounds int) {
	if rounds == 1 {
		for _, part := range parts {
			p.addParallel(part.class, part.trees)
		}
		return
	}
	s := &stage{rounds: rounds}
	for _, part := range parts {
		b := p.newBatch(part.class)
		s.append(b, len(part.trees), slices.Max(part.counts))
		if start := 0; b.each != slices.Min(part.counts) {
			b.counts = part.counts
			for _, count := range b.counts {
				b.starts = append(b.starts, start)
				start += count
			}
		}
		b.parallel = false
		p.locate(own, b, part.trees)
	}
	for k, part := range parts {
		p.findOperands(s, s.batches[k], part.trees)
	}
	p.stages = append(p.stages, s)
	for k, part := range parts {
		p.locate(len(p.stages)-1, s.batches[k], part.trees)
	}
}

// own stands for the stage that is being planned, or filled.
const own = -1

func (p *planner) locate(stage int, b *batch, trees []tree) {
	for i, t := range trees {
		p.setPlace(t.root, place{int32(stage), int32(b.first + i*b.outputs)}, b.outputs)
	}
}

// setPlace gives a root its place, and a kernel's outputs theirs.
func (p *planner) setPlace(root int32, at place, outputs int) {
	p.places[root] = at
	for k := int32(0); p.kinds[p.nodes[root].code].kernel != nil && int(k) < outputs; k++ {
		p.places[root+1+k] = place{at.stage, at.index + k}
	}
}

// period returns the length of an inner loop with which some leaf needs no table, as in m[i, j] = a[i] + b[j], or else all the turns.
func (p *planner) period(trees []tree) int {
	n := len(trees)
	for k, x := range trees[0].leaves {
		if x.Known() {
			continue
		}
		at, each := p.placesOf(trees, k), 2
		for each < n && at[each]-at[each-1] == at[1]-at[0] {
			each++
		}
		if short <= each && each < n && n%each == 0 && newIndex(at, each).table == nil {
			return each
		}
	}
	return n
}

// specialise takes out of a batch's ops what depends only on their data. The results become further operands.
func (b *batch) specialise() {
	for i, s := range b.steps {
		if s.op == nil || s.impure() || slices.Contains(fixedOps[:], s.op) {
			continue
		}
		data := make([][]float64, len(s.args))
		for k, arg := range s.args {
			if arg < 0 {
				data[k] = b.operands[^arg].data
			}
		}
		if !slices.ContainsFunc(data, func(column []float64) bool { return len(column) > short }) {
			continue
		}
		leaner, ok := lanes.Specialise(s.op.Lanes, data, tabulate)
		if !ok {
			continue
		}
		b.steps[i] = step{kind: kind{op: &Op{Name: s.op.Name, Lanes: leaner.Function}}}
		for _, k := range leaner.Inputs {
			if k >= len(s.args) {
				b.steps[i].args = append(b.steps[i].args, ^len(b.operands))
				b.operands = append(b.operands, operand{data: leaner.Columns[k]})
			} else {
				b.steps[i].args = append(b.steps[i].args, s.args[k])
			}
		}
	}
}

// tabulate returns a function's value at each row of some columns.
func tabulate(f lanes.Elementwise, columns [][]float64) []float64 {
	rows := 1
	for _, column := range columns {
		rows = max(rows, len(column))
	}
	b := lanes.NewBuilderIn(1, lanes.Layout{Wide: true, Unroll: 1})
	x, values := make([]value, len(columns)), make([]float64, rows)
	state(b, rows).Fill(func(_, i lanes.Index) value {
		for k, column := range columns {
			x[k] = b.Word(math.Float64bits(column[0]))
			if len(column) > 1 {
				x[k] = b.Data(column).Get(i)
			}
		}
		return f(b, x...)
	})
	stepper := cpu.NewStepper(b.Finish())
	stepper.Step()
	stepper.State(values)
	return values
}
