package analysis

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/hmm"
)

// HMMFit is a fitted hidden Markov model, with its scores and a plot of its likeliest paths.
type HMMFit struct {
	*Result
	Estimate hmm.Estimate
}

// Fit estimates one model from all the series, by Baum-Welch. It starts from h.Model, or else from models of the
// family, whose seed, names and symbols it sets. Data of words makes the emission categorical.
func (h HMM) Fit(ctx context.Context, family hmm.Family, limits ssm.Limits) (*HMMFit, error) {
	return h.Choose(ctx, family, family.States, limits)
}

// Choose is [HMM.Fit] for each number of states from the family's to the most. It keeps the fit of least BIC.
func (h HMM) Choose(ctx context.Context, family hmm.Family, most int, limits ssm.Limits) (*HMMFit, error) {
	given, table, err := h.readForFit(ctx, &family)
	if err != nil {
		return nil, err
	}
	size, starts := max(most, family.States), cmp.Or(family.Restarts, usualRestarts)
	if given != nil {
		size, starts = len(given[0].Start), 1
	}
	device, err := deviceFor(h.Session, table.Series, usualPasses, float64(size*size*starts), 0)
	if err != nil {
		return nil, err
	}
	fit, candidates, err := chooseStates(family.States, most, func(states int) (fit hmm.Estimate, _ ssm.Report, err error) {
		starts := given
		if family.States = states; given == nil {
			if starts, err = hmm.Starts(table.Series, family); err != nil {
				return fit, fit.Report, err
			}
		}
		fit, err = hmm.Fit(ctx, device, table.Series, starts, hmm.FitOptions{Limits: watched(h.Session, limits)})
		return fit, fit.Report, err
	})
	if err != nil {
		return nil, h.explain(table, family, err)
	}
	engine, err := hmm.New(device, fit.Model)
	if err != nil {
		return nil, err
	}
	job := &hmmJob{engine, []hmm.Model{fit.Model}, chainStates(fit.Model.Chain), table}
	r, err := job.fitted(ctx, fit.Report, fit.Model, candidates)
	if err != nil {
		return nil, err
	}
	r.Fields["restarts"] = fit.Restarts
	return &HMMFit{r, fit}, nil
}

const usualRestarts = 8

const (
	emissionOption   advice.Option = "Emission"
	diagonalOption   advice.Option = "Diagonal"
	componentsOption advice.Option = "Components"
	restartsOption   advice.Option = "Restarts"
)

// readForFit returns the caller's start if there is one, and the data as the models will number it. It completes the family.
func (h HMM) readForFit(ctx context.Context, family *hmm.Family) ([]hmm.Model, *datasets.Table, error) {
	gaussian := family.Diagonal || family.Components != 0
	switch {
	case h.Model.given() && (family.States != 0 || family.Emission != "" || gaussian || family.Restarts != 0):
		return nil, nil, advice.Usagef("%v is the start: leave out %v, %v, %v, %v and %v",
			modelOption, statesOption, emissionOption, diagonalOption, componentsOption, restartsOption)
	case h.Model.given():
		return h.givenStart(ctx)
	case family.States == 0:
		return nil, nil, advice.Usagef("give the number of %v, or a %v to start from", statesOption, modelOption)
	case gaussian && (family.Emission == "poisson" || family.Emission == "categorical"):
		return nil, nil, advice.Usagef("%v and %v need %v", diagonalOption, componentsOption, emissionOption.To("gaussian"))
	}
	if err := advice.OneOf(emissionOption, family.Emission, "gaussian", "poisson", "categorical"); err != nil {
		return nil, nil, err
	}
	d := h.Data
	d.Events = true
	d.Text, d.Words = family.Emission == "categorical", family.Emission == "" && !gaussian
	table, err := readTable(ctx, h.Session, d)
	if err != nil {
		return nil, nil, err
	}
	noteColumns(h.Session, d, table)
	family.Seed, family.Names, family.Symbols = h.Seed, ssm.NamesOf(table), table.Symbols
	if table.Symbols != nil {
		family.Emission = "categorical"
	}
	if isArray(table) { // An array holds positions, so the model must keep those that do not occur.
		family.Symbols = nil
		if err := d.recode(table, h.Model, nil); err != nil {
			return nil, nil, err
		}
	}
	return nil, table, nil
}

// givenStart returns the caller's model, named for all the series of the data.
func (h HMM) givenStart(ctx context.Context) ([]hmm.Model, *datasets.Table, error) {
	if err := h.refuseSwitching("start a fit"); err != nil {
		return nil, nil, err
	}
	models, table, err := h.load(ctx)
	if err != nil {
		return nil, nil, err
	}
	if names := ssm.NamesOf(table); names.Columns != nil {
		models[0].Columns = names.Columns
	}
	models[0].Series = ""
	return models, table, checkOneStart(h.Model, len(models))
}

// explain adds the place to a fit's error, or the options that make the fit smaller.
func (h HMM) explain(table *datasets.Table, family hmm.Family, err error) error {
	if _, large := errors.AsType[*memory.TooLargeError](err); !large || h.Model.given() {
		return fmt.Errorf("%v: %w", h.Data, placed(table, err))
	}
	if table.Dim > 1 && !family.Diagonal {
		return advice.Errorf("%v: %w: use %v, or fewer %v or %v", h.Data, err, diagonalOption, statesOption, restartsOption)
	}
	return advice.Errorf("%v: %w: use fewer %v or %v", h.Data, err, statesOption, restartsOption)
}
