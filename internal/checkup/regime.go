package checkup

import (
	"context"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/regime"
)

func regimeFamily() Family {
	ragged := raggedSeries()
	data := regime.Data{Series: datasets.NewSeries(1, ragged.At(3), ragged.At(20))}
	return Family{"switching models", []Case{sameBits("fit and smooth", func(ctx context.Context, device lanes.Runner) ([]float64, error) {
		fit, err := regime.Fit(ctx, device, data, regime.Family{States: 2, Order: 1, Restarts: 2}, ssm.Limits{Iterations: 2})
		if err != nil {
			return nil, err
		}
		e, err := regime.New(device, fit.Model)
		if err != nil {
			return nil, err
		}
		p, err := e.Smooth(ctx, data)
		return append(p.Probabilities.Values, fit.Trace...), err
	})}}
}
