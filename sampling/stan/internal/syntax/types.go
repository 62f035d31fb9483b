package syntax

import (
	"maps"
	"slices"
	"strings"
)

// sizeCounts has the keyword of each type, with the least and the most sizes that it takes.
var sizeCounts = map[string][2]int{
	"int": {}, "real": {}, "tuple": {}, "matrix": {2, 2}, "vector": {1, 1}, "row_vector": {1, 1},
	"simplex": {1, 1}, "unit_vector": {1, 1}, "sum_to_zero_vector": {1, 1}, "ordered": {1, 1}, "positive_ordered": {1, 1},
	"cov_matrix": {1, 1}, "corr_matrix": {1, 1}, "cholesky_factor_corr": {1, 1}, "cholesky_factor_cov": {1, 2},
	"sum_to_zero_matrix": {2, 2}, "row_stochastic_matrix": {2, 2}, "column_stochastic_matrix": {2, 2},
}

func typeNames() []string { return append(slices.Collect(maps.Keys(sizeCounts)), "array") }

const noComplex = "complex numbers are not supported; use a real for each part"

func (p *parser) startsType() bool {
	_, isType := sizeCounts[p.peek().text]
	return isType || p.is("array") && p.ahead(1).text == "[" || p.is("complex", "complex_vector", "complex_row_vector", "complex_matrix")
}

func (p *parser) keyword() *Type {
	if strings.HasPrefix(p.peek().text, "complex") {
		p.peek().Failf(noComplex)
	}
	if _, isType := sizeCounts[p.peek().text]; !isType && !p.is("void") {
		p.unexpected("a type, such as real or vector")
	}
	return &Type{Place: p.peek().Place, Keyword: p.take().text}
}

func (p *parser) declarations() (all []*Statement) {
	shared := p.sizedType()
	for len(all) == 0 || p.accept(",") {
		t := *shared
		s := &Statement{Place: p.peek().Place, Kind: Declare, Type: &t, Name: p.name()}
		if t.Dims == nil && p.accept("[") {
			t.Dims = list(p, "]", p.expression)
		}
		if operator := p.assignment(); operator == "=" {
			s.Args = []*Expression{p.expression()}
		} else if operator != "" {
			s.Failf("a declaration gives its value with =, not %s", operator)
		}
		all = append(all, s)
	}
	p.expect(";")
	return all
}

func (p *parser) sizedType() *Type {
	defer p.restore(p.depth)
	p.deeper()
	var dims []*Expression
	if p.accept("array") {
		p.expect("[")
		if p.is("]", ",") {
			p.unexpected("the array's size")
		}
		dims = list(p, "]", p.expression)
	}
	t := p.keyword()
	t.Dims = dims
	if t.Keyword == "tuple" {
		p.fields(t, p.sizedType)
	} else if p.accept("<") {
		p.bounds(t)
	}
	counts := sizeCounts[t.Keyword]
	if counts[0] > 0 && p.accept("[") {
		t.Sizes = list(p, "]", p.expression)
	}
	if len(t.Sizes) < counts[0] || len(t.Sizes) > counts[1] || t.Keyword == "void" {
		t.Failf("declare this with its sizes, as in %s%s", t.Keyword, []string{"", "[N]", "[M, N]"}[counts[0]])
	}
	return t
}

func (p *parser) fields(t *Type, field func() *Type) {
	p.expect("(")
	t.Fields = []*Type{field()}
	for p.accept(",") && !p.is(")") {
		t.Fields = append(t.Fields, field())
	}
	p.expect(")")
}

func (p *parser) bounds(t *Type) {
	if !slices.Contains([]string{"int", "real", "vector", "row_vector", "matrix"}, t.Keyword) {
		t.Failf("a %s takes no bounds; remove them", t.Keyword)
	}
	t.Bounds = map[string]*Expression{}
	list(p, ">", func() (none struct{}) {
		if !p.is("lower", "upper", "offset", "multiplier") || t.Bounds[p.peek().text] != nil {
			p.unexpected("lower, upper, offset or multiplier, once each")
		}
		name := p.take().text
		p.expect("=")
		t.Bounds[name] = p.binary(precedences["+"])
		return none
	})
	if (t.Bounds["lower"] != nil || t.Bounds["upper"] != nil) && (t.Bounds["offset"] != nil || t.Bounds["multiplier"] != nil) {
		t.Failf("a variable has either bounds, or an offset and a multiplier; remove one kind")
	}
}

func (p *parser) unsizedType() *Type {
	defer p.restore(p.depth)
	p.deeper()
	var dims []*Expression
	if p.accept("array") {
		p.expect("[")
		dims = p.commas()
	}
	t := p.keyword()
	if t.Keyword == "tuple" {
		p.fields(t, p.unsizedType)
	}
	if dims == nil && p.accept("[") {
		dims = p.commas()
	}
	t.Dims = dims
	return t
}

func (p *parser) commas() []*Expression {
	dims := []*Expression{nil}
	for p.accept(",") {
		dims = append(dims, nil)
	}
	if !p.accept("]") {
		p.unexpected("] (the types of a function have no sizes)")
	}
	return dims
}
