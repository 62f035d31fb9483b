package syntax

import (
	"slices"
	"strings"
)

// precedences has the operators that group from the left. The higher binds tighter.
var precedences = map[string]int{
	"||": 1, "&&": 2, "==": 3, "!=": 3, "<": 4, "<=": 4, ">": 4, ">=": 4, "+": 5, "-": 5,
	"*": 6, "/": 6, "%": 6, ".*": 6, "./": 6, `\`: 7, "%/%": 7,
}

func operator(t token, args ...*Expression) *Expression {
	return &Expression{t.Place, Operator, t.text, args}
}

func (p *parser) expression() *Expression {
	defer p.restore(p.depth)
	p.deeper()
	test := p.binary(1)
	if !p.is("?") {
		return test
	}
	t, yes := p.take(), p.expression()
	p.expect(":")
	return operator(t, test, yes, p.expression())
}

// optional reads an expression, unless one of some symbols is next.
func (p *parser) optional(ends ...string) *Expression {
	if p.is(ends...) {
		return nil
	}
	return p.expression()
}

func (p *parser) binary(lowest int) *Expression {
	defer p.restore(p.depth)
	left := p.unary()
	for precedences[p.peek().text] >= lowest {
		p.deeper()
		t := p.take()
		left = operator(t, left, p.binary(precedences[t.text]+1))
	}
	return left
}

func (p *parser) unary() *Expression {
	defer p.restore(p.depth)
	p.deeper()
	if p.is("-", "+", "!") {
		t := p.take()
		return operator(t, p.unary())
	}
	base := p.postfix()
	if p.is("^", ".^") {
		t := p.take()
		return operator(t, base, p.unary())
	}
	return base
}

func (p *parser) postfix() *Expression {
	defer p.restore(p.depth)
	e := p.primary()
	for ; ; p.deeper() {
		switch t := p.peek(); {
		case p.accept("'"):
			e = operator(t, e)
		case p.accept("["):
			e = &Expression{t.Place, Index, "", []*Expression{e, p.index()}}
			for p.accept(",") {
				e.Args = append(e.Args, p.index())
			}
			p.expect("]")
		case t.kind == numberToken && t.text[0] == '.':
			e = &Expression{t.Place, Field, p.take().text[1:], []*Expression{e}}
		default:
			return e
		}
	}
}

func (p *parser) index() *Expression {
	at, from := p.peek().Place, p.optional(":", ",", "]")
	if !p.accept(":") && from != nil {
		return from
	}
	return &Expression{at, Range, "", []*Expression{from, p.optional(",", "]")}}
}

func (p *parser) primary() *Expression {
	t := p.take()
	e := &Expression{Place: t.Place, Text: t.text}
	switch {
	case t.kind == numberToken && p.is("i"):
		t.Failf(noComplex)
	case t.kind == numberToken:
		e.Kind, e.Text = Int, strings.ReplaceAll(t.text, "_", "")
		if strings.ContainsAny(t.text, ".eE") {
			e.Kind = Real
		}
	case t.kind == stringToken:
		e.Kind, e.Text = String, t.text[1:len(t.text)-1]
	case t.kind == nameToken && (t.text == "target" || !slices.Contains(reserved, t.text)):
		if p.accept("(") {
			e.Kind, e.Args = Call, p.arguments()
		}
	case t.text == "{" && !p.is("}"):
		e.Kind, e.Args = Array, list(p, "}", p.expression)
	case t.text == "[":
		e.Kind, e.Args = Row, list(p, "]", p.expression)
	case t.text == "(":
		return p.parenthesised(e)
	default:
		t.Failf("expected an expression, not %s", t)
	}
	return e
}

func (p *parser) parenthesised(e *Expression) *Expression {
	inner := p.expression()
	if p.accept(",") {
		e.Kind, e.Args = Tuple, append([]*Expression{inner}, list(p, ")", p.expression)...)
		return e
	}
	p.expect(")")
	return inner
}

// arguments takes a bar after the first as a comma, which older programs have there.
func (p *parser) arguments() []*Expression {
	if p.accept(")") {
		return nil
	}
	args := []*Expression{p.expression()}
	if !p.accept("|") && !p.accept(",") && !p.is(")") {
		p.unexpected("a comma or )")
	}
	return append(args, list(p, ")", p.expression)...)
}
