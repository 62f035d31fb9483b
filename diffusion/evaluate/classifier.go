package evaluate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// FeatureCount is the length of a [Classifier]'s features.
const FeatureCount = 64

const (
	batch       = 64
	smallestMap = 4
)

// Classifier is a small convolutional network. From its features it predicts the class of an
// image or, without labels, which way the image was mirrored. That alone would teach the
// features to ignore all that varies within a class, so it also predicts a coarse sketch of
// the image, and how much noise or blur was added to it. Unless the images are grey and
// labelled, its classes may teach nothing of shape. Then it also predicts the directions of
// the edges, and how far the image was rounded or warped.
type Classifier struct {
	height, width, channels int
	classes                 int // 0 without labels
	learnsShape             bool
	weights                 *nn.Weights
}

func newClassifier(images *datasets.Images) (*Classifier, error) {
	if err := images.Check(); err != nil {
		return nil, err
	}
	c := &Classifier{height: images.Height, width: images.Width, channels: images.Channels, learnsShape: needsShape(images)}
	if images.Classes > 1 {
		c.classes = images.Classes
	}
	g := nn.NewGraph()
	c.build(g, 1)
	var err error
	c.weights, err = nn.NewWeights(g.Params())
	return c, cmp.Or(g.Err(), err)
}

// needsShape reports whether the classes may teach nothing of shape: colour can give them
// away, and mirroring can show in the lighting alone.
func needsShape(images *datasets.Images) bool { return images.Channels > 1 || images.Classes < 2 }

// network is the classifier in a graph.
type network struct{ x, features, scores, sketch, flaws, outline nn.Value }

func (c *Classifier) build(g *nn.Graph, batch int) (n network) {
	n.x = g.Input("x", batch, c.height, c.width, c.channels)
	h := n.x
	layer := func(name string, width int, resample kernels.Resample) {
		h = g.GroupNorm(name+".norm", nn.Norm{Groups: 4, SiLU: true}, g.ResampleConv(name+".conv", width, resample, h))
	}
	for depth, side := 0, max(c.height, c.width); depth == 0 || side > smallestMap; depth, side = depth+1, (side+1)/2 {
		width := 32 << min(depth, 1)
		layer(fmt.Sprint("down", depth), width, kernels.Down)
		if depth == 0 || side > 2*smallestMap {
			layer(fmt.Sprint("same", depth), width, kernels.Same)
		}
	}
	// Features of about unit size suit the kernel distance.
	n.features = g.GroupNorm("features.norm", nn.Norm{Groups: 1}, g.Linear("features", FeatureCount, g.Reshape(h, batch, h.Len()/batch)))
	hidden := g.SiLU(g.Linear("hidden", 2*FeatureCount, n.features))
	n.scores = g.Linear("scores", cmp.Or(c.classes, mirrorings), hidden)
	n.sketch = g.Linear("sketch", min(c.height, sketchSide)*min(c.width, sketchSide)*c.channels, hidden)
	n.flaws = g.Linear("flaws", c.flawCount(), hidden)
	if c.learnsShape {
		n.outline = g.Linear("outline", directions, n.features)
	}
	return n
}

// Reading is what a classifier makes of some images.
type Reading struct {
	Features *mat.Dense // a row for each image
	Classes  []int      // nil if it was trained without labels
}

// Accuracy returns the share of the images that were read as labelled, and false if either is unknown.
func (r Reading) Accuracy(labels []int) (float64, bool) {
	if r.Classes == nil || len(labels) != len(r.Classes) {
		return 0, false
	}
	right := 0
	for i, class := range r.Classes {
		if class == labels[i] {
			right++
		}
	}
	return float64(right) / float64(len(labels)), true
}

// Read classifies images.
func (c *Classifier) Read(ctx context.Context, device kernels.Device, images *datasets.Images) (Reading, error) {
	if err := images.Check(); err != nil {
		return Reading{}, err
	}
	if err := hasSize(images, c.height, c.width, c.channels); err != nil {
		return Reading{}, err
	}
	g, rows := nn.NewGraph(), min(batch, images.Count)
	n := c.build(g, rows)
	plan, err := nn.Compile(device, g, c.weights, n.features, n.scores)
	if err != nil {
		return Reading{}, err
	}
	defer plan.Close()
	r, pixels := Reading{Features: mat.NewDense(images.Count, FeatureCount, nil)}, make([]uint8, images.ImageSize())
	x, features, scores := make([]float32, n.x.Len()), make([]float32, n.features.Len()), make([]float32, n.scores.Len())
	for first := 0; first < images.Count; first += rows {
		count := min(rows, images.Count-first)
		for row := range count {
			if err := images.Read(pixels, first+row); err != nil {
				return Reading{}, err
			}
			for i, b := range pixels {
				x[row*len(pixels)+i] = level(b)
			}
		}
		if err := ctx.Err(); err != nil {
			return Reading{}, err
		}
		if err := plan.Set(n.x, x); err != nil {
			return Reading{}, err
		}
		if err := plan.Compute(n.features, features); err != nil {
			return Reading{}, err
		}
		if err := plan.Get(n.scores, scores); err != nil {
			return Reading{}, err
		}
		for row := range count {
			for i, v := range rowOf(features, row, rows) {
				r.Features.Set(first+row, i, float64(v))
			}
			own := rowOf(scores, row, rows)
			if c.classes > 0 {
				r.Classes = append(r.Classes, slices.Index(own, slices.Max(own)))
			}
		}
	}
	return r, nil
}

func rowOf(values []float32, row, rows int) []float32 {
	n := len(values) / rows
	return values[row*n:][:n]
}
