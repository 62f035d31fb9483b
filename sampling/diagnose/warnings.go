package diagnose

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize/english"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/phrase"
)

// The kinds of warning.
const (
	Stuck      advice.Kind = "stuck"
	NotFinite  advice.Kind = "not finite"
	TooShort   advice.Kind = "too short"
	HighRhat   advice.Kind = "high R-hat"
	Strays     advice.Kind = "stray chains"
	LowESS     advice.Kind = "low ESS"
	DepthLimit advice.Kind = "depth limit"
	LowBFMI    advice.Kind = "low BFMI"
	Divergent  advice.Kind = "divergent"
)

const (
	shortChain   = 10   // draws; Geyer's sequence cannot start with fewer
	apart        = 0.02 // the share of variance between chains that makes R-hat 1.01, the limit of Vehtari et al. (2021)
	farApart     = 1.1  // R-hat, by the older rule of Gelman and Rubin (1992)
	enoughDraws  = 100  // effective, for each of up to four chains (Vehtari et al.)
	lowBFMI      = 0.3  // Stan's limit
	fewDiverged  = 1e-3 // of transitions; sound runs of a hierarchy often have fewer
	manyDiverged = 3e-3
	someAtLimit  = 0.01
)

// verdict collects the warnings of a report.
type verdict struct {
	Report
	shape
	findings []finding
}

func judge(names []string, size shape, findings []finding, stuck []int, t Transitions) Report {
	v := verdict{Report{Parameters: make([]Summary, len(names)), Transitions: t, Stuck: stuck}, size, findings}
	for i := range findings {
		f := &findings[i]
		f.Name = names[i]
		if 10*len(stuck) >= size.chains || size.draws < fewestDraws {
			f.MCSE, f.ESSBulk, f.ESSTail = math.NaN(), math.NaN(), math.NaN()
		}
		v.Parameters[i] = f.Summary
	}
	v.checkMotion()
	if found := v.where(func(f finding) bool { return f.notFinite }, nil); found != nil {
		v.warn(NotFinite, "Some draws of %s are NaN or infinite, so there is no mean. "+
			"Look for an overflow, or a function outside its domain.", list(found))
	}
	if size.draws < shortChain {
		v.warn(TooShort, "The chains are too short to judge: each has %s. Take at least %d, and better hundreds.",
			phrase.Count(size.draws, "draw"), shortChain)
	} else if len(stuck) < size.chains {
		v.checkAgreement()
		v.checkSampleSizes()
	}
	v.checkTails(t.Acceptances)
	v.checkTransitions()
	v.Acceptances = nil
	return v.Report
}

func (v *verdict) warn(kind advice.Kind, format string, args ...any) {
	v.Warnings = append(v.Warnings, advice.Warnf(kind, format, args...))
}

// where returns the findings that fail a test, with the worst first if badness is given.
func (v *verdict) where(fails func(finding) bool, badness func(finding) float64) (found []finding) {
	for _, f := range v.findings {
		if fails(f) {
			found = append(found, f)
		}
	}
	if badness != nil {
		slices.SortStableFunc(found, func(a, b finding) int { return cmp.Compare(badness(b), badness(a)) })
	}
	return found
}

func (v *verdict) checkMotion() {
	const mend = "Warm up for longer or take a smaller step, and check that the density is finite around the start."
	switch stuck := len(v.Stuck); stuck {
	case 0:
	case v.chains:
		v.warn(Stuck, "Every chain is stuck: none ever moved, so there is no effective sample size and the results mean nothing. "+mend)
	case 1:
		v.warn(Stuck, "Chain %d is stuck: it never moved, so it has no effective sample size and biases the results. "+mend, v.Stuck[0]+1)
	default:
		v.warn(Stuck, "Chains %s are stuck: they never moved, so they have no effective sample size and bias the results. "+mend,
			some(stuck, func(i int) string { return strconv.Itoa(v.Stuck[i] + 1) }))
	}
}

func (v *verdict) checkAgreement() {
	sigmas := distuv.UnitNormal.Quantile(1 - 0.001/float64(len(v.findings)))
	fails := func(a agreement) bool { return a.rhat > 1.01 && !a.onlyShort(v.chains, sigmas) }
	found := v.where(func(f finding) bool { return fails(f.bulk) || fails(f.folded) }, func(f finding) float64 { return f.Rhat })
	if found != nil && v.beyondChance(len(found), (found[0].Rhat*found[0].Rhat-1)/apart) {
		who, mend := "The chains disagree", "Do not trust the results yet: warm up and draw for longer."
		if v.chains == 1 {
			who = "The two halves of the chain disagree"
		}
		if found[0].Rhat > farApart {
			mend = "Do not trust the results. If longer chains do not help, there may be several modes, " +
				"or a parameter that the data do not fix."
		}
		v.warn(HighRhat, "%s about %s: R-hat reaches %.3f, and should be under 1.01. %s", who, list(found), found[0].Rhat, mend)
		return
	}
	strays := func(f finding) float64 { return float64(f.bulk.strays) }
	if found := v.where(func(f finding) bool { return strays(f) > 0 }, strays); found != nil {
		v.warn(Strays, "%s of %d stayed far from the rest in %s, too few for R-hat to show. There may be another mode: "+
			"look at the traces, and warm up for longer.", phrase.Count(found[0].bulk.strays, "chain"), v.chains, list(found))
	}
}

// beyondChance reports whether some names that fail a test, the worst by this factor, are more than bad luck.
// A tenth of the names always are. Fewer must fail by more than the worst of so many estimates would.
func (v *verdict) beyondChance(failed int, factor float64) bool {
	noise := distuv.ChiSquared{K: float64(min(v.halves(), 8) - 1)}
	return 10*failed >= len(v.findings) || factor > noise.Quantile(1-0.5/float64(len(v.findings)))/noise.Quantile(0.95)
}

// onlyShort reports whether R-hat is high just because each chain is short, which many chains make up for.
// Then a chain's second half owes little to its first, and the chains do not drift together. Few chains cannot show that.
func (a agreement) onlyShort(chains int, sigmas float64) bool {
	allowed, noise := max(apart, a.between/4), a.between/math.Sqrt(float64(chains))
	return 2*noise <= allowed && a.lasting < max(allowed, sigmas*noise) &&
		a.drift < max(apart/8, sigmas*sigmas*a.between/float64(2*chains))
}

func (v *verdict) checkSampleSizes() {
	need := enoughDraws * min(v.chains, 4)
	least := func(f finding) float64 { return min(f.ESSBulk, f.ESSTail) }
	found := v.where(func(f finding) bool { return least(f) < float64(need) }, func(f finding) float64 { return -least(f) })
	if found != nil && v.beyondChance(len(found), float64(need)/least(found[0])) {
		times := math.Ceil(1.2 * float64(need) / least(found[0]))
		mend := fmt.Sprintf("The estimates and their errors are rough: take at least %.0f times as many draws.", times)
		if found[0].Rhat > farApart { // The size then counts chains, and does not grow with their length.
			mend = "That follows from the disagreement."
		}
		v.warn(LowESS, "The effective sample size of %s is low: down to %.0f, where %d are needed. %s",
			list(found), math.Floor(least(found[0])), need, mend)
	}
}

func (v *verdict) checkTransitions() {
	share := func(n int64) float64 { return float64(n) / float64(max(v.Count, n, 1)) }
	of := func(n int64) string {
		return fmt.Sprintf("%d of %d transitions (%s%%)", n, v.Count, strconv.FormatFloat(100*share(n), 'g', 3, 64))
	}
	if share(v.Saturated) >= someAtLimit {
		v.warn(DepthLimit, "%s stopped at the depth limit, which wastes time but adds no bias. "+
			"Raise %v, or rescale or decorrelate the parameters.", of(v.Saturated), advice.Option("MaxDepth"))
	}
	low, lowest := 0, lowBFMI
	for _, bfmi := range v.BFMI {
		if bfmi < lowBFMI {
			low++
			lowest = min(lowest, bfmi)
		}
	}
	if low > 0 && 4*low >= len(v.BFMI) { // among many chains a few are low by chance
		v.warn(LowBFMI, "The energy changes too slowly in %d of %s (BFMI down to %.2f, and should be over %g), so the tails may be "+
			"missed. Reparameterise: funnels and heavy tails are the usual causes.", low, phrase.Count(len(v.BFMI), "chain"), lowest, lowBFMI)
	}
	higher := advice.Option("Acceptance").To(0.95)
	if diverged := share(v.Divergent); diverged >= manyDiverged {
		v.warn(Divergent, "%s were divergent: the sampler cannot enter part of the posterior, so the results may be biased. "+
			"Raise the target acceptance (%v or more), or reparameterise: write a hierarchy in non-centred form.", of(v.Divergent), higher)
	} else if diverged > 0 && v.Warnings != nil {
		v.warn(Divergent, "%s were divergent, which may be a sign of the same trouble: a funnel, or a sharp edge.", of(v.Divergent))
	} else if diverged >= fewDiverged {
		v.warn(Divergent, "%s were divergent. So few may not matter, but check that the results hold with %v.", of(v.Divergent), higher)
	}
}

func list(found []finding) string {
	return some(len(found), func(i int) string { return found[i].Name })
}

// some names up to four things, or three and how many more there are.
func some(n int, name func(int) string) string {
	var words []string
	for i := range min(n, 4) {
		words = append(words, name(i))
	}
	if n > 4 {
		words[3] = fmt.Sprintf("%d more", n-3)
	}
	return english.WordSeries(words, "and")
}
