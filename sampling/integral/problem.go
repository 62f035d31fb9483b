package integral

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/sampling/integrate"
	"github.com/mote/mote/sampling/internal/source"
)

// problem parses the job's text:
//
//	variable = name [ "[" length "]" ] ( "=" constant ":" constant | "~" distribution )
//	control  = expression "=" constant
func (j Job) problem(ctx context.Context) (p integrate.Problem, err error) {
	p.SelfNormalise = j.SelfNormalise
	var variables []formula.Variable
	for _, text := range j.Over {
		v, err := parseVariable(text)
		if err == nil && placeOf(v.Name, p.Over) >= 0 {
			err = fmt.Errorf("%s is given twice: rename one", v.Name)
		}
		if err != nil {
			return p, source.MistakeIn(advice.Option("Over"), text, err)
		}
		p.Over = append(p.Over, v)
		variables = append(variables, formula.Variable{Name: v.Name, Len: v.Len})
	}
	for _, text := range j.Proposal {
		if err := propose(p.Over, text); err != nil {
			return p, source.MistakeIn(advice.Option("Proposal"), text, err)
		}
	}
	data, err := j.Data.Read(ctx, j.Session, nil)
	if err != nil {
		return p, err
	}
	parse := func(text string) (integrate.Function, error) { return formula.ParseExpression(text, variables, data) }
	if p.Integrand, err = parse(j.Integrand); err != nil {
		return p, source.MistakeIn("the integrand", j.Integrand, err)
	}
	if j.LogWeight != "" {
		if p.LogWeight, err = parse(j.LogWeight); err != nil {
			return p, source.MistakeIn(advice.Option("LogWeight"), j.LogWeight, err)
		}
	}
	for _, text := range j.Control {
		control, err := parseControl(text, parse)
		if err != nil {
			return p, source.MistakeIn(advice.Option("Control"), text, err)
		}
		p.Controls = append(p.Controls, control)
	}
	return p, nil
}

func placeOf(name string, over []integrate.Variable) int {
	return slices.IndexFunc(over, func(v integrate.Variable) bool { return v.Name == name })
}

var variableStart = regexp.MustCompile(`^\s*([\pL_][\pL\d_]*)\s*(?:\[([^\]]*)\])?\s*([=~])`)

func parseVariable(text string) (v integrate.Variable, err error) {
	match := variableStart.FindStringSubmatch(text)
	if match == nil || match[3] == "=" && strings.Count(text, ":") != 1 {
		return v, advice.Errorf("write a range, as x=0:1, or a distribution, as 'x ~ normal(0, 1)'; give each variable its own %v",
			advice.Option("Over"))
	}
	v.Name = match[1]
	if strings.Contains(match[0], "[") {
		if v.Len, err = strconv.Atoi(strings.TrimSpace(match[2])); err != nil || v.Len < 1 || v.Len > integrate.MaxDim {
			return v, fmt.Errorf("a vector's length is a whole number from 1 to %d", integrate.MaxDim)
		}
	}
	rest := source.From(text, len(match[0]))
	if match[3] == "~" {
		d, err := formula.ParseDistribution(rest)
		v.Distribution = &d
		return v, err
	}
	v.Low, v.High, err = formula.Range(rest)
	if err != nil && strings.Contains(err.Error(), "is not defined") {
		err = fmt.Errorf("%w; for a bound that is another variable, multiply the integrand by a test, as (y < x)", err)
	}
	return v, err
}

// propose gives one of the variables its proposal.
func propose(over []integrate.Variable, text string) error {
	proposal, err := parseVariable(text)
	switch i := placeOf(proposal.Name, over); {
	case !strings.Contains(text, "~") && len(over) > 0:
		return fmt.Errorf("write a variable and a distribution, as '%s ~ normal(0, 2)'", over[0].Name)
	case err != nil:
		return err
	case i < 0:
		return advice.Errorf("no %v names %s", advice.Option("Over"), proposal.Name)
	case over[i].Proposal != nil:
		return fmt.Errorf("%s has a proposal already: give one", proposal.Name)
	case proposal.Len != 0 && proposal.Len != over[i].Len:
		return fmt.Errorf("a proposal is for all the elements of %s: leave the brackets out", proposal.Name)
	default:
		over[i].Proposal = proposal.Distribution
		return nil
	}
}

func parseControl(text string, parse func(string) (integrate.Function, error)) (c integrate.Control, err error) {
	equals := strings.LastIndex(text, "=")
	if equals < 1 || strings.ContainsAny(text[equals-1:equals], "<>=!") {
		return c, errors.New("write a function and its known integral, as 'x^2 = 1/3'")
	}
	if c.Function, err = parse(text[:equals]); err != nil {
		return c, err
	}
	c.Integral, err = formula.Constant(source.From(text, equals+1))
	return c, err
}
