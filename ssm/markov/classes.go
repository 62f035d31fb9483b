package markov

import (
	"math"
	"slices"
)

// Class is a communicating class: a largest set of states that all lead to each other.
type Class struct {
	States []int // in rising order
	Closed bool  // the chain cannot leave it; the states of any other class are transient
	Period int   // the greatest common divisor of the return times; 0 if there is no return
}

// Classes returns the communicating classes, in the order of their first states.
// Any probability above zero is a link, however small. An irreducible chain has one class.
func (c Chain) Classes() ([]Class, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	return runsOf(c.Transition).classes(), nil
}

func (r *runs) classes() []Class {
	roots, depths := components(r)
	var classes []Class
	places, irreducible := map[int]int{}, slices.Max(roots) == 0
	for i, root := range roots {
		if _, ok := places[root]; !ok {
			places[root] = len(classes)
			classes = append(classes, Class{Closed: true})
		}
		class := &classes[places[root]]
		class.States = append(class.States, i)
		if class.Period == 1 && (irreducible || !class.Closed) {
			continue // there is no more to learn
		}
		for j := range r.links(i) {
			switch {
			case roots[j] != root:
				class.Closed = false
			case class.Period != 1:
				// Two paths from the root to j, whose lengths differ by a multiple of the period.
				class.Period = gcd(class.Period, depths[i]+1-depths[j])
			}
		}
	}
	return classes
}

// components is Tarjan's (1972) search for strongly connected components.
// For each state it returns the first-visited state of its
// class, and its depth in the search tree, in which each class is a connected piece.
func components(p *runs) (roots, depths []int) {
	n := len(p.rows)
	roots, depths = make([]int, n), make([]int, n)
	var stack []int
	const unseen, finished = -1, math.MaxInt
	places := slices.Repeat([]int{unseen}, n) // on the stack
	// visit returns the lowest place on the stack that i leads to.
	var visit func(i, depth int) int
	visit = func(i, depth int) int {
		depths[i], places[i], stack = depth, len(stack), append(stack, i)
		low := places[i]
		for _, run := range p.rows[i] {
			// With every state on the stack, a way to its foot leaves nothing to find.
			for k, ahead := 0, places[run.first:]; k < len(run.values) && (low > 0 || len(stack) < n); k++ {
				switch place := ahead[k]; {
				case place >= low || run.values[k] == 0:
				case place == unseen:
					low = min(low, visit(run.first+k, depth+1))
				default:
					low = place
				}
			}
		}
		if low == places[i] {
			for _, j := range stack[low:] {
				roots[j], places[j] = i, finished
			}
			stack = stack[:low]
		}
		return low
	}
	for i := range n {
		if depths[i] == 0 {
			visit(i, 1)
		}
	}
	return roots, depths
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return max(a, -a)
}
