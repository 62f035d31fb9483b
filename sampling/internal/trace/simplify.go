package trace

import "slices"

// simplifier copies what some roots need to a new graph.
type simplifier struct {
	from, to *Graph
	uses     []int32
	copies   []Scalar
	links    []int32
	// long marks the places at which some sum has more than short terms. Their other sums take the same form.
	long map[int32]bool
}

// simplify returns the new graph, and what the roots have become.
func (g *Graph) simplify(roots []Scalar) (*Graph, []Scalar) {
	s := &simplifier{from: g, uses: g.uses(roots), copies: make([]Scalar, len(g.nodes)), long: map[int32]bool{}}
	s.to = &Graph{kinds: g.kinds, inputs: g.inputs, numbered: map[uint64]int32{}}
	s.to.nodes, s.to.args = make([]node, 0, len(g.nodes)), make([]Scalar, 0, len(g.args))
	sums, absorbed := s.findSums()
	var args []Scalar
	for id, n := range g.nodes {
		switch needed := s.uses[id] > 0 || n.code == inputCode || n.code == outputCode && s.uses[g.args[n.first].node()] > 0; {
		case !needed || absorbed[id]:
		case sums[id]:
			s.copies[id] = s.copySum(int32(id))
		default:
			args = args[:0]
			for _, arg := range g.argsOf(int32(id)) {
				args = append(args, s.copyOf(arg))
			}
			s.copies[id] = s.to.put(n.site, n.code, args...)
		}
	}
	copies := make([]Scalar, len(roots))
	for i, root := range roots {
		copies[i] = s.copyOf(root)
	}
	return s.to, copies
}

func (s *simplifier) copyOf(x Scalar) Scalar {
	if x.Known() {
		return x
	}
	return s.copies[x.node()]
}

// uses counts how often each node is an argument of one that the roots need, or is a root.
func (g *Graph) uses(roots []Scalar) []int32 {
	uses := make([]int32, len(g.nodes))
	count := func(args []Scalar) {
		for _, arg := range args {
			if !arg.Known() {
				uses[arg.node()]++
			}
		}
	}
	count(roots)
	for id := int32(len(uses)) - 1; id >= 0; id-- {
		if uses[id] > 0 {
			count(g.argsOf(id))
		}
	}
	return uses
}

// only reports whether a number is a node of one of two codes that has a single use.
func (s *simplifier) only(x Scalar, one, other code) bool {
	return !x.Known() && s.uses[x.node()] == 1 && (s.from.nodes[x.node()].code == one || s.from.nodes[x.node()].code == other)
}

// chain returns the additions ((a + b) + c) + … that end at a node, from the first, while their places have long sums.
// The next call reuses them.
func (s *simplifier) chain(id int32) []int32 {
	links := s.links[:0]
	for {
		links = append(links, id)
		left := s.from.argsOf(id)[0]
		if !s.only(left, addCode, subCode) || !s.long[s.place(left.node())] {
			slices.Reverse(links)
			s.links = links
			return links
		}
		id = left.node()
	}
}

func (s *simplifier) place(id int32) int32 { return s.from.nodes[id].site / depths }

// repeats reports whether a long chain of additions is a loop's: the place of its last comes twice more in it.
func (s *simplifier) repeats(id int32) bool {
	count, link := 0, id
	for range short {
		link = s.from.argsOf(link)[0].node()
		if s.place(link) == s.place(id) {
			count++
		}
	}
	return count >= 2
}

// findSums marks the ends of the chains that become long sums, and the additions and products that they take in.
func (s *simplifier) findSums() (sums, absorbed []bool) {
	g := s.from
	lengths := make([]int32, len(g.nodes))
	for id, n := range g.nodes {
		if s.uses[id] > 0 && (n.code == addCode || n.code == subCode) {
			lengths[id] = 1
			if left := g.args[n.first]; s.only(left, addCode, subCode) {
				lengths[id] += lengths[left.node()]
			}
		}
		if n.code == dotCode || lengths[id] > short && !s.long[n.site/depths] && s.repeats(int32(id)) {
			s.long[n.site/depths] = true
		}
	}
	sums, absorbed = make([]bool, len(g.nodes)), make([]bool, len(g.nodes))
	for id := int32(len(g.nodes)) - 1; id >= 0 && len(s.long) > 0; id-- {
		if lengths[id] < 2 || absorbed[id] || !s.long[s.place(id)] {
			continue
		}
		sums[id] = true
		_, terms, _ := s.terms(id)
		for _, link := range s.links {
			absorbed[link] = link != id
		}
		for _, term := range terms {
			if s.only(term.x, mulCode, mulCode) && term.weight == 1 {
				absorbed[term.x.node()] = true
			}
		}
	}
	return sums, absorbed
}

type term struct {
	weight float64
	x      Scalar
}

// terms returns those of a chain. The value that it starts from is kept apart, unless it is like the next.
func (s *simplifier) terms(id int32) (start Scalar, terms []term, apart bool) {
	g, links := s.from, s.chain(id)
	start, next := g.argsOf(links[0])[0], g.argsOf(links[0])[1]
	apart = start.Known() || next.Known() || g.nodes[start.node()].site != g.nodes[next.node()].site
	terms = make([]term, 0, len(links)+1)
	if !apart {
		terms = append(terms, term{1, start})
	}
	for _, link := range links {
		terms = append(terms, term{1, g.argsOf(link)[1]})
		if g.nodes[link].code == subCode {
			terms[len(terms)-1].weight = -1
		}
	}
	return start, terms, apart
}

func (s *simplifier) copySum(id int32) Scalar {
	start, terms, apart := s.terms(id)
	xs, ys := make([]Scalar, len(terms)), make([]Scalar, len(terms))
	for i, term := range terms {
		xs[i], ys[i] = Const(term.weight), s.copyOf(term.x)
		if s.only(term.x, mulCode, mulCode) && term.weight == 1 {
			factors := s.from.argsOf(term.x.node())
			xs[i], ys[i] = s.copyOf(factors[0]), s.copyOf(factors[1])
		}
		if ys[i].Known() && !xs[i].Known() {
			xs[i], ys[i] = ys[i], xs[i]
		}
	}
	s.to.At(s.place(id))
	sum := s.to.add(dotCode, s.to.shared(listCode, xs...), s.to.shared(listCode, ys...))
	if apart {
		return s.to.add(addCode, s.copyOf(start), sum)
	}
	return sum
}

// splitTerms adds a node for each term of a total, and returns those and the constant that they lack.
// It opens each long sum that the total is linear in, since the gradient of a loop of terms needs no memory.
func (g *Graph) splitTerms(summands []Scalar) (terms []Scalar, constant float64) {
	leadsToSum := make([]bool, len(g.nodes))
	for id := range int32(len(g.nodes)) {
		leadsToSum[id] = g.nodes[id].code == dotCode
		g.linear(id, func(_ float64, x Scalar) { leadsToSum[id] = leadsToSum[id] || !x.Known() && leadsToSum[x.node()] })
	}
	weights := make([]float64, len(g.nodes))
	pass := func(weight float64, x Scalar) {
		if x.Known() {
			constant += weight * x.Float()
		} else {
			weights[x.node()] += weight
		}
	}
	for _, x := range summands {
		pass(1, x)
	}
	var products []term
	for id := int32(len(weights)) - 1; id >= 0; id-- {
		weight := weights[id]
		if weight == 0 || !leadsToSum[id] {
			continue
		}
		weights[id] = 0
		g.linear(id, func(factor float64, x Scalar) { pass(weight*factor, x) })
		for i := 0; g.nodes[id].code == dotCode && i < len(g.listArg(id, 0)); i++ {
			switch x, y := g.listArg(id, 0)[i], g.listArg(id, 1)[i]; {
			case x.Known():
				pass(weight*x.Float(), y)
			case y.Known():
				pass(weight*y.Float(), x)
			default:
				products = append(products, term{weight, g.put(g.nodes[id].site, mulCode, x, y)})
			}
		}
	}
	addTerm := func(t term) {
		terms = append(terms, g.put(g.nodes[t.x.node()].site, termCode, Const(t.weight), t.x))
	}
	for id, weight := range weights {
		if weight != 0 {
			addTerm(term{weight, ofNode(int32(id))})
		}
	}
	for _, product := range products {
		addTerm(product)
	}
	return terms, constant
}

func (g *Graph) listArg(id int32, k int) []Scalar { return g.argsOf(g.argsOf(id)[k].node()) }

// linear visits the arguments of an addition or a scaling, with their factors.
func (g *Graph) linear(id int32, visit func(factor float64, x Scalar)) {
	switch args := g.argsOf(id); g.nodes[id].code {
	case addCode:
		visit(1, args[0])
		visit(1, args[1])
	case subCode:
		visit(1, args[0])
		visit(-1, args[1])
	case mulCode:
		if args[0].Known() {
			visit(args[0].Float(), args[1])
		} else if args[1].Known() {
			visit(args[1].Float(), args[0])
		}
	case divCode:
		if args[1].Known() {
			visit(1/args[1].Float(), args[0])
		}
	}
}
