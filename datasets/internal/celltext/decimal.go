package celltext

// Writing numbers is most of the time of a wide table, so those of ordinary size have a short way, which gives strconv's text.
// It is Schubfach (Giulietti, 2020), in the range where 128 bits make it exact. With x = m·2^e, take the k that puts the gap
// 2^e·10^k between 1 and 10. The numbers that read back as x, times 10^k, are those within half a gap of m·5^k·2^(e+k).
// At most one of them is a multiple of 10, and it has the fewest digits. If none is, the nearest whole number has.

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"
)

var powersOfFive = func() (powers [21]uint64) {
	for k := range powers {
		powers[k] = uint64(math.Pow10(k) / float64(int(1)<<k))
	}
	return powers
}()

// appendDecimal appends a number that is not whole, and whose size is from 1e-4 to 1e15.
func appendDecimal(text []byte, x float64) []byte {
	const hiddenBit, bias, zeros = 1 << 52, 1075, 0x3030303030303030
	word := math.Float64bits(x)
	if word%hiddenBit == 0 { // The gap below a power of two is narrower.
		return strconv.AppendFloat(text, x, 'f', -1, 64)
	}
	whole, places := shortest(word%hiddenBit+hiddenBit, int(word>>52&0x7ff)-bias)

	// The digits end at 24, with zeros before them and room after them for copies of a fixed length.
	var digits [48]byte
	middle, last := eightDigits(whole/1e8%1e8), eightDigits(whole%1e8)
	binary.LittleEndian.PutUint64(digits[0:], zeros|whole/1e16<<56)
	binary.LittleEndian.PutUint64(digits[8:], zeros|middle)
	binary.LittleEndian.PutUint64(digits[16:], zeros|last)
	point, end := 24-places, 24-bits.LeadingZeros64(last)/8
	if last == 0 {
		end = 16 - bits.LeadingZeros64(middle)/8
	}
	start := min(8-int(min(whole/1e16, 1)), point-1) // There are 16 or 17 digits.

	text = slices.Grow(text, len(digits))
	room, sign := text[len(text):len(text)+len(digits)], int(word>>63)
	room[0] = '-'
	*(*[16]byte)(room[sign:]) = [16]byte(digits[start:])
	at := sign + point - start
	room[at] = '.'
	*(*[24]byte)(room[at+1:]) = [24]byte(digits[point:])
	return text[:len(text)+at+1+end-point]
}

// shortest returns the decimal for m·2^e as a whole number, and how many of its digits come after the point.
func shortest(m uint64, e int) (whole uint64, places int) {
	places = -(e * 78913 >> 18) // The factor is log₁₀ 2.
	gap, shift := powersOfFive[places], uint(-e-places)%64
	high, low := bits.Mul64(m, gap)
	whole = high<<((64-shift)%64) | low>>shift

	// These are in units of 2^-shift. The gap is odd, so no multiple of 10 is just half of it away.
	one := uint64(1) << shift
	fraction, tens := low&(one-1), whole/10*10
	below := (whole-tens)*one + fraction
	nearest := whole + (fraction+one/2-1+whole%2)>>shift // A tie goes to the even one.
	if 2*below < gap {
		nearest = tens
	}
	if 2*(10*one-below) < gap {
		nearest = tens + 10
	}
	return nearest, places
}

// eightDigits returns those of n, one to a byte, with the first in the lowest. It halves all the groups at once.
func eightDigits(n uint64) uint64 {
	fours := n/1e4 | n%1e4<<32
	hundreds := fours * 10486 >> 20 & 0x7f0000007f
	pairs := hundreds | (fours-100*hundreds)<<16
	tens := pairs * 103 >> 10 & 0xf000f000f000f
	return tens | (pairs-10*tens)<<8
}
