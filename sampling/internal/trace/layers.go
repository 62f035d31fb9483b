package trace

// Terms that each read one of some neighbouring numbers, as those of a[group[i]] do, need a table of places, and their
// gradient a scatter. In layers they need neither: layer k has the k-th term of every group, in the order of the groups.
// A group that has no k-th term repeats its last, with a weight of 0.

import "slices"

// layered returns terms with the same total in layers, if that repays the repeats, or else the terms as they are.
func (p *planner) layered(b *batch, trees []tree) []tree {
	const mostGrowth = 2 // A vector at a stride takes under half the time.
	tables := p.tables(trees)
	for k, x := range trees[0].leaves {
		if tables == 0 || x.Known() || p.nodes[x.node()].code == listCode {
			continue
		}
		groups := p.groupsBy(trees, k)
		if len(groups) < 2*short {
			continue
		}
		depth := len(slices.MaxFunc(groups, func(a, b []tree) int { return len(a) - len(b) }))
		if depth*len(groups) > mostGrowth*len(trees) {
			continue
		}
		layers := make([]tree, 0, depth*len(groups))
		for layer := range depth {
			for _, group := range groups {
				t := group[min(layer, len(group)-1)]
				if layer >= len(group) {
					t.leaves = slices.Clone(t.leaves)
					t.leaves[b.weight()] = Zero
				}
				layers = append(layers, t)
			}
		}
		if p.tables(layers) < tables {
			return layers
		}
	}
	return trees
}

// groupsBy sorts trees by the place of a leaf. It returns nil unless those are all the places of one stretch.
func (p *planner) groupsBy(trees []tree, k int) [][]tree {
	places := make([]uint64, len(trees))
	for i, t := range trees {
		if t.leaves[k].Known() {
			return nil
		}
		places[i] = p.identity(t.leaves[k])
	}
	first, last := slices.Min(places), slices.Max(places)
	if last-first >= uint64(len(trees)) {
		return nil
	}
	groups := make([][]tree, last-first+1)
	for i, t := range trees {
		groups[places[i]-first] = append(groups[places[i]-first], t)
	}
	if slices.ContainsFunc(groups, func(group []tree) bool { return group == nil }) {
		return nil
	}
	return groups
}

// tables counts the leaves that would need one.
func (p *planner) tables(trees []tree) (count int) {
	each := p.period(trees)
	for k, x := range trees[0].leaves {
		if !x.Known() && newIndex(p.placesOf(trees, k), each).table != nil {
			count++
		}
	}
	return count
}

func (p *planner) placesOf(trees []tree, k int) []int {
	at := make([]int, len(trees))
	for i, t := range trees {
		at[i] = int(uint32(p.identity(t.leaves[k])))
	}
	return at
}
