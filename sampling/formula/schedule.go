package formula

import (
	"slices"
	"strings"

	"github.com/mote/mote/sampling/internal/source"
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
	at := source.Start
	for i := 0; f.HasState() && i < len(f.schedule.columns); i++ {
		if use := f.schedule.columns[i]; plain(use.Text) == column {
			at = use.At
		}
	}
	return &Error{Name: f.name, Line: at.Line, Column: at.Column, Message: message}
}

// CheckHeader refuses a constant such as pi in a state-space model, if the table of its series has a column of that name.
func (f *Formula) CheckHeader(header []string) error {
	if !f.HasState() {
		return nil
	}
	for _, use := range f.schedule.constants {
		if slices.Contains(header, use.Text) {
			faults := source.Faults{File: f.name}
			return faults.Errorf(use.At, "%s is a constant, and also a column of the series; "+
				"write %[1]s[t] for the column, or %s for the constant", use.Text, constantCall(use.Text))
		}
	}
	return nil
}

// schedule checks the rules together.
func (l *timeline) schedule() *schedule {
	if l.states == nil {
		l.Fail(source.Start, "the formula has no state; declare one with state x")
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
		l.Fail(l.states[0].At, "the formula names no observation; add a line such as y[t] ~ normal(%s[t], 1)", l.states[0].Text)
	}
	s.observations = l.ordered(l.rulesOf(observing, false))
	return s
}

func (l *timeline) rulesOf(role role, proposed bool) []*rule {
	return slices.DeleteFunc(slices.Clone(l.rules), func(r *rule) bool { return r.role != role || r.proposed != proposed })
}

// sortColumns takes a column as observed if it has a distribution, or if target += reads it and no other rule of the model does.
func (l *timeline) sortColumns(s *schedule) {
	drawn := l.givers(l.rulesOf(observing, false))
	inTarget, elsewhere := map[string]bool{}, map[string]bool{}
	for _, r := range l.rules {
		for _, read := range r.reads {
			if r.outcome == nil {
				inTarget[read.Text] = true
			} else if !r.proposed {
				elsewhere[read.Text] = true
			}
		}
	}
	for _, column := range l.columns {
		name := plain(column.Text)
		if use := l.bare[name]; use != nil {
			l.Fail(use.At, "%s is a column that is read a step at a time; write %[1]s[t]", name)
		}
		if drawn[column.Text] != nil || inTarget[column.Text] && !elsewhere[column.Text] {
			s.observed = append(s.observed, name)
		} else {
			s.inputs = append(s.inputs, name)
		}
	}
}

func isPast(read *node) bool { return strings.HasSuffix(read.Text, before) }

func (l *timeline) checkReads(r *rule, observed []string) {
	for _, read := range r.reads {
		switch name := plain(read.Text); {
		case isPast(read) && r.role == starting:
			l.Fail(read.At, "the first step has no %s; start from constants, inputs or other states at 1", read.Text)
		case isPast(read) && r.role == observing:
			l.Fail(read.At, "an observation cannot depend on %s; "+
				"keep that in another state, as with old[t] = %[1]s, and use old[t]", read.Text)
		case r.role != observing && !r.proposed && read.Text != clock && slices.Contains(observed, name):
			l.Fail(read.At, "a state cannot depend on the observation %s; "+
				"to guide the filter by it, add a line that starts with propose", read.Text)
		}
	}
}

// givers returns the rule that gives each name.
func (l *timeline) givers(rules []*rule) map[string]*rule {
	givers := map[string]*rule{}
	for _, r := range rules {
		for _, name := range r.gives {
			if earlier := givers[name.Text]; earlier != nil {
				l.Fail(name.At, "line %d already gives %s at this step; remove one of the two", earlier.at.Line, plain(name.Text))
			}
			givers[name.Text] = r
		}
	}
	return givers
}

// moves returns the rules that make the states at a time, without and with the proposals.
func (l *timeline) moves(of int, time string) (moves, guide []*rule) {
	moves, guide = l.rulesOf(role(of), false), l.rulesOf(role(of), true)
	givers, proposers := l.givers(moves), l.givers(guide)
	for _, state := range l.states {
		if givers[state.Text+now] == nil {
			what := [...]string{starting: "start", moving: "move"}[of]
			l.Fail(state.At, "the state %s has no %s; add a line %[1]s%[3]s ~ … or %[1]s%[3]s = …", state.Text, what, time)
		}
	}
	for _, r := range moves {
		i := slices.IndexFunc(r.gives, func(name *node) bool { return proposers[name.Text] != nil })
		if i < 0 {
			guide = append(guide, r)
			continue
		}
		name, at := plain(r.gives[i].Text), proposers[r.gives[i].Text].at
		if r.family == nil {
			l.Fail(at, "line %d leaves %s no choice, so it cannot be proposed; remove this line", r.at.Line, name)
		} else if slices.ContainsFunc(r.gives, func(name *node) bool { return proposers[name.Text] == nil }) {
			l.Fail(at, "line %d draws %s together with other states; propose them all", r.at.Line, name)
		}
		for _, given := range r.gives {
			if p := proposers[given.Text]; p != nil && r.family != nil && p.isDiscrete() != r.isDiscrete() {
				l.Fail(p.at, "%s cannot stand in for %s on line %d, since only one of them is discrete; "+
					"propose from one of the same kind", p.family.Text, r.family.Text, r.at.Line)
			}
		}
	}
	return l.ordered(moves), l.ordered(guide)
}

func (r *rule) isDiscrete() bool {
	f, _ := familyNamed(r.family.Text)
	return f.discrete
}

// ordered sorts rules topologically: each comes after those that give what it reads.
func (l *timeline) ordered(rules []*rule) (order []*rule) {
	givers, finished := l.givers(rules), map[*rule]bool{}
	var visit func(r *rule)
	visit = func(r *rule) {
		finished[r] = false
		for _, read := range r.reads {
			giver := givers[read.Text]
			if done, begun := finished[giver]; begun && !done {
				l.Fail(read.At, "%s depends on itself within a step; use a state at t-1, or break the cycle", read.Text)
			} else if !begun && giver != nil {
				visit(giver)
			}
		}
		finished[r] = true
		order = append(order, r)
	}
	for _, r := range rules {
		if !finished[r] {
			visit(r)
		}
	}
	return order
}
