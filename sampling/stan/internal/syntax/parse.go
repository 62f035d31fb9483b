package syntax

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mote/mote/sampling/internal/source"
)

// MaxDepth bounds how deeply statements and expressions nest. Each operator of a chain such as a + b + c counts.
const MaxDepth = 2000

type parser struct {
	tokens      []token
	next, depth int
	outcomes    map[int]bool // the braces that open an array before ~, and no group
}

// Parse reads a program. Its error is a [*source.Error].
func Parse(file, text string, include Includer) (program *Program, err error) {
	defer Catch(&err)
	s := &scanner{include: include}
	end := s.scan(file, text)
	p := &parser{tokens: append(s.tokens, token{Place: end, kind: endToken})}
	p.findOutcomes()
	return p.program(), nil
}

func (p *parser) findOutcomes() {
	p.outcomes = map[int]bool{}
	var open []int
	for i, t := range p.tokens {
		if t.text == "{" {
			open = append(open, i)
		} else if last := len(open) - 1; t.text == "}" && last >= 0 {
			p.outcomes[open[last]], open = p.tokens[i+1].text == "~", open[:last]
		}
	}
}

func (p *parser) peek() token { return p.ahead(0) }

func (p *parser) ahead(n int) token { return p.tokens[min(p.next+n, len(p.tokens)-1)] }

func (p *parser) take() token {
	t := p.peek()
	p.next++
	return t
}

func (p *parser) is(texts ...string) bool { return slices.Contains(texts, p.peek().text) }

func (p *parser) accept(text string) bool {
	found := p.is(text)
	if found {
		p.next++
	}
	return found
}

func (p *parser) expect(text string) {
	if text == ";" && !p.is(text) { // It is missing after the last token, which may be lines before the next.
		last := p.tokens[p.next-1]
		last.Column += len(last.text)
		last.Failf("expected ; before %s; end each statement with one", p.peek())
	}
	if !p.accept(text) {
		p.unexpected(text)
	}
}

func (t token) String() string {
	if t.kind == endToken {
		return "the end of the file"
	}
	return fmt.Sprintf("%.40q", t.text)
}

func (p *parser) unexpected(wanted string) { p.peek().Failf("expected %s, not %s", wanted, p.peek()) }

// deeper counts a level of nesting. The caller restores the depth.
func (p *parser) deeper() {
	p.depth++
	if p.depth > MaxDepth {
		p.peek().Failf("this nests more than %d deep; give some of its parts names", MaxDepth)
	}
}

func (p *parser) restore(depth int) { p.depth = depth }

// list reads items with commas between them, and the symbol that closes them.
func list[T any](p *parser, end string, item func() T) (items []T) {
	for !p.accept(end) {
		if len(items) > 0 && !p.accept(",") {
			p.unexpected("a comma or " + end)
		}
		items = append(items, item())
	}
	return items
}

func (p *parser) program() *Program {
	program := &Program{}
	for last := Block(-1); p.peek().kind != endToken; {
		start := p.take()
		name := start.text
		if name == "transformed" || name == "generated" {
			name += " " + p.take().text
		}
		block := Block(slices.Index(blockNames[:], name))
		if block < 0 {
			start.Failf("expected a block, not %.40q; %s", name, source.Suggest(name, blockNames[:], "the blocks are "+strings.Join(blockNames[:], ", ")))
		}
		if block <= last {
			start.Failf("the %v block cannot follow the %v block; have each once, in the order %s", block, last, strings.Join(blockNames[:], ", "))
		}
		last = block
		if block != Functions {
			program.Blocks[block] = p.group().Body
			continue
		}
		for p.expect("{"); !p.accept("}"); {
			program.Functions = append(program.Functions, p.function())
		}
	}
	return program
}

func (p *parser) function() *Function {
	f := &Function{Result: p.unsizedType()}
	f.Place, f.Name = p.peek().Place, p.name()
	p.expect("(")
	f.Parameters = list(p, ")", func() *Statement {
		p.accept("data")
		t := p.unsizedType()
		return &Statement{Kind: Declare, Type: t, Place: p.peek().Place, Name: p.name()}
	})
	if !p.accept(";") {
		f.Body = p.group()
	}
	return f
}

var reserved = strings.Fields("for in while if else break continue return target void functions data parameters model transformed generated")

func (p *parser) name() string {
	t := p.peek()
	if t.kind != nameToken {
		p.unexpected("a name")
	}
	if _, isType := sizeCounts[t.text]; isType || slices.Contains(reserved, t.text) || strings.HasSuffix(t.text, "__") {
		t.Failf("the name %s is reserved; choose another", t)
	}
	return p.take().text
}

func (p *parser) group() *Statement {
	s := &Statement{Place: p.peek().Place, Kind: Group}
	for p.expect("{"); !p.accept("}"); {
		switch {
		case p.peek().kind == endToken:
			s.Failf("this { is never closed; add a }")
		case p.startsType():
			s.Body = append(s.Body, p.declarations()...)
		default:
			s.Body = append(s.Body, p.statement())
		}
	}
	return s
}

func (p *parser) statement() *Statement {
	defer p.restore(p.depth)
	p.deeper()
	s := &Statement{Place: p.peek().Place, Kind: Group}
	switch {
	case p.is("{") && !p.outcomes[p.next]:
		return p.group()
	case p.startsType():
		s.Body = p.declarations()
	case p.accept(";"):
	case p.accept("if"):
		s.Kind, s.Args = If, p.condition()
		s.Body = []*Statement{p.statement()}
		if p.accept("else") {
			s.Body = append(s.Body, p.statement())
		}
	case p.accept("while"):
		s.Kind, s.Args = While, p.condition()
		s.Body = []*Statement{p.statement()}
	case p.accept("for"):
		p.forLoop(s)
	case p.is("break", "continue", "return"):
		s.Kind, s.Name = Jump, p.take().text
		if s.Name == "return" && !p.is(";") {
			s.Args = []*Expression{p.expression()}
		}
		p.expect(";")
	case p.is("profile") && p.ahead(2).kind == stringToken:
		p.take()
		p.condition()
		return p.group()
	default:
		p.simple(s)
		p.expect(";")
	}
	return s
}

func (p *parser) condition() []*Expression {
	p.expect("(")
	e := p.expression()
	p.expect(")")
	return []*Expression{e}
}

func (p *parser) forLoop(s *Statement) {
	p.expect("(")
	s.Kind, s.Place, s.Name = For, p.peek().Place, p.name()
	p.expect("in")
	s.Args = []*Expression{p.expression()}
	if p.accept(":") {
		s.Args = append(s.Args, p.expression())
	}
	p.expect(")")
	s.Body = []*Statement{p.statement()}
}

// simple reads an assignment, a statement with ~, or a call.
func (p *parser) simple(s *Statement) {
	start, first := p.next, p.peek()
	if p.peek().kind == nameToken || p.is("(") {
		left := p.postfix()
		if s.Name = p.assignment(); s.Name != "" {
			s.Kind, s.Args = Assign, []*Expression{left, p.expression()}
			return
		}
	}
	p.next = start
	left := p.expression()
	switch {
	case p.accept("~"):
		p.tilde(s, left)
	case left.Kind == Call:
		s.Kind, s.Args = Do, []*Expression{left}
	case first.kind == nameToken && p.peek().kind == nameToken:
		first.Failf("%.40s is no type; %s", first.text, source.Suggest(first.text, typeNames(), "declare a variable as in real x;"))
	default:
		p.unexpected("= or ~")
	}
}

// assignment takes the operator of one, if that is next.
func (p *parser) assignment() string {
	if p.is("<") && p.ahead(1).text == "-" && p.ahead(1).Column == p.peek().Column+1 {
		p.next += 2
		return "="
	}
	if p.is("=", "+=", "-=", "*=", "/=", ".*=", "./=") {
		return p.take().text
	}
	return ""
}

func (p *parser) tilde(s *Statement, left *Expression) {
	distribution := p.primary()
	if distribution.Kind != Call {
		distribution.Failf("a distribution and its arguments must follow ~, as in normal(0, 1)")
	}
	s.Kind, s.Args = Tilde, []*Expression{left, distribution}
	if !p.accept("T") {
		return
	}
	p.expect("[")
	s.Args = append(s.Args, p.optional(","))
	p.expect(",")
	s.Args = append(s.Args, p.optional("]"))
	p.expect("]")
}
