package formula

import "slices"

// In a multilevel model each row picks its group's effect, as in a[group], and fetching those one by one
// takes longer than the rest of the row. A sum may be taken in any order, so each group's rows are stacked
// in piles. A layer has one row of each pile, and reads the piles' effects side by side.
const (
	fewestLayered = 4096 // rows
	tallestPile   = 16
	lowestMean    = 4 // of the piles' heights
	mostPiles     = 1 << 18
	mostEffects   = 1 << 21 // elements, of all a model's statements
	mostTerms     = 128     // of a statement; a longer one gains little, and its code would be written 16 times
)

// layerer writes a summand again, a layer at a time.
type layerer struct {
	graph
	groups  []int           // by row
	owners  []int           // the group of each pile
	effects map[*term]*term // by pile, of each vector that the groups index
	rows    []int           // of the present layer
	done    map[*term]*term
}

// inLayers returns summands with the same total as these.
func inLayers(summands []*term) (all []*term) {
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
func layersOf(summand *term) (layers []*term, effects int) {
	order := reach([]*term{summand})
	grouped := slices.IndexFunc(order, func(t *term) bool { return t.kind == pickTerm && !t.run && t.size() == summand.size() })
	if summand.size() < fewestLayered || grouped < 0 || len(order) > mostTerms {
		return nil, 0
	}
	l := &layerer{graph: graph{faults: &faults{}, room: MaxElements}, groups: order[grouped].indices, effects: map[*term]*term{}}
	piles := pile(l.groups)
	if len(piles) > min(summand.size()/lowestMean, mostPiles) {
		return nil, 0
	}
	for _, rows := range piles {
		l.owners = append(l.owners, l.groups[rows[0]])
	}
	layers = make([]*term, len(piles[0]))
	for height := range layers {
		l.rows, l.done = nil, map[*term]*term{}
		for i := 0; i < len(piles) && height < len(piles[i]); i++ {
			l.rows = append(l.rows, piles[i][height])
		}
		if layers[height] = l.layer(summand); l.err != nil {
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
		piles = slices.AppendSeq(piles, slices.Chunk(rows, tallestPile))
	}
	slices.SortStableFunc(piles, func(a, b []int) int { return len(b) - len(a) })
	return piles
}

// layer returns the present rows of a term.
func (l *layerer) layer(t *term) *term {
	if t.size() == 1 || l.err != nil {
		return t
	}
	if l.done[t] == nil {
		l.done[t] = l.rewrite(t)
	}
	return l.done[t]
}

func (l *layerer) rewrite(t *term) *term {
	n := len(l.rows)
	switch {
	case t.kind == pickTerm && slices.Equal(t.indices, l.groups):
		return l.slice(l.effect(t.args[0]), 0, n)
	case t.isData(), t.kind == pickTerm && !t.run:
		return l.pick(t, shape{n}, l.rows)
	case t.kind == productTerm && t.args[0].isData():
		cols := t.args[0].shape[1]
		matrix := &term{shape: shape{n, cols}, values: make([]float64, 0, n*cols)}
		for _, row := range l.rows {
			matrix.values = append(matrix.values, t.args[0].values[row*cols:][:cols]...)
		}
		return l.product(matrix, t.args[1])
	case t.kind == applyTerm, t.kind == choiceTerm:
		same := *t
		same.shape, same.args = shape{n}, nil
		for _, arg := range t.args {
			same.args = append(same.args, l.layer(arg))
		}
		return &same
	}
	return l.failed("a vector that is read in order would be scattered")
}

// effect returns the element of a vector for each pile, as a term that is too heavy not to be stored.
func (l *layerer) effect(of *term) *term {
	if l.effects[of] == nil {
		l.effects[of] = l.apply("", func(_ *builder, x ...value) value { return x[0] }, l.pick(of, shape{len(l.owners)}, l.owners))
		l.effects[of].weight = heavy
	}
	return l.effects[of]
}
