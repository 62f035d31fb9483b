package diagnose

import (
	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/internal/parallel"
)

// Memory may allow only one name of a large run to be examined at a time, so the cores also share each pass over its draws.

// countParts returns how many parts n draws are taken in. It does not depend on the cores, so no sum does.
func countParts(n int) int {
	const shortest, most = 1 << 16, 64
	return min(max(n/shortest, 1), most)
}

// inParts calls do for each part of the numbers below n, in any order.
func inParts(n int, do func(part, from, to int)) {
	if parts := countParts(n); parts > 1 {
		parallel.Each(parts, func(part int) { do(part, part*n/parts, (part+1)*n/parts) })
		return
	}
	do(0, 0, n)
}

// sumParts adds up what f returns for each part of x.
func sumParts(x []float64, f func(part []float64) float64) float64 {
	sums := make([]float64, countParts(len(x)))
	inParts(len(x), func(part, from, to int) { sums[part] = f(x[from:to]) })
	return floats.Sum(sums)
}

func sumOfSquares(x []float64) float64 {
	return sumParts(x, func(part []float64) float64 { return floats.Dot(part, part) })
}
