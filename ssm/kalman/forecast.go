package kalman

import (
	"context"
	"fmt"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/nulljson"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
)

// A forecast is the filter, run on over steps that are missing (D&K §4.11).

// Forecast is the distribution of the steps that follow each series.
type Forecast struct {
	ssm.Scores           // of the data
	States, Observations Moments
}

// MarshalJSON writes null for a number that is not finite.
func (f Forecast) MarshalJSON() ([]byte, error) { return nulljson.Struct(f) }

// Forecast looks that many steps past the end of each series. inputs has a row for each
// of those steps. It may be empty for one step, since the first forecast takes the data's last input.
func (e *Engine) Forecast(ctx context.Context, data Data, steps int, inputs datasets.Series, spread Spread) (Forecast, error) {
	var f Forecast
	err := e.ForecastInto(ctx, &f, data, steps, inputs, spread)
	return f, err
}

// ForecastInto is [Engine.Forecast] in the memory that dst already has, as far as that goes.
func (e *Engine) ForecastInto(ctx context.Context, dst *Forecast, data Data, steps int, inputs datasets.Series, spread Spread) error {
	if steps < 1 {
		return fmt.Errorf("cannot forecast %d steps", steps)
	}
	b, err := e.newBatch(data, variant{task: forecastTask, spread: spread}, steps)
	if err != nil {
		return err
	}
	lengths := slices.Repeat([]int{steps}, data.Count())
	if b.future.Series, err = recur.NewSeries(lengths, e.obsDim); err != nil {
		return err
	}
	if b.future.Inputs, err = e.inputsFor(inputs, lengths, steps == 1); err != nil {
		return err
	}
	for i := range lengths {
		recur.Spoil(b.future.Series, i, 0)
	}
	b.setMoments(meanSlot, dst.States)
	b.setMoments(forecastMeanSlot, dst.Observations)
	if err := e.run(ctx, b); err != nil {
		return err
	}
	*dst = Forecast{b.Scores, b.moments(meanSlot), b.moments(forecastMeanSlot)}
	return nil
}

// failureAt says why a series failed at a step of its data or of its forecast.
func (b *batch) failureAt(series, step int) *ssm.Failure {
	if step < b.data.Len(series) {
		return &ssm.Failure{Step: step, Reason: b.data.explain(series, step)}
	}
	inputs, before := b.data.Inputs, step-1
	if before >= b.data.Len(series) {
		inputs, before = b.future.Inputs, before-b.data.Len(series)
	}
	if before >= 0 && slices.ContainsFunc(rowOf(inputs, series, before), numeric.NotFinite) {
		return &ssm.Failure{Step: step, Reason: "an input is missing, or the forecast has overflowed"}
	}
	return &ssm.Failure{Step: step, Reason: "the forecast has overflowed"}
}

// goOn runs the future of some lanes from the states in which their past ended, and adds to their doubts.
func (r *runner) goOn(ctx context.Context, b *batch, some []int, past pass, doubts []bool) error {
	job, future := r.newJob(b, some, true), r.compile(b.variant, len(some))[0]
	future.Initial, future.Final = past.Final, past.Final
	job.Passes = []lanes.Pass{future.Pass}
	if err := lanes.Run(ctx, r.device, job); err != nil {
		return err
	}
	for i, lane := range some {
		doubts[i] = doubts[i] || future.doubts(i)
		if _, failed := recur.ReadTally(future.stateOf(i)); failed >= 0 && b.Failures[lane] == nil {
			b.Failures[lane] = b.failureAt(b.series[lane], failed)
		}
	}
	return nil
}
