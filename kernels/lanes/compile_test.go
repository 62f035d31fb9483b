package lanes_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/mote/mote/internal/seeded"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

// iteration multiplies a state by a matrix.
func iteration(n int, matrix *[]float64, recordings *int) lanes.Step {
	return lanes.Step{Key: n, Record: func(b *lanes.Builder) {
		*recordings++
		x := b.State(1, n, lanes.Filled(n, 1))
		x.Fill(b.Product(x, b.Param(n, n, func(int) []float64 { return *matrix })).At)
	}}
}

func TestOnlyAFewLargeLanesRunWide(t *testing.T) {
	for _, c := range []struct {
		size, lanes int
		wide        bool
	}{{3, 1, false}, {64, 1, true}, {64, 4, true}, {64, 16, false}, {64, 1000, false}} {
		matrix := slices.Repeat([]float64{0.5}, c.size*c.size)
		if p := lanes.Compile(iteration(c.size, &matrix, new(int)), c.lanes); p.Err() != nil || p.Wide != c.wide {
			t.Errorf("%+v: wide is %v, with the error %v", c, p.Wide, p.Err())
		}
	}
}

func TestACacheRecordsAgainOnlyWhenAFoldedNumberChanges(t *testing.T) {
	var cache lanes.Cache
	var matrix []float64
	var recordings int
	step := iteration(2, &matrix, &recordings)
	for _, c := range []struct {
		matrix, want []float64
		records      bool
	}{
		{[]float64{2, 0, 3, 4}, []float64{5, 4}, true},
		{[]float64{5, 0, 6, 7}, []float64{11, 7}, false},
		{[]float64{5, 2, 6, 7}, []float64{11, 9}, true},
	} {
		matrix, recordings = c.matrix, 0
		cache.Refresh()
		stepper, got := cpu.NewStepper(cache.Compile(step, 1)), make([]float64, 2)
		stepper.Step()
		stepper.State(got)
		if !slices.Equal(got, c.want) || recordings > 0 != c.records {
			t.Errorf("%v gave %v after %d recordings", c.matrix, got, recordings)
		}
	}
}

func TestAStepThatChangesAGoVariableIsRightOrAnError(t *testing.T) {
	for _, n := range []int{3, 16, 200} {
		for _, count := range []int{1, lanes.Many} {
			p := lanes.Compile(lanes.Step{Record: func(b *lanes.Builder) {
				x, weight := b.Read(0, 1, n), 0.0
				b.Write(1, b.Vector(n, func(j lanes.Index) lanes.Value {
					weight++
					return b.Add(x.Get(j), b.Const(weight))
				}))
			}}, count)
			last := step(cpu.NewStepper(p), nil)[1][n-1]
			if refused := p.Err() != nil && strings.Contains(p.Err().Error(), "Go variables"); last != float64(n) && (n <= 16 || !refused) {
				t.Errorf("%d turns on %d lanes gave %v, with the error %v", n, count, last, p.Err())
			}
		}
	}
}

func TestATeamHasRoomForItsItems(t *testing.T) {
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = device.Close() }()
	for _, items := range []int{1, 33, 1000, 8192, 1 << 22} {
		size, each := lanes.TeamLayout(device, lanes.TeamWork{Teams: 1, Items: items, Words: 3, MinLanes: 32, Unit: 4})
		if size%lanes.TeamUnit != 0 || each%4 != 0 || size*each < items || size*(each-4) >= items || size < min(32, items/4) {
			t.Errorf("%d items have %d lanes of %d", items, size, each)
		}
	}
}

// gpuOf is a device that only says how many lanes it holds.
type gpuOf struct {
	lanes.Runner
	lanes int
}

func (g gpuOf) Capacity() lanes.Capacity { return lanes.Capacity{Lanes: g.lanes} }

func TestATeamFitsOnAGPU(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		device := gpuOf{lanes: 512 * rapid.IntRange(1, 150).Draw(t, "processors")}
		w := lanes.TeamWork{
			Teams: rapid.IntRange(1, 1024).Draw(t, "teams"), Items: rapid.IntRange(1, 1<<30).Draw(t, "items"),
			Words: rapid.IntRange(1, 256).Draw(t, "words"), MinLanes: 32, Unit: 4,
		}
		size, each := lanes.TeamLayout(device, w)
		if size%lanes.TeamUnit != 0 || each%4 != 0 || size*each < w.Items || size > device.lanes || size < min(32, w.Items/4) {
			t.Errorf("they have %d lanes of %d", size, each)
		}
	})
}
