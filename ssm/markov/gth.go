package markov

// The stationary distribution by state reduction (GTH: Grassmann, Taksar and Heyman 1985). Removing the last
// state k leaves the chain as it is seen on the others, or censored:
//
//	exit[k] = Σ P[k][j], over j < k
//	P[i][j] += P[i][k]·P[k][j]/exit[k], for i, j < k
//
// Then π[0] = 1 and π[k] = Σ π[i]·P[i][k]/exit[k], over i < k, up to a factor. This is Gaussian elimination
// in which exit[k] is a sum, and not 1 - P[k][k]. With no subtraction, every result has a small relative error.
// A tile of states goes at a time, as matrix products.

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/internal/parallel"
)

var errUnderflow = errors.New("some states are linked only by paths of probability below 1e-308, which float64 cannot hold: " +
	"make the smallest probabilities zero, or larger")

const leastNormal = 0x1p-1022

// censor removes the states from the last down to keep, and returns their exits. The last of the
// others gets its moves in the censored chain; those before it must have none.
func censor(ctx context.Context, p *tiled, keep int) ([]float64, error) {
	exits, entries := make([]float64, p.n), make([]float64, p.side*p.side)
	for k := p.across - 1; k >= keep/p.side; k-- {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if p.places[k][k] == zeros {
			clear(p.at(p.fill(k, k)))
		}
		b := block{p.side, p.at(p.places[k][k]), p.rowSums(p.places[k][:k]), exits[k*p.side:][:p.height(k)]}
		if err := b.censor(max(keep-k*p.side, 0)); err != nil {
			return nil, err
		}
		if k == 0 {
			break
		}
		spare := p.across
		clear(p.places[spare])
		leaving := p.at(p.fill(spare, k))
		b.ways(entries, leaving)
		p.bypass(k, entries, leaving)
		if k*p.side < keep { // the kept states of this band need their new ways out
			copy(p.places[k], p.places[spare][:k])
		}
	}
	return exits, ctx.Err()
}

// bypass gives the earlier tiles the moves that went through the k-th. The ways out of that, which go in the
// spare row, and the ways into it first become what they were as each of its states was removed. Then they join up.
func (t *tiled) bypass(k int, entries, leaving []float64) {
	spare, cost := t.across, t.side*t.side*t.side/productsPerNanosecond
	var outs []term
	for j, out := range t.places[k][:k] {
		if out != zeros {
			outs = append(outs, t.plus(spare, j, leaving, t.at(out)))
		}
	}
	parallel.Each(len(outs), func(j int) { t.multiply(outs[j]) })
	parallel.Spans(k, (1+len(outs))*cost, func(from, to int) {
		for i := from; i < to; i++ {
			if t.places[i][k] == zeros {
				continue
			}
			in := t.at(t.places[i][k])
			t.multiply(term{in, in, entries, t.at(zeros)})
			for j, out := range t.places[spare][:k] {
				if out != zeros {
					t.multiply(t.plus(i, j, in, t.at(out)))
				}
			}
		}
	})
}

// block is a tile on the diagonal.
type block struct {
	side   int
	values []float64
	out    [mostSide]float64 // each state's chance of moving to an earlier tile
	exits  []float64
}

func (b *block) censor(keep int) error {
	out := b.out
	for k := len(b.exits) - 1; k >= keep; k-- {
		onward := b.values[k*b.side:][:k]
		exit := floats.Sum(onward) + out[k]
		if exit < leastNormal {
			return errUnderflow
		}
		floats.Scale(1/exit, onward)
		b.exits[k], out[k] = exit, out[k]/exit
		for i := range k {
			if x := b.values[i*b.side+k]; x > 0 {
				floats.AddScaled(b.values[i*b.side:][:k], x, onward)
				out[i] += x * out[k]
			}
		}
	}
	return nil
}

// ways finds two triangles. entries[i][k] is the chance of falling from i to k, by way of the states
// between. leaving[k][i] is the weight of i's moves to earlier tiles in k's, when k was removed.
func (b *block) ways(entries, leaving []float64) {
	n := len(b.exits)
	clear(entries)
	clear(leaving)
	for i := range n {
		row := entries[i*b.side:]
		row[i] = 1
		for k, x := range b.values[i*b.side:][:i] {
			if x > 0 && b.exits[i] > 0 {
				floats.AddScaled(row[:k+1], x, entries[k*b.side:][:k+1])
			}
		}
	}
	for k := n - 1; k >= 0; k-- {
		row := leaving[k*b.side:][:n]
		if b.out[k] >= leastNormal { // the weight of less could overflow
			row[k] = 1
		}
		for i := k + 1; i < n; i++ {
			if x := b.values[k*b.side+i]; x > 0 && b.exits[i] > 0 {
				floats.AddScaled(row[i:], x, leaving[i*b.side:][i:n])
			}
		}
		if b.exits[k] > 0 {
			floats.Scale(1/b.exits[k], row[k:])
		}
	}
}

// solve returns the stationary distribution of the irreducible chain p, which it overwrites.
func solve(ctx context.Context, p *tiled) ([]float64, error) {
	exits, err := censor(ctx, p, 1)
	if err != nil {
		return nil, err
	}
	// The weights need a longer exponent: in an urn of 2,000 balls they span 600 powers of ten.
	weights, total := make([]extended, p.across*p.side), extended{}
	weights[0], exits[0] = extend(1, 0), 1
	for i, exit := range exits {
		weight := weights[i].over(extend(exit, 0))
		for j, skip := i/p.side, i%p.side+1; j < p.across; j, skip = j+1, 0 {
			if place := p.places[i/p.side][j]; place != zeros {
				addScaled(weights[j*p.side+skip:], p.row(place, i%p.side)[skip:], weight)
			}
		}
		weights[i] = weight
		total.add(1, weight)
	}
	pi := make([]float64, p.n)
	for k := range pi {
		share := weights[k].over(total)
		pi[k] = math.Ldexp(share.fraction, share.exponent)
	}
	return pi, nil
}
