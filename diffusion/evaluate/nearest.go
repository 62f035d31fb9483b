package evaluate

import (
	"context"
	"math"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// Neighbour is the training image that is most like another image. Distances are the
// root of the mean squared difference of the pixels, as a share of their range.
type Neighbour struct {
	Index    int
	Distance float64
	// Next is the distance of the runner-up, passing over exact repeats. It is +Inf if there is none.
	Next float64
}

// Ratio is near 0 for a copy, and near 1 for an image that is like many and the same as none.
func (n Neighbour) Ratio() float64 { return n.Distance / min(n.Next, 1) }

// IsCopy says that the nearest image is over three times as near as the next.
func (n Neighbour) IsCopy() bool { return n.Ratio() < 1.0/3 }

// Nearest searches all of training for the neighbour of each image. progress may be nil.
func Nearest(ctx context.Context, device kernels.Device, images, training *datasets.Images, progress func(done, total int)) ([]Neighbour, error) {
	if err := alike(images, training); err != nil {
		return nil, err
	}
	s, err := newSearch(device, images, training)
	if err != nil {
		return nil, err
	}
	defer s.plan.Close()
	var found []Neighbour
	for first := 0; first < images.Count; first += s.columns {
		n := min(s.columns, images.Count-first)
		if err := s.begin(first, n); err != nil {
			return nil, err
		}
		for from := 0; from < training.Count; from += s.rows {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			if err := s.scan(from); err != nil {
				return nil, err
			}
			report(progress, first+n*from/training.Count, images.Count)
		}
		if found, err = s.finish(found, first); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// search ranks training images t by |t|² - 2·t·x, from matrix products on the device. Its
// values are bytes less 128, which TF32 holds exactly.
type search struct {
	images, training *datasets.Images
	rows, columns    int // training images and images in one product

	plan                   *nn.Plan
	left, right, products  nn.Value
	values, productsOnHost []float32
	pixels                 []uint8
	best                   [][2]candidate
}

type candidate struct {
	index int
	score float32
}

func newSearch(device kernels.Device, images, training *datasets.Images) (*search, error) {
	size := images.ImageSize()
	most := min(max((8<<20)/size, 1), 1024)
	blocks := 1 + (images.Count-1)/most
	s := &search{images: images, training: training, rows: min(most, training.Count), columns: 1 + (images.Count-1)/blocks}
	g := nn.NewGraph()
	s.left, s.right = g.Input("training", s.rows, size), g.Input("images", size, s.columns)
	s.products = g.Apply("products", kernels.Linear{Rows: s.rows, In: kernels.Joined{size}, Out: s.columns},
		[]int{s.rows, s.columns}, s.left, nn.Value{}, s.right, g.Input("zeros", s.columns))
	none, err := nn.NewWeights(nil)
	if err != nil {
		return nil, err
	}
	s.values, s.productsOnHost, s.pixels = make([]float32, max(s.rows, s.columns)*size), make([]float32, s.rows*s.columns), make([]uint8, s.rows*size)
	s.plan, err = nn.Compile(device, g, none, s.products)
	return s, err
}

// begin makes n images the ones sought.
func (s *search) begin(first, n int) error {
	s.best = make([][2]candidate, n)
	for column := range n {
		if err := s.images.Read(s.pixels, first+column); err != nil {
			return err
		}
		for i, b := range s.pixels[:s.images.ImageSize()] {
			s.values[i*s.columns+column] = -2 * (float32(b) - 128)
		}
		none := candidate{-1, math.MaxFloat32}
		s.best[column] = [2]candidate{none, none}
	}
	return s.plan.Set(s.right, s.values[:s.right.Len()])
}

// scan tries a block of training images.
func (s *search) scan(from int) error {
	norms, size := make([]float32, min(s.rows, s.training.Count-from)), s.training.ImageSize()
	if err := parallel.Try(len(norms), func(row int) error {
		pixels, values, norm := s.pixels[row*size:][:size], s.values[row*size:][:size], 0
		err := s.training.Read(pixels, from+row)
		for i, b := range pixels {
			v := int(b) - 128
			values[i], norm = float32(v), norm+v*v
		}
		norms[row] = float32(norm)
		return err
	}); err != nil {
		return err
	}
	if err := s.plan.Set(s.left, s.values[:s.left.Len()]); err != nil {
		return err
	}
	if err := s.plan.Compute(s.products, s.productsOnHost); err != nil {
		return err
	}
	parallel.Spans(len(s.best), len(norms), func(first, end int) {
		bests := s.best[first:end]
		for row, norm := range norms {
			for column, product := range s.productsOnHost[row*s.columns+first:][:len(bests)] {
				switch c, best := (candidate{from + row, norm + product}), &bests[column]; {
				case c.score >= best[1].score:
				case c.score < best[0].score:
					best[0], best[1] = c, best[0]
				case c.score != best[0].score:
					best[1] = c
				}
			}
		}
	})
	return nil
}

// finish appends the winners, with distances that no rounding has touched.
func (s *search) finish(found []Neighbour, first int) ([]Neighbour, error) {
	other := make([]uint8, s.images.ImageSize())
	for column, best := range s.best {
		distances := [2]float64{1: math.Inf(1)}
		for place, c := range best {
			if c.index < 0 {
				continue
			}
			if err := s.images.Read(s.pixels, first+column); err != nil {
				return nil, err
			}
			if err := s.training.Read(other, c.index); err != nil {
				return nil, err
			}
			distances[place] = math.Sqrt(meanOver(other, func(i int, _ float64) float64 { return square(float64(other[i]) - float64(s.pixels[i])) })) / 255
		}
		if distances[1] < distances[0] {
			best[0], distances[0], distances[1] = best[1], distances[1], distances[0]
		}
		found = append(found, Neighbour{best[0].index, distances[0], distances[1]})
	}
	return found, nil
}
