package formula

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/mote/mote/datasets"
)

func TestDataHidesAConstant(t *testing.T) {
	for _, name := range []string{"pi", "π", "inf", "Inf", "infinity", "`pi`"} {
		plain := strings.Trim(name, "`")
		data := datasets.Variables{plain: vector(2, 5)}
		f := must(Parse("m.mote", "param b; target += b * "+name+" + pi()"))
		if !slices.Equal(f.Needs(), []string{plain}) || len(f.Required()) > 0 {
			t.Errorf("%s: the formula needs %q and requires %q", name, f.Needs(), f.Required())
		}
		m := must(f.Bind(data))
		if got := evaluator(m, layouts[0])([]float64{3}).density; !near(got, 21+2*math.Pi, 1e-15) || (len(m.Warnings()) == 1) != (name == plain) {
			t.Errorf("%s: got %v, with the warnings %q", name, got, m.Warnings())
		}
		if got := must(ParseExpression("sum("+name+")", nil, data)).root.Values[0]; got != 7 {
			t.Errorf("%s: an expression gave %v", name, got)
		}
	}
}

func TestAStepsConstantMustNotBeAColumn(t *testing.T) {
	const start = "param r < inf; r ~ normal(0, 1); state x; x[1] ~ normal(0, 1); x[t] ~ normal(r * x[t-1], 1); "
	for rest, ambiguous := range map[string]bool{
		"y[t] ~ normal(x[t] + pi, 1)":             true,
		"c = 2 * inf; y[t] ~ normal(x[t] / c, 1)": true,
		"y[t] ~ normal(x[t] + pi[t] * pi(), 1)":   false,
		"pi = 3; y[t] ~ normal(x[t] + pi, 1)":     false,
	} {
		f := must(Parse("m.mote", start+rest))
		if err := f.CheckHeader([]string{"y", "pi", "inf"}); (err != nil) != ambiguous || f.CheckHeader([]string{"y"}) != nil {
			t.Errorf("%s: got %v", rest, err)
		}
	}
}

func TestRoundedChancesAreAccepted(t *testing.T) {
	got := evaluator(must(bindText("param a; target += a; 2 ~ categorical([0.333, 0.333, 0.333])", nil)), layouts[0])([]float64{0}).density
	if !near(got, -math.Log(3), 1e-15) {
		t.Errorf("got %v", got)
	}
}
