package decode

import (
	"encoding/binary"
	"fmt"
	"image"
	"math/bits"
)

// Cameras and scanners store 8, 10, 12 or 14 bits in the low end of a 16-bit sample, and
// the file does not say so. The brightest level does.

// DeepForm is the [Info.Form] of a picture with FullBits in each sample.
const (
	DeepForm  = "16-bit"
	leastBits = 8
	FullBits  = 16
)

// deepSamples is the big-endian values of a 16-bit picture.
type deepSamples struct {
	data     []uint8
	channels int // 1, or 4 with alpha last
}

// samplesOf returns no data for a picture of fewer bits.
func samplesOf(picture image.Image) deepSamples {
	switch p := picture.(type) {
	case *image.Gray16:
		return deepSamples{p.Pix, 1}
	case *image.RGBA64:
		return deepSamples{p.Pix, 4}
	case *image.NRGBA64:
		return deepSamples{p.Pix, 4}
	}
	return deepSamples{}
}

func (s deepSamples) at(i int) uint32 { return uint32(binary.BigEndian.Uint16(s.data[2*i:])) }

func (s deepSamples) isAlpha(i int) bool { return s.channels == 4 && i%4 == 3 }

// highest returns the highest level of any colour, and of alpha.
func (s deepSamples) highest() (colour, alpha uint32) {
	for i := range len(s.data) / 2 {
		if s.isAlpha(i) {
			alpha = max(alpha, s.at(i))
		} else {
			colour = max(colour, s.at(i))
		}
	}
	return colour, alpha
}

// BitsOf returns the least of 8, 10, 12, 14 and 16 bits that holds a 16-bit picture's colours.
func BitsOf(picture image.Image) int {
	colour, _ := samplesOf(picture).highest()
	needed := bits.Len32(colour)
	return max(needed+needed%2, leastBits)
}

// ScaleLevels scales a 16-bit picture so that the top level of that many bits is white.
// Alpha is scaled too, unless it has more bits than the colours.
func ScaleLevels(picture image.Image, depth int) {
	s := samplesOf(picture)
	if s.data == nil || depth >= FullBits {
		return
	}
	top := uint32(1)<<depth - 1
	_, alpha := s.highest()
	for i := range len(s.data) / 2 {
		if !s.isAlpha(i) || alpha <= top {
			binary.BigEndian.PutUint16(s.data[2*i:], uint16((s.at(i)*white+top/2)/top))
		}
	}
}

// CheckBits refuses a depth that is neither 0 nor possible.
func CheckBits(depth int) error {
	if depth != 0 && (depth < leastBits || depth > FullBits) {
		return fmt.Errorf("a 16-bit picture holds levels of %d to %d bits, not %d", leastBits, FullBits, depth)
	}
	return nil
}

// IsDeep reports whether levels of that many bits need more than a byte.
func IsDeep(depth int) bool { return depth > leastBits }

// DeepFloats fills dst with 16-bit levels whose channels come last, as [C,H,W] in [-1, 1].
func DeepFloats(dst []float32, channels int, level func(at int) uint16) {
	area := len(dst) / channels
	for at := range dst {
		dst[at%channels*area+at/channels] = float32(level(at))/(white/2.0) - 1
	}
}
