package diagnose

// directLags is about how many lags cost as much as a Fourier transform, which gives them all.
const directLags = 32

// autocovariance returns the mean autocovariance of the centred series of length n in x, computed when asked for.
func autocovariance(t team, x []float64, n int) func(lag int) float64 {
	var sums []float64
	return func(lag int) float64 {
		for lag >= len(sums) {
			known := len(sums)
			if slow := known > 0 && sums[known-1] > 0.5*sums[0]; n > directLags && (slow || lag >= directLags) {
				sums = allLags(t, x, n)
				break
			}
			sums = append(sums, t.total(len(x)/n, max(4, min(known, 16)), func(sums []float64, first, end int) {
				for h := first; h < end; h++ {
					for i := 0; i < len(sums) && known+i < n; i += 4 {
						addFourLags((*[4]float64)(sums[i:]), x[h*n:][:n], known+i)
					}
				}
			})...)
		}
		return sums[lag] / float64(len(x))
	}
}

// addFourLags adds the products of x with itself at lag and the three lags after it.
func addFourLags(sums *[4]float64, x []float64, lag int) {
	var s0, s1, s2, s3, x1, x2, x3 float64
	later := x[lag:]
	x = x[:len(later)]
	i := 0
	for ; i < len(later)-1; i += 2 {
		a, b, u, v := x[i], x[i+1], later[i], later[i+1]
		s0 += u*a + v*b
		s1 += u*x1 + v*a
		s2 += u*x2 + v*x1
		s3 += u*x3 + v*x2
		x1, x2, x3 = b, a, x1
	}
	if i < len(later) {
		u := later[i]
		s0, s1, s2, s3 = s0+u*x[i], s1+u*x1, s2+u*x2, s3+u*x3
	}
	sums[0], sums[1], sums[2], sums[3] = sums[0]+s0, sums[1]+s1, sums[2]+s2, sums[3]+s3
}
