package formula

import (
	"fmt"
	"slices"
	"strings"
)

// schedule is the rules of a state-space model, each after those that give what it reads.
type schedule struct {
	states, columns  []*node
	observed, inputs []string
	constants        []*node // the uses of those such as pi, outside the declarations
	// By the role starting or moving. A guide has the proposals in place of the rules that they replace.
	moves, guides [2][]*rule
	observations  []*rule
}

// HasState reports whether the formula is a state-space model, for [Formula.BindDynamics].
func (f *Formula) HasState() bool { return f.schedule != nil }

// Columns returns the columns of data that a state-space model reads at each step.
func (f *Formula) Columns() (observed, inputs []string) {
	if !f.HasState() {
		return nil, nil
	}
	return slices.Clone(f.schedule.observed), slices.Clone(f.schedule.inputs)
}

// ColumnError returns an [*Error] with that message, at the first use of one of the [Formula.Columns].
func (f *Formula) ColumnError(column, message string) error {
	at := position{1, 1}
	for i := 0; f.HasState() && i < len(f.schedule.columns); i++ {
		if use := f.schedule.columns[i]; plain(use.text) == column {
			at = use.at
		}
	}
	return &Error{f.name, at.line, at.column, message}
}

// CheckHeader refuses a constant such as pi in a state-space model, if the table of its series has a column of that name.
func (f *Formula) CheckHeader(header []string) error {
	if !f.HasState() {
		return nil
	}
	for _, use := range f.schedule.constants {
		if slices.Contains(header, use.text) {
			return &Error{f.name, use.at.line, use.at.column, fmt.Sprintf(
				"%s is a constant, and also a column of the series; write %[1]s[t] for the column, or %s() for the constant", use.text, constantCall(constants[use.text]))}
		}
	}
	return nil
}

// schedule checks the rules together.
func (l *timeline) schedule() *schedule {
	if l.states == nil {
		l.fail(position{1, 1}, "the formula has no state; declare one with state x")
		return nil
	}
	s := &schedule{states: l.states, columns: l.columns, constants: l.constants}
	l.sortColumns(s)
	for _, r := range l.rules {
		l.checkReads(r, s.observed)
	}
	for role, time := range [...]string{starting: "[1]", moving: now} {
		s.moves[role], s.guides[role] = l.moves(role, time)
	}
	if s.observed == nil {
		l.fail(l.states[0].at, "the formula names no observation; add a line such as y[t] ~ normal(%s[t], 1)", l.states[0].text)
	}
	s.observations = l.ordered(l.rulesOf(observing, false))
	return s
}

func (l *timeline) rulesOf(role role, proposed bool) []*rule {
	return slices.DeleteFunc(slices.Clone(l.rules), func(r *rule) bool { return r.role != role || r.proposed != proposed })
}

// sortColumns takes a column as observed if it has a distribution, or if target += reads it and no other rule of the model does.
func (l *timeline) sortColumns(s *schedule) {
	drawn, inTarget, elsewhere := l.givers(l.rulesOf(observing, false)), map[string]bool{}, map[string]bool{}
	for _, r := range l.rules {
		for _, source := range r.reads {
			if r.outcome == nil {
				inTarget[source.text] = true
			} else if !r.proposed {
				elsewhere[source.text] = true
			}
		}
	}
	for _, column := range l.columns {
		name := plain(column.text)
		if use := l.bare[name]; use != nil {
			l.fail(use.at, "%s is a column that is read a step at a time; write %[1]s[t]", name)
		}
		if drawn[column.text] != nil || inTarget[column.text] && !elsewhere[column.text] {
			s.observed = append(s.observed, name)
		} else {
			s.inputs = append(s.inputs, name)
		}
	}
}

func isPast(source *node) bool { return strings.HasSuffix(source.text, before) }

func (l *timeline) checkReads(r *rule, observed []string) {
	for _, source := range r.reads {
		switch name := plain(source.text); {
		case isPast(source) && r.role == starting:
			l.fail(source.at, "the first step has no %s; start from constants, inputs or other states at 1", source.text)
		case isPast(source) && r.role == observing:
			l.fail(source.at, "an observation cannot depend on %s; keep that in another state, as with old[t] = %[1]s, and use old[t]", source.text)
		case r.role != observing && !r.proposed && source.text != clock && slices.Contains(observed, name):
			l.fail(source.at, "a state cannot depend on the observation %s; to guide the filter by it, add a line that starts with propose", source.text)
		}
	}
}

// givers returns the rule that gives each name.
func (l *timeline) givers(rules []*rule) map[string]*rule {
	givers := map[string]*rule{}
	for _, r := range rules {
		for _, name := range r.gives {
			if earlier := givers[name.text]; earlier != nil {
				l.fail(name.at, "line %d already gives %s at this step; remove one of the two", earlier.at.line, plain(name.text))
			}
			givers[name.text] = r
		}
	}
	return givers
}

// moves returns the rules that make the states at a time, without and with the proposals.
func (l *timeline) moves(of int, time string) (moves, guide []*rule) {
	moves, guide = l.rulesOf(role(of), false), l.rulesOf(role(of), true)
	givers, proposers := l.givers(moves), l.givers(guide)
	for _, state := range l.states {
		if givers[state.text+now] == nil {
			l.fail(state.at, "the state %s has no %s; add a line %[1]s%[3]s ~ … or %[1]s%[3]s = …", state.text, [...]string{"start", "move"}[of], time)
		}
	}
	for _, r := range moves {
		i := slices.IndexFunc(r.gives, func(name *node) bool { return proposers[name.text] != nil })
		if i < 0 {
			guide = append(guide, r)
			continue
		}
		name, at := plain(r.gives[i].text), proposers[r.gives[i].text].at
		if r.family == nil {
			l.fail(at, "line %d leaves %s no choice, so it cannot be proposed; remove this line", r.at.line, name)
		} else if slices.ContainsFunc(r.gives, func(name *node) bool { return proposers[name.text] == nil }) {
			l.fail(at, "line %d draws %s together with other states; propose them all", r.at.line, name)
		}
		for _, given := range r.gives {
			if p := proposers[given.text]; p != nil && r.family != nil && p.isDiscrete() != r.isDiscrete() {
				l.fail(p.at, "%s cannot stand in for %s on line %d, since only one of them is discrete; propose from one of the same kind", p.family.text, r.family.text, r.at.line)
			}
		}
	}
	return l.ordered(moves), l.ordered(guide)
}

func (r *rule) isDiscrete() bool {
	f, _ := familyNamed(r.family.text)
	return f.discrete
}

// ordered puts each rule after those that give what it reads.
func (l *timeline) ordered(rules []*rule) (order []*rule) {
	givers, finished := l.givers(rules), map[*rule]bool{}
	var visit func(r *rule)
	visit = func(r *rule) {
		finished[r] = false
		for _, source := range r.reads {
			giver := givers[source.text]
			if done, begun := finished[giver]; begun && !done {
				l.fail(source.at, "%s depends on itself within a step; use a state at t-1, or break the cycle", source.text)
			} else if !begun && giver != nil {
				visit(giver)
			}
		}
		finished[r], order = true, append(order, r)
	}
	for _, r := range rules {
		if !finished[r] {
			visit(r)
		}
	}
	return order
}
