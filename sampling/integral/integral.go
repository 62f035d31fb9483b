// Package integral is the whole of mote integrate in one call: from an integral in text to its estimates, their
// table and their plot. Package integrate is the estimator alone, for a caller whose integrand is in Go.
package integral

import (
	"context"
	"io"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/sampling/integrate"
	"github.com/mote/mote/sampling/posterior"
	"github.com/mote/mote/session"
)

// All is the method that compares all the others.
const All integrate.Method = "all"

// Job is an integral in the words of docs/integration.md.
type Job struct {
	session.Session
	Integrand     string
	Over          []string // such as "x=0:1" or "z[3] ~ normal(0, 1)"
	Proposal      []string // such as "x ~ normal(6, 1)"
	Control       []string // such as "x^2 = 1/3"
	LogWeight     string
	SelfNormalise bool
	Data          posterior.Data
	// Options may have the Method [All]. With none, it is the one that the other fields are for, or else Sobol.
	// Progress goes to the session, in place of theirs.
	integrate.Options
}

// Result has that of one method, or of each if they are compared. Sobol's is then the last.
type Result struct {
	Methods []integrate.Comparison
	// Warnings has each once. In a comparison it follows the names of the methods that it is about.
	Warnings []advice.Warning

	title string
}

// Run reads the job and its data, and integrates.
func (j Job) Run(ctx context.Context) (*Result, error) {
	p, err := j.problem(ctx)
	if err != nil {
		return nil, err
	}
	const secondsOfCoordinate = 1e-9 // N is 0 by default, which suits: most runs to a tolerance end soon.
	device, err := j.Open(kernels.Work{Seconds: secondsOfCoordinate * float64(j.N) * float64(p.Dim()), Lanes: float64(j.N)})
	if err != nil {
		return nil, err
	}
	r := &Result{Methods: make([]integrate.Comparison, 1), title: j.Integrand + " over " + strings.Join(j.Over, ", ")}
	j.Options.Progress = j.Stage("million points", 1e6)
	j.Method = j.method()
	if j.Method == All {
		r.Methods, err = integrate.Compare(ctx, device, p, j.Options)
	} else {
		r.Methods[0].Result, err = integrate.Run(ctx, device, p, j.Options)
	}
	if err != nil {
		return nil, err
	}
	r.Warnings = r.warnings()
	return r, nil
}

func (j Job) method() integrate.Method {
	switch {
	case j.Method != "":
		return j.Method
	case len(j.Control) > 0:
		return integrate.ControlVariates
	case j.Allocation != "" || j.Strata != 0:
		return integrate.Stratified
	case len(j.Proposal) > 0:
		return integrate.Importance
	}
	return integrate.Sobol
}

func (r *Result) warnings() (all []advice.Warning) {
	methods := map[string][]string{}
	for _, m := range r.Methods {
		for _, w := range m.Warnings {
			if methods[w.Error()] == nil {
				all = append(all, w)
			}
			methods[w.Error()] = append(methods[w.Error()], m.Name())
		}
	}
	for i := 0; i < len(all) && len(r.Methods) > 1; i++ {
		all[i] = advice.Warnf(all[i].Kind, "%s: %w", strings.Join(methods[all[i].Error()], ", "), all[i].Err)
	}
	return all
}

// Write writes the estimate at each stage of each method, as [datasets.WriteResults] does.
func (r *Result) Write(ctx context.Context, path string, stdout io.Writer) error {
	var methods datasets.Names
	stages := datasets.Result{Name: "stages", Columns: []string{"evaluations", "estimate", "standard_error"}, Shape: []int{3}}
	for _, m := range r.Methods {
		for _, s := range m.History {
			methods = append(methods, m.Name())
			stages.Values = append(stages.Values, float64(s.Evaluations), s.Estimate, s.StandardError)
		}
	}
	return datasets.WriteResultsContext(ctx, path, stdout, methods.Layout("method"), stages)
}

// Plot draws each method's standard error against its evaluations, to a .png or .svg.
func (r *Result) Plot(_ context.Context, path string) error {
	lines := make([]chart.Errors, len(r.Methods))
	for i, m := range r.Methods {
		lines[i].Name = m.Name()
		for _, s := range m.History {
			lines[i].Counts = append(lines[i].Counts, float64(s.Evaluations))
			lines[i].Errors = append(lines[i].Errors, s.StandardError)
		}
	}
	return chart.Convergence(path, r.title, lines)
}
