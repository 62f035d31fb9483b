package formula

// The kinds of statement.
type (
	statement interface {
		// resolve checks the statement's names, which needs no data.
		resolve(r *resolver)
		// bind adds the statement to a model.
		bind(m *modeller)
	}

	// param lower < name[size] < upper
	declaration struct{ name, size, lower, upper *node }
	// name = value
	definition struct {
		name, value *node
		timed       bool // it changes from step to step
	}
	// outcome ~ family(parameters)
	sampling struct{ outcome, family *node }
	// target += value
	increment struct{ value *node }
	// report name
	reporting struct{ name *node }
	// state name[size]
	stateDeclaration struct{ name, size *node }
	// propose outcome ~ family(parameters)
	proposal struct{ sampling }
)

// keywords parse the statements that start with a word.
var keywords = map[string]func(s *syntax, keyword token, rest []token) []statement{
	"param":  (*syntax).declarations,
	"report": (*syntax).reports,
}

// split cuts tokens at the symbols that are outside brackets.
func split(tokens []token, symbols ...string) (parts [][]token, cuts []token) {
	start := 0
	for i, t := range tokens {
		if t.depth == 0 && t.is(symbols...) {
			parts, cuts, start = append(parts, tokens[start:i]), append(cuts, t), i+1
		}
	}
	return append(parts, tokens[start:]), cuts
}

func (s *syntax) statements(tokens []token) []statement {
	first := tokens[0]
	switch parse, ok := keywords[first.text]; {
	case ok && (len(tokens) == 1 || !tokens[1].is("=", "~")):
		return parse(s, first, tokens[1:])
	case first.text == "state" && isOfStates(tokens):
		return s.states(first, tokens[1:])
	case first.text == "propose" && s.timed && len(tokens) > 1 && tokens[1].startsValue():
		return s.proposals(first, tokens[1:])
	}
	return s.relation(tokens)
}

// isOfStates reports whether a statement starts with state or propose, which elsewhere are names like any other.
func isOfStates(tokens []token) bool {
	return len(tokens) > 1 && tokens[1].kind == nameToken && (tokens[0].text == "state" || tokens[0].text == "propose")
}

func (s *syntax) states(keyword token, tokens []token) (all []statement) {
	items, _ := split(tokens, ",")
	for _, item := range items {
		var d stateDeclaration
		if _, signs := split(item, "=", "~"); signs == nil {
			d.name, d.size = declared(s.expression(item, keyword))
		}
		if d.name == nil {
			s.fail(keyword.at, "a state is a new name with one size at most; write state x or state x[n], and give x[1] and x[t] on lines of their own")
		}
		all = append(all, d)
	}
	return all
}

func (s *syntax) proposals(keyword token, tokens []token) (all []statement) {
	for _, relation := range s.relation(tokens) {
		draw, ok := relation.(sampling)
		if !ok {
			s.fail(keyword.at, "a proposal is a distribution; write propose x[t] ~ …")
		}
		all = append(all, proposal{draw})
	}
	return all
}

// relation parses a statement that has no keyword.
func (s *syntax) relation(tokens []token) []statement {
	first := tokens[0]
	parts, cuts := split(tokens, "=", "~", "+=")
	if cuts == nil || len(tokens) > 1 && first.kind == nameToken && tokens[1].kind == nameToken {
		s.refuse(tokens)
		return nil
	}
	sign := cuts[0]
	left, right := s.expression(parts[0], sign), s.expression(tokens[len(parts[0])+1:], sign)
	switch isTarget := left.kind == nameNode && left.text == "target"; {
	case sign.is("~"):
		return []statement{sampling{left, right}}
	case isTarget != sign.is("+="):
		s.fail(first.at, "only target changes, and only by +=; write target += a log-density, or define a new name with =")
	case isTarget:
		return []statement{increment{right}}
	case left.kind != nameNode && !s.timed:
		s.fail(first.at, "only a whole name can be defined; build a vector at once, as in v = [a, b]")
	}
	return []statement{definition{name: left, value: right}}
}

// refuse explains tokens that are no statement.
func (s *syntax) refuse(tokens []token) {
	advice := "write param x, x = …, x ~ …, target += … or report x"
	switch first := tokens[0]; {
	case first.is("+", "-", "*", "/"):
		advice = "to continue a statement, end the line above with the operator"
	case len(tokens) > 1 && tokens[1].kind != symbolToken:
		advice = suggest(first.text, []string{"param", "report", "state", "propose"}, advice)
	}
	s.fail(tokens[0].at, "this is not a statement; %s", advice)
}

func (s *syntax) declarations(keyword token, tokens []token) (all []statement) {
	items, commas := split(tokens, ",")
	for _, item := range items {
		d := s.declaration(keyword, item)
		if commas != nil && (d.lower != nil || d.upper != nil) {
			s.fail(commas[0].at, "it is not clear which names the bound is for; give a bounded parameter a line of its own")
		}
		all = append(all, d)
	}
	return all
}

func (s *syntax) declaration(keyword token, tokens []token) (d declaration) {
	const usage = "write param x, param x[n], param x > a or param a < x < b"
	parts, signs := split(tokens, "<", "<=", ">", ">=")
	rising := len(signs) > 0 && signs[0].is("<", "<=")
	if _, others := split(tokens, "=", "~"); others != nil || len(signs) > 2 || len(signs) == 2 && rising != signs[1].is("<", "<=") {
		s.fail(keyword.at, "this is not a declaration; %s, and give the prior on a line of its own", usage)
	}
	var sides []*node
	for _, part := range parts {
		sides = append(sides, s.expression(part, keyword))
	}
	// Of two sides, the parameter is the left one if it can be.
	place := len(sides) / 2
	if name, _ := declared(sides[0]); len(sides) == 2 && name != nil && s.names.isNew(name.text) {
		place = 0
	}
	if d.name, d.size = declared(sides[place]); d.name == nil {
		s.fail(sides[place].at, "a parameter is a new name with one size at most; %s", usage)
		return d
	}
	if place > 0 {
		d.lower = sides[place-1]
	}
	if place+1 < len(sides) {
		d.upper = sides[place+1]
	}
	if !rising {
		d.lower, d.upper = d.upper, d.lower
	}
	return d
}

// declared takes apart name or name[size].
func declared(n *node) (name, size *node) {
	if n.kind == indexNode && len(n.args) == 2 && n.args[1].kind != spanNode {
		n, size = n.args[0], n.args[1]
	}
	if n.kind != nameNode {
		return nil, nil
	}
	return n, size
}

func (s *syntax) reports(keyword token, tokens []token) (all []statement) {
	items, _ := split(tokens, ",")
	for _, item := range items {
		switch {
		case len(item) == 0 || item[0].kind != nameToken || len(item) > 1 && !item[1].is("="):
			s.fail(keyword.at, "only names can be reported; write report x, or report x = a value")
			return nil
		case len(item) > 1:
			all = append(all, definition{name: s.expression(item[:1], keyword), value: s.expression(item[2:], item[1])})
		}
		all = append(all, reporting{s.expression(item[:1], keyword)})
	}
	return all
}
