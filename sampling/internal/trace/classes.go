package trace

// A node is stored if two trees need it, and is otherwise computed inside the one that does. That is decided for all the
// nodes of a site together, so that a row's tree has the same shape whether or not its group has other rows.

import "slices"

// largestTree bounds the nodes of a tree, and so the body of a loop. It also ends a chain, such as a recurrence.
const largestTree = 300

// class is the trees of one site that have one shape. Each is known by its root.
type class struct {
	shape  []int32 // for each step: its code, its count of args, and for each of those an earlier step or else leaf
	width  int     // leaves
	roots  []int32
	leaves []Scalar // by root
	needs  []int32  // the classes that its leaves come from
}

const leaf = -1

// forest is a graph that has been cut into trees.
type forest struct {
	*Graph
	needed  []int32 // uses
	stored  []bool
	classes []*class
	classOf []int32 // by root
}

func (g *Graph) cut(roots []Scalar) *forest {
	f := &forest{Graph: g, needed: g.uses(roots), stored: make([]bool, len(g.nodes)), classOf: make([]int32, len(g.nodes))}
	sites := make([]bool, f.numberSites())
	f.cutFixed(roots, sites)
	const tries = 4 // Any one leaves a valid forest, and the next only makes it more regular.
	for range tries {
		if !f.cutShared(sites) {
			break
		}
	}
	f.cutLarge(sites)
	for try := 0; try == 0 || try < tries && f.cutVaried(sites, try > 1); try++ {
		f.cutShared(sites)
		f.classify()
	}
	return f
}

// cutVaried marks sites inside the trees of a site that has too many shapes, as when a short loop branches on each of
// its data. It takes the sites that a tree has several times, or else all. It reports whether there are any.
func (f *forest) cutVaried(sites []bool, all bool) (more bool) {
	const mostShapes, mostWords = short + 4, 8 * largestTree
	shapes, words := map[int32]int{}, map[int32]int{}
	for _, c := range f.classes {
		shapes[f.nodes[c.roots[0]].site]++
		words[f.nodes[c.roots[0]].site] += len(c.shape)
	}
	seen, times := map[int32]bool{}, map[int32]int{}
	var visit func(id int32)
	visit = func(id int32) {
		for _, arg := range f.argsOf(id) {
			if arg.Known() || f.stored[arg.node()] || seen[arg.node()] {
				continue
			}
			site := f.nodes[arg.node()].site
			seen[arg.node()] = true
			times[site]++
			sites[site], more = sites[site] || all || times[site] > 1, true
			visit(arg.node())
		}
	}
	for _, c := range f.classes {
		if site := f.nodes[c.roots[0]].site; shapes[site] > mostShapes && words[site] > mostWords {
			clear(times)
			visit(c.roots[0])
		}
	}
	return more
}

// numberSites gives each pair of a site and a code a site of its own, and returns how many there are.
func (f *forest) numberSites() int {
	type numbered struct {
		code code
		site int32
	}
	var bySite [][]numbered
	count := int32(0)
	for id := range f.nodes {
		n := &f.nodes[id]
		for int(n.site) >= len(bySite) {
			bySite = append(bySite, nil)
		}
		k := slices.IndexFunc(bySite[n.site], func(other numbered) bool { return other.code == n.code })
		if k < 0 {
			k = len(bySite[n.site])
			bySite[n.site] = append(bySite[n.site], numbered{n.code, count})
			count++
		}
		n.site = bySite[n.site][k].site
	}
	return int(count)
}

// cutFixed marks the sites that are stored whatever uses them: results, lists and their elements, kernels and draws.
func (f *forest) cutFixed(roots []Scalar, sites []bool) {
	mark := func(list []Scalar) {
		for _, x := range list {
			if !x.Known() {
				sites[f.nodes[x.node()].site] = true
			}
		}
	}
	mark(roots)
	for id, n := range f.nodes {
		if n.code == listCode && f.needed[id] > 0 {
			mark(f.argsOf(int32(id)))
		}
		if k := f.kinds[n.code]; k.op == nil && n.code != dotCode || k.impure() || n.code == dotCode && f.ofTwoMatrices(int32(id)) {
			sites[n.site] = true
		}
	}
}

// ofTwoMatrices reports whether both lists of a product serve others too. Such products are best made column by column.
func (f *forest) ofTwoMatrices(dot int32) bool {
	x, y := f.argsOf(dot)[0], f.argsOf(dot)[1]
	return x != y && f.needed[x.node()] > 1 && f.needed[y.node()] > 1
}

// cutShared stores the nodes that several trees need, and reports whether that has marked more sites.
func (f *forest) cutShared(sites []bool) (more bool) {
	const several = -1
	owners := make([]int32, len(f.nodes)) // the root of each node's tree, from 1
	for id := int32(len(f.nodes)) - 1; id >= 0; id-- {
		if f.needed[id] == 0 {
			continue
		}
		site := f.nodes[id].site
		if owners[id] == several && !sites[site] {
			sites[site], more = true, true
		}
		f.stored[id] = sites[site]
		if f.stored[id] {
			owners[id] = id + 1
		}
		for _, arg := range f.argsOf(id) {
			switch {
			case arg.Known():
			case owners[arg.node()] == 0:
				owners[arg.node()] = owners[id]
			case owners[arg.node()] != owners[id]:
				owners[arg.node()] = several
			}
		}
	}
	return more
}

// cutLarge marks the site of the largest argument of each node whose tree is too large.
func (f *forest) cutLarge(sites []bool) {
	sizes := make([]int32, len(f.nodes))
	for id := range int32(len(f.nodes)) {
		if f.needed[id] == 0 {
			continue
		}
		sizes[id] = 1
		largest, size := int32(0), int32(0)
		for _, arg := range f.argsOf(id) {
			if arg.Known() || sites[f.nodes[arg.node()].site] {
				continue
			}
			// A node with several uses in one tree counts once in all.
			share := (sizes[arg.node()] + f.needed[arg.node()] - 1) / f.needed[arg.node()]
			sizes[id] += share
			if share > size {
				largest, size = arg.node(), share
			}
		}
		if sizes[id] > largestTree {
			sites[f.nodes[largest].site] = true
			sizes[id] -= size
		}
	}
}

// walker writes down the shape of a tree.
type walker struct {
	*forest
	shape, pending []int32
	leaves         []Scalar
	steps          int32
	stepOf         []int32 // from 1. A node is in one tree only.
}

func (w *walker) walk(id int32) int32 {
	if w.stepOf[id] > 0 {
		return w.stepOf[id] - 1
	}
	args, first := w.argsOf(id), len(w.pending)
	for _, arg := range args {
		step := int32(leaf)
		if !arg.Known() && !w.stored[arg.node()] {
			step = w.walk(arg.node())
		}
		w.pending = append(w.pending, step)
	}
	for k, arg := range args {
		if w.pending[first+k] == leaf {
			w.leaves = append(w.leaves, arg)
		}
	}
	w.shape = append(append(w.shape, int32(w.nodes[id].code), int32(len(args))), w.pending[first:]...)
	w.pending = w.pending[:first]
	w.steps++
	w.stepOf[id] = w.steps
	return w.steps - 1
}

func (f *forest) classify() {
	w := &walker{forest: f, stepOf: make([]int32, len(f.nodes))}
	known := map[uint64]int32{}
	f.classes = nil
	neededBy := make([]int32, len(f.nodes)) // the class, from 1, that last looked through each list
	for id := range int32(len(f.nodes)) {
		n := f.nodes[id]
		if n.code == outputCode {
			f.classOf[id] = f.classOf[f.args[n.first].node()]
		}
		if !f.stored[id] || n.code == inputCode || n.code == listCode || n.code == outputCode {
			continue
		}
		w.shape, w.leaves, w.steps = w.shape[:0], w.leaves[:0], 0
		w.walk(id)
		hash := uint64(n.site)
		for _, word := range w.shape {
			hash = mix(hash+1, uint64(word))
		}
		number, ok := known[hash]
		if !ok || !slices.Equal(f.classes[number].shape, w.shape) {
			number = int32(len(f.classes))
			known[hash] = number
			f.classes = append(f.classes, &class{shape: slices.Clone(w.shape), width: len(w.leaves)})
		}
		c := f.classes[number]
		f.classOf[id] = number
		c.roots, c.leaves = append(doubled(c.roots, 1), id), append(doubled(c.leaves, c.width), w.leaves...)
		f.noteNeeds(number, w.leaves, neededBy)
	}
}

func (f *forest) noteNeeds(number int32, leaves []Scalar, neededBy []int32) {
	c := f.classes[number]
	for _, x := range leaves {
		if x.Known() || neededBy[x.node()] == number+1 {
			continue
		}
		neededBy[x.node()] = number + 1
		switch code := f.nodes[x.node()].code; {
		case code == listCode:
			f.noteNeeds(number, f.argsOf(x.node()), neededBy)
		case code != inputCode && !slices.Contains(c.needs, f.classOf[x.node()]):
			c.needs = append(c.needs, f.classOf[x.node()])
		}
	}
}
