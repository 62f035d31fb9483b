package formula

import (
	"math"
	"slices"
	"strings"

	"github.com/mote/mote/internal/phrase"
	"github.com/mote/mote/sampling/formula/internal/syntax"
	"github.com/mote/mote/sampling/internal/graph"
	"github.com/mote/mote/sampling/internal/source"
)

// constants are names with a value, unless the formula or the data gives them another.
var constants = map[string]float64{
	"pi": math.Pi, "π": math.Pi, "inf": math.Inf(1), "Inf": math.Inf(1), "infinity": math.Inf(1), "∞": math.Inf(1),
}

// constantCall names the function that gives a constant, which no data can hide.
func constantCall(name string) string {
	if constants[name] == math.Pi {
		return "pi()"
	}
	return "positive_infinity()"
}

// resolver checks names and calls, statement by statement. It needs no data.
type resolver struct {
	*source.Faults
	defined     map[string]*node
	outside     map[string]*node // the first use of each name that was not yet defined
	used        map[string]bool
	needs       []string
	indexers    map[string][]string // the names that index each vector, by its name
	definitions []*node
	parameters  int
}

func newResolver(f *source.Faults) *resolver {
	return &resolver{
		Faults: f, defined: map[string]*node{}, outside: map[string]*node{}, used: map[string]bool{}, indexers: map[string][]string{},
	}
}

func (r *resolver) isNew(name string) bool { return r.defined[name] == nil && r.outside[name] == nil }

func (r *resolver) statement(s syntax.Statement) {
	switch s := s.(type) {
	case syntax.Param:
		r.parameters++
		if r.parameters > graph.MaxOperations {
			r.Fail(s.Name.At, "the formula declares more than %d parameters; use vectors", graph.MaxOperations)
		}
		r.use(s.Size, s.Cols, s.Lower, s.Upper)
		r.define(s.Name)
	case syntax.State:
		r.use(s.Size)
		r.define(s.Name)
	case syntax.Definition:
		r.use(s.Value)
		r.define(s.Name)
		r.definitions = append(r.definitions, s.Name)
	case stepDefinition:
		r.statement(s.Definition)
	case syntax.Sampling:
		r.use(s.Outcome)
		r.checkFamily(s.Family)
		r.use(s.Limits...)
	case syntax.Increment:
		r.use(s.Value)
	case syntax.Report:
		if name := s.Name.Text; r.defined[name] == nil {
			r.Fail(s.Name.At, "%s is not defined above; %s", name, source.Suggest(name, keys(r.defined), "define it before it is reported"))
		}
		r.use(s.Name)
	case *rule:
		r.use(s.value)
		if s.family != nil {
			r.checkFamily(s.family)
		}
	}
}

func (r *resolver) use(expressions ...*node) {
	for _, e := range expressions {
		e.Walk(func(n *node) {
			switch {
			case r.Err != nil:
			case n.Kind == syntax.Call:
				r.checkCall(n)
			case n.Kind == syntax.Index && len(n.Args) == 2:
				r.noteIndexer(n.Args[0], n.Args[1])
			case n.Kind != syntax.Name:
			case r.defined[n.Text] != nil:
				r.used[n.Text] = true
			case r.outside[n.Text] == nil:
				r.outside[n.Text] = n
				r.needs = append(r.needs, n.Text)
			}
		})
	}
}

func (r *resolver) noteIndexer(base, index *node) {
	const most = 256 // since each pair of them is compared
	known := r.indexers[base.Text]
	isData := index.Kind == syntax.Name && r.defined[index.Text] == nil
	if base.Kind == syntax.Name && isData && len(known) < most && !slices.Contains(known, index.Text) {
		r.indexers[base.Text] = append(known, index.Text)
	}
}

func (r *resolver) define(name *node) {
	switch earlier, use := r.defined[name.Text], r.outside[name.Text]; {
	case earlier != nil:
		r.Fail(name.At, "%s is already defined on line %d; give this value another name", name.Text, earlier.At.Line)
	case use != nil && use.At.Line >= name.At.Line:
		r.Fail(use.At, "%s is used in its own definition; give the new value another name", name.Text)
	case use != nil:
		r.Fail(use.At, "%s is used before line %d defines it; move that line up, or rename it if this use means data", name.Text, name.At.Line)
	}
	r.defined[name.Text] = name
}

func (r *resolver) checkCall(n *node) {
	switch f, ok := functionNamed(n.Text); {
	case ok:
		r.checkCount(n, f.usage)
	case r.defined[n.Text] != nil:
		r.Fail(n.At, "%s is not a function; write %[1]s[i] for an element, or %[1]s * (…) to multiply", n.Text)
	default:
		r.Fail(n.At, "there is no function %s; %s", n.Text, adviceOnFunction(n.Text))
	}
}

func (r *resolver) checkFamily(call *node) {
	switch f, ok := familyNamed(call.Text); {
	case call.Kind != syntax.Name && !isNamedCall(call):
		r.Fail(call.At, "this is not a distribution; write one with its parameters, such as normal(0, 1), and nothing after it")
	case !ok:
		r.Fail(call.At, "there is no distribution %s; %s", call.Text, adviceOnFamily(call.Text))
	default:
		r.checkCount(call, strings.Join(f.parameters, ", "))
	}
	r.use(call.Args...)
}

func isNamedCall(n *node) bool { return n.Kind == syntax.Call && !graph.Operations[n.Text].IsOperator }

// checkCount checks a call against a usage such as "x[, y]".
func (r *resolver) checkCount(call *node, usage string) {
	required, _, _ := strings.Cut(usage, "[")
	if n := len(call.Args); n < argumentCount(required) || n > argumentCount(usage) && !strings.Contains(usage, "…") {
		r.Fail(call.At, "%s cannot take %s; write %[1]s(%[3]s)", call.Text, phrase.Count(n, "argument"), usage)
	}
}

func argumentCount(usage string) int {
	return len(strings.FieldsFunc(strings.TrimSpace(usage), func(c rune) bool { return c == ',' || c == '|' }))
}

func adviceOnFunction(name string) string {
	if ours := syntax.Advice("function", name); ours != "" {
		return "write " + ours
	}
	if mend := adviceOnSuffix(name); mend != "" {
		return mend
	}
	if f, ok := familyNamed(name); ok {
		return "write x ~ " + name + "(…), or " + f.densityName() + "(x | …) for its log-density"
	}
	names := slices.DeleteFunc(keys(graph.Operations), func(name string) bool { return graph.Operations[name].IsOperator })
	names = append(names, keys(vectorFunctions)...)
	for _, family := range familyNames() {
		f, _ := familyNamed(family)
		names = append(names, f.densityName())
	}
	if slices.Contains(names, unqualified(name)) {
		return "write " + unqualified(name)
	}
	return source.Suggest(name, names, "docs/formulas.md lists the functions, and a product needs *")
}

// unqualified drops a module's name, as in np.exp.
func unqualified(name string) string { return name[strings.LastIndex(name, ".")+1:] }

// adviceOnSuffix explains a function of a distribution that Stan has and formulas lack, or returns "".
func adviceOnSuffix(name string) string {
	match := syntax.DensitySuffix.FindStringSubmatch(name)
	if match == nil {
		return ""
	}
	f, known := familyNamed(match[1])
	switch {
	case !known:
		return syntax.Advice("family", match[1])
	case strings.HasPrefix(match[2], "lu"):
		return "it is Stan's unnormalised density; write " + f.densityName()
	case strings.HasSuffix(match[2], "cdf"):
		return "only a distribution of one number has one"
	case match[2] == "rng":
		return "formulas cannot draw from " + f.name + "; write the model in Stan"
	}
	return ""
}

func adviceOnFamily(name string) string {
	name = unqualified(name)
	lower := strings.ToLower(name)
	if mend := syntax.Advice("family", lower); mend != "" {
		return mend
	}
	for _, other := range []string{lower, strings.TrimPrefix(lower, "d")} {
		if f, ok := familyNamed(syntax.Advice("alias", other)); ok {
			return "write " + f.name + "(" + strings.Join(f.parameters, ", ") + ")"
		}
	}
	if f, ok := familyOfDensity(name); ok {
		return "after ~, write " + f.name
	}
	if strings.HasPrefix(lower, "half") {
		return "declare param x > 0, and give it the whole distribution"
	}
	return source.Suggest(name, familyNames(), "choose from "+strings.Join(familyNames(), ", ")+", or write target += its log-density")
}
