package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/sampling/dist"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/sampling/integrate"
	"github.com/mote/mote/sampling/posterior"
)

// problemFlags says what to integrate.
type problemFlags struct {
	Integrand     string   `arg:"" help:"An expression, as in a .mote file."`
	Over          []string `required:"" sep:"none" placeholder:"VARIABLE" help:"x=0:2*pi, x=-inf:inf, 'x ~ normal(0, 1)', or a vector, as 'x[100]=0:1'; repeat it for several."`
	Data          []string `sep:"none" placeholder:"FILE" help:"Values of other names: Stan's JSON, or a table in CSV, Parquet or .xlsx; - is standard input. Repeat it for several."`
	Proposal      []string `sep:"none" placeholder:"'x ~ DIST'" help:"Draw a variable from this, with importance weights; repeatable."`
	LogWeight     string   `placeholder:"EXPR" help:"Multiply the integrand by exp(EXPR), without overflow."`
	SelfNormalise bool     `aliases:"self-normalize" help:"Divide by the integral of the weight, to get a weighted average."`
	Control       []string `sep:"none" placeholder:"EXPR=VALUE" help:"A control variate and its known integral; repeatable."`
	fileFlags
}

func (f *problemFlags) problem(ctx context.Context, g *globals) (p integrate.Problem, err error) {
	p.SelfNormalise = f.SelfNormalise
	var variables []formula.Variable
	for _, text := range f.Over {
		v, err := parseVariable(text)
		if err == nil && slices.ContainsFunc(p.Over, variableNamed(v.Name)) {
			err = fmt.Errorf("%s is given twice: rename one", v.Name)
		}
		if err != nil {
			return p, mistakeIn("--over", text, err)
		}
		p.Over, variables = append(p.Over, v), append(variables, formula.Variable{Name: v.Name, Len: v.Len})
	}
	for _, text := range f.Proposal {
		if err := propose(p.Over, text); err != nil {
			return p, mistakeIn("--proposal", text, err)
		}
	}
	data, err := posterior.Data{Files: f.Data, FileOptions: datasets.FileOptions(f.fileFlags), Notify: g.notify}.Read(ctx, nil)
	if err != nil {
		return p, err
	}
	if p.Integrand, err = formula.ParseExpression(f.Integrand, variables, data); err != nil {
		return p, mistakeIn("the integrand", f.Integrand, err)
	}
	if f.LogWeight != "" {
		if p.LogWeight, err = formula.ParseExpression(f.LogWeight, variables, data); err != nil {
			return p, mistakeIn("--log-weight", f.LogWeight, err)
		}
	}
	for _, text := range f.Control {
		control, err := parseControl(text, variables, data)
		if err != nil {
			return p, mistakeIn("--control", text, err)
		}
		p.Controls = append(p.Controls, control)
	}
	return p, nil
}

func variableNamed(name string) func(integrate.Variable) bool {
	return func(v integrate.Variable) bool { return v.Name == name }
}

func mistakeIn(what, text string, err error) error { return usagef("%s %.60q: %w", what, text, err) }

// partOf blanks the text before a part, so that a mistake's column is that of the whole text.
func partOf(text string, start, end int) string {
	return strings.Repeat(" ", len([]rune(text[:start]))) + text[start:end]
}

var variablePattern = regexp.MustCompile(`^\s*([\pL_][\pL\d_]*)\s*(?:\[([^\]]*)\])?\s*([=~])`)

// parseVariable reads NAME=LOW:HIGH or NAME ~ DISTRIBUTION, where the name may have a length.
func parseVariable(text string) (v integrate.Variable, err error) {
	match := variablePattern.FindStringSubmatch(text)
	if match == nil || match[3] == "=" && strings.Count(text, ":") != 1 {
		return v, errors.New("write a range, as x=0:1, or a distribution, as 'x ~ normal(0, 1)'; give each variable its own --over")
	}
	if v.Name = match[1]; strings.Contains(match[0], "[") {
		if v.Len, err = strconv.Atoi(strings.TrimSpace(match[2])); err != nil || v.Len < 1 || v.Len > integrate.MaxDim {
			return v, fmt.Errorf("a vector's length is a whole number from 1 to %d", integrate.MaxDim)
		}
	}
	if match[3] == "~" {
		v.Distribution = new(dist.Distribution)
		*v.Distribution, err = formula.ParseDistribution(partOf(text, len(match[0]), len(text)))
		return v, err
	}
	colon := strings.Index(text, ":")
	low, lowErr := formula.Constant(partOf(text, len(match[0]), colon))
	high, highErr := formula.Constant(partOf(text, colon+1, len(text)))
	v.Low, v.High = low, high
	if err = cmp.Or(lowErr, highErr); err != nil && strings.Contains(err.Error(), "is not defined") {
		err = fmt.Errorf("%w; for a bound that is another variable, multiply the integrand by a test, as (y < x)", err)
	}
	return v, err
}

// propose gives one of the variables its proposal.
func propose(over []integrate.Variable, text string) error {
	if !strings.Contains(text, "~") {
		return fmt.Errorf("write a variable and a distribution, as '%s ~ normal(0, 2)'", over[0].Name)
	}
	proposal, err := parseVariable(text)
	switch i := slices.IndexFunc(over, variableNamed(proposal.Name)); {
	case err != nil:
		return err
	case i < 0:
		return fmt.Errorf("no --over names %s", proposal.Name)
	case over[i].Proposal != nil:
		return fmt.Errorf("%s has a proposal already: give one", proposal.Name)
	case proposal.Len != 0 && proposal.Len != over[i].Len:
		return fmt.Errorf("a proposal is for all the elements of %s: leave the brackets out", proposal.Name)
	default:
		over[i].Proposal = proposal.Distribution
		return nil
	}
}

// parseControl reads EXPR=VALUE.
func parseControl(text string, variables []formula.Variable, data datasets.Variables) (integrate.Control, error) {
	equals := strings.LastIndex(text, "=")
	if equals < 1 || strings.ContainsAny(text[equals-1:equals], "<>=!") {
		return integrate.Control{}, errors.New("write a function and its known integral, as 'x^2 = 1/3'")
	}
	function, err := formula.ParseExpression(text[:equals], variables, data)
	integral, integralErr := formula.Constant(partOf(text, equals+1, len(text)))
	return integrate.Control{Function: function, Integral: integral}, cmp.Or(err, integralErr)
}
