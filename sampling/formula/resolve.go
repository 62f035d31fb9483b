package formula

import (
	"math"
	"slices"
	"strings"
)

// constants are names with a value, unless the formula or the data gives them another.
var constants = map[string]float64{"pi": math.Pi, "π": math.Pi, "inf": math.Inf(1), "Inf": math.Inf(1), "infinity": math.Inf(1), "∞": math.Inf(1)}

// constantCall names the function that gives a constant, which no data can hide.
func constantCall(x float64) string {
	if x == math.Pi {
		return "pi"
	}
	return "positive_infinity"
}

// resolver checks names and calls, statement by statement.
type resolver struct {
	*faults
	defined map[string]*node
	outside map[string]*node // the first use of each name that was not yet defined
	used    map[string]bool
	needs   []string
	// indexers has the names that index each vector, by its name.
	indexers   map[string][]string
	parameters int
}

func newResolver(f *faults) *resolver {
	return &resolver{f, map[string]*node{}, map[string]*node{}, map[string]bool{}, []string{}, map[string][]string{}, 0}
}

func (r *resolver) isNew(name string) bool { return r.defined[name] == nil && r.outside[name] == nil }

func (r *resolver) use(expression *node) {
	expression.walk(func(n *node) {
		switch {
		case r.err != nil:
		case n.kind == callNode:
			r.checkCall(n)
		case n.kind == indexNode:
			r.noteIndexer(n)
		case n.kind != nameNode:
		case r.defined[n.text] != nil:
			r.used[n.text] = true
		case r.outside[n.text] == nil:
			r.outside[n.text] = n
			r.needs = append(r.needs, n.text)
		}
	})
}

func (r *resolver) noteIndexer(n *node) {
	base, index := n.args[0], n.args[1]
	if len(n.args) == 2 && base.kind == nameNode && index.kind == nameNode && r.defined[index.text] == nil && len(r.indexers[base.text]) < MaxChoices &&
		!slices.Contains(r.indexers[base.text], index.text) {
		r.indexers[base.text] = append(r.indexers[base.text], index.text)
	}
}

func (r *resolver) define(name *node) {
	if earlier := r.defined[name.text]; earlier != nil {
		r.fail(name.at, "%s is already defined on line %d; give this value another name", name.text, earlier.at.line)
	} else if use := r.outside[name.text]; use != nil && use.at.line >= name.at.line {
		r.fail(use.at, "%s is used in its own definition; give the new value another name", name.text)
	} else if use != nil {
		r.fail(use.at, "%s is used before line %d defines it; move that line up, or rename it if this use means data", name.text, name.at.line)
	}
	r.defined[name.text] = name
}

func (r *resolver) checkCall(n *node) {
	f, ok := functionNamed(n.text)
	switch {
	case ok:
		r.checkCount(n, f.usage)
	case r.defined[n.text] != nil:
		r.fail(n.at, "%s is not a function; write %[1]s[i] for an element, or %[1]s * (…) to multiply", n.text)
	default:
		r.fail(n.at, "there is no function %s; %s", n.text, adviceOnFunction(n.text))
	}
}

// checkCount checks a call against a usage such as "x[, y]".
func (r *resolver) checkCount(call *node, usage string) {
	required, _, _ := strings.Cut(usage, "[")
	if n := len(call.args); n < argumentCount(required) || n > argumentCount(usage) && !strings.Contains(usage, "…") {
		r.fail(call.at, "%s cannot take %s; write %[1]s(%[3]s)", call.text, counted(n, "argument"), usage)
	}
}

func argumentCount(usage string) int {
	return len(strings.FieldsFunc(usage, func(c rune) bool { return c == ',' || c == '|' }))
}

func (d declaration) resolve(r *resolver) {
	if r.parameters++; r.parameters > MaxOperations {
		r.fail(d.name.at, "the formula declares more than %d parameters; use vectors", MaxOperations)
	}
	r.use(d.size)
	r.use(d.lower)
	r.use(d.upper)
	r.define(d.name)
}

func (d stateDeclaration) resolve(r *resolver) {
	r.use(d.size)
	r.define(d.name)
}

func (d definition) resolve(r *resolver) {
	r.use(d.value)
	r.define(d.name)
}

func (s sampling) resolve(r *resolver) {
	r.use(s.outcome)
	r.checkFamily(s.family)
}

func (r *resolver) checkFamily(call *node) {
	f, ok := familyNamed(call.text)
	switch {
	case call.kind != nameNode && (call.kind != callNode || operations[call.text].isOperator):
		r.fail(call.at, "this is not a distribution; write one with its parameters, such as normal(0, 1), and nothing after it")
	case !ok:
		r.fail(call.at, "there is no distribution %s; %s", call.text, adviceOnFamily(call.text))
	default:
		r.checkCount(call, strings.Join(f.parameters, ", "))
	}
	for _, arg := range call.args {
		r.use(arg)
	}
}

func (i increment) resolve(r *resolver) { r.use(i.value) }

func (p reporting) resolve(r *resolver) {
	if r.defined[p.name.text] == nil {
		r.fail(p.name.at, "%s is not defined above; %s", p.name.text, suggest(p.name.text, keys(r.defined), "define it before it is reported"))
	}
	r.use(p.name)
}
