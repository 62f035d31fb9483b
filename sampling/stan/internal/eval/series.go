package eval

// A series is often summed by keeping its terms in a long vector, as brms does for the COM-Poisson distribution:
//
//	vector[10000] t;  …  while (t[k] > t[k - 1] - 30) { k += 1; t[k] = …; }  …  log_sum_exp(t[1:k])
//
// Such a vector is too large to go round a rolled loop. But if those are its only uses, its last two terms and their total will do.

import (
	"cmp"
	"slices"

	"github.com/mote/mote/sampling/stan/internal/library"
	"github.com/mote/mote/sampling/stan/internal/syntax"
)

// These come before the loop, and before and after its new term. T is the vector, and K the counter.
const (
	seriesStart = `real LAST = K < 1 ? not_a_number() : T[K]; real BEFORE = K < 2 ? not_a_number() : T[K - 1]; real TOTAL = SUM(T[1:K]);`
	seriesShift = `if (K > size(T)) reject("the index ", K, " lies outside 1 to ", size(T)); BEFORE = LAST; LAST = not_a_number();`
	seriesAdd   = `TOTAL = SUM({TOTAL, LAST});`
)

// withRunningSums returns some statements with each such series rewritten.
func (c *checker) withRunningSums(statements []*syntax.Statement) []*syntax.Statement {
	var all []*syntax.Statement
	for i, s := range statements {
		if s.Kind == syntax.While && s.Body[0].Kind == syntax.Group {
			all = append(all, c.runningSum(statements[:i], s, statements[i+1:])...)
		}
		all = append(all, s)
	}
	return all
}

// runningSum rewrites a loop and what follows it, and returns what must come before it. It changes nothing unless they have that form.
func (c *checker) runningSum(before []*syntax.Statement, loop *syntax.Statement, after []*syntax.Statement) []*syntax.Statement {
	body := loop.Body[0]
	at := slices.IndexFunc(body.Body, func(s *syntax.Statement) bool { return counterOf(s) != "" })
	if at < 0 || at+1 == len(body.Body) {
		return nil
	}
	k, store := counterOf(body.Body[at]), body.Body[at+1]
	if store.Kind != syntax.Assign || store.Name != "=" || store.Args[0].Kind != syntax.Index {
		return nil
	}
	t := store.Args[0].Args[0].Text
	if spelt(store.Args[0], 1) != t+"["+k+"]" || !slices.ContainsFunc(before, func(s *syntax.Statement) bool { return declaresReals(s, t) }) {
		return nil
	}

	// A term that is made from the vector's old element needs the vector.
	if uses, _, _ := usesOf(t, k, []*syntax.Statement{store}, t+"["+k+"]"); len(uses) > 1 {
		return nil
	}

	names := map[string]string{"T": t, "K": k, "LAST": t + " last", "BEFORE": t + " before", "TOTAL": t + " total"}
	inside, assignments, ok := usesOf(t, k, []*syntax.Statement{loop}, t+"["+k+"]", t+"["+k+"-1]")
	if !ok || assignments != 2 {
		return nil
	}
	for _, sum := range []string{"log_sum_exp", "sum"} {
		totals, assignments, ok := usesOf(t, k, after, sum+"("+t+"[1:"+k+"])")
		if !ok || assignments != 0 || c.functions[sum] != nil {
			continue
		}
		for e, form := range inside {
			*e = syntax.Expression{Place: e.Place, Kind: syntax.Name, Text: names[[]string{"LAST", "BEFORE"}[form]]}
		}
		for e := range totals {
			*e = syntax.Expression{Place: e.Place, Kind: syntax.Name, Text: names["TOTAL"]}
		}
		names["SUM"] = sum
		shift, add := filledIn(seriesShift, names, store.Place), filledIn(seriesAdd, names, store.Place)
		body.Body = slices.Concat(body.Body[:at+1], shift, []*syntax.Statement{store}, add, body.Body[at+2:])
		return filledIn(seriesStart, names, loop.Place)
	}
	return nil
}

// usesOf returns which of some forms each use of a vector has, and how many assignments there are to it or its counter.
// It reports false if some use has another form.
func usesOf(vector, counter string, statements []*syntax.Statement, forms ...string) (uses map[*syntax.Expression]int, assignments int, ok bool) {
	uses, mentions := map[*syntax.Expression]int{}, 0
	syntax.Walk(statements, func(s *syntax.Statement) {
		if s.Kind == syntax.Assign && (assigns(s.Args[0], counter) || assigns(s.Args[0], vector)) {
			assignments++
		}
	}, func(e *syntax.Expression) {
		if e.Kind == syntax.Name && e.Text == vector {
			mentions++
		} else if form := slices.Index(forms, spelt(e, 3)); form >= 0 {
			uses[e] = form
		}
	})
	return uses, assignments, mentions == len(uses)
}

// assigns reports whether the left side of an assignment may change a variable.
func assigns(left *syntax.Expression, name string) bool {
	switch left.Kind {
	case syntax.Name:
		return left.Text == name
	case syntax.Tuple:
		return slices.ContainsFunc(left.Args, func(part *syntax.Expression) bool { return assigns(part, name) })
	}
	return len(left.Args) > 0 && assigns(left.Args[0], name)
}

// counterOf returns the name that a statement adds 1 to, or "".
func counterOf(s *syntax.Statement) string {
	if s.Kind != syntax.Assign || s.Args[0].Kind != syntax.Name {
		return ""
	}
	if k, right := s.Args[0].Text, s.Name+spelt(s.Args[1], 1); right == "+=1" || right == "="+k+"+1" {
		return k
	}
	return ""
}

func declaresReals(s *syntax.Statement, name string) bool {
	if s.Kind != syntax.Declare || s.Name != name {
		return false
	}
	t := typeOf(s.Type)
	return t.Rank() == 1 && t.Base != library.Int && t.Base != library.Tuple
}

// spelt returns the text of a simple expression of at most some depth, with no spaces. Any other has a question mark.
func spelt(e *syntax.Expression, depth int) string {
	if e == nil || depth < 0 {
		return "?"
	}
	arg := func(k int) string { return spelt(e.Args[k], depth-1) }
	switch n := len(e.Args); {
	case e.Kind == syntax.Name, e.Kind == syntax.Int:
		return e.Text
	case e.Kind == syntax.Call && n == 1:
		return e.Text + "(" + arg(0) + ")"
	case e.Kind == syntax.Index && n == 2:
		return arg(0) + "[" + arg(1) + "]"
	case e.Kind == syntax.Range:
		return arg(0) + ":" + arg(1)
	case e.Kind == syntax.Operator && n == 2:
		return arg(0) + e.Text + arg(1)
	}
	return "?"
}

// filledIn returns the statements of a template, with other names and all at one place.
func filledIn(template string, names map[string]string, at syntax.Place) []*syntax.Statement {
	program, _ := syntax.Parse("", "model {"+template+"}", nil) // The templates are valid.
	statements := program.Blocks[syntax.Model]
	syntax.Walk(statements, func(s *syntax.Statement) {
		s.Place, s.Name = at, cmp.Or(names[s.Name], s.Name)
	}, func(e *syntax.Expression) {
		e.Place, e.Text = at, cmp.Or(names[e.Text], e.Text)
	})
	return statements
}
