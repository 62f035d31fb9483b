package syntax

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/mote/mote/sampling/internal/source"
)

// Expressions are parsed by recursive descent, with a method for each rule of this grammar:
//
//	expression  = disjunction [ "?" expression ":" expression ]
//	disjunction = conjunction { "||" conjunction }
//	conjunction = comparison { "&&" comparison }
//	comparison  = sum { ( "<" | "<=" | ">" | ">=" | "==" | "!=" ) sum }
//	sum         = product { ( "+" | "-" ) product }
//	product     = unary { ( "*" | "/" ) unary }
//	unary       = ( "+" | "-" ) unary | indexed [ "^" unary ]
//	indexed     = number | primary { "[" subscript { "," subscript } "]" }
//	subscript   = [ expression ] [ ":" [ expression ] ]
//	primary     = name | name "(" list ")" | "[" list "]" | "(" expression ")"
//	list        = [ expression { "," expression } [ "," ] ]

// Comparisons are the operators that give 1 or 0 for a pair of numbers.
var Comparisons = []string{"<", "<=", ">", ">=", "==", "!="}

// DensitySuffix matches the names of Stan's functions of a distribution, which take a | after their first argument.
var DensitySuffix = regexp.MustCompile(`^(.+)_(lu?p[dm]f|lc?cdf|cdf|rng)$`)

// ParseExpression parses a text that is one expression.
func ParseExpression(f *source.Faults, text string) *Node {
	switch lines := scan(f, text); len(lines) {
	case 0:
		f.Fail(source.Start, "the expression is empty; write one")
	case 1:
		return (&Parser{Faults: f}).parse(lines[0], token{})
	default:
		f.Fail(lines[1][0].at, "a second expression starts here; write only one")
	}
	return &Node{}
}

// parse reads some tokens as one expression. If there are none, it blames their neighbour.
func (p *Parser) parse(tokens []token, neighbour token) *Node {
	if len(tokens) == 0 {
		p.Fail(neighbour.at, "a value is missing beside %s; add one", neighbour.text)
		return &Node{}
	}
	p.tokens, p.next = tokens, 0
	n := p.expression()
	if p.next < len(tokens) {
		p.unexpected()
	}
	if p.Err != nil {
		return &Node{}
	}
	return n
}

// peek returns the next token. At the end, and after a mistake, that is a symbol that nothing matches.
func (p *Parser) peek() token {
	if p.Err != nil || p.next == len(p.tokens) {
		return token{kind: symbol}
	}
	return p.tokens[p.next]
}

// accept takes the next token if it is one of the symbols.
func (p *Parser) accept(symbols ...string) bool {
	found := p.peek().is(symbols...)
	if found {
		p.next++
	}
	return found
}

func (p *Parser) expect(symbol string) {
	if !p.accept(symbol) {
		p.unexpected()
	}
}

// taken returns the token that was taken last.
func (p *Parser) taken() token { return p.tokens[max(p.next-1, 0)] }

// unexpected explains why the next token cannot come here.
func (p *Parser) unexpected() {
	switch t, last := p.peek(), p.taken(); {
	case t.text == "":
		p.Fail(last.at, "a value is missing after %s; add one", last.text)
	case p.next > 0 && last.endsValue() && t.startsValue():
		p.Fail(t.at, "an operator or a comma is missing before %s; write * to multiply, and test ? a : b to choose", t.text)
	case t.is("=", "~", "+=") && t.at.Line > p.tokens[0].at.Line:
		p.Fail(t.at, "%s is out of place; finish the statement that starts on line %d", t.text, p.tokens[0].at.Line)
	case t.is("="):
		p.Fail(t.at, "= is out of place; write == to compare, and give arguments in order, without names")
	case t.is("|"):
		p.Fail(t.at, "| is only for densities, as in normal_lpdf(y | 0, 1); write abs(x), or || for or")
	case t.is(":"):
		p.Fail(t.at, ": is out of place; a:b is only for an index, and seq(a, b) is a vector")
	default:
		p.Fail(t.at, "%s is out of place; remove it, or add the value that is missing", t.text)
	}
}

// node counts a node against the limit.
func (p *Parser) node(n Node) *Node {
	p.nodes++
	if p.nodes > maxNodes {
		p.Fail(n.At, "the formula has more than %d parts; give numbers as data, and use vectors", maxNodes)
	}
	return &n
}

func (p *Parser) call(of token, args ...*Node) *Node {
	return p.node(Node{Kind: Call, Text: of.text, Args: args, At: of.at})
}

// nested parses by a rule that may come back to itself without a bracket.
func (p *Parser) nested(rule func() *Node) *Node {
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > maxDepth {
		p.Fail(p.taken().at, "operators nest too deeply; define the inner part on a line of its own")
	}
	return rule()
}

func (p *Parser) expression() *Node {
	test := p.disjunction()
	if !p.accept("?") {
		return test
	}
	if p.peek().is(":") {
		p.Fail(p.peek().at, "a choice lacks its first part; write test ? a : b")
	}
	yes := p.nested(p.expression)
	if t := p.peek(); t.is("", ")", "]", ",") {
		p.Fail(p.taken().at, "a choice lacks its second part; write test ? a : b")
	}
	p.expect(":")
	return p.node(Node{Kind: Condition, Args: []*Node{test, yes, p.nested(p.expression)}, At: test.At})
}

func (p *Parser) disjunction() *Node { return p.leftToRight(p.conjunction, "||") }
func (p *Parser) conjunction() *Node { return p.leftToRight(p.comparison, "&&") }
func (p *Parser) sum() *Node         { return p.leftToRight(p.product, "+", "-") }
func (p *Parser) product() *Node     { return p.leftToRight(p.unary, "*", "/") }

func (p *Parser) leftToRight(operand func() *Node, operators ...string) *Node {
	n := operand()
	for p.accept(operators...) {
		operator := p.taken()
		n = p.call(operator, n, operand())
	}
	return n
}

// comparison reads a < b < c as a < b && b < c. It refuses a == b == c, which is two tests in Python and a test of a test in C.
func (p *Parser) comparison() *Node {
	n := p.sum()
	if !p.accept(Comparisons...) {
		return n
	}
	first := p.taken()
	last := p.call(first, n, p.sum())
	for n = last; p.accept(Comparisons...); {
		operator := p.taken()
		if first.is("==", "!=") || operator.is("==", "!=") {
			p.Fail(operator.at, "it is not clear what %s compares; join two tests with &&, or put one in brackets", operator.text)
		}
		last = p.call(operator, p.clone(last.Args[1]), p.sum())
		n = p.call(token{text: "&&", at: operator.at}, n, last)
	}
	return n
}

func (p *Parser) clone(n *Node) *Node {
	if n == nil || p.Err != nil {
		return n
	}
	same := p.node(*n)
	same.Args = slices.Clone(n.Args)
	for i, arg := range n.Args {
		same.Args[i] = p.clone(arg)
	}
	return same
}

func (p *Parser) unary() *Node {
	if p.accept("+") {
		return p.nested(p.unary)
	}
	if p.accept("-") {
		minus := token{text: Negation, at: p.taken().at}
		x := p.nested(p.unary)
		if x.Kind == Number {
			return p.node(Node{Value: -x.Value, At: minus.at})
		}
		return p.call(minus, x)
	}
	n := p.indexed()
	if p.accept("^") {
		power := p.taken()
		return p.call(power, n, p.nested(p.unary))
	}
	return n
}

func (p *Parser) indexed() *Node {
	if t := p.peek(); t.kind == Number {
		p.next++
		value, err := strconv.ParseFloat(t.text, 64)
		if err != nil {
			p.Fail(t.at, "%.40s is too large a number; write inf", t.text)
		}
		return p.node(Node{Value: value, At: t.at})
	}
	n := p.primary()
	for count := 1; p.accept("["); count++ {
		if count > MaxNesting {
			p.Fail(n.At, "more than %d indices follow one another; define a part on a line of its own", MaxNesting)
		} else if p.peek().is("]") {
			p.unexpected()
		}
		n = p.node(Node{Kind: Index, Args: []*Node{n, p.subscript()}, At: n.At})
		for p.accept(",") {
			n.Args = append(n.Args, p.subscript())
		}
		p.expect("]")
	}
	return n
}

// subscript takes an empty index for all the elements.
func (p *Parser) subscript() *Node {
	var first, last *Node
	if !p.peek().is(":", ",", "]") {
		first = p.expression()
	}
	ranges := p.accept(":")
	if first != nil && !ranges {
		return first
	}
	at := p.taken().at
	if !p.peek().is(",", "]") {
		last = p.expression()
	}
	return p.node(Node{Kind: Range, Args: []*Node{first, last}, At: at})
}

func (p *Parser) primary() *Node {
	t := p.peek()
	switch {
	case p.accept("("):
		n := p.expression()
		p.expect(")")
		return n
	case p.accept("["):
		return p.node(Node{Kind: List, Args: p.list("]", false), At: t.at})
	case t.kind != Name:
		p.unexpected()
		return &Node{}
	}
	p.next++
	if !p.accept("(") {
		return p.node(Node{Kind: Name, Text: t.text, At: t.at, Quoted: t.to-t.from > len(t.text)})
	}
	n := p.call(t, p.list(")", DensitySuffix.MatchString(t.text))...)
	if n.Text == "ifelse" && len(n.Args) == 3 {
		n.Kind, n.Text = Condition, ""
	}
	return n
}

// list reads expressions as far as a closing bracket. With bars, a | is as good as a comma.
func (p *Parser) list(end string, bars bool) (items []*Node) {
	for p.Err == nil && !p.accept(end) {
		items = append(items, p.expression())
		if separated := p.accept(",") || bars && p.accept("|"); !separated {
			p.expect(end)
			break
		}
	}
	return items
}
