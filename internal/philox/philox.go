// Package philox is the counter-based generator Philox4x32-10 (Salmon et al., 2011).
// A number depends only on where it is used, so results do not change with the
// batch size or the thread count, and a checkpoint holds no generator state.
package philox

import (
	"math"
	"math/bits"
	"math/rand/v2"
)

// Purpose keeps apart the streams of one seed. Resumed runs rely on the values.
type Purpose uint32

// The uses of randomness.
const (
	Weights Purpose = iota
	Shuffle
	Timesteps
	LabelDropout
	TrainingNoise
	StartNoise
	StepNoise
	Testing
	ChainSteps
	Emissions
	Paths
	Restarts
	Draws
	Scrambles
	Points
	PilotPoints
	ChainStarts
	Transitions
	Proposals
	Filters
	Particles
	Resampling
	BackwardPaths
	Picks
	Lessons
	BoundTimesteps
	BoundNoise
	Dropout
	Flips
	TransformedData
	Interpreted
	Generated
	Approximations
)

// Stream names a sequence of 2³² blocks of four random words.
type Stream struct {
	Seed       uint64
	Purpose    Purpose
	Item, Step uint32
}

// Block returns the i-th block of the stream.
func (s Stream) Block(i uint32) [4]uint32 {
	c0, c1, c2, c3 := s.words(i)
	return [4]uint32{c0, c1, c2, c3}
}

// Uint64 returns the first half of the i-th block.
func (s Stream) Uint64(i uint32) uint64 {
	low, high, _, _ := s.words(i)
	return uint64(low) | uint64(high)<<32
}

// words returns a block in registers, as an array cannot be.
func (s Stream) words(i uint32) (c0, c1, c2, c3 uint32) {
	c0, c1, c2, c3 = i, s.Item, s.Step, uint32(s.Purpose)
	k0, k1 := uint32(s.Seed), uint32(s.Seed>>32)
	for range 10 {
		hi0, lo0 := bits.Mul32(0xD2511F53, c0)
		hi1, lo1 := bits.Mul32(0xCD9E8D57, c2)
		c0, c1, c2, c3 = hi1^c1^k0, lo1, hi0^c3^k1, lo0
		k0, k1 = k0+0x9E3779B9, k1+0xBB67AE85
	}
	return c0, c1, c2, c3
}

// Uniform maps a word into (0, 1), onto values that float32 holds exactly.
func Uniform(word uint32) float64 { return (float64(word>>9) + 0.5) / (1 << 23) }

// Normals fills dst with standard normal numbers, by the Box-Muller transform.
func (s Stream) Normals(dst []float32) {
	for i := 0; i < len(dst); i += 4 {
		words := s.Block(uint32(i / 4))
		var normals [4]float32
		for j := 0; j < 4; j += 2 {
			radius := math.Sqrt(-2 * math.Log(Uniform(words[j])))
			sin, cos := math.Sincos(2 * math.Pi * Uniform(words[j+1]))
			normals[j], normals[j+1] = float32(radius*cos), float32(radius*sin)
		}
		copy(dst[i:], normals[:])
	}
}

// Rand reads the stream in order, one block for each 64 bits.
func (s Stream) Rand() *rand.Rand { return rand.New(&source{stream: s}) }

type source struct {
	stream Stream
	next   uint32
}

func (s *source) Uint64() uint64 {
	s.next++
	return s.stream.Uint64(s.next - 1)
}

// StreamWords is the number of float32 words that hold a Stream in device memory.
const StreamWords = 5

// Encode stores the stream's bits in dst.
func (s Stream) Encode(dst []float32) {
	for i, word := range [StreamWords]uint32{uint32(s.Seed), uint32(s.Seed >> 32), uint32(s.Purpose), s.Item, s.Step} {
		dst[i] = math.Float32frombits(word)
	}
}

// Decode is the inverse of Encode.
func Decode(src []float32) Stream {
	word := func(i int) uint32 { return math.Float32bits(src[i]) }
	return Stream{Seed: uint64(word(0)) | uint64(word(1))<<32, Purpose: Purpose(word(2)), Item: word(3), Step: word(4)}
}
