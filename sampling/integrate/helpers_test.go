package integrate

import (
	"context"
	"fmt"
	"math"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
	"github.com/mote/mote/sampling/formula"
)

var (
	inf    = math.Inf(1)
	shared = must(cpu.New(cpu.Options{}))
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func open(t testing.TB, o cpu.Options) lanes.Runner {
	device, err := cpu.New(o)
	check(t, err)
	t.Cleanup(func() { check(t, device.Close()) })
	return device
}

func distribution(text string) *dist.Distribution { return new(must(formula.ParseDistribution(text))) }

func between(name string, low, high float64) Variable {
	return Variable{Name: name, Low: low, High: high}
}
func from(name, text string) Variable { return Variable{Name: name, Distribution: distribution(text)} }

func (v Variable) times(n int) Variable {
	v.Len = n
	return v
}

func (v Variable) by(proposal string) Variable {
	v.Proposal = distribution(proposal)
	return v
}

func (p Problem) parse(text string) Function {
	var variables []formula.Variable
	for _, v := range p.Over {
		variables = append(variables, formula.Variable{Name: v.Name, Len: v.Len})
	}
	return must(formula.ParseExpression(text, variables, nil))
}

func problem(integrand string, over ...Variable) Problem {
	p := Problem{Over: over}
	p.Integrand = p.parse(integrand)
	return p
}

func (p Problem) weighedBy(logWeight string, selfNormalise bool) Problem {
	p.LogWeight, p.SelfNormalise = p.parse(logWeight), selfNormalise
	return p
}

func (p Problem) control(text string, integral float64) Problem {
	p.Controls = append(p.Controls, Control{p.parse(text), integral})
	return p
}

func integral(t testing.TB, device lanes.Runner, p Problem, o Options) *Result {
	t.Helper()
	r, err := Run(context.Background(), device, p, o)
	check(t, err)
	return r
}

func (o Options) name() string {
	return strings.TrimSpace(string(o.Method) + " " + string(o.Allocation))
}

// alone makes a test parallel, and gives it one thread, since its runs are too small to share.
func alone(t *testing.T) lanes.Runner {
	t.Parallel()
	return open(t, cpu.Options{Threads: 1})
}

// The tests make thousands of small runs, whose garbage would else be collected every few of them.
func TestMain(m *testing.M) {
	debug.SetGCPercent(400)
	m.Run()
}

// eachMethod runs a test for each, in parallel, on a device of its own.
func eachMethod(t *testing.T, test func(t *testing.T, device lanes.Runner, o Options)) {
	for _, o := range compared {
		t.Run(o.name(), func(t *testing.T) {
			test(t, alone(t), o)
		})
	}
}

// agrees wants the truth within five standard errors, of which one is at most that large.
func agrees(t testing.TB, name string, r *Result, truth, largestError float64) {
	t.Helper()
	if !(math.Abs(r.Estimate-truth) <= 5*r.StandardError && r.StandardError <= largestError) {
		t.Errorf("%s: got %v ± %v, want %v ± %v at most", name, r.Estimate, r.StandardError, truth, largestError)
	}
}

func warns(r *Result, text string) bool {
	return strings.Contains(fmt.Sprint(r.Warnings), text)
}
