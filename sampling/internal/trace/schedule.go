package trace

// Classes run in the order of their needs. Those that need each other are a strongly connected component (Tarjan 1972), and
// run in rounds: in each, every class in turn computes the trees whose leaves are ready. So independent series advance together.

import (
	"cmp"
	"slices"
)

// mostStretches is how many stretches of equal rounds get a loop each. With more, one loop reads the counts from a table.
const mostStretches = 6

// components returns the classes in groups that need each other, each after the groups that it needs.
func (f *forest) components() (all [][]int32) {
	const done = 1 << 30
	order, stack := make([]int, len(f.classes)), []int32(nil)
	var visit func(c int32) (low int)
	visit = func(c int32) (low int) {
		if order[c] > 0 {
			return order[c]
		}
		stack = append(stack, c)
		order[c], low = len(stack), len(stack)
		for _, need := range f.classes[c].needs {
			low = min(low, visit(need))
		}
		if low < order[c] {
			return low
		}
		all = append(all, slices.Sorted(slices.Values(stack[low-1:])))
		stack = stack[:low-1]
		for _, member := range all[len(all)-1] {
			order[member] = done
		}
		return done
	}
	for c := range f.classes {
		visit(int32(c))
	}
	return all
}

// tree is a root, with its leaves.
type tree struct {
	root, round int32
	leaves      []Scalar
}

func (c *class) trees() []tree {
	trees := make([]tree, len(c.roots))
	for i, root := range c.roots {
		trees[i] = tree{root: root, leaves: c.leaves[i*c.width:][:c.width]}
	}
	return trees
}

func (p *planner) schedule(component []int32) {
	first := p.classes[component[0]]
	if len(component) == 1 && !slices.Contains(first.needs, component[0]) {
		p.addParallel(first, first.trees())
		return
	}
	trees, rounds := p.inRounds(component)
	counts := make([][]int, rounds)
	for round := range counts {
		counts[round] = make([]int, len(component))
	}
	for k := range component {
		for _, t := range trees[k] {
			counts[t.round][k]++
		}
	}
	ends := []int{}
	for round := 1; round <= rounds; round++ {
		if round == rounds || rounds <= mostStretches/2 || !slices.Equal(counts[round], counts[round-1]) {
			ends = append(ends, round)
		}
	}
	if len(ends) > mostStretches {
		ends = []int{rounds}
	}
	from := 0
	for _, to := range ends {
		var parts []part
		for k, number := range component {
			next := part{class: p.classes[number]}
			total := 0
			for _, count := range counts[from:to] {
				next.counts = append(next.counts, count[k])
				total += count[k]
			}
			next.trees, trees[k] = trees[k][:total], trees[k][total:]
			if total > 0 {
				parts = append(parts, next)
			}
		}
		p.addRounds(parts, to-from)
		from = to
	}
}

// part is the trees of a class in some rounds, and how many each round has.
type part struct {
	*class
	trees  []tree
	counts []int
}

// inRounds returns the trees of each class of a component in the order of their rounds, and how many rounds there are.
func (p *planner) inRounds(component []int32) (trees [][]tree, rounds int) {
	// A tree's time is its round times the count of classes, plus its class's turn in the round. A list's is its latest element's.
	turns, n := map[int32]int{}, len(component)
	var all []*tree
	for turn, number := range component {
		turns[number] = turn
		trees = append(trees, p.classes[number].trees())
		for i := range trees[turn] {
			all = append(all, &trees[turn][i])
		}
	}
	slices.SortFunc(all, func(a, b *tree) int { return cmp.Compare(a.root, b.root) })
	times := make(map[int32]int, len(all))
	var latest func(leaves []Scalar) int
	latest = func(leaves []Scalar) int {
		last := -1
		for _, x := range leaves {
			if x.Known() {
				continue
			}
			id := x.node()
			if p.nodes[id].code == outputCode {
				id = p.argsOf(id)[0].node()
			}
			time, ok := times[id]
			if !ok && p.nodes[id].code == listCode {
				time, ok = latest(p.argsOf(id)), true
				times[id] = time
			}
			if ok {
				last = max(last, time)
			}
		}
		return last
	}
	for _, t := range all {
		turn := turns[p.classOf[t.root]]
		round := (latest(t.leaves) - turn + n) / n
		t.round, times[t.root] = int32(round), round*n+turn
		rounds = max(rounds, round+1)
	}
	for _, list := range trees {
		slices.SortStableFunc(list, func(a, b tree) int { return cmp.Compare(a.round, b.round) })
	}
	return trees, rounds
}
