package checkup

import (
	"context"
	"slices"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/ssm/kalman"
	"github.com/mote/mote/ssm/nonlinear"
)

const rangeAndBearing = `state x, y
[x[1], y[1]] ~ normal([-2, 0], 1)
[x[t], y[t]] ~ normal([x[t-1], sin(y[t-1])], 0.3)
range[t] ~ normal(hypot(x[t], y[t]), 1)
bearing[t] ~ normal(atan2(y[t], x[t]), 0.5)`

func trackingFamily() Family {
	smooth := func(method nonlinear.Method) Case {
		return sameBits("smooth, "+string(method), func(ctx context.Context, device lanes.Runner) ([]float64, error) {
			source, err := formula.Parse("radar", rangeAndBearing)
			if err != nil {
				return nil, err
			}
			model, err := source.BindDynamics(nil)
			if err != nil {
				return nil, err
			}
			e, err := nonlinear.New(device, model, method)
			if err != nil {
				return nil, err
			}
			p, err := e.Smooth(ctx, nonlinear.Data{Series: raggedSeries()}, kalman.Covariances)
			return slices.Concat(p.Means.Values, p.Spreads.Values, p.LogLikelihoods), err
		})
	}
	return Family{"nonlinear Kalman filters", []Case{smooth(nonlinear.Unscented), smooth(nonlinear.Extended)}}
}
