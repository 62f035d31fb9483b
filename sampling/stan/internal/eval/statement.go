package eval

import (
	"fmt"
	"math"
	"strings"

	"github.com/mote/mote/sampling/internal/trace"
	"github.com/mote/mote/sampling/stan/internal/library"
	"github.com/mote/mote/sampling/stan/internal/syntax"
)

func sequence(actions []action) action {
	return func(r *Run) {
		for _, a := range actions {
			switch r.Active {
			case trace.One:
				a(r)
			case trace.Zero:
				return
			default:
				r.guarded(a)
			}
		}
	}
}

func (c *checker) scoped(statements []*syntax.Statement) action {
	defer c.scope()()
	statements = c.withRunningSums(statements)
	actions := make([]action, len(statements))
	for i, s := range statements {
		actions[i] = c.statement(s)
	}
	return sequence(actions)
}

func (c *checker) statement(s *syntax.Statement) action {
	switch s.Kind {
	case syntax.Declare:
		_, declare := c.declare(s, false)
		return declare
	case syntax.Assign:
		return c.assignment(s)
	case syntax.Tilde:
		return c.tilde(s)
	case syntax.Do:
		return c.do(s.Args[0])
	case syntax.If:
		return c.ifElse(s)
	case syntax.While:
		return c.while(s)
	case syntax.For:
		return c.forLoop(s)
	case syntax.Jump:
		return c.jump(s)
	}
	return c.scoped(s.Body)
}

func (c *checker) assignment(s *syntax.Statement) action {
	left, right := s.Args[0], s.Args[1]
	switch name := left.Text; {
	case left.Kind == syntax.Tuple && s.Name == "=":
		right := c.expression(right)
		store := c.unpack(left, right.Type)
		return func(r *Run) { store(r, clone(right.value(r))) }
	case left.Kind != syntax.Name || c.names[name] != nil || name != "target" && name != "jacobian":
	case s.Name != "+=":
		s.Failf("%s can only be added to; write %[1]s +=", name)
	default:
		return c.increment(right, name == "jacobian")
	}
	t := c.target(left)
	if s.Name == "=" {
		return t.assign(c.typed(right, t.Type, "the right side"))
	}
	result := c.operation(s.Place, strings.TrimSuffix(s.Name, "="), c.expression(left), c.expression(right))
	if _, ok := t.Accepts(result.Type); !ok {
		s.Failf("%s gives %v here, and the left side is %v", s.Name, result.Type, t.Type)
	}
	return t.assign(result)
}

// unpack checks the left side of (a, b) = ….
func (c *checker) unpack(left *syntax.Expression, from library.Type) func(r *Run, v value) {
	if left.Kind != syntax.Tuple {
		t := c.target(left)
		if _, ok := t.Accepts(from); !ok {
			left.Failf("this is %v, and its part of the right side is %v", t.Type, from)
		}
		held := &binding{Type: from, slot: c.newSlot()}
		assign := t.assign(held.read())
		return func(r *Run, v value) {
			r.slot(held.slot).set(v)
			assign(r)
		}
	}
	if !from.Is(library.Tuple) || len(from.Fields) != len(left.Args) {
		left.Failf("this needs a tuple of %d parts, and the right side is %v", len(left.Args), from)
	}
	var stores []func(r *Run, v value)
	for k, part := range left.Args {
		stores = append(stores, c.unpack(part, from.Fields[k]))
	}
	return func(r *Run, v value) {
		for k, store := range stores {
			store(r, v.Fields[k])
		}
	}
}

func (c *checker) do(e *syntax.Expression) action {
	switch {
	case e.Text == "print":
		return c.print(e)
	case e.Text == "reject", e.Text == "fatal_error":
		m := c.message(e)
		c.fatal = c.fatal || e.Text == "fatal_error"
		return func(r *Run) {
			text := m.text(m.values(r))
			if e.Text == "fatal_error" {
				r.fatalError(m.place, text)
			} else {
				panic(library.Rejection(text))
			}
		}
	case e.Text == "increment_log_prob" && len(e.Args) == 1:
		return c.increment(e.Args[0], false)
	}
	call := c.call(e)
	if call.Base != library.Void {
		e.Failf("the result of %s is not used; assign it, or add it with target +=", e.Text)
	}
	return func(r *Run) { call.value(r) }
}

func (c *checker) ifElse(s *syntax.Statement) action {
	test, yes, no := c.truth(s.Args[0]), c.scoped(s.Body[:1]), c.scoped(s.Body[1:])
	return func(r *Run) {
		switch holds := test.scalar(r); holds {
		case trace.One:
			yes(r)
		case trace.Zero:
			no(r)
		default:
			r.branch(holds, yes, no)
		}
	}
}

func (c *checker) loop(s *syntax.Statement) *loop {
	c.loops++
	defer func() { c.loops-- }()
	l := &loop{place: c.place(s.Place), outer: *c.slots, endless: s.Kind == syntax.While && s.Args[0].Kind == syntax.Int}
	l.body = c.scoped(s.Body)
	return l
}

func (c *checker) while(s *syntax.Statement) action {
	test, l := c.truth(s.Args[0]), c.loop(s)
	return func(r *Run) {
		start := r.turns
		r.loop(l, func() (scalar, float64) {
			holds := test.scalar(r)
			r.At(l.place)
			if r.turns-start > MaxTurns {
				panic(fmt.Errorf("%w after %d turns and calls; see that its condition changes", ErrEndless, MaxTurns))
			}
			return holds, math.Inf(1)
		})
	}
}

func (c *checker) forLoop(s *syntax.Statement) action {
	defer c.scope()()
	if len(s.Args) == 1 {
		return c.forEach(s)
	}
	from, to := c.typed(s.Args[0], intType, "the start of a loop"), c.typed(s.Args[1], intType, "the end of a loop")
	counter := c.bind(s.Place, s.Name, intType)
	counter.readOnly = "a loop's variable"
	l := c.loop(s)
	return func(r *Run) {
		first := r.Peek(from.scalar(r))
		r.At(l.place)
		r.slot(counter.slot).number = r.Sub(first, trace.One)
		r.loop(l, func() (scalar, float64) {
			last := r.Peek(to.scalar(r)) // Stan evaluates it at each turn.
			r.At(l.place)
			i := r.Add(r.slot(counter.slot).number, trace.One)
			r.write(cell{slot: r.frame.base + counter.slot}, i)
			if !i.Known() || !last.Known() {
				return r.AtMost(i, last), math.Inf(1)
			}
			return r.AtMost(i, last), last.Float() - i.Float() + 1
		})
	}
}

func (c *checker) forEach(s *syntax.Statement) action {
	items := c.expression(s.Args[0])
	t := items.Type
	switch {
	case t.Arrays > 0:
		t.Arrays--
	case t.Rank() > 0:
		t = realType
	default:
		s.Args[0].Failf("a loop runs over a range or a container, and this is %v; write 1:N", t)
	}
	item := c.bind(s.Place, s.Name, t)
	item.readOnly = "a loop's variable"
	l := c.loop(s)
	return func(r *Run) {
		all, i := items.value(r), -1
		if items.Is(library.Matrix) {
			all = library.Sequence(library.Real, all.Matrix().T().X)
		}
		r.loop(l, func() (scalar, float64) {
			i++
			if i < all.Dims[0] {
				r.slot(item.slot).set(all.Item(i))
			}
			return trace.Truth(i < all.Dims[0]), 0 // It is never rolled.
		})
	}
}

func (c *checker) jump(s *syntax.Statement) action {
	if s.Name == "return" {
		return c.returns(s)
	}
	if c.loops == 0 {
		s.Failf("%s belongs inside a loop", s.Name)
	}
	return func(r *Run) {
		if s.Name == "break" {
			r.broken = r.Or(r.broken, r.Active)
		} else {
			r.continued = r.Or(r.continued, r.Active)
		}
		r.jumps++
		r.Active = trace.Zero
	}
}

func (c *checker) returns(s *syntax.Statement) action {
	switch {
	case c.function == nil:
		s.Failf("return belongs inside a function")
	case (s.Args == nil) != (c.function.result.Base == library.Void):
		s.Failf("%s returns %v; make this return agree", c.function.Name, c.function.result)
	case s.Args == nil:
		return func(r *Run) { r.leave(value{}) }
	}
	result, place := c.typed(s.Args[0], c.function.result, "the result"), c.place(s.Place)
	return func(r *Run) {
		v := result.value(r)
		if r.Active != trace.One {
			v = clone(v) // The function goes on, and may change its variable.
		}
		r.At(place)
		r.leave(v)
	}
}
