package formula

import (
	"slices"
	"strings"
)

// A value at a time is bound under a name of its own, which ends in one of these.
const (
	now    = "[t]"
	before = "[t-1]"
	clock  = "t"
)

// mostTraced bounds the work of following definitions to their sources, which is the product of their numbers.
const mostTraced = 1_000_000

// timeline reads the statements of a formula that has states. It turns x[t] and x[t-1] into
// names, and finds what each statement reads of the step.
type timeline struct {
	*resolver
	byTime          map[string]bool // the names that have the index t somewhere
	states, columns []*node
	constants       []*node
	isState         map[string]bool
	bare            map[string]*node    // a use of each name without a time
	sources         map[string][]string // by name: the time, states and columns that it is computed from
	rules           []*rule
	traced          int // sources, in all the expressions so far
}

// rule is a statement that acts at a step: outcome ~ family, outcome = value, or target += value.
type rule struct {
	outcome, family, value *node
	at                     position
	gives                  []*node // the names in the outcome
	reads                  []*node // the sources of the rest, each at its first use
	role                   role
	proposed               bool
}

type role int

const (
	starting role = iota
	moving
	observing
)

func newTimeline(r *resolver, lines [][]token) *timeline {
	l := &timeline{resolver: r, byTime: map[string]bool{}, isState: map[string]bool{}, bare: map[string]*node{}, sources: map[string][]string{}}
	for _, tokens := range lines {
		for i := 2; i+1 < len(tokens); i++ {
			if tokens[i].text == clock && tokens[i-1].is("[") && tokens[i+1].is("]", ",") {
				l.byTime[tokens[i-2].text] = true
			}
		}
	}
	l.addSource(clock)
	return l
}

func (l *timeline) addSource(name string) {
	l.defined[name], l.sources[name] = &node{kind: nameNode, text: name}, []string{name}
}

// plain returns a source's name without its time.
func plain(source string) string { return strings.TrimSuffix(strings.TrimSuffix(source, now), before) }

// place returns a statement as it is to be resolved and bound.
func (l *timeline) place(s statement) statement {
	switch s := s.(type) {
	case stateDeclaration:
		l.requireFixed("a size", s.size)
		l.claim(s.name)
		l.states, l.isState[s.name.text] = append(l.states, s.name), true
		l.addSource(s.name.text + now)
		l.addSource(s.name.text + before)
	case declaration:
		l.requireFixed("a parameter's size or bound", s.size, s.lower, s.upper)
		l.claim(s.name)
	case reporting:
		if l.sources[s.name.text] != nil || l.isState[s.name.text] {
			l.fail(s.name.at, "%s changes from step to step, and report is for functions of parameters; to follow a value over time, make it a state", s.name.text)
		}
	case definition:
		return l.placeDefinition(s)
	case proposal:
		return l.addRule(&rule{outcome: s.outcome, family: s.family, proposed: true})
	case sampling:
		if l.mentionsTime(s.outcome) || l.mentionsTime(s.family) {
			return l.addRule(&rule{outcome: s.outcome, family: s.family})
		}
	case increment:
		if reads := l.read(s.value, false); reads != nil {
			l.rules = append(l.rules, &rule{value: s.value, at: s.value.at, reads: reads, role: observing})
			return l.rules[len(l.rules)-1]
		}
	}
	return s
}

func (l *timeline) claim(name *node) {
	if name.text == clock || plain(name.text) != name.text {
		l.fail(name.at, "t is the time in a formula with states; give this value another name")
	}
}

func (l *timeline) requireFixed(what string, nodes ...*node) {
	known := l.constants
	for _, n := range nodes {
		if reads := l.read(n, false); reads != nil {
			l.fail(reads[0].at, "%s cannot depend on %s; compute it from constants", what, reads[0].text)
		}
	}
	l.constants = known // No column can be meant here.
}

func (l *timeline) mentionsTime(expression *node) (found bool) {
	expression.walk(func(n *node) {
		found = found || n.kind == nameNode && (l.isState[n.text] || l.sources[n.text] != nil || l.byTime[n.text] && l.defined[n.text] == nil)
	})
	return found
}

func (l *timeline) placeDefinition(d definition) statement {
	name, index := declared(d.name)
	if name == nil || l.isState[name.text] {
		return l.addRule(&rule{outcome: d.name, value: d.value})
	}
	if lag, ok := lagOf(index); index != nil && (!ok || lag != 0) {
		l.fail(name.at, "%s is not a state; define it as %[1]s[t] = …, or declare state %[1]s above", name.text)
	}
	l.claim(name)
	reads := l.read(d.value, false)
	if index != nil { // even a constant then takes a time
		l.sources[name.text] = []string{clock}
	}
	for _, source := range reads {
		l.sources[name.text] = append(l.sources[name.text], source.text)
	}
	return definition{name, d.value, reads != nil}
}

func (l *timeline) addRule(r *rule) statement {
	r.at, r.gives = r.outcome.at, []*node{r.outcome}
	if r.outcome.kind == listNode && len(r.outcome.args) > 0 {
		r.gives = r.outcome.args
	}
	for i, given := range r.gives {
		if role := l.roleOf(given, r); i > 0 && role != r.role {
			l.fail(given.at, "this list mixes starts, moves and observations; give each kind a line of its own")
		} else {
			r.role = role
		}
	}
	l.read(r.outcome, r.role == starting)
	r.reads, l.rules = append(l.read(r.family, r.role == starting), l.read(r.value, r.role == starting)...), append(l.rules, r)
	return r
}

func (l *timeline) roleOf(given *node, r *rule) role {
	name, index := declared(given)
	lag, isTime := lagOf(index)
	switch {
	case name == nil && given.kind == indexNode:
		l.fail(given.at, "a line gives a whole state or observation; write x[t] ~ … with vectors, or declare a state for each element")
	case name == nil:
		l.fail(given.at, "only a state or a column at a time can be given, as in y[t] ~ …; for a function of one, write target += its log-density")
	case l.isState[name.text] && isFirst(index):
		return starting
	case l.isState[name.text] && isTime && lag == 0:
		return moving
	case l.isState[name.text]:
		l.fail(given.at, "a state is given at the first step and at each later one; write %s[1] ~ … and %[1]s[t] ~ …, which may use %[1]s[t-1]", name.text)
	case r.proposed || r.family == nil:
		l.fail(given.at, "%s is not a state; %s", name.text, suggest(name.text, keys(l.isState), "declare state "+name.text+" above"))
	case l.defined[name.text] != nil:
		l.fail(given.at, "%s is neither a state nor a column, so it has no distribution at each step; declare it with state %[1]s", name.text)
	case !isTime || lag != 0:
		l.fail(given.at, "an observation is given for every step at once; write %s[t] ~ …, or declare state %[1]s above", name.text)
	}
	return observing
}

func isFirst(index *node) bool { return index != nil && index.kind == numberNode && index.number == 1 }

// lagOf returns k for an index that is t - k.
func lagOf(index *node) (lag float64, ok bool) {
	isClock := func(n *node) bool { return n.kind == nameNode && n.text == clock }
	switch {
	case index == nil:
		return 0, false
	case index.kind != callNode || index.text != "+" && index.text != "-" || len(index.args) != 2:
		return 0, isClock(index)
	}
	x, y := index.args[0], index.args[1]
	if index.text == "-" {
		return y.number, isClock(x) && y.kind == numberNode
	} else if isClock(y) {
		x, y = y, x
	}
	return -y.number, isClock(x) && y.kind == numberNode
}

// read gives the values in an expression their names at a time, and returns their sources.
// At the first step, the index 1 is a time too.
func (l *timeline) read(expression *node, first bool) (reads []*node) {
	seen := map[string]bool{}
	expression.walk(func(n *node) {
		if n.kind == indexNode && n.args[0].kind == nameNode && l.err == nil {
			l.date(n, first)
		}
		if n.kind != nameNode {
			return
		}
		if l.bare[n.text] = n; l.isState[n.text] {
			l.fail(n.at, "%s is a state, so it needs a time; write %[1]s[t] or %[1]s[t-1]", n.text)
		}
		if _, isConstant := constants[n.text]; isConstant && l.defined[n.text] == nil {
			l.constants = append(l.constants, n)
		}
		if l.traced += len(l.sources[n.text]); l.traced > mostTraced {
			l.fail(n.at, "the definitions depend on columns and states in more than %d ways; use fewer columns", mostTraced)
			return
		}
		for _, source := range l.sources[n.text] {
			if !seen[source] {
				seen[source], reads = true, append(reads, &node{kind: nameNode, text: source, at: n.at})
			}
		}
	})
	return reads
}

// date replaces the first index of a name, if that is a time.
func (l *timeline) date(n *node, first bool) {
	base, index := n.args[0], n.args[1]
	name := base.text
	isState, isDefined := l.isState[name], l.defined[name] != nil
	lag, isTime := lagOf(index)
	isTime = isTime || first && isFirst(index) && (isState || l.byTime[name])
	switch {
	case name == clock:
		l.fail(n.at, "t is the number of the step, and takes no index; to read a column named t, rename it")
	case isDefined && !isState && l.sources[name] == nil, !isTime && !isState:
		return // an element of a vector
	case !isTime:
		l.fail(n.at, "the first index of the state %s is a time; write %[1]s[t] or %[1]s[t-1], %[1]s[1] in a start, or %[1]s[t, i] for an element", name)
	case lag < 0:
		l.fail(n.at, "%s[t+%v] looks ahead in time; write each step in terms of the one before, as in x[t] ~ normal(x[t-1], 1)", name, -lag)
	case isState && lag != 0 && lag != 1:
		l.fail(n.at, "%s[t-%v] is not the step before; keep that in another state, as with old[t] = %[1]s[t-1], and use old[t-1]", name, lag)
	case !isState && isDefined && lag != 0:
		l.fail(n.at, "only a state has a past; declare state %s, or compute this from the states at t-1", name)
	case !isState && lag != 0:
		l.fail(n.at, "only a state has a past; declare state %s above, or give the earlier values as an input, in a column of their own", name)
	case isState && lag == 1:
		base.text += before
	case isState:
		base.text += now
	case !isDefined:
		if base.text += now; l.sources[base.text] == nil {
			l.addSource(base.text)
			l.columns, l.outside[name] = append(l.columns, base), base
		}
	}
	if n.args = slices.Delete(n.args, 1, 2); len(n.args) == 1 {
		*n = *base
	}
}

func (r *rule) resolve(names *resolver) {
	if names.use(r.value); r.family != nil {
		names.checkFamily(r.family)
	}
}
