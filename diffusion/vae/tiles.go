package vae

import (
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// Tiles all have one size, so that one plan serves them and no sliver is normalised by itself. They are spread evenly,
// and where they overlap each has a weight that grows with the distance from its edge. Places are in latent pixels.

// overlapShare is a tile's side over the least overlap of two tiles.
const overlapShare = 8

// planes is the form of a picture or of its latents: [channels][scale·height][scale·width].
type planes struct {
	channels, scale int
	size            nn.Size
}

func (p planes) len() int { return p.channels * p.scale * p.size.Height * p.scale * p.size.Width }

// eachValue visits a tile whose channels come last, with the place of each value in the planes.
func (p planes) eachValue(top, left int, tile nn.Size, visit func(inTile, inPlanes, y, x int)) {
	height, width, i := p.scale*p.size.Height, p.scale*p.size.Width, 0
	for y := range p.scale * tile.Height {
		for x := range p.scale * tile.Width {
			for c := range p.channels {
				visit(i, (c*height+p.scale*top+y)*width+p.scale*left+x, y, x)
				i++
			}
		}
	}
}

// span is where a tile lies along one axis, with its share of each pixel of the result.
type span struct {
	first   int
	weights []float32
}

// spans covers a length with tiles. Their weights sum to 1 at each pixel.
func spans(length, tile, scale int) []span {
	stride := tile - tile/overlapShare
	all, sums := make([]span, 1+(length-tile+stride-1)/stride), make([]float32, scale*length)
	for i := range all {
		s := span{i * (length - tile) / max(len(all)-1, 1), make([]float32, scale*tile)}
		for j := range s.weights {
			before, after := j+1, len(s.weights)-j
			if i == 0 { // The picture's own edges are no seams.
				before = len(s.weights)
			}
			if i == len(all)-1 {
				after = len(s.weights)
			}
			s.weights[j] = float32(min(before, after))
			sums[scale*s.first+j] += s.weights[j]
		}
		all[i] = s
	}
	for _, s := range all {
		for j := range s.weights {
			s.weights[j] /= sums[scale*s.first+j]
		}
	}
	return all
}

// tiler runs one half of an autoencoder over the tiles of a picture.
type tiler struct {
	plan          *nn.Plan
	input, output nn.Value
	from, to      planes
	tile          nn.Size
}

// newTiler compiles a network for tiles of a side, or for the whole if that is 0.
func newTiler(device kernels.Device, weights *nn.Weights, network func(*nn.Graph, nn.Value) nn.Value, from, to planes, side int) (*tiler, error) {
	t, g := &tiler{from: from, to: to, tile: from.size}, nn.NewGraph()
	if side > 0 {
		t.tile = nn.Size{Height: min(t.tile.Height, side), Width: min(t.tile.Width, side)}
	}
	t.input = g.Input("tile", 1, from.scale*t.tile.Height, from.scale*t.tile.Width, from.channels)
	t.output = network(g, t.input)
	var err error
	if t.plan, err = nn.Compile(device, g, weights, t.output); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *tiler) run(dst, src []float32, stop func() error) error {
	in, out := make([]float32, t.input.Len()), make([]float32, t.output.Len())
	columns := spans(t.to.size.Width, t.tile.Width, t.to.scale)
	clear(dst)
	for _, row := range spans(t.to.size.Height, t.tile.Height, t.to.scale) {
		for _, column := range columns {
			if stop != nil {
				if err := stop(); err != nil {
					return err
				}
			}
			t.from.eachValue(row.first, column.first, t.tile, func(i, at, _, _ int) { in[i] = src[at] })
			if err := t.plan.Set(t.input, in); err != nil {
				return err
			}
			if err := t.plan.Compute(t.output, out); err != nil {
				return err
			}
			t.to.eachValue(row.first, column.first, t.tile, func(i, at, y, x int) { dst[at] += row.weights[y] * column.weights[x] * out[i] })
		}
	}
	return nil
}
