package datasets

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// MaxSide is the longest side that images may be resized to.
const MaxSide = 4096

// Format is the size of images. A zero field is left to the data.
type Format struct {
	Height   int `json:"height,omitempty"`
	Width    int `json:"width,omitempty"`
	Channels int `json:"channels,omitempty"`
}

var sizeText = regexp.MustCompile(`^(\d+)(?:\s*[xX×]\s*(\d+))?$`)

// ParseSize reads "64" or, with the width first, "96x64". "" is the zero Format.
func ParseSize(text string) (Format, error) {
	if text == "" {
		return Format{}, nil
	}
	if parts := sizeText.FindStringSubmatch(strings.TrimSpace(text)); parts != nil {
		width, _ := strconv.Atoi(parts[1]) // an overflow gives the largest int
		height, _ := strconv.Atoi(cmp.Or(parts[2], parts[1]))
		if min(width, height) >= 1 && max(width, height) <= MaxSide {
			return Format{Height: height, Width: width}, nil
		}
	}
	return Format{}, fmt.Errorf("%.40q is not a size; give a side such as 64, or a width and height such as 96x64, from 1 to %d", text, MaxSide)
}

func (f Format) String() string {
	colours := map[int]string{1: "grey", 3: "RGB", 4: "RGBA"}[f.Channels]
	return fmt.Sprintf("%d×%d %s", f.Width, f.Height, cmp.Or(colours, fmt.Sprintf("in %d channels", f.Channels)))
}

// Or fills the zero fields from another format.
func (f Format) Or(other Format) Format {
	return Format{cmp.Or(f.Height, other.Height), cmp.Or(f.Width, other.Width), cmp.Or(f.Channels, other.Channels)}
}

// Size returns the number of bytes in one image.
func (f Format) Size() int { return f.Height * f.Width * f.Channels }

// Mirror flips images of this format left to right, in place. Their channels come last.
func (f Format) Mirror(pixels []uint8) {
	for line := range slices.Chunk(pixels, f.Width*f.Channels) {
		slices.Reverse(line)
		for pixel := range slices.Chunk(line, f.Channels) {
			slices.Reverse(pixel)
		}
	}
}
