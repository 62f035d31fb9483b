package diagnose

import (
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"
)

// directLags is about how many lags, each a dot product, cost as much as the Fourier transform that gives them all.
const directLags = 128

// autocovariance returns the mean autocovariance of the centred series of length n in x. A lag is
// computed when it is first asked for, since chains that mix well need only a few.
func autocovariance(x []float64, n int) func(lag int) float64 {
	var sums []float64
	return func(lag int) float64 {
		for next := len(sums); lag >= next; next = len(sums) {
			// A correlation that takes eight lags to fall by a quarter lasts beyond the direct ones.
			if next == directLags || next == 9 && n > directLags && sums[8] > 0.75*sums[0] {
				sums = allLags(x, n)
				break
			}
			sums = append(sums, floats.Sum(mapSeries(x, n, func(series []float64) float64 {
				return floats.Dot(series[next:], series[:n-next])
			})))
		}
		return sums[lag] / float64(len(x))
	}
}

// allLags returns the sums of products at every lag, as the inverse transform of the summed power spectra
// (the Wiener-Khinchin theorem). Zeros pad each series to twice its length, so that no lag wraps round.
func allLags(x []float64, n int) []float64 {
	size := 1 << bits.Len(uint(2*n-1))
	fft, padded := fourier.NewFFT(size), make([]float64, size)
	spectrum, power := make([]complex128, size/2+1), make([]complex128, size/2+1)
	for series := range slices.Chunk(x, n) {
		copy(padded, series)
		for i, c := range fft.Coefficients(spectrum, padded) {
			power[i] += complex(real(c)*real(c)+imag(c)*imag(c), 0)
		}
	}
	sums := fft.Sequence(padded, power)[:n]
	floats.Scale(1/float64(size), sums)
	return sums
}
