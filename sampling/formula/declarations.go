package formula

import (
	"github.com/mote/mote/sampling/formula/internal/syntax"
	"github.com/mote/mote/sampling/internal/source"
)

// Declaration is what a formula says of a variable, before there is any data.
type Declaration = source.Declaration

// Declarations returns those of the parameters, and of the data that the formula reads.
func (f *Formula) Declarations() (all []Declaration) {
	observed := map[string]bool{}
	for _, statement := range f.statements {
		switch s := statement.(type) {
		case syntax.Param:
			all = append(all, Declaration{Name: s.Name.Text, Block: "parameters", Sizes: sizeNames(s.Size, s.Cols)})
		case syntax.Sampling:
			if name, _ := s.Outcome.Subscripted(); name != nil {
				observed[name.Text] = true
			}
		}
	}
	for _, name := range f.Needs() {
		all = append(all, Declaration{Name: name, Block: "data", Observed: observed[name]})
	}
	return all
}

func sizeNames(sizes ...*syntax.Node) (names []string) {
	for _, size := range sizes {
		switch {
		case size == nil:
		case size.Kind == syntax.Name:
			names = append(names, size.Text)
		default:
			names = append(names, "")
		}
	}
	return names
}
