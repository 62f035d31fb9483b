package syntax

import (
	"iter"
	"math"
	"slices"

	"github.com/mote/mote/sampling/internal/source"
)

// A statement is cut at its signs that lie outside brackets, and each part is then an expression:
//
//	line     = "param" bounded { "," bounded } | "state" sized { "," sized } | "report" reported { "," reported }
//	         | [ "propose" ] expression "~" expression [ limits ] | expression "=" expression | "target" "+=" expression
//	bounded  = [ expression order ] sized [ order expression ] | type sized
//	limits   = "T" "[" [ expression ] "," [ expression ] "]"
//	sized    = name [ "[" expression [ "," expression ] "]" ]
//	reported = name [ "=" expression ]
//
// No word is reserved: param = 1 defines a name.

// Parser reads the statements of a text.
type Parser struct {
	*source.Faults
	// HasState says that a statement starts with state or propose.
	HasState bool

	text  string
	lines [][]token
	isNew func(name string) bool

	tokens             []token // of the expression in hand
	next, depth, nodes int
}

// NewParser scans a text.
func NewParser(f *source.Faults, text string) *Parser {
	lines := scan(f, text)
	return &Parser{Faults: f, HasState: slices.ContainsFunc(lines, isOfStates), text: text, lines: lines}
}

func isOfStates(tokens []token) bool {
	return len(tokens) > 1 && tokens[1].kind == Name && (tokens[0].text == "state" || tokens[0].text == "propose")
}

// IndexedBy returns the names whose first index is the given name, anywhere in the text.
func (p *Parser) IndexedBy(index string) map[string]bool {
	names := map[string]bool{}
	for _, tokens := range p.lines {
		for i := 2; i+1 < len(tokens); i++ {
			if tokens[i].text == index && tokens[i-1].is("[") && tokens[i+1].is("]", ",") {
				names[tokens[i-2].text] = true
			}
		}
	}
	return names
}

// Lines parses one line after another, until the first mistake. isNew must say whether the
// lines so far have not used a name, since that decides which side param a < b declares.
func (p *Parser) Lines(isNew func(name string) bool) iter.Seq[Line] {
	p.isNew = isNew
	return func(yield func(Line) bool) {
		for _, tokens := range p.lines {
			if p.Err != nil {
				return
			}
			statements := p.line(tokens)
			if p.Err != nil {
				blameForeign(p.Faults, tokens)
			} else if !yield(Line{statements, tokens[0].from, tokens[len(tokens)-1].to}) {
				return
			}
		}
	}
}

// split cuts tokens at the symbols that are outside brackets.
func split(tokens []token, symbols ...string) (parts [][]token, cuts []token) {
	start := 0
	for i, t := range tokens {
		if t.depth == 0 && t.is(symbols...) {
			parts, cuts = append(parts, tokens[start:i]), append(cuts, t)
			start = i + 1
		}
	}
	return append(parts, tokens[start:]), cuts
}

func (p *Parser) line(tokens []token) (all []Statement) {
	keyword, rest := tokens[0], tokens[1:]
	items, commas := split(rest, ",")
	switch isKeyword := len(rest) == 0 || !rest[0].is("=", "~"); {
	case keyword.text == "param" && isKeyword:
		for _, item := range items {
			d := p.param(keyword, item)
			if commas != nil && (d.Lower != nil || d.Upper != nil || d.Type != "") {
				p.Fail(commas[0].at, "it is not clear which names the bound is for; give a bounded parameter a line of its own")
			}
			all = append(all, d)
		}
	case keyword.text == "report" && isKeyword:
		for _, item := range items {
			all = append(all, p.report(keyword, item)...)
		}
	case keyword.text == "state" && isOfStates(tokens):
		for _, item := range items {
			all = append(all, p.state(keyword, item))
		}
	case keyword.text == "propose" && p.HasState && len(rest) > 0 && rest[0].startsValue():
		draw, ok := p.relation(rest).(Sampling)
		if !ok {
			p.Fail(keyword.at, "a proposal is a distribution; write propose x[t] ~ …")
		}
		draw.Proposed = true
		return []Statement{draw}
	default:
		return []Statement{p.relation(tokens)}
	}
	return all
}

func (p *Parser) param(keyword token, tokens []token) (d Param) {
	const usage = "write param x, param x[n], param x > a or param a < x < b"
	written := tokens
	if len(tokens) > 1 && tokens[1].kind == Name && slices.Contains(Types, tokens[0].text) {
		d.Type, tokens = tokens[0].text, tokens[1:]
	}
	parts, signs := split(tokens, "<", "<=", ">", ">=")
	rising := len(signs) > 0 && signs[0].is("<", "<=")
	if _, others := split(tokens, "=", "~"); others != nil || len(signs) > 2 || len(signs) == 2 && rising != signs[1].is("<", "<=") {
		p.Fail(keyword.at, "this is not a declaration; %s, and give the prior on a line of its own", usage)
	}
	var sides []*Node
	for _, part := range parts {
		sides = append(sides, p.parse(part, keyword))
	}
	// Of two sides, the parameter is the left one if it can be.
	place := len(sides) / 2
	if name, _, _ := sides[0].sized(); len(sides) == 2 && name != nil && p.isNew(name.Text) {
		place = 0
	}
	if d.Name, d.Size, d.Cols = sides[place].sized(); d.Name == nil {
		p.Fail(sides[place].At, "a parameter is a new name with two sizes at most; %s", usage)
		return d
	} else if d.Type != "" && (d.Size == nil || signs != nil) {
		p.Fail(d.Name.At, "a constrained type has a size and no bounds; write param %s %s[K]", d.Type, d.Name.Text)
	}
	if place > 0 {
		d.Lower = sides[place-1]
	}
	if place+1 < len(sides) {
		d.Upper = sides[place+1]
	}
	if !rising {
		d.Lower, d.Upper = d.Upper, d.Lower
	}
	d.Text = p.text[written[0].from:tokens[len(tokens)-1].to]
	return d
}

// sized takes apart name, name[n] or name[rows, cols].
func (n *Node) sized() (name, size, cols *Node) {
	if n.Kind == Index && len(n.Args) == 3 && n.Args[2].Kind != Range {
		n, cols = &Node{Kind: Index, Args: n.Args[:2]}, n.Args[2]
	}
	name, size = n.Subscripted()
	return name, size, cols
}

// limits takes any T[low, high] off the end of a distribution.
func (p *Parser) limits(tokens []token) (rest []token, limits []*Node) {
	for i := 1; i < len(tokens)-1; i++ {
		if t := tokens[i]; t.depth > 0 || t.text != "T" || !tokens[i-1].is(")") || !tokens[i+1].is("[") {
			continue
		}
		n := p.parse(tokens[i:], tokens[i])
		for side := 1; side < len(n.Args); side++ {
			if limit := n.Args[side]; limit.Kind != Range {
				limits = append(limits, limit)
			} else if limit.Args[0] == nil && limit.Args[1] == nil {
				limits = append(limits, &Node{Value: math.Inf(2*side - 3), At: limit.At})
			}
		}
		if n.Kind != Index || n.Args[0].Kind != Name || len(n.Args) != 3 || len(limits) != 2 {
			p.Fail(tokens[i].at, "a truncation has two limits; write T[low, high], T[low, ] or T[, high]")
		}
		return tokens[:i], limits
	}
	return tokens, nil
}

func (p *Parser) state(keyword token, tokens []token) (d State) {
	if _, signs := split(tokens, "=", "~"); signs == nil {
		d.Name, d.Size = p.parse(tokens, keyword).Subscripted()
	}
	if d.Name == nil {
		p.Fail(keyword.at, "a state is a new name with one size at most; "+
			"write state x or state x[n], and give x[1] and x[t] on lines of their own")
	}
	return d
}

func (p *Parser) report(keyword token, tokens []token) (all []Statement) {
	switch {
	case len(tokens) == 0 || tokens[0].kind != Name || len(tokens) > 1 && !tokens[1].is("="):
		p.Fail(keyword.at, "only names can be reported; write report x, or report x = a value")
		return nil
	case len(tokens) > 1:
		all = append(all, Definition{p.parse(tokens[:1], keyword), p.parse(tokens[2:], tokens[1])})
	}
	return append(all, Report{p.parse(tokens[:1], keyword)})
}

// relation parses a statement that has no keyword.
func (p *Parser) relation(tokens []token) Statement {
	first := tokens[0]
	parts, signs := split(tokens, "=", "~", "+=")
	if signs == nil || len(tokens) > 1 && first.kind == Name && tokens[1].kind == Name {
		mend := "write param x, x = …, x ~ …, target += … or report x"
		if first.is("+", "-", "*", "/") {
			mend = "to continue a statement, end the line above with the operator"
		} else if len(tokens) > 1 && tokens[1].kind != symbol {
			mend = source.Suggest(first.text, []string{"param", "report", "state", "propose"}, mend)
		}
		p.Fail(first.at, "this is not a statement; %s", mend)
		return nil
	}
	sign := signs[0]
	left, rest := p.parse(parts[0], sign), tokens[len(parts[0])+1:]
	var limits []*Node
	if sign.is("~") {
		rest, limits = p.limits(rest)
	}
	right := p.parse(rest, sign)
	switch isTarget := left.Kind == Name && left.Text == "target"; {
	case sign.is("~"):
		return Sampling{Outcome: left, Family: right, Limits: limits}
	case isTarget != sign.is("+="):
		p.Fail(first.at, "only target changes, and only by +=; write target += a log-density, or define a new name with =")
	case isTarget:
		return Increment{right}
	case left.Kind != Name && left.Kind != Index && !p.HasState:
		p.Fail(first.at, "only a whole name can be defined; build a vector at once, as in v = [a, b]")
	}
	return Definition{left, right}
}
