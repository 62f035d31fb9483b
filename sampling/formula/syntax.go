package formula

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
)

// maxNodes bounds a formula's syntax, in which a < b < c holds b twice.
const maxNodes = 200_000

type nodeKind int

const (
	numberNode    nodeKind = iota
	nameNode               // text
	callNode               // the function or operator text, of args
	conditionNode          // args[0] ? args[1] : args[2]
	listNode               // [args...]
	indexNode              // args[0][args[1:]...]
	spanNode               // args[0]:args[1] in an index; either may be nil
)

// node is an expression as it was written.
type node struct {
	kind   nodeKind
	text   string
	number float64
	args   []*node
	at     position
	quoted bool // the name is between backquotes
	chain  int  // how many indices end here, one after another
}

// walk visits the nodes in reading order.
func (n *node) walk(visit func(*node)) {
	if n != nil {
		visit(n)
		for _, arg := range n.args {
			arg.walk(visit)
		}
	}
}

// label names a node in a message.
func (n *node) label() string {
	switch n.kind {
	case nameNode:
		return n.text
	case indexNode:
		for n.kind == indexNode {
			n = n.args[0]
		}
		return n.label() + "[…]"
	}
	return "the value at column " + strconv.Itoa(n.at.column)
}

// syntax parses expressions with expr, which gets a stand-in for each token, in a cell of
// fixed width. So its keywords and built-in functions are names like any other, the parts of
// its language that formulas lack cannot be reached, and a location leads back to its token.
type syntax struct {
	*faults
	tokens []token // of the expression in hand
	nodes  int
	names  *resolver // of the statements so far
	timed  bool      // the formula has states
}

const cellWidth = 8

func (s *syntax) spell() string {
	var text strings.Builder
	var open []int
	for i, t := range s.tokens {
		cell := t.text
		var before token // the innermost open bracket
		if len(open) > 0 && open[len(open)-1] > 0 {
			before = s.tokens[open[len(open)-1]-1]
		}
		switch {
		case t.kind == nameToken:
			cell = "v"
		case t.kind == numberToken:
			cell = "1"
		case t.is("(", "["):
			open = append(open, i)
		case t.is(")", "]"):
			open = open[:len(open)-1]
		case t.is("|") && densitySuffix.MatchString(before.text):
			cell = ","
		case t.is("|", "~", "+="):
			cell = "="
		case t.is(",") && before.endsValue() && s.tokens[open[len(open)-1]].is("["):
			// expr has no second index, so its optional chain stands for one. An empty index is all.
			if cell = "]?.["; s.tokens[i-1].is("[") {
				cell = ":" + cell
			}
			if s.tokens[i+1].is("]") {
				cell += ":"
			}
		}
		fmt.Fprintf(&text, "%-*s", cellWidth, cell)
	}
	return text.String() + " "
}

// expression parses tokens whose brackets balance. If there are none, it blames their neighbour.
func (s *syntax) expression(tokens []token, neighbour token) *node {
	if len(tokens) == 0 {
		s.fail(neighbour.at, "a value is missing beside %s; add one", neighbour.text)
	}
	if s.err != nil {
		return &node{}
	}
	s.tokens = tokens
	tree, err := parser.ParseWithConfig(s.spell(), &conf.Config{})
	if e, ok := errors.AsType[*file.Error](err); ok {
		s.explain(e)
		return &node{}
	}
	s.checkComparisons()
	return s.convert(tree.Node)
}

// checkComparisons refuses a == b == c, which is two tests in Python and a test of a test in C.
func (s *syntax) checkComparisons() {
	var last [MaxNesting + 1]token // the comparison that is open at each depth
	for _, t := range s.tokens {
		switch earlier := last[t.depth]; {
		case t.is("(", "["):
			last[t.depth+1] = token{}
		case t.is(",", "|", "&&", "||", "?", ":"):
			last[t.depth] = token{}
		case t.is(comparisons...):
			if last[t.depth] = t; earlier.text != "" && (t.is("==", "!=") || earlier.is("==", "!=")) {
				s.fail(t.at, "it is not clear what %s compares; join two tests with &&, or put one in brackets", t.text)
			}
		}
	}
}

var comparisons = []string{"<", "<=", ">", ">=", "==", "!="}

func (s *syntax) explain(e *file.Error) {
	i := min(e.From/cellWidth, len(s.tokens))
	switch t := s.tokens[min(i, len(s.tokens)-1)]; {
	case strings.Contains(e.Message, "nesting"):
		s.fail(t.at, "operators nest too deeply; define the inner part on a line of its own")
	case i == len(s.tokens) && t.endsValue():
		s.fail(t.at, "a choice lacks its second part; write test ? a : b")
	case i == len(s.tokens):
		s.fail(t.at, "a value is missing after %s; add one", t.text)
	case i > 0 && s.tokens[i-1].endsValue() && t.startsValue():
		s.fail(t.at, "an operator or a comma is missing before %s; write * to multiply, and test ? a : b to choose", t.text)
	case t.is("=", "~", "+=") && t.at.line > s.tokens[0].at.line:
		s.fail(t.at, "%s is out of place; finish the statement that starts on line %d", t.text, s.tokens[0].at.line)
	case t.is("="):
		s.fail(t.at, "= is out of place; write == to compare, and give arguments in order, without names")
	case t.is("|"):
		s.fail(t.at, "| is only for densities, as in normal_lpdf(y | 0, 1); write abs(x), or || for or")
	case t.is(":"):
		s.fail(t.at, ": is out of place; a:b is only for an index, and seq(a, b) is a vector")
	default:
		s.fail(t.at, "%s is out of place; remove it, or add the value that is missing", t.text)
	}
}

func (s *syntax) convert(from ast.Node) *node {
	if from == nil {
		return nil
	}
	t := s.tokens[min(from.Location().From/cellWidth, len(s.tokens)-1)]
	if s.nodes++; s.nodes > maxNodes {
		s.fail(t.at, "the formula has more than %d parts; give numbers as data, and use vectors", maxNodes)
	}
	if s.err != nil {
		return &node{}
	}
	with := func(kind nodeKind, text string, args ...ast.Node) *node {
		n := &node{kind: kind, text: text, at: t.at}
		for _, arg := range args {
			n.args = append(n.args, s.convert(arg))
		}
		return n
	}
	switch from := from.(type) {
	case *ast.IntegerNode:
		number, err := strconv.ParseFloat(t.text, 64)
		if err != nil {
			s.fail(t.at, "%.40s is too large a number; write inf", t.text)
		}
		return &node{number: number, at: t.at}
	case *ast.IdentifierNode:
		return &node{kind: nameNode, text: t.text, at: t.at, quoted: t.to-t.from > len(t.text)}
	case *ast.UnaryNode:
		n := with(callNode, negation, from.Node)
		if x := n.args[0]; from.Operator == "+" {
			return x
		} else if x.kind == numberNode {
			return &node{number: -x.number, at: t.at}
		}
		return n
	case *ast.BinaryNode:
		return with(callNode, from.Operator, from.Left, from.Right)
	case *ast.CallNode:
		if t.text == "ifelse" && len(from.Arguments) == 3 {
			return with(conditionNode, "", from.Arguments...)
		}
		return with(callNode, t.text, from.Arguments...)
	case *ast.ConditionalNode:
		if from.Cond == from.Exp1 {
			s.fail(t.at, "a choice lacks its first part; write test ? a : b")
		}
		n := with(conditionNode, "", from.Cond, from.Exp1, from.Exp2)
		n.at = n.args[0].at
		return n
	case *ast.ArrayNode:
		return with(listNode, "", from.Nodes...)
	case *ast.MemberNode:
		return s.indexed(s.convert(from.Node), s.convert(from.Property), from.Optional)
	case *ast.SliceNode:
		return s.indexed(s.convert(from.Node), with(spanNode, "", from.From, from.To), from.Optional)
	case *ast.ChainNode:
		return s.convert(from.Node)
	}
	s.fail(t.at, "%s is out of place; remove it", t.text)
	return &node{}
}

func (s *syntax) indexed(base, index *node, further bool) *node {
	if further {
		base.args = append(base.args, index)
		return base
	}
	if base.chain == MaxNesting {
		s.fail(base.at, "more than %d indices follow one another; define a part on a line of its own", MaxNesting)
	}
	return &node{kind: indexNode, args: []*node{base, index}, at: base.at, chain: base.chain + 1}
}
