package graph

import (
	"slices"

	"github.com/mote/mote/sampling/internal/source"
)

// In a multilevel model each row picks its group's effect, as in a[group], and fetching those one by one
// takes longer than the rest of the row. A sum may be taken in any order, so each group's rows are stacked
// in piles. A layer has one row of each pile, and reads the piles' effects side by side. Sparse matrices have
// this layout as jagged diagonals (Saad, 1989).
const (
	FewestLayered = 4096    // rows; fewer do not repay the longer code
	TallestPile   = 16      // and so the most layers, each of which is a loop
	lowestMean    = 4       // of the piles' heights; with lower ones nearly as many effects are fetched
	mostPiles     = 1 << 18 // so that the effects stay in cache
	mostEffects   = 1 << 21 // elements, of all a model's statements
	mostTerms     = 128     // of a statement; a longer one gains little, and its code would be written 16 times
)

// layerer writes a summand again, a layer at a time.
type layerer struct {
	*Graph
	groups  []int           // by row
	owners  []int           // the group of each pile
	effects map[*Term]*Term // by pile, of each vector that the groups index
	rows    []int           // of the present layer
	done    map[*Term]*Term
}

// InLayers returns summands with the same total as these.
func InLayers(summands []*Term) (all []*Term) {
	room := mostEffects
	for _, summand := range summands {
		if layers, effects := layersOf(summand); layers != nil && effects <= room {
			all, room = append(all, layers...), room-effects
		} else {
			all = append(all, summand)
		}
	}
	return all
}

// layersOf returns a summand's layers, and how many effects they store. It returns nil if there would be no gain.
func layersOf(summand *Term) (layers []*Term, effects int) {
	order := Reach(summand)
	grouped := slices.IndexFunc(order, func(t *Term) bool { return t.Kind == GatherTerm && !t.consecutive && t.Size() == summand.Size() })
	if summand.Size() < FewestLayered || grouped < 0 || len(order) > mostTerms {
		return nil, 0
	}
	l := &layerer{Graph: New(&source.Faults{}), groups: order[grouped].indices, effects: map[*Term]*Term{}}
	piles := pile(l.groups)
	if len(piles) > min(summand.Size()/lowestMean, mostPiles) {
		return nil, 0
	}
	for _, rows := range piles {
		l.owners = append(l.owners, l.groups[rows[0]])
	}
	layers = make([]*Term, len(piles[0]))
	for height := range layers {
		l.rows, l.done = nil, map[*Term]*Term{}
		for i := 0; i < len(piles) && height < len(piles[i]); i++ {
			l.rows = append(l.rows, piles[i][height])
		}
		layers[height] = l.layer(summand)
		if l.Err != nil {
			return nil, 0
		}
	}
	return layers, len(l.effects) * len(piles)
}

// pile returns the rows in piles of one group each, tallest first.
func pile(groups []int) (piles [][]int) {
	members := make([][]int, slices.Max(groups)+1)
	for row, group := range groups {
		members[group] = append(members[group], row)
	}
	for _, rows := range members {
		piles = slices.AppendSeq(piles, slices.Chunk(rows, TallestPile))
	}
	slices.SortStableFunc(piles, func(a, b []int) int { return len(b) - len(a) })
	return piles
}

// layer returns the present rows of a term.
func (l *layerer) layer(t *Term) *Term {
	if t.Size() == 1 || l.Err != nil {
		return t
	}
	if l.done[t] == nil {
		l.done[t] = l.rewrite(t)
	}
	return l.done[t]
}

func (l *layerer) rewrite(t *Term) *Term {
	n := len(l.rows)
	switch {
	case t.Kind == GatherTerm && slices.Equal(t.indices, l.groups):
		return l.slice(l.effect(t.Args[0]), 0, n)
	case t.IsData(), t.Kind == GatherTerm && !t.consecutive:
		return l.Gather(t, Shape{n}, l.rows)
	case t.Kind == ProductTerm && t.Args[0].IsData():
		cols := t.Args[0].Shape[1]
		matrix := Data(Shape{n, cols}, make([]float64, 0, n*cols))
		for _, row := range l.rows {
			matrix.Values = append(matrix.Values, t.Args[0].Values[row*cols:][:cols]...)
		}
		return l.Product(matrix, t.Args[1])
	case t.IsElementwise():
		same := t.withArgs(l.layer)
		same.Shape = Shape{n}
		return same
	}
	return l.Failf("a vector that is read in order would be scattered")
}

// effect returns the element of a vector for each pile, as a term that is too costly not to be stored.
func (l *layerer) effect(of *Term) *Term {
	if l.effects[of] == nil {
		l.effects[of] = l.Apply(func(_ *builder, x ...value) value { return x[0] }, l.Gather(of, Shape{len(l.owners)}, l.owners))
		l.effects[of].cost = costly
	}
	return l.effects[of]
}
