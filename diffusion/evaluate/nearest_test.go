package evaluate

import (
	"math"
	"slices"
	"testing"

	"github.com/mote/mote/datasets"
)

func TestNearestMatchesBruteForce(t *testing.T) {
	for _, counts := range [][2]int{{1, 1}, {3, 2100}, {1027, 40}} {
		images, training := gaussian(counts[0], 0.7, 1), gaussian(counts[1], 0.7, 2)
		found := must(Nearest(t.Context(), open(t), images, training, nil))
		for i, image := range slices.Collect(slices.Chunk(images.Pixels, 16)) {
			var distances []float64
			for other := range slices.Chunk(training.Pixels, 16) {
				var sum float64
				for j, b := range other {
					sum += square(float64(b) - float64(image[j]))
				}
				distances = append(distances, math.Sqrt(sum/16)/255)
			}
			sorted := append(slices.Compact(slices.Sorted(slices.Values(distances))), math.Inf(1))
			if want := (Neighbour{slices.Index(distances, sorted[0]), sorted[0], sorted[1]}); found[i] != want {
				t.Fatalf("image %d of %v has %v, want %v", i, counts, found[i], want)
			}
		}
	}
}

func TestCopiesAreFoundAmongRepeats(t *testing.T) {
	digits := datasets.Digits()
	training, images := must(digits.Subset(append(span(0, 500), 7))), must(digits.Subset([]int{7, 123, 600, 601}))
	for i := 0; i < 2*images.ImageSize(); i += 3 {
		images.Pixels[i] ^= 7
	}
	for i, n := range must(Nearest(t.Context(), open(t), images, training, nil)) {
		if n.IsCopy() != (i < 2) || i < 2 && n.Index != []int{7, 123}[i] {
			t.Errorf("image %d has %+v", i, n)
		}
	}
	_, err := Nearest(t.Context(), open(t), gaussian(1, 1, 1), training, nil)
	wantError(t, err, "must be 28×28×1")
}

func TestMatchingFollowsTheClasses(t *testing.T) {
	images := gaussian(10, 1, 1)
	images.Labels, images.Classes = []int{0, 0, 0, 0, 0, 0, 0, 1, 1, 2}, 4
	for _, c := range []struct {
		classes     []int
		least, most int
		want        []int
		matched     bool
	}{
		{[]int{0, 1}, 2, 10, []int{0, 1, 0, 1, 0}, true},
		{[]int{0, 1}, 7, 10, []int{0, 1, 0, 1, 0, 0, 0}, false},
		{[]int{1, 0}, 3, 3, []int{1, 0, 1}, true},
		{[]int{1}, 5, 5, []int{1, 1}, true},
		{[]int{3}, 5, 5, nil, true},
	} {
		picks, matched := Matching(images, c.classes, c.least, c.most, 0)
		var got []int
		for _, i := range picks {
			got = append(got, images.Labels[i])
		}
		if slices.Sort(picks); !slices.Equal(got, c.want) || matched != c.matched || len(slices.Compact(picks)) != len(got) {
			t.Errorf("%+v gives the classes %v and %v", c, got, matched)
		}
	}
}
