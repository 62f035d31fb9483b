package analysis

import (
	"context"
	"fmt"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/disk"
	"github.com/mote/mote/internal/utf"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/hmm"
	"github.com/mote/mote/ssm/regime"
)

// switching runs a switching model where an [hmm.Engine] would run, on a table's series or its first few.
type switching struct {
	engine *regime.Engine
	table  *datasets.Table
}

func (s switching) data(series datasets.Series) regime.Data {
	return regime.Data{Series: series, Regressors: firstSeries(s.table.Inputs, series.Count())}
}

func (s switching) Score(ctx context.Context, series datasets.Series) (ssm.Scores, error) {
	return s.engine.Score(ctx, s.data(series))
}

func (s switching) Filter(ctx context.Context, series datasets.Series) (hmm.Posterior, error) {
	return s.engine.Filter(ctx, s.data(series))
}

func (s switching) Smooth(ctx context.Context, series datasets.Series) (hmm.Posterior, error) {
	return s.engine.Smooth(ctx, s.data(series))
}

func (s switching) Decode(ctx context.Context, series datasets.Series) (hmm.Paths, error) {
	return s.engine.Decode(ctx, s.data(series))
}

func (s switching) DrawPaths(ctx context.Context, series datasets.Series, seed uint64, n int) (hmm.Paths, error) {
	return s.engine.DrawPaths(ctx, s.data(series), seed, n)
}

// isSwitching reports whether the model's file is one of package regime.
func (h HMM) isSwitching() bool {
	text, _ := disk.ReadFile(h.Model.Path) // Its reader reports any error.
	return regime.Marked(utf.Bytes(text))
}

// refuseSwitching is for the calls that cannot take such a model.
func (h HMM) refuseSwitching(job string) error {
	if h.isSwitching() {
		return fmt.Errorf("%v is a switching regression, which cannot %s", h.Model, job)
	}
	return nil
}

func (h HMM) openSwitching(ctx context.Context) (*hmmJob, error) {
	m, err := regime.Load(h.Model.Path)
	if err != nil {
		return nil, err
	}
	d := h.Data
	d.Events, d.Dim = true, 1
	table, _, err := readMatched(ctx, h.Session, d, Models[regime.Model]{Path: h.Model.Path}, []regime.Model{m})
	if err != nil {
		return nil, err
	}
	return h.switchingJob(m, table)
}

func (h HMM) switchingJob(m regime.Model, table *datasets.Table) (*hmmJob, error) {
	device, err := deviceFor(h.Session, table.Series, 1, float64(len(m.Start)*len(m.Start)), float64(len(m.Start)))
	if err != nil {
		return nil, err
	}
	engine, err := regime.New(device, m)
	return &hmmJob{switching{engine, table}, []hmm.Model{{Chain: m.Chain}}, chainStates(m.Chain), table}, err
}

// RegimeFit is a fitted switching model, with its scores and a plot of its likeliest regimes.
type RegimeFit struct {
	*Result
	Estimate regime.Estimate
}

// FitSwitching estimates a Markov-switching regression or autoregression from all the series. The data's Inputs are the regressors.
// If most is above the family's States, it fits each number up to that, and keeps the one of least BIC.
func (h HMM) FitSwitching(ctx context.Context, family regime.Family, most int, limits ssm.Limits) (*RegimeFit, error) {
	if family.States == 0 || h.Model.given() {
		return nil, advice.Usagef("a switching model needs the number of %v, and takes no %v to start from", statesOption, modelOption)
	}
	d := h.Data
	d.Events, d.Dim = true, 1
	table, err := readTable(ctx, h.Session, d)
	if err != nil {
		return nil, err
	}
	if err := d.checkDim(table, Models[regime.Model]{}); err != nil {
		return nil, err
	}
	device, err := deviceFor(h.Session, table.Series, 16*usualPasses, float64(30*family.States*family.States), 0)
	if err != nil {
		return nil, err
	}
	family.Seed, family.Names = h.Seed, ssm.NamesOf(table)
	fit, choice, err := chooseStates(family.States, most, func(states int) (regime.Estimate, ssm.Report, error) {
		family.States = states
		fit, err := regime.Fit(ctx, device, regime.Data{Series: table.Series, Regressors: table.Inputs}, family, watched(h.Session, limits))
		return fit, fit.Report, err
	})
	if err != nil {
		return nil, fmt.Errorf("%v: %w", h.Data, err)
	}
	job, err := h.switchingJob(fit.Model, table)
	if err != nil {
		return nil, err
	}
	r, err := job.fitted(ctx, fit.Report, fit.Model, choice)
	if err != nil {
		return nil, err
	}
	r.Fields["estimates"] = fit.Estimates
	return &RegimeFit{r, fit}, nil
}
