//go:build gpu

package cuda

import (
	"flag"
	"fmt"
	"testing"

	"github.com/mote/mote/internal/checkup"
	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/kernels"
)

var everything = flag.Bool("all", false, "run every case on every card, and not a share of them")

// model is a card that the stand-in can be. A real card ignores it.
type model struct {
	name                     string
	architecture, processors int
}

var (
	h100   = model{"H100", 90, 132}
	a100   = model{"A100", 80, 108}
	t4     = model{"T4", 75, 40}
	models = []model{h100, a100, t4}
)

func (m model) become(t *testing.T) {
	t.Setenv("STAND_IN_ARCH", fmt.Sprint(m.architecture))
	t.Setenv("STAND_IN_PROCESSORS", fmt.Sprint(m.processors))
}

// variant is a card in a precision. Each has matrix products of its own.
type variant struct {
	model
	precision kernels.Precision
}

var variants = []variant{
	{h100, kernels.TF32}, {h100, kernels.BF16}, {t4, kernels.Float32},
	{a100, kernels.TF32}, {a100, kernels.BF16}, {h100, kernels.Float32}, {a100, kernels.Float32},
}

// wantedVariants returns one variant for each precision, or all of them if every case is wanted.
func wantedVariants() []variant {
	if *everything {
		return variants
	}
	return variants[:3]
}

func (v variant) String() string { return fmt.Sprint(v.name, " ", v.precision) }

func (v variant) options() Options {
	return Options{Float32: v.precision == kernels.Float32, BF16: v.precision == kernels.BF16, Unchecked: true}
}

// pass runs some families on all cores.
func pass(t *testing.T, options Options, families ...checkup.Family) {
	t.Helper()
	suite := checkup.Suite{Open: func() (kernels.Device, error) { return New(options) }, Families: families}
	for _, outcome := range checkup.Run(t.Context(), suite) {
		if outcome.Passed == 0 || len(outcome.Failures) > 0 {
			t.Error(outcome)
		}
	}
}

// share returns one in n of some things, or all of them if every case is wanted.
func share[T any](all []T, n, first int) (some []T) {
	for i, thing := range all {
		if *everything || i%n == first {
			some = append(some, thing)
		}
	}
	return some
}

// Each variant takes a share of the table's products, and one card has the other cases. The sample of a first use gives each its largest tiles.
func TestConformance(t *testing.T) {
	for i, v := range wantedVariants() {
		t.Run(v.String(), func(t *testing.T) {
			v.become(t)
			cases := conformance.Table()
			if !*everything {
				cases = conformance.Products(cases, len(variants), i)
				if v.model == h100 {
					cases = append(cases, conformance.Others(conformance.Table(), v.precision)...)
				}
			}
			pass(t, v.options(), checkup.Networks(v.precision, cases, nil))
			options := v.options()
			options.Unchecked = false
			check(t, openChecked(t, options).verifyNetworks())
		})
	}
}

// Only these sizes take the tiles, and the parts of long sums, that a card chooses for real networks.
func TestLargeLayers(t *testing.T) {
	if !*everything {
		t.Skip("make test-gpu-all runs it")
	}
	for _, v := range variants {
		t.Run(v.String(), func(t *testing.T) {
			v.become(t)
			pass(t, v.options(), checkup.Networks(v.precision, nil, conformance.Large()))
		})
	}
}

func TestLanes(t *testing.T) {
	cases := conformance.LaneTable()
	if *everything {
		for seed := range 2 * len(cases) {
			cases = append(cases, conformance.LaneCase{Seed: 1000 + seed})
		}
	}
	for i, m := range models {
		t.Run(m.name, func(t *testing.T) {
			m.become(t)
			pass(t, Options{Unchecked: true}, checkup.LanePrograms(share(cases, len(models), i)))
		})
	}
}

// The check at first use is on, and must raise no false alarm.
func TestFiltersAndSamplers(t *testing.T) {
	for _, m := range share(models, len(models), 0) {
		for _, family := range checkup.Algorithms() {
			t.Run(family.Name+" on "+m.name, func(t *testing.T) {
				m.become(t)
				pass(t, Options{}, family)
			})
		}
	}
}
