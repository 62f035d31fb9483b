package diagnose

import (
	"math"
	"math/bits"
)

// allLags returns the sums of products at every lag of the series of length n in x. Two series make one
// complex transform, and the power spectra are summed, so that one more transform serves them all.
func allLags(t team, x []float64, n int) []float64 {
	f, count := newFourier(2*n), len(x)/n
	t.parts = max(1, min(t.parts, count/16)) // each needs 64 bytes or more for a draw of one series
	power := t.total((count+1)/2, f.size, func(power []float64, first, end int) {
		z := make([]complex128, f.size)
		for pair := first; pair < end; pair++ {
			clear(z[n:])
			for i, re := range x[2*pair*n:][:n] {
				z[i] = complex(re, 0)
			}
			for i, im := range x[(2*pair+1)*n : min(count, 2*pair+2)*n] {
				z[i] = complex(real(z[i]), im)
			}
			f.transform(z)
			for i, c := range z {
				power[i] += real(c)*real(c) + imag(c)*imag(c)
			}
		}
	})
	z, sums := make([]complex128, f.size), power[:n]
	for i := range z {
		z[i] = complex(power[f.reversed(i)], 0)
	}
	f.transform(z)
	for lag := range sums {
		sums[lag] = real(z[f.reversed(lag)]) / float64(f.size)
	}
	return sums
}

// fourier is a discrete Fourier transform that leaves its result in bit-reversed order,
// which a sum of power spectra does not mind. That and pairing make it four times as fast as gonum's.
type fourier struct {
	size  int
	roots []complex128 // the first quarter of those of unity for the size, then for a quarter of it, and so on
}

func newFourier(least int) fourier {
	f := fourier{size: 1 << bits.Len(uint(least-1))}
	for span := f.size; span > 4; span /= 4 {
		for i := range span / 4 {
			sin, cos := math.Sincos(-2 * math.Pi * float64(i) / float64(span))
			f.roots = append(f.roots, complex(cos, sin))
		}
	}
	return f
}

func (f fourier) reversed(i int) uint {
	return bits.Reverse(uint(i)) >> (bits.LeadingZeros(uint(f.size)) + 1)
}

// transform decimates in frequency, two halvings at a time.
func (f fourier) transform(z []complex128) {
	span, roots := f.size, f.roots
	for ; span > 4; span, roots = span/4, roots[span/4:] {
		q := span / 4
		for at := 0; at < len(z); at += span {
			a, b, c, d := z[at:][:q], z[at+q:][:q], z[at+2*q:][:q], z[at+3*q:][:q]
			for i, w := range roots[:q] {
				y0, y2, y1, y3 := butterfly(a[i], b[i], c[i], d[i])
				ww := w * w
				a[i], b[i], c[i], d[i] = y0, y2*ww, y1*w, y3*(ww*w)
			}
		}
	}
	for ; span == 4 && len(z) >= 4; z = z[4:] {
		z[0], z[1], z[2], z[3] = butterfly(z[0], z[1], z[2], z[3])
	}
	for ; span == 2 && len(z) >= 2; z = z[2:] {
		z[0], z[1] = z[0]+z[1], z[0]-z[1]
	}
}

func butterfly(a, b, c, d complex128) (y0, y2, y1, y3 complex128) {
	a, b, c, d = a+c, b+d, a-c, complex(imag(b)-imag(d), real(d)-real(b))
	return a + b, a - b, c + d, c - d
}
