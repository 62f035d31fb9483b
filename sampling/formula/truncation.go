package formula

import (
	"slices"

	"github.com/mote/mote/sampling/dist"
)

// warnOfTruncation looks for a prior that a bound cuts by an amount that depends on other parameters. As in Stan it is not
// normalised again, which is right for a constraint but not for a truncated distribution. args has the outcome first.
func (m *modeller) warnOfTruncation(name string, args []argument) {
	f, ok := dist.Named(name)
	if !ok || f.Name == "uniform" || m.hasIncrement || !args[0].declared || allData(terms(args[1:])) {
		return
	}
	i := slices.IndexFunc(m.parameters, func(p *parameter) bool { return p.term == args[0].term })
	low, high := f.Support()
	var cuts []*term
	for _, bound := range []*term{m.parameters[i].lower, m.parameters[i].upper} {
		if bound != nil && slices.ContainsFunc(bound.values, func(x float64) bool { return low < x && x < high }) {
			cuts = append(cuts, bound)
		}
	}
	// A symmetric distribution that is cut at its centre always loses a half.
	centre := slices.IndexFunc(f.Parameters, func(name string) bool { return name == "mean" || name == "location" })
	if len(cuts) == 0 || len(cuts) == 1 && centre >= 0 && cuts[0].constant() == args[1+centre].constant() {
		return
	}
	m.warn(args[0].from.at, "the bounds of %s cut off a part of this prior that depends on parameters, and it is not normalised again; "+
		"for a truncated distribution, subtract the log of the chance within the bounds, as in target += -size(%[1]s) * log(Phi(mean / sd))", args[0].from.label())
}
