package formula

import (
	"slices"
	"strings"

	"github.com/mote/mote/sampling/formula/internal/syntax"
	"github.com/mote/mote/sampling/internal/source"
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
	at                     source.Position
	gives                  []*node // the names in the outcome
	reads                  []*node // the sources of the rest, each at its first use
	role                   role
	proposed               bool
}

// stepDefinition is a definition whose value changes from step to step.
type stepDefinition struct{ syntax.Definition }

type role int

const (
	starting role = iota
	moving
	observing
)

func newTimeline(r *resolver, byTime map[string]bool) *timeline {
	l := &timeline{resolver: r, byTime: byTime, isState: map[string]bool{}, bare: map[string]*node{}, sources: map[string][]string{}}
	l.addSource(clock)
	return l
}

func (l *timeline) addSource(name string) {
	l.defined[name] = &node{Kind: syntax.Name, Text: name}
	l.sources[name] = []string{name}
}

// plain returns a source's name without its time.
func plain(read string) string { return strings.TrimSuffix(strings.TrimSuffix(read, now), before) }

// place returns a statement as it is to be resolved and bound.
func (l *timeline) place(s syntax.Statement) syntax.Statement {
	switch s := s.(type) {
	case syntax.State:
		l.requireFixed("a size", s.Size)
		l.claim(s.Name)
		l.states = append(l.states, s.Name)
		l.isState[s.Name.Text] = true
		l.addSource(s.Name.Text + now)
		l.addSource(s.Name.Text + before)
	case syntax.Param:
		l.requireFixed("a parameter's size or bound", s.Size, s.Cols, s.Lower, s.Upper)
		l.claim(s.Name)
	case syntax.Report:
		if l.sources[s.Name.Text] != nil || l.isState[s.Name.Text] {
			l.Fail(s.Name.At, "%s changes from step to step, and report is for functions of parameters; "+
				"to follow a value over time, make it a state", s.Name.Text)
		}
	case syntax.Definition:
		return l.placeDefinition(s)
	case syntax.Sampling:
		if s.Proposed || l.mentionsTime(s.Outcome) || l.mentionsTime(s.Family) {
			if s.Limits != nil {
				l.Fail(s.Family.At, "a distribution in a step cannot be truncated; subtract its _lcdf or _lccdf with target +=")
			}
			return l.addRule(&rule{outcome: s.Outcome, family: s.Family, proposed: s.Proposed})
		}
		l.requireFixed("a limit", s.Limits...)
	case syntax.Increment:
		if reads := l.read(s.Value, false); reads != nil {
			l.rules = append(l.rules, &rule{value: s.Value, at: s.Value.At, reads: reads, role: observing})
			return l.rules[len(l.rules)-1]
		}
	}
	return s
}

func (l *timeline) claim(name *node) {
	if name.Text == clock || plain(name.Text) != name.Text {
		l.Fail(name.At, "t is the time in a formula with states; give this value another name")
	}
}

func (l *timeline) requireFixed(what string, nodes ...*node) {
	known := l.constants
	for _, n := range nodes {
		if reads := l.read(n, false); reads != nil {
			l.Fail(reads[0].At, "%s cannot depend on %s; compute it from constants", what, reads[0].Text)
		}
	}
	l.constants = known // No column can be meant here.
}

func (l *timeline) mentionsTime(expression *node) (found bool) {
	expression.Walk(func(n *node) {
		isColumn := l.byTime[n.Text] && l.defined[n.Text] == nil
		found = found || n.Kind == syntax.Name && (l.isState[n.Text] || l.sources[n.Text] != nil || isColumn)
	})
	return found
}

func (l *timeline) placeDefinition(d syntax.Definition) syntax.Statement {
	name, index := d.Name.Subscripted()
	if name == nil || l.isState[name.Text] {
		return l.addRule(&rule{outcome: d.Name, value: d.Value})
	}
	if lag, ok := lagOf(index); index != nil && (!ok || lag != 0) {
		l.Fail(name.At, "%s is not a state; define it as %[1]s[t] = …, or declare state %[1]s above", name.Text)
	}
	l.claim(name)
	reads := l.read(d.Value, false)
	if index != nil { // Even a constant then takes a time.
		l.sources[name.Text] = []string{clock}
	}
	for _, read := range reads {
		l.sources[name.Text] = append(l.sources[name.Text], read.Text)
	}
	d.Name = name
	if reads == nil {
		return d
	}
	return stepDefinition{d}
}

func (l *timeline) addRule(r *rule) syntax.Statement {
	r.at, r.gives = r.outcome.At, []*node{r.outcome}
	if r.outcome.Kind == syntax.List && len(r.outcome.Args) > 0 {
		r.gives = r.outcome.Args
	}
	for i, given := range r.gives {
		if role := l.roleOf(given, r); i > 0 && role != r.role {
			l.Fail(given.At, "this list mixes starts, moves and observations; give each kind a line of its own")
		} else {
			r.role = role
		}
	}
	l.read(r.outcome, r.role == starting)
	r.reads = append(l.read(r.family, r.role == starting), l.read(r.value, r.role == starting)...)
	l.rules = append(l.rules, r)
	return r
}

func (l *timeline) roleOf(given *node, r *rule) role {
	name, index := given.Subscripted()
	lag, isTime := lagOf(index)
	switch {
	case name == nil && given.Kind == syntax.Index:
		l.Fail(given.At, "a line gives a whole state or observation; write x[t] ~ … with vectors, or declare a state for each element")
	case name == nil:
		l.Fail(given.At, "only a state or a column at a time can be given, as in y[t] ~ …; "+
			"for a function of one, write target += its log-density")
	case l.isState[name.Text] && isFirst(index):
		return starting
	case l.isState[name.Text] && isTime && lag == 0:
		return moving
	case l.isState[name.Text]:
		l.Fail(given.At, "a state is given at the first step and at each later one; "+
			"write %s[1] ~ … and %[1]s[t] ~ …, which may use %[1]s[t-1]", name.Text)
	case r.proposed || r.family == nil:
		l.Fail(given.At, "%s is not a state; %s", name.Text, source.Suggest(name.Text, keys(l.isState), "declare state "+name.Text+" above"))
	case l.defined[name.Text] != nil:
		l.Fail(given.At, "%s is neither a state nor a column, so it has no distribution at each step; declare it with state %[1]s", name.Text)
	case !isTime || lag != 0:
		l.Fail(given.At, "an observation is given for every step at once; write %s[t] ~ …, or declare state %[1]s above", name.Text)
	}
	return observing
}

func isFirst(index *node) bool {
	return index != nil && index.Kind == syntax.Number && index.Value == 1
}

// lagOf returns k for an index that is t - k.
func lagOf(index *node) (lag float64, ok bool) {
	isClock := func(n *node) bool { return n.Kind == syntax.Name && n.Text == clock }
	switch {
	case index == nil:
		return 0, false
	case index.Kind != syntax.Call || index.Text != "+" && index.Text != "-" || len(index.Args) != 2:
		return 0, isClock(index)
	}
	x, y := index.Args[0], index.Args[1]
	if index.Text == "-" {
		return y.Value, isClock(x) && y.Kind == syntax.Number
	} else if isClock(y) {
		x, y = y, x
	}
	return -y.Value, isClock(x) && y.Kind == syntax.Number
}

// read gives the values in an expression their names at a time, and returns their sources.
// At the first step, the index 1 is a time too.
func (l *timeline) read(expression *node, first bool) (reads []*node) {
	seen := map[string]bool{}
	expression.Walk(func(n *node) {
		if n.Kind == syntax.Index && n.Args[0].Kind == syntax.Name && l.Err == nil {
			l.renameAtTime(n, first)
		}
		if n.Kind != syntax.Name {
			return
		}
		l.bare[n.Text] = n
		if l.isState[n.Text] {
			l.Fail(n.At, "%s is a state, so it needs a time; write %[1]s[t] or %[1]s[t-1]", n.Text)
		}
		if _, isConstant := constants[n.Text]; isConstant && l.defined[n.Text] == nil {
			l.constants = append(l.constants, n)
		}
		l.traced += len(l.sources[n.Text])
		if l.traced > mostTraced {
			l.Fail(n.At, "the definitions depend on columns and states in more than %d ways; use fewer columns", mostTraced)
			return
		}
		for _, read := range l.sources[n.Text] {
			if !seen[read] {
				seen[read] = true
				reads = append(reads, &node{Kind: syntax.Name, Text: read, At: n.At})
			}
		}
	})
	return reads
}

// renameAtTime replaces a name and its first index, if that is a time, by the name at that time.
func (l *timeline) renameAtTime(n *node, first bool) {
	base, index := n.Args[0], n.Args[1]
	name := base.Text
	isState, isDefined := l.isState[name], l.defined[name] != nil
	lag, isTime := lagOf(index)
	isTime = isTime || first && isFirst(index) && (isState || l.byTime[name])
	switch {
	case name == clock:
		l.Fail(n.At, "t is the number of the step, and takes no index; to read a column named t, rename it")
	case isDefined && !isState && l.sources[name] == nil, !isTime && !isState:
		return // an element of a vector
	case !isTime:
		l.Fail(n.At, "the first index of the state %s is a time; "+
			"write %[1]s[t] or %[1]s[t-1], %[1]s[1] in a start, or %[1]s[t, i] for an element", name)
	case lag < 0:
		l.Fail(n.At, "%s[t+%v] looks ahead in time; "+
			"write each step in terms of the one before, as in x[t] ~ normal(x[t-1], 1)", name, -lag)
	case isState && lag != 0 && lag != 1:
		l.Fail(n.At, "%s[t-%v] is not the step before; "+
			"keep that in another state, as with old[t] = %[1]s[t-1], and use old[t-1]", name, lag)
	case !isState && isDefined && lag != 0:
		l.Fail(n.At, "only a state has a past; declare state %s, or compute this from the states at t-1", name)
	case !isState && lag != 0:
		l.Fail(n.At, "only a state has a past; "+
			"declare state %s above, or give the earlier values as an input, in a column of their own", name)
	case isState && lag == 1:
		base.Text += before
	case isState:
		base.Text += now
	case !isDefined:
		base.Text += now
		if l.sources[base.Text] == nil {
			l.addSource(base.Text)
			l.columns = append(l.columns, base)
			l.outside[name] = base
		}
	}
	n.Args = slices.Delete(n.Args, 1, 2)
	if len(n.Args) == 1 {
		*n = *base
	}
}
