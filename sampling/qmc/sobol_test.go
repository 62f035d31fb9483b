package qmc

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	_ "github.com/mote/mote/internal/seeded"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

func check(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, o cpu.Options) *cpu.Device {
	device, err := cpu.New(o)
	check(t, err)
	t.Cleanup(func() { check(t, device.Close()) })
	return device
}

func points(t rapid.TB, device lanes.Runner, s Sobol, start, n int) []float64 {
	t.Helper()
	dense, err := s.Points(context.Background(), device, start, n)
	check(t, err)
	if !slices.Equal(dense.Shape(), []int{n, s.Dim}) {
		t.Fatalf("the shape is %v", dense.Shape())
	}
	return dense.Float64s()
}

func TestPublishedPoints(t *testing.T) {
	got := points(t, open(t, cpu.Options{}), Sobol{Dim: 3, Unscrambled: true}, 0, 8)
	for i, want := range []float64{0, 0, 0, 4, 4, 4, 6, 2, 2, 2, 6, 6, 3, 3, 5, 7, 7, 1, 5, 1, 7, 1, 5, 3} {
		if 8*got[i] != want {
			t.Fatalf("got %v", got)
		}
	}
}

func TestAgreesWithSciPy(t *testing.T) {
	text, err := os.ReadFile("testdata/scipy.json")
	check(t, err)
	var cases []struct {
		Dim, Start, N int
		Checksum      uint64
	}
	check(t, json.Unmarshal(text, &cases))
	for _, set := range cpu.InstructionSets() {
		device := open(t, cpu.Options{Instructions: set})
		for _, c := range cases {
			var sum uint64
			for i, x := range points(t, device, Sobol{Dim: c.Dim, Unscrambled: true}, c.Start, c.N) {
				sum += uint64(i+1) * uint64(x*0x1p32)
			}
			if sum != c.Checksum {
				t.Errorf("%s: %+v: got the checksum %d", set, c, sum)
			}
		}
	}
}

// Each coordinate has one point in every interval, and the first two have one in every dyadic box.
func TestScramblingKeepsTheNets(t *testing.T) {
	device := open(t, cpu.Options{})
	rapid.Check(t, func(t *rapid.T) {
		s := Sobol{Dim: rapid.IntRange(2, 40).Draw(t, "dim"), Seed: rapid.Uint64().Draw(t, "seed"), Nested: rapid.Bool().Draw(t, "nested")}
		m := rapid.IntRange(0, 10).Draw(t, "m")
		x := points(t, device, s, rapid.IntRange(0, MaxPoints>>m-1).Draw(t, "block")<<m, 1<<m)
		if !(slices.Min(x) > 0 && slices.Max(x) < 1) {
			t.Fatal("a point is not inside the cube")
		}
		onePerBox := func(j, k, across int) {
			seen := make([]bool, 1<<m)
			for point := range slices.Chunk(x, s.Dim) {
				seen[int(math.Ldexp(point[j], across))<<(m-across)|int(math.Ldexp(point[k], m-across))] = true
			}
			if slices.Contains(seen, false) {
				t.Fatalf("coordinates %d and %d leave a box of width 2^-%d empty", j, k, across)
			}
		}
		for j := range s.Dim {
			onePerBox(j, j, m)
		}
		for across := range m {
			onePerBox(0, 1, across)
		}
	})
}

func TestAPointDependsOnlyOnTheSeedAndItsIndex(t *testing.T) {
	one, many := open(t, cpu.Options{Threads: 1}), open(t, cpu.Options{Threads: 3})
	const dim, total = 21, 3000
	all := points(t, one, Sobol{Dim: dim, Seed: 5}, 0, total)
	rapid.Check(t, func(t *rapid.T) {
		d, start := rapid.IntRange(1, dim).Draw(t, "dim"), rapid.IntRange(0, total-1).Draw(t, "start")
		for i, x := range points(t, many, Sobol{Dim: d, Seed: 5}, start, rapid.IntRange(1, total-start).Draw(t, "n")) {
			if want := all[(start+i/d)*dim+i%d]; x != want {
				t.Fatalf("number %d is %v, want %v", i, x, want)
			}
		}
	})
}

func TestALargeArrayIsWrittenWhole(t *testing.T) {
	device, s := open(t, cpu.Options{}), Sobol{Dim: 9, Seed: 2}
	want := slices.Repeat([]float64{math.NaN()}, 9*70_001)
	check(t, s.Fill(t.Context(), device, want, 5))
	if !slices.Equal(points(t, device, s, 5, 70_001), want) {
		t.Error("Points and Fill differ")
	}
}

// A shift alone would make the points uniform too, but their error would fall only as 1/n.
func TestScramblesAreUniformAndGiveTheRateOfOwen(t *testing.T) {
	device := open(t, cpu.Options{})
	const seeds, n = 400, 1024
	var firsts, seconds, errs []float64
	for seed := range uint64(seeds) {
		x := points(t, device, Sobol{Dim: 2, Seed: seed}, 0, n)
		sum := 0.0
		for point := range slices.Chunk(x, 2) {
			sum += math.Exp(point[1])
		}
		firsts, seconds, errs = append(firsts, x[0]), append(seconds, x[1]), append(errs, math.Abs(sum/n-(math.E-1)))
	}
	if r := stat.Correlation(firsts, seconds, nil); !(math.Abs(r) < 4/math.Sqrt(seeds)) {
		t.Errorf("the coordinates of the first point have the correlation %v", r)
	}
	slices.Sort(firsts)
	for i, x := range firsts {
		if !(math.Abs(x-float64(i)/seeds) < 2/math.Sqrt(seeds)) {
			t.Fatalf("the first point is not uniform: its quantile %d of %d is %v", i, seeds, x)
		}
	}
	if slices.Sort(errs); !(errs[seeds/2] < math.Pow(n, -1.5)) {
		t.Errorf("the median error is %v", errs[seeds/2])
	}
}

// With one point anywhere in each of n intervals, an average is near normal, and that of x has the variance 1/12n³.
func TestNestedScramblesGiveNormalErrors(t *testing.T) {
	device := open(t, cpu.Options{})
	const seeds, n = 500, 4096
	errs := make([]float64, seeds)
	for seed := range errs {
		errs[seed] = (stat.Mean(points(t, device, Sobol{Dim: 1, Seed: uint64(seed), Nested: true}, 0, n), nil) - 0.5) * math.Sqrt(12*n*n*n)
	}
	if sd, kurtosis := stat.StdDev(errs, nil), stat.ExKurtosis(errs, nil); !(math.Abs(sd-1) < 0.12 && math.Abs(kurtosis) < 1) {
		t.Errorf("the errors have %v times the expected spread, and the excess kurtosis %v", sd, kurtosis)
	}
}

func TestRefusals(t *testing.T) {
	device := open(t, cpu.Options{})
	for want, c := range map[string]struct{ dim, start, n int }{
		"dimensions, not 0": {0, 0, 1}, "not 21202": {MaxDim + 1, 0, 1}, "positive": {1, 0, 0}, "index -1": {1, -1, 1},
		"2^51": {1, MaxPoints, 1}, "of memory": {MaxDim, 0, MaxPoints},
	} {
		if _, err := (Sobol{Dim: c.dim}).Points(t.Context(), device, c.start, c.n); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", c, err, want)
		}
	}
	if err := (Sobol{Dim: 2}).Fill(t.Context(), device, make([]float64, 3), 0); err == nil {
		t.Error("half a point was filled")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := (Sobol{Dim: 2}).Points(ctx, device, 0, 8); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after cancelling", err)
	}
}

func BenchmarkPoints(b *testing.B) {
	device, err := cpu.New(cpu.Options{})
	check(b, err)
	for b.Loop() {
		points(b, device, Sobol{Dim: 32}, 0, 1<<20)
	}
}
