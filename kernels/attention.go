package kernels

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// Attention is softmax(q·kᵀ/√HeadSize)·v for each head of each image (Vaswani et al. 2017).
// Every operand is [Batch][tokens][Heads][HeadSize]: q and y have Tokens tokens, and
// k and v have KeyCount().
//
// A mask is added to q·kᵀ, before the scale, so -∞ hides a key. It is a constant, of gradient zero.
//
//	in:  q, k, v, and if MaskItems is set, mask [MaskItems][MaskTokens][KeyCount()]
//	out: y
type Attention struct {
	Batch, Tokens, Heads, HeadSize int
	Keys                           int // 0 for as many as Tokens
	// These are 0 for no mask, 1 where all share one, or else Batch and Tokens.
	MaskItems, MaskTokens int
}

// MaskRow returns where the mask of a query starts.
func (k Attention) MaskRow(image, token int) int {
	return (image%k.MaskItems*k.MaskTokens + token%k.MaskTokens) * k.KeyCount()
}

// KeyCount is the number of keys, and of values, for each image.
func (k Attention) KeyCount() int { return cmp.Or(k.Keys, k.Tokens) }

// Scale is the factor on q·kᵀ.
func (k Attention) Scale() float64 { return 1 / math.Sqrt(float64(k.HeadSize)) }

// Name implements [Kernel].
func (Attention) Name() string { return "attention" }

// Check implements [Kernel].
func (k Attention) Check() error {
	if err := CheckShape(k.Batch, k.Tokens, k.Heads, k.HeadSize); err != nil {
		return err
	}
	if k.MaskItems != 0 || k.MaskTokens != 0 {
		if k.MaskItems != 1 && k.MaskItems != k.Batch || k.MaskTokens != 1 && k.MaskTokens != k.Tokens {
			return fmt.Errorf("a mask for %d items of %d queries does not fit %d of %d", k.MaskItems, k.MaskTokens, k.Batch, k.Tokens)
		}
		if err := CheckShape(k.MaskItems, k.MaskTokens, k.KeyCount()); err != nil {
			return err
		}
	}
	return CheckShape(k.Batch, k.KeyCount(), k.Heads, k.HeadSize)
}

// Operands implements [Kernel].
func (k Attention) Operands() (in, out []int) {
	n := k.Batch * k.Heads * k.HeadSize
	in = []int{n * k.Tokens, n * k.KeyCount(), n * k.KeyCount()}
	if k.MaskItems > 0 {
		in = append(in, k.MaskItems*k.MaskTokens*k.KeyCount())
	}
	return in, []int{n * k.Tokens}
}

// eachQuery visits each query with its keys, all as rows of HeadSize, and their weights.
func (k Attention) eachQuery(in [][]float32, visit func(query int, keys []int, weights []float64)) {
	keys, weights := make([]int, k.KeyCount()), make([]float64, k.KeyCount())
	for query := range k.Batch * k.Tokens * k.Heads {
		image, head := query/(k.Tokens*k.Heads), query%k.Heads
		for j := range keys {
			keys[j] = (image*len(keys)+j)*k.Heads + head
			weights[j] = k.Scale() * dot(row(in[0], query, k.HeadSize), row(in[1], keys[j], k.HeadSize))
			if k.MaskItems > 0 {
				weights[j] += k.Scale() * float64(in[3][k.MaskRow(image, query/k.Heads%k.Tokens)+j])
			}
		}
		largest, sum := slices.Max(weights), 0.0
		for j, score := range weights {
			weights[j] = math.Exp(score - largest)
			sum += weights[j]
		}
		for j := range weights {
			weights[j] /= sum
		}
		visit(query, keys, weights)
	}
}

// Reference implements [Kernel].
func (k Attention) Reference(in, out [][]float32) {
	y := make([]float64, len(out[0]))
	k.eachQuery(in, func(query int, keys []int, weights []float64) {
		for j, key := range keys {
			addScaled(row(y, query, k.HeadSize), weights[j], row(in[2], key, k.HeadSize))
		}
	})
	narrow(out[0], y)
}

// AddGradients implements [Differentiable].
func (k Attention) AddGradients(dy []float32, in [][]float32, grads [][]float64) {
	n, dWeights := k.HeadSize, make([]float64, k.KeyCount())
	k.eachQuery(in, func(query int, keys []int, weights []float64) {
		mean := 0.0
		for j, key := range keys {
			dWeights[j] = dot(row(dy, query, n), row(in[2], key, n))
			mean += weights[j] * dWeights[j]
		}
		for j, key := range keys {
			dScore := k.Scale() * weights[j] * (dWeights[j] - mean)
			addScaled(row(grads[0], query, n), dScore, row(in[1], key, n))
			addScaled(row(grads[1], key, n), dScore, row(in[0], query, n))
			addScaled(row(grads[2], key, n), weights[j], row(dy, query, n))
		}
	})
}

func dot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

func addScaled(dst []float64, scale float64, src []float32) {
	for i, v := range src {
		dst[i] += scale * float64(v)
	}
}
