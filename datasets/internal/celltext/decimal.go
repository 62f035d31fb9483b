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

const zeros = 0x3030303030303030 // eight, as text

// appendDecimal appends a number that is not whole, and whose size is from 1e-4 to 1e15.
func appendDecimal(text []byte, x float64) []byte {
	const hiddenBit, bias = 1 << 52, 1075
	word := math.Float64bits(x)
	if word%hiddenBit == 0 { // The gap below a power of two is narrower.
		return strconv.AppendFloat(text, x, 'f', -1, 64)
	}
	whole, places := shortest(word%hiddenBit+hiddenBit, int(word>>52&0x7ff)-bias)

	short := (whole - 1e16) >> 63 // 1 for 16 digits, which become 17. A branch would often be mispredicted.
	whole, places = whole*(1+9*short), places+int(short)
	first, middle, last := whole/1e16, eightDigits(whole/1e8%1e8), eightDigits(whole%1e8)
	digits := 17 - bits.LeadingZeros64(last)/8
	if last == 0 {
		digits = 9 - bits.LeadingZeros64(middle)/8
	}

	// The text is only written, since reading back a few bytes of several stores would wait for them all.
	const most = 32
	text = slices.Grow(text, most+1)
	sign, point := int(word>>63), 17-places
	text[:len(text)+1][len(text)] = '-'
	room := (*[most]byte)(text[len(text)+sign : len(text)+sign+most])
	leading := max(1-point, 0) // zeros, which count as digits before the first
	point += leading
	binary.LittleEndian.PutUint64(room[leading+2:], zeros|middle)
	binary.LittleEndian.PutUint64(room[leading+10:], zeros|last)
	head := (first | middle<<8) << (8 * uint(leading) % 64)
	if point >= 8 { // The point is in the second word.
		binary.LittleEndian.PutUint64(room[8:], withPoint(middle>>56|last<<8, point-8))
		binary.LittleEndian.PutUint64(room[:], zeros|head)
	} else {
		binary.LittleEndian.PutUint64(room[:], withPoint(head, point))
	}
	return text[:len(text)+sign+leading+1+digits]
}

// withPoint spells the first seven of eight digits, with a point after some of them.
func withPoint(digits uint64, before int) uint64 {
	place := uint64(1) << (8 * uint(before) % 64)
	return (digits&(place-1) | digits&^(place-1)<<8 | zeros) ^ place*('0'^'.')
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
