package kalman

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/nulljson"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
)

// Forecast is the distribution of the steps that follow each series.
type Forecast struct {
	ssm.Scores           // of the data
	States, Observations Moments
}

// MarshalJSON writes null for a number that is not finite.
func (f Forecast) MarshalJSON() ([]byte, error) { return nulljson.Struct(f) }

// Forecast looks that many steps past the end of each series. inputs has a row for each
// of those steps. It may be empty for one step, since the first forecast takes the data's last input.
func (e *Engine) Forecast(ctx context.Context, data Data, steps int, inputs datasets.Series, spread Spread) (f Forecast, err error) {
	past, err := e.whole(data)
	if err == nil && steps < 1 {
		err = fmt.Errorf("cannot forecast %d steps", steps)
	}
	if err != nil {
		return f, err
	}
	var unseen Data
	lengths := slices.Repeat([]int{steps}, data.Count())
	if unseen.Series, err = recur.NewSeries(lengths, e.seen); err != nil {
		return f, err
	}
	if unseen.Inputs, err = e.inputsFor(inputs, lengths, steps == 1); err != nil {
		return f, err
	}
	for i := range lengths {
		recur.Spoil(unseen.Series, i, 0)
	}
	o, err := e.surely(ctx, past, unseen, variant{task: forecast, spread: spread}, func(ctx context.Context, past batch, v variant) (outcome, error) {
		return e.forecast(ctx, past, unseen, v)
	})
	if err == nil {
		e.failOverflows(o, past)
	}
	return Forecast{o.Scores, o.moments(meanSlot, spreadSlot), o.moments(seenMeanSlot, seenSpreadSlot)}, err
}

func (e *Engine) forecast(ctx context.Context, past batch, unseen Data, v variant) (outcome, error) {
	past.unshared = true
	before, err := e.attempt(ctx, past, variant{task: score, form: v.form})
	if err != nil {
		return before, err
	}
	scores, future := before.Scores, newBatch(unseen, past.series, past.Models)
	for lane := range past.series {
		recur.Restart(recur.StateOf(before.forward, before.forward.Final, lane))
	}
	future.initial, future.unshared = before.forward.Final, true
	o, err := e.attempt(ctx, future, v)
	for lane, failure := range o.Failures {
		if scores.Failures[lane] == nil && failure != nil {
			scores.Failures[lane] = &ssm.Failure{Step: past.Lengths[lane] + failure.Step, Reason: "an input is missing, or the forecast has overflowed"}
		}
	}
	o.Scores = scores
	return o, err
}

// failOverflows fails each forecast that is not finite, but for the variances of a diffuse start.
func (e *Engine) failOverflows(o outcome, past batch) {
	for lane, steps := range past.Lengths {
		from, diffuse := math.MaxInt, e.given[past.Model(lane)].diffuse()
		for slot, s := range o.results {
			if s.Dim == 0 {
				continue
			}
			values := s.At(lane)
			// What is diffuse is so from the first step. A later infinity is an overflow.
			excused := diffuse && (slot == spreadSlot || slot == seenSpreadSlot) && o.stillDiffuse(lane)
			if i := slices.IndexFunc(values, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) && !excused }); i >= 0 {
				from = min(from, i/s.Dim)
			}
		}
		if failure := o.Failures[lane]; from == math.MaxInt || failure != nil && failure.Step <= steps+from {
			continue
		}
		o.Failures[lane] = &ssm.Failure{Step: steps + from, Reason: "the forecast has overflowed"}
		for _, s := range o.results {
			recur.Spoil(s, lane, from)
		}
	}
}

// stillDiffuse reports whether the first step of a lane has a state of infinite variance.
func (o outcome) stillDiffuse(lane int) bool {
	s := o.results[spreadSlot]
	return slices.Contains(s.At(lane)[:s.Dim], math.Inf(1))
}
