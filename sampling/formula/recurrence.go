package formula

import (
	"math"
	"slices"

	"github.com/mote/mote/sampling/formula/internal/syntax"
	"github.com/mote/mote/sampling/internal/graph"
)

// Neighbouring lines that define elements, as h[1] = … and h[t] = … h[t-1] … do, are one recurrence. Its first steps are
// bound one by one, with t a number. The rest are one step, in which t and all that it indexes are variables.

// maxStarts bounds the steps that are bound one by one.
const maxStarts = 64

// recurrence is the lines of some series.
type recurrence struct {
	lines  []syntax.Definition
	names  []*node            // in the order of their steps
	starts map[string][]*node // by name
	steps  map[string]*node
}

// isElement reports whether a statement belongs to a recurrence.
func isElement(s syntax.Statement) bool {
	d, ok := s.(syntax.Definition)
	return ok && d.Name.Kind != syntax.Name
}

// recurrence checks the lines together, and defines their names.
func (r *resolver) recurrence(c *recurrence) {
	c.starts, c.steps = map[string][]*node{}, map[string]*node{}
	for _, d := range c.lines {
		name, index := d.Name.Subscripted()
		switch lag, isTime := lagOf(index); {
		case name != nil && isTime && lag == 0 && c.steps[name.Text] == nil:
			c.names, c.steps[name.Text] = append(c.names, name), d.Value
		case name != nil && index.Kind == syntax.Number && index.Value == float64(len(c.starts[name.Text])+1) && index.Value <= maxStarts:
			c.starts[name.Text] = append(c.starts[name.Text], d.Value)
		default:
			r.Fail(d.Name.At, "only a whole name or a recurrence can be defined; build a vector at once, as in v = [a, b], "+
				"or give h[1] = …, any of h[2] to h[%d] in order, and h[t] = … once", maxStarts)
			return
		}
	}
	for _, name := range c.names {
		r.define(name)
		r.definitions = append(r.definitions, name)
	}
	outer := r.defined[clock]
	r.defined[clock] = &node{}
	for _, d := range c.lines {
		if name, _ := d.Name.Subscripted(); c.steps[name.Text] == nil {
			r.Fail(name.At, "only a whole name or a recurrence can be defined; build a vector at once, as in v = [a, b], "+
				"or give the rest on the next line, as %s[t] = …", name.Text)
		}
		r.use(d.Value)
	}
	r.defined[clock] = outer
	if outer == nil {
		delete(r.defined, clock)
	}
}

// recurring is a recurrence that is being bound.
type recurring struct {
	*recurrence
	graph.Recurrence
	now     int                // from 1; or 0 in the step that stands for all the later ones
	current map[string][]*term // each series' elements so far
	next    map[string]*term   // in that step
	earlier map[string][]*term
}

func (m *modeller) bindRecurrence(c *recurrence) {
	r := &recurring{recurrence: c, current: map[string][]*term{}, next: map[string]*term{}, earlier: map[string][]*term{}}
	outer, begun := m.values[clock], 0
	for _, starts := range c.starts {
		begun = max(begun, len(starts))
	}
	r.Length = m.lengthOf(r, begun)
	m.recurring = r
	for r.now = 1; r.now <= begun; r.now++ {
		m.values[clock] = graph.Number(float64(r.now))
		for _, name := range c.names {
			value := c.steps[name.Text]
			if starts := c.starts[name.Text]; r.now <= len(starts) {
				value = starts[r.now-1]
			}
			r.current[name.Text] = append(r.current[name.Text], m.oneNumber(value))
		}
	}
	r.now, m.Stepping = 0, true
	m.values[clock] = r.read(graph.Data(shape{r.Length}, graph.Counting[float64](1, r.Length)), 0)
	for _, name := range c.names {
		r.next[name.Text] = m.oneNumber(c.steps[name.Text])
	}
	m.recurring, m.Stepping, m.values[clock] = nil, false, outer
	if outer == nil {
		delete(m.values, clock)
	}
	for _, name := range c.names {
		r.Starts, r.Steps = append(r.Starts, r.current[name.Text]), append(r.Steps, r.next[name.Text])
		r.Earlier = append(r.Earlier, r.earlier[name.Text])
	}
	if m.Err != nil {
		return
	}
	m.At = c.names[0].At
	for k, series := range m.Recur(r.Recurrence) {
		m.define(c.names[k], series)
	}
}

// lengthOf returns that of the vectors that t indexes.
func (m *modeller) lengthOf(r *recurring, begun int) int {
	var first *argument
	for _, name := range r.names {
		r.steps[name.Text].Walk(func(n *node) {
			if n.Kind != syntax.Index || r.has(n.Args[0]) || m.Err != nil {
				return
			} else if _, isTime := lagOf(n.Args[1]); !isTime {
				return
			}
			switch v := m.expression(n.Args[0]); {
			case len(v.Shape) != 1 || len(n.Args) > 2:
				m.refuse(v, "%s, and t indexes only vectors; define its column, or its dot with the coefficients, above", v.shaped())
			case first == nil:
				first = &v
			case v.Size() != first.Size():
				m.refuse(v, "%s, but %s; give the vectors that t indexes one length", v.shaped(), first.shaped())
			}
		})
	}
	if first == nil {
		m.Fail(r.names[0].At, "t indexes no vector, so %s has no length; define steps = seq(1, n) above, and use steps[t]", r.names[0].Text)
		return 1
	} else if first.Size() < begun {
		m.refuse(*first, "%s, which is shorter than the %d elements that are given one by one", first.shaped(), begun)
	}
	return first.Size()
}

func (r *recurring) has(n *node) bool { return n.Kind == syntax.Name && r.steps[n.Text] != nil }

func (r *recurring) read(vector *term, lag int) *term {
	r.Reads = append(r.Reads, graph.Read{Variable: graph.Changing(nil), Vector: vector, Lag: lag})
	return r.Reads[len(r.Reads)-1].Variable
}

func (c *binder) oneNumber(n *node) *term {
	a := c.numeric(n)
	if a.Size() > 1 {
		return c.refuse(a, "%s, but an element of a recurrence is one number; index its vectors by t", a.shaped())
	}
	return c.Element(a.term, 0)
}

// atTime binds an index of a series that is being defined, or of a vector by the t of all the later steps. Else it returns nil.
func (c *binder) atTime(n *node) *term {
	r, base := c.recurring, n.Args[0]
	lag, isTime := lagOf(n.Args[1])
	isOwn, begun := r.has(base), len(r.current[r.names[0].Text])
	if !isOwn && (!isTime || r.now > 0 && lag < float64(r.now)) {
		return nil
	}
	c.At = n.At
	known, time := r.current[base.Text], float64(r.now)-lag
	if r.now == 0 {
		time = float64(begun+1) - lag
	}
	if !isTime {
		time = c.numeric(n.Args[1]).Constant()
	}
	switch {
	case len(n.Args) > 2 || time != math.Floor(time) || isTime && lag < 0:
		return c.Failf("a step can use only what is known by then; write %s[t-1], %[1]s[t] or %[1]s[1]", base.Label())
	case time < 1:
		return c.Failf("this is %s[%v] at the first step that uses it; give the steps before that their own lines, as in %s[1] = …",
			base.Label(), time, r.names[0].Text)
	case !isOwn:
		c.Stepping = false
		defer func() { c.Stepping = true }()
		vector := c.expression(base)
		t := r.read(vector.term, int(lag))
		c.about(t).groupFacts = vector.groupFacts
		return t
	case isTime && r.now == 0 && lag > 0:
		for len(r.earlier[base.Text]) < int(lag) {
			r.earlier[base.Text] = append(r.earlier[base.Text], graph.Changing(nil))
		}
		return r.earlier[base.Text][int(lag)-1]
	case isTime && r.now == 0 && r.next[base.Text] != nil:
		return r.next[base.Text]
	case time > float64(len(known)):
		return c.Failf("this element of %s is not known yet; use an earlier one, or move the line of %[1]s[t] up", base.Text)
	}
	return known[int(time)-1]
}

// values returns the expressions of the lines.
func (c *recurrence) values() []*node {
	var all []*node
	for _, name := range c.names {
		all = slices.Concat(all, c.starts[name.Text], []*node{c.steps[name.Text]})
	}
	return all
}
