package trace

// Three things make a class shorter. Equal trees are computed once. Terms that are linear in a count, as a Poisson's
// are, need only the least count and the greatest, with weights that keep the mean. And terms that are a quadratic f(d) in m numbers d of
// their data, as those of a normal linear model are, depend on the data only through its weighted mean d̄ and scatter RᵀR:
//
//	Σᵢ wᵢ·f(dᵢ) = W/2m · Σⱼ [f(d̄ + √(m/W)·Rⱼ) + f(d̄ - √(m/W)·Rⱼ)]      where W = Σᵢ wᵢ
//
// Those 2m rows are the sigma points of Julier and Uhlmann (1997). R comes from Givens rotations of the centred rows,
// so its error is that of rounding the data (Golub and Van Loan 2013, section 5.2.5).

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
)

// identity is equal for two leaves that are sure to be.
func (p *planner) identity(x Scalar) uint64 {
	if x.Known() || p.nodes[x.node()].code == listCode {
		return uint64(x)
	}
	at := p.places[x.node()]
	return (nodeTag+1+uint64(at.stage))<<32 | uint64(at.index)
}

// alike returns for each tree the first whose leaves are equal, but for those that are ignored.
// It returns nil if there are more than that many kinds.
func (p *planner) alike(trees []tree, ignored []bool, most int) (first []int32) {
	const fairTrial = 1 << 16
	equal := func(x, y tree) bool {
		for k := range x.leaves {
			if !ignored[k] && p.identity(x.leaves[k]) != p.identity(y.leaves[k]) {
				return false
			}
		}
		return true
	}
	seen := map[uint64]int32{}
	for i, t := range trees {
		hash := uint64(0)
		for k, x := range t.leaves {
			if !ignored[k] {
				hash = mix(hash+1, p.identity(x))
			}
		}
		like, ok := seen[hash]
		if !ok || !equal(t, trees[like]) {
			like, seen[hash] = int32(i), int32(i)
		}
		first = append(first, like)
		if len(seen) > most || i == fairTrial && len(seen) > fairTrial*99/100 {
			return nil
		}
	}
	return first
}

// weight returns the leaf that has the weight of a term.
func (b *batch) weight() int { return ^b.steps[len(b.steps)-1].args[0] }

// distinct merges equal trees, if there are enough to repay reading their results out of order. Equal terms add their
// weights. It returns the pairs of a root that was dropped and the one that stands for it.
func (p *planner) distinct(b *batch, trees []tree) (kept []tree, twins [][2]int32) {
	if len(trees) == 1 || b.steps[len(b.steps)-1].impure() {
		return trees, nil
	}
	ignored, most := make([]bool, len(trees[0].leaves)), len(trees)/2
	if b.outputs == 0 {
		ignored[b.weight()], most = true, len(trees)*9/10
	}
	like := p.alike(trees, ignored, most)
	if like == nil {
		return trees, nil
	}
	for i, t := range trees {
		switch first := trees[like[i]]; {
		case int(like[i]) == i:
			kept = append(kept, t)
		case b.outputs == 0:
			first.leaves[b.weight()] = Const(first.leaves[b.weight()].Float() + t.leaves[b.weight()].Float())
		default:
			twins = append(twins, [2]int32{t.root, first.root})
		}
	}
	return kept, twins
}

// degree returns that of a tree as a polynomial in some of its leaves. It is more than 2 for any other function of them.
func (b *batch) degree(free []bool) int {
	const other = 3
	degrees := make([]int, len(b.steps))
	for i, s := range b.steps {
		var x []int
		for _, arg := range s.args {
			switch {
			case arg >= 0:
				x = append(x, degrees[arg])
			case free[^arg]:
				x = append(x, 1)
			default:
				x = append(x, 0)
			}
		}
		switch {
		case s.op == nil, s.op == fixedOps[mulCode], s.op == fixedOps[termCode]:
			degrees[i] = min(x[0]+x[1], other)
		case s.op == fixedOps[addCode], s.op == fixedOps[subCode], s.op == fixedOps[divCode] && x[1] == 0:
			degrees[i] = max(x[0], x[1])
		case slices.Max(append(x[s.op.Quadratic:], 0)) > 0:
			degrees[i] = other
		default:
			degrees[i] = min(2*slices.Max(append(x, 0)), other)
		}
	}
	return degrees[len(degrees)-1]
}

// numbers returns a leaf, or the elements of one that is a list.
func (p *planner) numbers(leaf []Scalar) []Scalar {
	if !leaf[0].Known() && p.nodes[leaf[0].node()].code == listCode {
		return p.argsOf(leaf[0].node())
	}
	return leaf[:1]
}

// quadraticLeaves marks leaves of finite data that the terms are a quadratic in, and counts their numbers.
func (p *planner) quadraticLeaves(b *batch, trees []tree) (free []bool, m int) {
	notFinite := func(x Scalar) bool { return math.IsNaN(x.Float() - x.Float()) }
	free = make([]bool, len(trees[0].leaves))
	for k := range free {
		length := len(p.numbers(trees[0].leaves[k:]))
		free[k] = k != b.weight()
		free[k] = free[k] && b.degree(free) <= 2 &&
			slices.ContainsFunc(trees, func(t tree) bool { return t.leaves[k] != trees[0].leaves[k] }) &&
			!slices.ContainsFunc(trees, func(t tree) bool {
				x := p.numbers(t.leaves[k:])
				return len(x) != length || slices.ContainsFunc(x, notFinite)
			})
		if free[k] {
			m += length
		}
	}
	return free, m
}

// summarised returns terms with the same total as these, and fewer if it can.
func (p *planner) summarised(b *batch, trees []tree) (fewer []tree) {
	const mostWork = 2e9 // multiplications
	weight := b.weight()
	free, m := p.quadraticLeaves(b, trees)
	mixedSigns := slices.ContainsFunc(trees, func(t tree) bool { return !(t.leaves[weight].Float()*trees[0].leaves[weight].Float() > 0) })
	if m == 0 || 4*m > len(trees) || float64(len(trees))*float64(m*m) > mostWork || mixedSigns {
		return trees
	}
	ignored := slices.Clone(free)
	ignored[weight] = true
	groups := p.groups(trees, ignored)
	if groups == nil {
		return trees
	}
	for _, group := range groups {
		if len(group) > 2*m {
			group = p.sigmaPoints(group, free, weight, m)
		}
		fewer = append(fewer, group...)
	}
	return fewer
}

func (p *planner) sigmaPoints(group []tree, free []bool, weight, m int) (points []tree) {
	d, mean, total := make([]float64, m), make([]float64, m), 0.0
	read := func(t tree) (w float64) { // It sets d to the row, less the mean.
		d = d[:0]
		for k := range free {
			for i := 0; free[k] && i < len(p.numbers(t.leaves[k:])); i++ {
				d = append(d, p.numbers(t.leaves[k:])[i].Float()-mean[len(d)])
			}
		}
		return math.Abs(t.leaves[weight].Float())
	}
	// Each row adds its distance from the mean so far to the scatter (Welford 1962).
	r := make([]float64, m*m)
	for _, t := range group {
		w := read(t)
		floats.AddScaled(mean, w/(total+w), d)
		floats.Scale(math.Sqrt(w*total/(total+w)), d)
		total += w
		rotateInto(r, d)
	}
	rows := slices.DeleteFunc(slices.Collect(slices.Chunk(r, m)), func(row []float64) bool { return floats.Norm(row, 1) == 0 })
	if len(rows) == 0 {
		rows = [][]float64{r[:m]}
	}
	for _, row := range rows {
		for _, side := range []float64{1, -1} {
			floats.AddScaledTo(d, mean, side*math.Sqrt(float64(len(rows))/total), row)
			point := p.withData(group[0], free, Consts(d))
			point.leaves[weight] = Const(math.Copysign(total/float64(2*len(rows)), point.leaves[weight].Float()))
			points = append(points, point)
		}
	}
	return points
}

// interpolated returns terms with the same total as these, and fewer if they are linear in a datum.
func (p *planner) interpolated(b *batch, trees []tree) (fewer []tree) {
	term, weight := b.steps[len(b.steps)-1], b.weight()
	if term.args[1] < 0 {
		return trees
	}
	s := b.steps[term.args[1]]
	if s.op == nil || !s.op.Linear || s.args[0] >= 0 {
		return trees
	}
	datum := func(t tree) float64 { return t.leaves[^s.args[0]].Float() }
	unfit := func(t tree) bool { return !(datum(t)-datum(t) == 0 && t.leaves[weight].Float() > 0) }
	ignored := make([]bool, len(trees[0].leaves))
	ignored[weight], ignored[^s.args[0]] = true, true
	groups := p.groups(trees, ignored)
	if groups == nil || slices.ContainsFunc(trees, unfit) {
		return trees
	}
	for _, group := range groups {
		slices.SortStableFunc(group, func(x, y tree) int { return cmp.Compare(datum(x), datum(y)) })
		least, most := group[0], group[len(group)-1]
		if datum(least) == datum(most) {
			fewer = append(fewer, group...)
			continue
		}
		var below, above float64
		for _, t := range group {
			w := t.leaves[weight].Float() / (datum(most) - datum(least))
			below, above = below+w*(datum(most)-datum(t)), above+w*(datum(t)-datum(least))
		}
		least.leaves[weight], most.leaves[weight] = Const(below), Const(above)
		fewer = append(fewer, least, most)
	}
	return fewer
}

// groups returns the trees whose leaves are equal, but for those that are ignored. It returns nil if the groups are small.
func (p *planner) groups(trees []tree, ignored []bool) [][]tree {
	like := p.alike(trees, ignored, len(trees)/3)
	if like == nil {
		return nil
	}
	groups := make([][]tree, len(trees))
	for i, t := range trees {
		groups[like[i]] = append(groups[like[i]], t)
	}
	return slices.DeleteFunc(groups, func(group []tree) bool { return group == nil })
}

// rotateInto adds d·dᵀ to RᵀR, for an upper triangle R.
func rotateInto(r, d []float64) {
	for j, m := 0, len(d); j < m; j++ {
		if row := r[j*m+j : (j+1)*m]; d[j] != 0 {
			length := math.Hypot(row[0], d[j])
			blas64.Implementation().Drot(m-j, row, 1, d[j:], 1, row[0]/length, d[j]/length)
		}
	}
}

// withData returns a tree with other numbers for its free leaves.
func (p *planner) withData(t tree, free []bool, d []Scalar) tree {
	t.leaves = slices.Clone(t.leaves)
	for k, x := range t.leaves {
		switch {
		case !free[k]:
		case x.Known():
			t.leaves[k], d = d[0], d[1:]
		default:
			n := len(p.argsOf(x.node()))
			t.leaves[k], d = p.put(0, listCode, d[:n]...), d[n:]
		}
	}
	return t
}
