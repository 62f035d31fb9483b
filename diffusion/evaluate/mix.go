package evaluate

import (
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/philox"
)

// A distance between two sets grows with any difference in their mixes of classes, which says
// nothing of the images' quality. The functions here keep the mixes alike.

// fewestInClass is the size below which a class may have no held-out image, since one in 20 is.
const fewestInClass = 20

// Even reports whether no class is rare, with under 20 images or half of an equal share. If one
// is, samples should follow the images' own mix: equal shares would let a few images decide a score.
func Even(images *datasets.Images) bool {
	counts := countClasses(images.Labels)
	for class := range images.Classes {
		if counts[class] < fewestInClass || 2*counts[class]*images.Classes < images.Count {
			return false
		}
	}
	return true
}

// Matching picks up to most images at random, to stand beside samples. If both have labels,
// the picks follow the samples' classes in turn. A class that runs out ends the picks, unless
// there are still fewer than least: then it is passed over, and matched is false.
// Without the samples' classes, the picks follow the images' own mix.
func Matching(images *datasets.Images, classes []int, least, most int, seed uint64) (picks []int, matched bool) {
	order := philox.Stream{Seed: seed, Purpose: philox.Picks}.Rand().Perm(images.Count)
	switch {
	case images.Labels == nil || len(classes) == 0 && most >= len(order):
		return order[:min(most, len(order))], true
	case len(classes) == 0:
		return stratified(order, images.Labels, most), true
	}
	pools := map[int][]int{}
	for _, i := range order {
		pools[images.Labels[i]] = append(pools[images.Labels[i]], i)
	}
	matched = true
	for turn, misses := 0, 0; len(picks) < most && misses < len(classes); turn++ {
		class := classes[turn%len(classes)]
		switch pool := pools[class]; {
		case len(pool) > 0:
			picks, pools[class] = append(picks, pool[0]), pool[1:]
			matched, misses = matched && misses == 0, 0
		case len(picks) >= least:
			return picks, matched
		default:
			misses++
		}
	}
	return picks, matched
}

// Paired picks up to most samples at random, and no more of a class than there are real images of it.
// [Matching] can then give each a real image of its own class.
func Paired(classes, realLabels []int, most int, seed uint64) (picks []int) {
	left := countClasses(realLabels)
	order := philox.Stream{Seed: seed, Purpose: philox.Picks}.Rand().Perm(len(classes))
	for _, i := range order {
		if left[classes[i]] > 0 && len(picks) < most {
			left[classes[i]]--
			picks = append(picks, i)
		}
	}
	return picks
}

// stratified lines images up by class and takes n at equal steps, so that each class gets
// its share to within one. The picks keep their order.
func stratified(order, labels []int, n int) []int {
	byClass, picked := slices.Clone(order), map[int]bool{}
	slices.SortStableFunc(byClass, func(a, b int) int { return labels[a] - labels[b] })
	for k := range n {
		picked[byClass[(2*k+1)*len(order)/(2*n)]] = true
	}
	return slices.DeleteFunc(order, func(i int) bool { return !picked[i] })
}

// MixWeights returns a weight for each label, under which they have the mix of classes.
// It is nil, for equal weights, if either list is empty.
func MixWeights(labels, classes []int) []float64 {
	if len(labels) == 0 || len(classes) == 0 {
		return nil
	}
	have, want, weights := countClasses(labels), countClasses(classes), make([]float64, len(labels))
	for i, label := range labels {
		weights[i] = float64(want[label]) / float64(have[label])
	}
	return weights
}

func countClasses(labels []int) map[int]int {
	counts := map[int]int{}
	for _, label := range labels {
		counts[label]++
	}
	return counts
}
