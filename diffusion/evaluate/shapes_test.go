package evaluate

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mote/mote/datasets"
)

// figure returns how much of the point (u, v) is covered by a figure that reaches to about ±1.
type figure func(u, v float64) float64

func cover(inside bool) float64 {
	if inside {
		return 1
	}
	return 0
}

func box(u, v float64) float64      { return cover(max(math.Abs(u), math.Abs(v)) < 1) }
func triangle(u, v float64) float64 { return cover(v < 1 && 2*math.Abs(u) < v+1) }
func disc(u, v float64) float64     { return cover(math.Hypot(u, v) < 1) }
func smudge(u, v float64) float64   { return 1 / (1 + math.Exp(8*(math.Hypot(u, v)-1))) }

// painted returns 21×13 pictures whose class is their colour. They take the figures in turn
// and two classes in turn, so with two figures the colour gives the shape away. A third class is rare.
func painted(count int, seed uint64, figures ...figure) *datasets.Images {
	colours := [][3]float64{{220, 50, 40}, {50, 200, 70}, {60, 80, 230}}
	images := &datasets.Images{Count: count, Height: 13, Width: 21, Channels: 3, Classes: len(colours)}
	random := rand.New(rand.NewPCG(seed, 0))
	between := func(low, high float64) float64 { return low + (high-low)*random.Float64() }
	for i := range count {
		class, shape := i%2, figures[i%len(figures)]
		if i%50 == 0 {
			class = 2
		}
		images.Labels = append(images.Labels, class)
		middle, centre, radius, ground := between(5, 7), between(5, 15), between(3, 5), between(10, 70)
		for y := range images.Height {
			for x := range images.Width {
				covered := shape((float64(x)-centre)/radius, (float64(y)-middle)/radius)
				for _, colour := range colours[class] {
					images.Pixels = append(images.Pixels, uint8(ground+covered*(colour-ground)))
				}
			}
		}
	}
	return images
}

func TestBlobsRankBelowShapesWhoseClassIsTheirColour(t *testing.T) {
	for name, figures := range map[string][]figure{"any shape in any colour": {box, triangle, disc}, "a shape for each colour": {disc, box}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			device, training := open(t), painted(200, 1, figures...)
			c := must(TrainClassifier(t.Context(), device, training, nil))
			reference := must(NewReference(t.Context(), must(c.Read(t.Context(), device, training)).Features))
			measure := func(images *datasets.Images) Distances {
				reading := must(c.Read(t.Context(), device, images))
				if accuracy, _ := reading.Accuracy(images.Labels); !(accuracy > 0.9) {
					t.Errorf("the accuracy is %v", accuracy)
				}
				return must(reference.Distances(t.Context(), reading.Features))
			}
			heldOut := measure(painted(150, 2, figures...))
			for kind, blob := range map[string]figure{"sharp": disc, "soft": smudge} {
				got := measure(painted(150, 3, blob))
				t.Log(kind, got, heldOut)
				if !(got.Frechet > 3*heldOut.Frechet && got.Kernel-heldOut.Kernel > 2*math.Hypot(got.KernelError, heldOut.KernelError)) {
					t.Errorf("%s blobs: got %+v, and real images %+v", kind, got, heldOut)
				}
			}
		})
	}
}

func TestClassifiersThatLearntNoShapeAreKeptForGreyClassesAlone(t *testing.T) {
	colour := painted(3, 1, box)
	for images, prefix := range map[*datasets.Images]string{must(datasets.Digits().Subset(span(0, 3))): "1-", colour: "2-", gaussian(3, 0.5, 1): "2-"} {
		if name := must(ClassifierName(t.Context(), images)); !strings.HasPrefix(name, prefix) {
			t.Errorf("the name %s does not start with %s", name, prefix)
		}
	}
}
