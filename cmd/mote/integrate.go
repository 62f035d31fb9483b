package main

import (
	"cmp"
	"context"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/optional"
	"github.com/mote/mote/internal/outputs"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/sampling/integral"
	"github.com/mote/mote/sampling/integrate"
	"github.com/mote/mote/sampling/posterior"
)

type integrateCommand struct {
	Integrand     string   `arg:"" help:"An expression, as in a .mote file."`
	Over          []string `required:"" sep:"none" placeholder:"VARIABLE" help:"x=0:2*pi, x=-inf:inf, 'x ~ normal(0, 1)', or a vector, as 'x[100]=0:1'; repeat it for several."`
	Data          []string `sep:"none" placeholder:"FILE" help:"Values of other names: Stan's JSON, or a table in CSV, Parquet or .xlsx; - is standard input. Repeat it for several."`
	Proposal      []string `sep:"none" placeholder:"'x ~ DIST'" help:"Draw a variable from this, with importance weights; repeatable."`
	LogWeight     string   `placeholder:"EXPR" help:"Multiply the integrand by exp(EXPR), without overflow."`
	SelfNormalise bool     `aliases:"self-normalize" help:"Divide by the integral of the weight, to get a weighted average."`
	Control       []string `sep:"none" placeholder:"EXPR=VALUE" help:"A control variate and its known integral; repeatable."`
	fileFlags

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
	switches := []string{"--json", "--float32", "--self-normalise", "--self-normalize"}
	args = slices.Clone(args)
	for i := slices.Index(args, "integrate") + 1; i > 0 && i < len(args); i++ {
		isValue := awaitsValue.MatchString(args[i-1]) && !slices.Contains(switches, args[i-1])
		if strings.HasPrefix(args[i], "-") && !strings.HasPrefix(args[i], "--") && args[i] != "-h" && !isValue {
			args[i] = " " + args[i]
		}
	}
	return args
}

func (c *integrateCommand) options(g *globals) (integrate.Options, error) {
	o := integrate.Options{
		Method: integrate.Method(c.Method), Tolerance: optional.Or(c.Tolerance, 0), RelativeTolerance: optional.Or(c.RelativeTolerance, 0),
		Allocation: integrate.Allocation(c.Allocation), Strata: optional.Or(c.Strata, 0), Seed: g.seed(),
	}
	flag, text := advice.Option("N"), c.N
	if c.Tolerance != nil || c.RelativeTolerance != nil {
		flag, text = "MaxN", c.MaxN
		if c.N != "" {
			return o, usagef("give --n or a tolerance, not both; --max-n limits a run to a tolerance")
		}
	} else if c.MaxN != "" {
		return o, usagef("--max-n limits a run to a --tolerance: give one, or use --n")
	}
	if text != "" {
		n, err := formula.Constant(text)
		if err != nil || n != math.Trunc(n) || n < integrate.MinN || n > integrate.MaxN {
			return o, advice.Usagef("%v must be a whole number from %d to 2^40, not %.40q", flag, integrate.MinN, text)
		}
		o.N = int(n)
	}
	return o, cmp.Or(
		advice.Positive("Tolerance", c.Tolerance), advice.Positive("RelativeTolerance", c.RelativeTolerance),
		advice.Positive("Strata", c.Strata))
}

func (c *integrateCommand) Run(ctx context.Context, g *globals) error {
	o, err := c.options(g)
	if err != nil {
		return err
	}
	if err := outputs.CheckTable(c.Out, c.Plot, c.Data...); err != nil {
		return err
	}
	r, err := integral.Job{
		Session:   g.session(),
		Integrand: strings.TrimSpace(c.Integrand), Over: c.Over, Proposal: c.Proposal, Control: c.Control,
		LogWeight: c.LogWeight, SelfNormalise: c.SelfNormalise, Options: o,
		Data: posterior.Data{Files: c.Data, FileOptions: datasets.FileOptions(c.fileFlags)},
	}.Run(ctx)
	if err == nil && c.Out != "" {
		err = r.Write(ctx, c.Out, g.stdout)
	}
	if err == nil && c.Plot != "" {
		err = r.Plot(ctx, c.Plot)
	}
	if err != nil {
		return err
	}
	return c.report(g, r)
}
