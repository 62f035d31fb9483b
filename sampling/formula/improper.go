package formula

import "slices"

// refuseImproper looks for an unbounded element of a parameter that no density depends on.
func (m *modeller) refuseImproper() {
	used := usedElements(m.stated)
	for _, p := range m.parameters {
		name := p.from.text
		if marks, ok := used[p.free]; p.proper || ok && !slices.Contains(marks, false) {
			continue
		} else if ok {
			name = p.shape.element(name, slices.Index(marks, false))
		}
		m.refuse(p.argument, "no density depends on %s, so its posterior is improper; give it a prior, as in %s ~ normal(0, 1), or remove it", name, p.from.text)
	}
}

// mostMarks is the size beyond which a term counts as used whole.
const mostMarks = 1024

// usedElements marks the elements of each term that the roots depend on. No marks means all.
func usedElements(roots []*term) map[*term][]bool {
	used := map[*term][]bool{}
	for _, root := range roots {
		used[root] = nil
	}
	for _, t := range slices.Backward(reach(roots)) {
		own := used[t]
		for _, arg := range t.args {
			marks, seen := used[arg]
			alike := own != nil && (t.kind == applyTerm || t.kind == choiceTerm) && arg.size() == t.size()
			if seen && marks == nil || arg.size() > mostMarks || !alike && t.kind != pickTerm {
				used[arg] = nil
				continue
			}
			if !seen {
				marks = make([]bool, arg.size())
			}
			for i := range t.size() {
				switch {
				case own != nil && !own[i]:
				case alike:
					marks[i] = true
				default:
					marks[t.indices[i]] = true
				}
			}
			used[arg] = marks
		}
	}
	return used
}
