package evaluate

import (
	"cmp"
	"fmt"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/philox"
)

// Matching picks up to most images at random, to stand beside samples. If both have labels,
// the picks follow the samples' classes in turn, so that a rare class does not count against
// a model that was asked for all equally. A class that runs out ends the picks, unless
// there are still fewer than least: then it is passed over, and matched is false.
func Matching(images *datasets.Images, classes []int, least, most int, seed uint64) (picks []int, matched bool) {
	order := philox.Stream{Seed: seed, Purpose: philox.Picks}.Rand().Perm(images.Count)
	if images.Labels == nil || len(classes) == 0 {
		return order[:min(most, len(order))], true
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

// level maps a byte into [-1, 1], as training does.
func level(b uint8) float32 { return float32(b)/127.5 - 1 }

// alike refuses images that are not of the size of others.
func alike(images, others *datasets.Images) error {
	if err := cmp.Or(images.Check(), others.Check()); err != nil {
		return err
	}
	return hasSize(images, others.Height, others.Width, others.Channels)
}

func hasSize(images *datasets.Images, height, width, channels int) error {
	if images.Height != height || images.Width != width || images.Channels != channels {
		return fmt.Errorf("the images' height, width and channels are %d×%d×%d, and must be %d×%d×%d",
			images.Height, images.Width, images.Channels, height, width, channels)
	}
	return nil
}
