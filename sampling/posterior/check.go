package posterior

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/chart"
	"github.com/mote/mote/sampling/diagnose"
	"github.com/mote/mote/sampling/mcmc"
)

// predictivePlot gathers a posterior predictive check (Gabry, Simpson, Vehtari, Betancourt and Gelman, 2019).
type predictivePlot struct {
	panels       []chart.Predictions
	places       [][]int // of each panel's elements in a row, in the order of the data
	stride, done int     // draws
}

// replica matches the usual names for a prediction of some data, such as y_rep.
var replica = regexp.MustCompile(`(?i)^(.+?)_?(rep|pred|ppc|sim|tilde|new|hat)$`)

// newPredictivePlot plots the checks, or else the generated quantities whose names say that they are predictions.
func newPredictivePlot(names []string, given int, data datasets.Variables, checks []check, o mcmc.Options) (*predictivePlot, error) {
	const mostPanels, replicates = 4, 50
	places := map[string][]int{}
	var guessed []check
	for i := given; i < len(names); i++ {
		variable := variableOf(names[i], "[")
		if match := replica.FindStringSubmatch(variable); match != nil && places[variable] == nil {
			guessed = append(guessed, check{variable, match[1]})
		}
		places[variable] = append(places[variable], i)
	}
	asked := checks != nil
	if !asked {
		checks = guessed
	}
	p := &predictivePlot{stride: max(o.Chains*o.Draws/replicates, 1)}
	for _, c := range firstOf(checks, mostPanels) {
		elements, observed := places[c.predicted], data[c.observed].Values
		switch {
		case elements == nil:
			return nil, advice.Usagef("%v names %s, which the model does not generate", advice.Option("Check"), c.predicted)
		case len(observed) != len(elements) && asked && c.observed != "":
			return nil, fmt.Errorf("%s has %d values, but the data has %d of %s; name data with one for each",
				c.predicted, len(elements), len(observed), c.observed)
		case len(observed) != len(elements):
			observed = nil
		}
		slices.SortFunc(elements, func(a, b int) int { return slices.Compare(indicesOf(names[a]), indicesOf(names[b])) })
		p.places = append(p.places, elements)
		p.panels = append(p.panels, chart.Predictions{Name: c.predicted, DataName: c.observed, Observed: observed})
	}
	if p.panels == nil {
		return nil, advice.Usagef("no generated quantity has a name like y_rep; say what to plot, as with %v", advice.Option("Check").To("NAME=DATA"))
	}
	return p, nil
}

func indicesOf(element string) (indices []int) {
	_, list, _ := strings.Cut(strings.TrimSuffix(element, "]"), "[")
	for digits := range strings.SplitSeq(list, ",") {
		i, _ := strconv.Atoi(digits)
		indices = append(indices, i)
	}
	return indices
}

// add keeps some draws, which are spread evenly over the chains.
func (p *predictivePlot) add(b mcmc.Block) error {
	for i := range b.Chains * b.Draws {
		if chain, draw := i/b.Draws, p.done+i%b.Draws; (draw*b.Chains+chain*(1+b.Chains))%p.stride != 0 {
			continue
		}
		for k, places := range p.places {
			replicate := make([]float64, len(places))
			for e, place := range places {
				replicate[e] = b.Values[i*b.Width+place]
			}
			p.panels[k].Replicates = append(p.panels[k].Replicates, replicate)
		}
	}
	p.done += b.Draws
	return nil
}

func (p *predictivePlot) save(path, model string, summaries []diagnose.Summary) error {
	for k, places := range p.places {
		panel := &p.panels[k]
		for _, place := range places {
			s := summaries[place]
			panel.Low, panel.Middle, panel.High = append(panel.Low, s.Q5), append(panel.Middle, s.Mean), append(panel.High, s.Q95)
		}
	}
	return chart.Predictive(path, filepath.Base(model), p.panels)
}
