package evaluate

import (
	"cmp"
	"fmt"

	"github.com/mote/mote/datasets"
)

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
