package main

import (
	"math"
	"slices"
)

// term is a multiple of a value, by its index.
type term struct {
	value  int
	factor float64
}

// circuit is a matrix as a list of sums. Values are the inputs and then each sum;
// the last sums are the outputs.
type circuit struct {
	sums    [][]term
	outputs int
}

// factorise finds pairs of terms that several rows share, and sums them once.
func factorise(m matrix) circuit {
	rows := make([][]term, len(m))
	for i, row := range m {
		for j, c := range row {
			if c != 0 {
				rows[i] = append(rows[i], term{j, c})
			}
		}
	}
	var shared [][]term
	for pair := commonPair(rows); pair != nil; pair = commonPair(rows) {
		for i, row := range rows {
			if factor := multipleOf(pair, row); factor != 0 {
				row = slices.DeleteFunc(row, func(t term) bool { return t.value == pair[0].value || t.value == pair[1].value })
				rows[i] = append(row, term{len(m[0]) + len(shared), factor})
			}
		}
		shared = append(shared, pair)
	}
	return circuit{append(shared, rows...), len(m)}
}

// commonPair returns the pair, led by a factor of 1, that the most rows hold a
// multiple of; nil if no two rows share one.
func commonPair(rows [][]term) (best []term) {
	bestScore := 0.0
	for _, row := range rows {
		for _, a := range row {
			for _, b := range row {
				pair, count, score := []term{{a.value, 1}, {b.value, b.factor / a.factor}}, 0, 0.0
				for _, other := range rows {
					if factor := multipleOf(pair, other); factor != 0 {
						count, score = count+1, score+1
						if math.Abs(factor) == 1 {
							score += 0.1 + 0.01*factor // It needs no multiplication, and if positive it can start a sum.
						}
					}
				}
				if a != b && count > 1 && score > bestScore {
					best, bestScore = pair, score
				}
			}
		}
	}
	return best
}

func multipleOf(pair, row []term) float64 {
	var factors [2]float64
	for _, t := range row {
		for i, p := range pair {
			if t.value == p.value {
				factors[i] = t.factor / p.factor
			}
		}
	}
	if math.Abs(factors[0]-factors[1]) > 1e-12 {
		return 0
	}
	return factors[0]
}

// apply emits the circuit. It may overwrite the inputs, and hands over each output
// as a vector that the caller may overwrite.
func (c circuit) apply(g gen, values []Vec, output func(Vec)) {
	uses := map[int]int{}
	for _, sum := range c.sums {
		for _, t := range sum {
			uses[t.value]++
		}
	}
	for i, sum := range c.sums {
		// Start from a term that needs no multiplication and, if possible, no copy.
		sum = slices.Clone(sum)
		slices.SortStableFunc(sum, func(a, b term) int { return cost(a, uses) - cost(b, uses) })
		first := sum[0]
		total, owned := values[first.value], uses[first.value] == 1
		if first.factor != 1 {
			total, owned = g.Do(Mul, total, g.Const(first.factor)), true
		}
		for _, t := range sum[1:] {
			switch t.factor {
			case 1:
				total = g.Do(Add, total, values[t.value])
			case -1:
				total = g.Do(Sub, total, values[t.value])
			default:
				if !owned {
					total = g.Copy(total)
				}
				g.AddProduct(total, values[t.value], g.Const(t.factor))
			}
			owned = true
		}
		if !owned {
			total = g.Copy(total)
		}
		for _, t := range sum {
			uses[t.value]--
		}
		if values = append(values, total); i >= len(c.sums)-c.outputs {
			output(total)
		}
	}
}

func cost(t term, uses map[int]int) int {
	switch {
	case t.factor == 1 && uses[t.value] == 1:
		return 0
	case t.factor == 1:
		return 1
	case t.factor == -1:
		return 3 // better subtracted than multiplied
	}
	return 2
}
