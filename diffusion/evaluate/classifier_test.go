package evaluate

import (
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/mote/mote/datasets"
)

// faults are the ways in which samples go wrong.
var faults = map[string]func(*datasets.Images){
	"blurred": func(im *datasets.Images) {
		for _, stride := range []int{1, im.Width, 1, im.Width, 1, im.Width} {
			for i, sharp := stride, slices.Clone(im.Pixels); i < len(sharp)-stride; i++ {
				im.Pixels[i] = uint8((int(sharp[i-stride]) + int(sharp[i]) + int(sharp[i+stride])) / 3)
			}
		}
	},
	"noisy": func(im *datasets.Images) {
		random := rand.New(rand.NewPCG(1, 2))
		for i, b := range im.Pixels {
			im.Pixels[i] = uint8(min(max(float64(b)+60*random.NormFloat64(), 0), 255))
		}
	},
	"one image for each class": func(im *datasets.Images) {
		for i := range im.Pixels {
			im.Pixels[i] = im.Pixels[i%(10*im.ImageSize())]
		}
	},
	"half the classes": func(im *datasets.Images) {
		for ten := range slices.Chunk(im.Pixels, 10*im.ImageSize()) {
			copy(ten, ten[len(ten)/2:])
		}
	},
}

func TestDistancesShowEachFault(t *testing.T) {
	for name, labelled := range map[string]bool{"with labels": true, "without": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			device, digits := open(t), datasets.Digits()
			training := must(digits.Subset(span(0, 200)))
			if !labelled {
				training.Labels, training.Classes = nil, 0
			}
			c := must(TrainClassifier(t.Context(), device, training, nil))
			reference := must(NewReference(t.Context(), must(c.Read(t.Context(), device, must(digits.Subset(span(1000, 2000))))).Features))
			heldOut := must(digits.Subset(span(5000, 5500)))
			reading := must(c.Read(t.Context(), device, heldOut))
			if accuracy, ok := reading.Accuracy(heldOut.Labels); ok != labelled || ok && accuracy < 0.9 {
				t.Errorf("the accuracy is %v, %v", accuracy, ok)
			}
			clean := must(reference.Distances(t.Context(), reading.Features))
			for fault, spoil := range faults {
				spoilt := must(digits.Subset(span(5000, 5500)))
				spoil(spoilt)
				got := must(reference.Distances(t.Context(), must(c.Read(t.Context(), device, spoilt)).Features))
				t.Log(fault, got, clean)
				if !(got.Frechet > 2*clean.Frechet && got.Kernel > 2*max(clean.Kernel, 0)) {
					t.Errorf("%s: got %+v, and real digits %+v", fault, got, clean)
				}
			}
		})
	}
}

func TestClassifierRepeatsAndIsKept(t *testing.T) {
	device := open(t)
	for _, size := range [][3]int{{1, 1, 1}, {4, 4, 1}, {19, 3, 3}} {
		images := gaussian(99, 0.5, 1)
		images.Count, images.Height, images.Width, images.Channels = 3, size[0], size[1], size[2]
		images.Pixels, images.Labels, images.Classes = images.Pixels[:3*images.ImageSize()], []int{0, 1, 0}, 2
		name := must(ClassifierName(t.Context(), images))
		path := filepath.Join(t.TempDir(), "new", name)
		if err := must(TrainClassifier(t.Context(), device, images, nil)).Save(path); err != nil {
			t.Fatal(err)
		}
		kept, again := must(LoadClassifier(path, images)), must(TrainClassifier(t.Context(), device, images, nil))
		if !reflect.DeepEqual(must(kept.Read(t.Context(), device, images)), must(again.Read(t.Context(), device, images))) {
			t.Errorf("at %v, two classifiers differ", size)
		}
		if images.Labels[0] = 1; must(ClassifierName(t.Context(), images)) == name {
			t.Error("other labels give the same name")
		}
	}
}
