package evaluate

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
)

func TestPicksFollowTheOwnMix(t *testing.T) {
	images := gaussian(102, 1, 1)
	images.Classes, images.Labels = 4, slices.Concat(slices.Repeat([]int{0, 0, 0, 2}, 25), []int{1, 3})
	for n := 1; n <= images.Count; n++ {
		picks, _ := Matching(images, nil, n, n, uint64(n))
		got := countClasses(must(images.Subset(picks)).Labels)
		for class, count := range countClasses(images.Labels) {
			if len(picks) != n || !(math.Abs(float64(got[class])-float64(n*count)/102) < 1) {
				t.Fatalf("%d picks have the classes %v", n, got)
			}
		}
	}
	if Even(images) || !Even(datasets.Digits()) {
		t.Error("rare classes are misjudged")
	}
}

func TestPairedSamplesHaveTheRealImagesMix(t *testing.T) {
	classes, got := slices.Repeat([]int{0, 1, 2}, 10), map[int]int{}
	for _, i := range Paired(classes, []int{0, 0, 0, 0, 2}, 30, 1) {
		got[classes[i]]++
	}
	if !maps.Equal(got, map[int]int{0: 4, 2: 1}) || len(Paired(classes, classes, 7, 1)) != 7 {
		t.Errorf("the picks have the classes %v", got)
	}
}

// A reference of 9 to 1, weighted to equal shares, must measure as one of equal shares does.
func TestWeightsGiveTheReferenceAnotherMix(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	mixture := func(first, second int) *mat.Dense {
		var m mat.Dense
		m.Stack(normals(first, 1, -1, 0.1, random), normals(second, 1, 1, 0.1, random))
		return &m
	}
	labels, skewed, samples := slices.Concat(make([]int, 900), slices.Repeat([]int{1}, 100)), mixture(900, 100), mixture(300, 300)
	weighted := must(must(NewWeightedReference(t.Context(), skewed, MixWeights(labels, []int{0, 1}))).Distances(t.Context(), samples))
	near(t, "the Fréchet distance", weighted.Frechet, 0, 0.001)
	near(t, "the kernel distance", weighted.Kernel, 0, 0.05)
	// Unweighted, the means differ by 0.8 and the deviations by 0.4.
	near(t, "the unweighted distance", between(t, skewed, samples).Frechet, 0.8, 0.03)
}

func TestMirroredCopiesAreFound(t *testing.T) {
	training := must(datasets.Digits().Subset(span(0, 300)))
	images := must(datasets.Digits().Subset([]int{7, 123, 604}))
	images.Format().Mirror(images.Pixels[images.ImageSize():])
	for i, n := range must(NearestOrMirrored(t.Context(), open(t), images, training, nil)) {
		if n.IsCopy() != (i < 2) || i < 2 && n.Index != []int{7, 123}[i] {
			t.Errorf("image %d has %+v", i, n)
		}
	}
}
