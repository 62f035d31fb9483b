package trace

import "slices"

type memoKey struct {
	name string
	hash uint64
}

type memo struct {
	of     []Scalar
	result Scalar
}

// Once returns what f makes of some numbers, and calls it only if no function of that name has had them before.
// So work on a vector, such as a check that it sums to 1, is not recorded again for each row that uses it.
func (g *Graph) Once(name string, x []Scalar, f func() Scalar) Scalar {
	if AllKnown(x) {
		return f()
	}
	key := memoKey{name, hashOf(0, x)}
	if m, ok := g.memos[key]; ok && slices.Equal(m.of, x) {
		return m.result
	}
	result := f()
	if g.memos == nil {
		g.memos = map[memoKey]memo{}
	}
	g.memos[key] = memo{slices.Clone(x), result}
	return result
}
