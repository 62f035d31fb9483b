package stan

import (
	"regexp"
	"slices"

	"github.com/mote/mote/sampling/internal/source"
	"github.com/mote/mote/sampling/stan/internal/syntax"
)

// Declaration is what a program says of a variable, before there is any data.
type Declaration = source.Declaration

// Declarations returns those of the data, and of the variables that a draw has.
func (p *Program) Declarations() (all []Declaration) {
	observed := outcomes{}
	observed.addStatements(slices.Concat(p.tree.Blocks[:]...))
	for _, block := range []syntax.Block{syntax.Data, syntax.Parameters, syntax.TransformedParameters, syntax.GeneratedQuantities} {
		for _, s := range p.tree.Blocks[block] {
			if s.Kind != syntax.Declare {
				continue
			}
			d := Declaration{Name: s.Name, Block: block.String(), Integer: s.Type.Keyword == "int"}
			d.Observed = block == syntax.Data && observed[s.Name]
			for _, size := range slices.Concat(s.Type.Dims, s.Type.Sizes) {
				d.Sizes = append(d.Sizes, nameOf(size))
			}
			all = append(all, d)
		}
	}
	return all
}

// nameOf returns "" for anything but a name.
func nameOf(e *syntax.Expression) string {
	if e.Kind != syntax.Name {
		return ""
	}
	return e.Text
}

// outcomes is the names that stand to the left of a ~, or of the bar in a density's call.
type outcomes map[string]bool

var densityName = regexp.MustCompile(`_lu?p[dm]f$`)

func (o outcomes) addStatements(statements []*syntax.Statement) {
	for _, s := range statements {
		if s.Kind == syntax.Tilde {
			o.add(s.Args[0])
		} else {
			o.addCalls(s.Args)
		}
		o.addStatements(s.Body)
	}
}

func (o outcomes) addCalls(expressions []*syntax.Expression) {
	for _, e := range expressions {
		if e == nil {
			continue
		}
		if e.Kind == syntax.Call && len(e.Args) > 0 && densityName.MatchString(e.Text) {
			o.add(e.Args[0])
		}
		o.addCalls(e.Args)
	}
}

func (o outcomes) add(e *syntax.Expression) {
	for e.Kind == syntax.Index {
		e = e.Args[0]
	}
	o[nameOf(e)] = true
}
