package source

import (
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"testing"
	"unsafe"

	"github.com/mote/mote/kernels"
)

type memory struct{ kernels.Buffer }

func (memory) Len() int { return 1 << 30 }

// at returns one of many tensors of 64 words.
func at(i int) kernels.Span { return kernels.Span{Buffer: memory{}, Offset: 64 * i, Len: 64} }

var inBF16OnHopper = Target{Architecture: 90, Processors: 132, SharedBytes: 227 << 10, Precision: kernels.BF16}

func linear(x, weights, y int, transient ...int) kernels.Call {
	k := kernels.Linear{Rows: 8, In: kernels.Joined{8}, Out: 8, NoBias: true}
	return kernels.Call{Kernel: k, In: spans(at(x), kernels.Span{}, at(weights), kernels.Span{}), Out: spans(at(y)), Transient: transient}
}

func adding(addend int, call kernels.Call) kernels.Call {
	call.Addend[0] = at(addend)
	return call
}

func TestOnlyWhatPassesBetweenLayersIsStoredInBF16(t *testing.T) {
	norm := kernels.Call{Kernel: kernels.Norm{Len: 64}, In: spans(at(2)), Out: spans(at(9).Slice(0, 1))}
	half := kernels.Call{Kernel: kernels.SiLU{Len: 32}, In: spans(at(2).Slice(32, 32)), Out: spans(at(9).Slice(0, 32))}
	for name, c := range map[string]struct {
		calls []kernels.Call
		want  []bool // by call, of its output
	}{
		"between layers":          {[]kernels.Call{linear(0, 1, 2, 0), linear(2, 1, 3)}, []bool{true, false}},
		"read by the host":        {[]kernels.Call{linear(0, 1, 2), linear(2, 1, 3)}, []bool{false, false}},
		"read as weights":         {[]kernels.Call{linear(0, 1, 2, 0), linear(0, 2, 3)}, []bool{false, false}},
		"read by no layer":        {[]kernels.Call{linear(0, 1, 2, 0), norm}, []bool{false, false}},
		"read in part":            {[]kernels.Call{linear(0, 1, 2, 0), half}, []bool{false, false}},
		"added to a kept result":  {[]kernels.Call{linear(0, 1, 2, 0), adding(2, linear(0, 1, 2))}, []bool{false, false}},
		"added to a transient":    {[]kernels.Call{linear(0, 1, 2, 0), adding(2, linear(0, 1, 2, 0))}, []bool{true, true}},
		"overwritten before that": {[]kernels.Call{linear(0, 1, 2, 0), linear(0, 1, 2, 0), norm}, []bool{true, false, false}},
	} {
		var got []bool
		for _, call := range inBF16OnHopper.chooseStorage(c.calls) {
			got = append(got, isNarrow(call.Out[0]))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestWeightsArePackedFirstUnlessTheProgramMakesThem(t *testing.T) {
	program := func() []kernels.Call {
		return []kernels.Call{linear(0, 1, 2, 0), linear(2, 3, 4, 0), linear(4, 3, 5), linear(4, 5, 6)}
	}
	calls := program()
	launches, _, err := Lower(inBF16OnHopper, calls)
	if err != nil {
		t.Fatal(err)
	}
	var counts []int
	for _, of := range launches {
		counts = append(counts, len(of))
	}
	// The first call packs the weights of three, and its own input.
	if want := []int{3, 1, 1, 2}; !slices.Equal(counts, want) {
		t.Errorf("the calls have %v launches, not %v", counts, want)
	}
	if !reflect.DeepEqual(calls, program()) {
		t.Error("lowering changed the calls")
	}
}

func TestEqualLaunchesShareOneSource(t *testing.T) {
	launches, _, err := Lower(inBF16OnHopper, []kernels.Call{linear(0, 1, 2), linear(2, 3, 4), linear(4, 5, 6)})
	if err != nil {
		t.Fatal(err)
	}
	if unsafe.StringData(launches[1][0].Source) != unsafe.StringData(launches[2][0].Source) {
		t.Error("each launch has its own copy")
	}
}

func TestASumIntoAHugeTensorCountsItsThreadsIn32Bits(t *testing.T) {
	k := kernels.View{Len: 1 << 28, Axes: []kernels.Axis{{Size: 2, Stride: 1 << 27}, {Size: 32}}, Scatter: true}
	launches, _, err := Lower(inBF16OnHopper, []kernels.Call{{Kernel: k, In: spans(at(0)), Out: spans(at(1).Slice(0, k.Len))}})
	if err != nil {
		t.Fatal(err)
	}
	if l := launches[0][0]; l.Blocks*l.Threads >= 1<<32 {
		t.Errorf("it has %d blocks of %d threads", l.Blocks, l.Threads)
	}
}

func TestDependenciesOrderEveryConflictAndNothingElse(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	launches := make([]Launch, 200)
	anywhere := func() kernels.Span { return at(0).Slice(random.IntN(200), random.IntN(8)) }
	touches := func(l Launch, s kernels.Span) bool {
		return slices.ContainsFunc(l.Args, func(arg kernels.Span) bool { return overlap(arg, s) })
	}
	for i := range launches {
		launches[i] = Launch{Args: spans(anywhere(), anywhere(), anywhere()), Reads: 2}
	}
	follows := make([][200]bool, len(launches))
	for i, direct := range Dependencies(launches) {
		for _, j := range direct {
			follows[i][j] = true
			for k := range j {
				follows[i][k] = follows[i][k] || follows[j][k]
			}
		}
		for j, earlier := range launches[:i] {
			conflict := touches(earlier, launches[i].Args[2]) || touches(launches[i], earlier.Args[2])
			if conflict && !follows[i][j] || !conflict && slices.Contains(direct, j) {
				t.Fatalf("launch %d waits for %v, and its conflict with %d is %v", i, direct, j, conflict)
			}
		}
	}
}

func TestLinearLayersOfOneInputShareAProduct(t *testing.T) {
	for name, c := range map[string]struct {
		calls []kernels.Call
		want  int // products
	}{
		"q, k and v":            {[]kernels.Call{linear(0, 1, 4), linear(0, 2, 5), linear(0, 3, 6)}, 1},
		"and a fourth":          {[]kernels.Call{linear(0, 1, 4), linear(0, 2, 5), linear(0, 3, 6), linear(0, 3, 7)}, 2},
		"two inputs":            {[]kernels.Call{linear(7, 1, 4), linear(0, 2, 5), linear(0, 3, 6)}, 2},
		"one makes the weights": {[]kernels.Call{linear(0, 1, 4), linear(0, 2, 5), linear(0, 4, 6)}, 2},
		"one overwrites them":   {[]kernels.Call{linear(0, 1, 4), linear(0, 2, 1)}, 2},
		"one has an addend":     {[]kernels.Call{linear(0, 1, 4), adding(3, linear(0, 2, 5))}, 2},
		"of two types":          {[]kernels.Call{linear(0, 1, 4, 0), linear(0, 2, 5)}, 2},
	} {
		launches, _, err := Lower(inBF16OnHopper, c.calls)
		products := slices.DeleteFunc(slices.Concat(launches...), func(l Launch) bool { return l.Name == "mote_pack" })
		if err != nil || len(products) != c.want {
			t.Errorf("%s: %d products, and the error %v", name, len(products), err)
		}
	}
}

// NVRTC miscompiles a plain loop of one turn: see STRIDE in common.cuh. Only a run tells the turns of these.
func TestHeadersHaveNoPlainCountedLoop(t *testing.T) {
	allowed := regexp.MustCompile(`#define STRIDE|turn < until|arrived\(`)
	for _, loop := range regexp.MustCompile(`.*\b(for|while) ?\(.*`).FindAllString(Headers(), -1) {
		if !allowed.MatchString(loop) {
			t.Error(loop)
		}
	}
}
