package posterior

import (
	"context"
	"maps"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/sampling/stan"
)

// Inspect checks the model's text, and returns what it declares and the data that it reads. It compiles nothing.
func (j Job) Inspect(ctx context.Context) ([]stan.Declaration, datasets.Variables, error) {
	var text source
	var err error
	if isStan(j.Model) {
		text, err = stan.Load(j.Model)
	} else {
		text, err = formula.Load(j.Model)
	}
	if err != nil {
		return nil, nil, err
	}
	data, err := j.Data.Read(ctx, j.Session, append([]string{}, text.Needs()...))
	maps.DeleteFunc(data, func(_ string, v datasets.Variable) bool { return v.Err != nil })
	return text.Declarations(), data, err
}
