package lanes_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

// inEachLayout calls f with a builder of each kind.
func inEachLayout(f func(b *lanes.Builder)) {
	for _, unroll := range []int{1, 16, 1000} {
		for _, wide := range []bool{false, true} {
			b := lanes.NewBuilderIn(1, lanes.Layout{Unroll: unroll, Wide: wide})
			f(b)
		}
	}
}

func TestRandomNumbersArePhilox(t *testing.T) {
	const n = 44
	stream := philox.Stream{Seed: 0xfedcba9876543210, Purpose: philox.Testing, Item: 1<<32 - 1, Step: 77}
	half := func(block, which int) (uniform, forRadius, turns float64) {
		words := stream.Block(uint32(block))
		low, high := words[2*which], words[2*which+1]
		cell := func(fine uint32) float64 { return (float64(uint64(high)<<20|uint64(fine)) + 0.5) / (1 << 52) }
		return cell(low >> 12), cell(low % (1 << 20)), (float64(low)+0.5)/(1<<32) - 0.25
	}
	inEachLayout(func(b *lanes.Builder) {
		key := b.Read(0, 1, 2)
		for slot, draw := range []func(*lanes.Random, int) lanes.Array{(*lanes.Random).Uniforms, (*lanes.Random).Normals} {
			b.Write(1+slot, draw(b.NewRandom(stream.Seed, uint32(stream.Purpose), key.Get(lanes.I(0)), key.Get(lanes.I(1))), n))
		}
		s := cpu.NewStepper(b.Finish())
		s.Rows[0][0], s.Rows[0][1] = float64(stream.Item), float64(stream.Step)
		s.Step()
		for i := range n {
			uniform, _, _ := half(i%(n/2), i/(n/2))
			_, u, turns := half(i%(n/4), i/(n/2))
			normal := math.Sqrt(-2*math.Log(u)) * math.Cos(2*math.Pi*(turns-float64(i/(n/4)%2)/4))
			if s.Rows[1][i] != uniform || !(math.Abs(s.Rows[2][i]-normal) < 1e-14) {
				t.Fatalf("draw %d is %v and %v, want %v and %v", i, s.Rows[1][i], s.Rows[2][i], uniform, normal)
			}
		}
	})
}

func TestEveryDrawIsItsOwn(t *testing.T) {
	inEachLayout(func(b *lanes.Builder) {
		r := b.NewRandom(1, 0, b.Read(0, 1, 1).Get(lanes.I(0)), b.Const(0))
		draws := b.NewArray(8, 21)
		draws.Row(lanes.I(0)).Fill(r.Uniforms(21).At)
		draws.Row(lanes.I(1)).Fill(r.Normals(21).At)
		draws.View(lanes.I(2), lanes.I(0), 3, 21).Fill(func(_, _ lanes.Index) lanes.Value { return r.Uniform() })
		draws.View(lanes.I(5), lanes.I(0), 3, 21).Fill(func(_, _ lanes.Index) lanes.Value { return r.Normal() })
		b.Write(1, draws)
		s := cpu.NewStepper(b.Finish())
		s.Step()
		if n := len(slices.Compact(slices.Sorted(slices.Values(s.Rows[1])))); n != 8*21 {
			t.Errorf("only %d draws differ", n)
		}
	})
}

// The four numbers of a block must be normal, in the tails too, and independent of each other.
func TestNormalsHaveTheirMomentsTailsAndIndependence(t *testing.T) {
	const blocks, cells, far = 1 << 20, 8, 4.0
	s := cpu.NewStepper(lanes.Compile(lanes.Step{Record: func(b *lanes.Builder) {
		b.Write(1, b.NewRandom(5, 0, b.Read(0, 1, 1).Get(lanes.I(0)), b.Const(0)).Normals(4))
	}}, 1))
	var edges []float64
	for i := range cells - 1 {
		edges = append(edges, distuv.UnitNormal.Quantile(float64(i+1)/cells))
	}
	var sums [5]float64 // of the first four powers, and of the draws beyond far
	joint := make([]float64, cells*cells*cells*cells)
	for block := range blocks {
		s.Rows[0][0] = float64(block)
		s.Step()
		cell := 0
		for _, x := range s.Rows[1] {
			place, _ := slices.BinarySearch(edges, x)
			cell = cell*cells + place
			sums[0], sums[1], sums[2], sums[3] = sums[0]+x, sums[1]+x*x, sums[2]+x*x*x, sums[3]+x*x*x*x
			if math.Abs(x) > far {
				sums[4]++
			}
		}
		joint[cell]++
	}
	tail := 2 * distuv.UnitNormal.Survival(far)
	for i, want := range []struct{ mean, variance float64 }{{0, 1}, {1, 2}, {0, 15}, {3, 96}, {tail, tail}} {
		if z := (sums[i] - 4*blocks*want.mean) / math.Sqrt(4*blocks*want.variance); !(math.Abs(z) < 4) {
			t.Errorf("statistic %d is off by %.1f standard errors", i, z)
		}
	}
	chiSquare, expected := 0.0, blocks/float64(len(joint))
	for _, count := range joint {
		chiSquare += (count - expected) * (count - expected) / expected
	}
	if p := (distuv.ChiSquared{K: float64(len(joint) - 1)}).Survival(chiSquare); !(p > 1e-4 && p < 1-1e-4) {
		t.Errorf("the joint distribution has p = %v", p)
	}
}
