package eval

import (
	"maps"
	"slices"

	"github.com/mote/mote/sampling/internal/source"
	"github.com/mote/mote/sampling/stan/internal/library"
	"github.com/mote/mote/sampling/stan/internal/syntax"
)

// Program is one that has been checked. It is safe for concurrent use.
type Program struct {
	// Variables are those that each block declares, outside any braces.
	Variables [syntax.Blocks][]*Variable

	blocks [syntax.Blocks]action
	places []syntax.Place // by the number that a graph knows each by
	slots  int
	fatal  bool // it has a fatal_error
}

// action is a statement that has been checked.
type action func(r *Run)

// binding is what a name stands for.
type binding struct {
	library.Type
	slot     int
	block    syntax.Block
	readOnly string // why, if it is
}

const anArgument = "an argument"

type checker struct {
	*Program
	functions map[string][]*function
	names     map[string]*binding
	declared  []string // the names in scope, in order
	slots     *int     // of the frame
	block     syntax.Block
	function  *function // that is being checked
	loops     int
	summed    syntax.Place // of the call that is a term of the log-density
	dataOnly  bool         // the expression is a size that is fixed before sampling
}

// Check checks a program. Its error is a [*source.Error].
func Check(tree *syntax.Program) (p *Program, err error) {
	defer syntax.Catch(&err)
	p = &Program{places: []syntax.Place{{}}}
	c := &checker{Program: p, functions: map[string][]*function{}, names: map[string]*binding{}}
	c.checkFunctions(tree.Functions)
	c.slots = &p.slots
	for block, statements := range tree.Blocks {
		c.block = syntax.Block(block)
		if c.block == syntax.Model {
			p.blocks[block] = c.scoped(statements)
			continue
		}
		var actions []action
		for _, s := range statements {
			given := c.block == syntax.Data || c.block == syntax.Parameters
			if given && (s.Kind != syntax.Declare || s.Args != nil) && (s.Kind != syntax.Group || s.Body != nil) {
				s.Failf("the %v block holds only declarations without values; move this to transformed %[1]v", c.block)
			}
			if s.Kind != syntax.Declare {
				actions = append(actions, c.statement(s))
				continue
			}
			v, declare := c.declare(s, true)
			p.Variables[block], actions = append(p.Variables[block], v), append(actions, declare)
		}
		p.blocks[block] = sequence(actions)
	}
	return p, nil
}

// Block runs one that has statements, and then checks the constraints of its variables.
func (r *Run) Block(block syntax.Block) {
	r.program.blocks[block](r)
	for _, v := range r.program.Variables[block] {
		r.check(v)
	}
}

// Attempt is [Run.Block] in which a rejection only adds a failure.
func (r *Run) Attempt(block syntax.Block) {
	r.Declare(block)
	r.guarded(func(r *Run) { r.Block(block) })
}

// place numbers a place.
func (c *checker) place(at syntax.Place) int32 {
	c.places = append(c.places, at)
	return int32(len(c.places) - 1)
}

func (c *checker) newSlot() int {
	*c.slots++
	return *c.slots - 1
}

func (c *checker) bind(at syntax.Place, name string, t library.Type) *binding {
	if c.names[name] != nil {
		at.Failf("%.60s is declared already; choose another name", name)
	}
	b := &binding{Type: t, slot: c.newSlot(), block: c.block}
	c.names[name], c.declared = b, append(c.declared, name)
	return b
}

// scope begins one, and returns what ends it.
func (c *checker) scope() (end func()) {
	outer := len(c.declared)
	return func() {
		for _, name := range c.declared[outer:] {
			delete(c.names, name)
		}
		c.declared = c.declared[:outer]
	}
}

func (c *checker) lookUp(e *syntax.Expression) *binding {
	b := c.names[e.Text]
	if b == nil {
		e.Failf("%.60s is not declared here; %s", e.Text, source.Suggest(e.Text, slices.Collect(maps.Keys(c.names)), "declare it before it is used"))
	}
	if c.dataOnly && b.block > syntax.TransformedData {
		e.Failf("the size of a block's variable must come from data, and %s is of the %v block; compute it in transformed data", e.Text, b.block)
	}
	return b
}
