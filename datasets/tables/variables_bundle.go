package tables

import (
	"context"
	"fmt"
	"strings"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/bundle"
	"github.com/mote/mote/datasets/internal/tabular"
)

// bundled reads the variables of a dict or a data frame.
func (r *variableReader) bundled(ctx context.Context, content string) (datasets.Variables, error) {
	b, err := bundle.Parse(content)
	if err != nil {
		return nil, err
	} else if b.Table {
		return r.columns(ctx, content)
	}
	variables := datasets.Variables{}
	for _, m := range b.Members {
		v := datasets.Variable{Shape: m.Shape, Values: m.Values}
		whole, _, _ := strings.Cut(m.Name, ".") // of a tuple's part
		switch {
		case !r.wants(whole):
			v = datasets.Variable{Err: datasets.ErrNotWanted}
		case m.Fault != "":
			v = datasets.Variable{Err: fmt.Errorf("%.60s %s", m.Name, m.Fault)}
		case !m.IsNumeric():
			var labels tabular.Labels
			for i := range m.Values {
				labels.Add(m.Cell(i))
			}
			levels, places := labels.Symbols('.', nil)
			v = leveled(v.Shape, levels, places)
		}
		variables[m.Name] = v
	}
	return variables, nil
}
