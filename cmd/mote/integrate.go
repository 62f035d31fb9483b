package main

import (
	"cmp"
	"context"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/sampling/integrate"
)

type integrateCommand struct {
	problemFlags

	Method            string   `placeholder:"NAME" enum:",plain,importance,control,stratified,antithetic,sobol,all" default:"" help:"plain, importance, control, stratified, antithetic, sobol, or all to compare them (default: sobol, or what the other flags are for)."`
	N                 string   `name:"n" placeholder:"N" help:"Evaluations, such as 1e6 (default: 2^20)."`
	Tolerance         *float64 `placeholder:"E" help:"Run until the 95% interval is within E of the estimate."`
	RelativeTolerance *float64 `placeholder:"R" help:"Run until it is within R times the estimate."`
	MaxN              string   `name:"max-n" placeholder:"N" help:"The most evaluations of a run to a tolerance (default: 2^30)."`
	Allocation        string   `placeholder:"NAME" enum:",proportional,neyman" default:"" help:"How strata share the points: proportional (default) or neyman."`
	Strata            *int     `placeholder:"N" help:"The most strata (default: 256)."`
	Out               string   `placeholder:"FILE" help:"Write the estimate at each stage to this .csv, .tsv, .npy or .npz."`
	Plot              string   `placeholder:"FILE" help:"Draw the error against the evaluations to this .png or .svg."`
}

func (integrateCommand) Help() string {
	return "A range is integrated over, and a distribution is averaged over.\n\nExample:\n\n" +
		"\tmote integrate 'exp(-x^2 - y^2)' --over x=0:1 --over 'y ~ normal(0, 1)'\n" +
		"\tmote integrate 'exp(-x^2)' --over x=-inf:inf --tolerance 1e-8\n" +
		"\tmote integrate 'sqrt(sum(x^2))' --over 'x[10]=0:1' --method all --plot errors.png\n" +
		"\tmote integrate 'x > 6' --over 'x ~ normal(0, 1)' --proposal 'x ~ normal(6, 1)'"
}

var awaitsValue = regexp.MustCompile(`^--[^=]+$`)

// shieldMinus puts a space before an integrand such as -x^2, which would be taken for a flag.
func shieldMinus(args []string) []string {
	args = slices.Clone(args)
	for i := slices.Index(args, "integrate") + 1; i > 0 && i < len(args); i++ {
		isValue := awaitsValue.MatchString(args[i-1]) && !slices.Contains([]string{"--json", "--float32", "--self-normalise", "--self-normalize"}, args[i-1])
		if strings.HasPrefix(args[i], "-") && !strings.HasPrefix(args[i], "--") && args[i] != "-h" && !isValue {
			args[i] = " " + args[i]
		}
	}
	return args
}

const allMethods = "all"

// method returns the one that was named, or else the one that the other flags are for.
func (c *integrateCommand) method() integrate.Method {
	switch {
	case c.Method != "":
		return integrate.Method(c.Method)
	case len(c.Control) > 0:
		return integrate.ControlVariates
	case c.Allocation != "" || c.Strata != nil:
		return integrate.Stratified
	case len(c.Proposal) > 0:
		return integrate.Importance
	}
	return integrate.Sobol
}

func (c *integrateCommand) options(g *globals) (integrate.Options, error) {
	o := integrate.Options{
		Method: c.method(), Tolerance: valueOr(c.Tolerance, 0), RelativeTolerance: valueOr(c.RelativeTolerance, 0),
		Allocation: integrate.Allocation(c.Allocation), Strata: valueOr(c.Strata, 0), Seed: g.seed(),
	}
	flag, text := "--n", c.N
	if c.Tolerance != nil || c.RelativeTolerance != nil {
		if flag, text = "--max-n", c.MaxN; c.N != "" {
			return o, usagef("give --n or a tolerance, not both; --max-n limits a run to a tolerance")
		}
	} else if c.MaxN != "" {
		return o, usagef("--max-n limits a run to a --tolerance: give one, or use --n")
	}
	if text != "" {
		n, err := formula.Constant(text)
		if err != nil || n != math.Trunc(n) || n < integrate.MinN || n > integrate.MaxN {
			return o, usagef("%s must be a whole number from %d to 2^40, not %.40q", flag, integrate.MinN, text)
		}
		o.N = int(n)
	}
	return o, cmp.Or(positive("--tolerance", c.Tolerance), positive("--relative-tolerance", c.RelativeTolerance), positive("--strata", c.Strata))
}

func (c *integrateCommand) Run(ctx context.Context, g *globals) (err error) {
	c.Integrand = strings.TrimSpace(c.Integrand)
	o, err := c.options(g)
	if err = cmp.Or(err, (&resultFlags{c.Out, c.Plot}).check(c.Data...)); err != nil {
		return err
	}
	p, err := c.problem(ctx, g)
	if err != nil {
		return err
	}
	check := integrate.Check
	if o.Method == allMethods {
		check = integrate.CheckCompare
	}
	if err := check(p, o); err != nil {
		return asUsage(err)
	}
	const workOfCoordinate = 1000 // N is 0 by default, which suits: most runs to a tolerance end soon
	device, err := g.open(workOfCoordinate * float64(o.N) * float64(p.Dim()))
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, device.Close()) }()

	progress := g.progress(0)
	o.Progress = func(done, total int) {
		progress.show(float64(done)/float64(total), "", float64(done)/1e6, "million points")
	}
	results := make([]integrate.Comparison, 1)
	if o.Method == allMethods {
		results, err = integrate.Compare(ctx, device, p, o)
	} else {
		results[0].Result, err = integrate.Run(ctx, device, p, o)
	}
	if progress.finish(); err != nil {
		return err
	}
	if err := cmp.Or(c.writeStages(g, results), c.plot(results)); err != nil {
		return err
	}
	return c.report(g, results)
}
