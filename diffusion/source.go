package diffusion

import (
	"slices"
	"unsafe"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// Images up to these sizes stay on the device. Of a larger set, each step sends its batch.
var residentBytes, residentImages = 256 << 20, 1 << 24 // float32 indices are exact to 2²⁴

// source brings a batch of clean examples into a graph, coded and on their canvases.
type source interface {
	examples() nn.Value
	// start comes once the graph is compiled.
	start(plan *nn.Plan) error
	// fill puts an example in a row of the batch.
	fill(row, example int, mirrored bool) error
}

// newSource adds its inputs to the feeds. With mayStay, no example will be mirrored, and all may stay on the device.
func newSource(g *nn.Graph, f *feeds, m *Model, data *datasets.Examples, rows int, mayStay bool) source {
	images, shape := data.Images(), m.batchShape(rows)
	if images == nil || m.Codec != nil {
		return newFloatSource(data, m.codec().Encode, m.frame(), f.input(g, "examples", shape...))
	}
	s := &pixelSource{images: images, frame: m.frame(), indices: f.input(g, "indices", rows), image: make([]uint8, images.ImageSize())}
	k := kernels.Pixels{Rows: rows, Images: rows, Cols: sizeOf(shape[1:])}
	if s.resident = mayStay && images.Pixels != nil && images.Count*k.Cols <= residentBytes && images.Count <= residentImages; s.resident {
		k.Images = images.Count
	}
	s.pixels = &feed{Value: g.Input("pixels", (k.Images*k.Cols+3)/4)}
	if !s.resident {
		*f = append(*f, s.pixels)
	}
	s.clean = g.Apply("images", k, shape, s.indices.Value, s.pixels.Value)
	return s
}

// pixelSource sends 8-bit images as they are, for the device to widen.
type pixelSource struct {
	images          *datasets.Images
	frame           frame
	resident        bool
	indices, pixels *feed
	clean           nn.Value
	image           []uint8 // one, before it goes on its canvas
}

func (s *pixelSource) examples() nn.Value { return s.clean }

func (s *pixelSource) start(plan *nn.Plan) error {
	if !s.resident {
		return nil
	}
	words := make([]float32, s.pixels.Len())
	extend(s.frame, bytesOf(words), s.images.Pixels, s.images.Channels)
	return plan.Set(s.pixels.Value, words)
}

func (s *pixelSource) fill(row, image int, mirrored bool) error {
	if s.resident {
		s.indices.values[row] = float32(image)
		return nil
	}
	s.indices.values[row] = float32(row)
	err := s.images.Read(s.image, image)
	if mirrored {
		s.images.Format().Mirror(s.image)
	}
	f, channels := s.frame, s.images.Channels
	extend(f, bytesOf(s.pixels.values)[row*f.canvas.Height*f.canvas.Width*channels:], s.image, channels)
	return err
}

func bytesOf(words []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), 4*len(words))
}

// floatSource encodes each example on the host.
type floatSource struct {
	data     *datasets.Examples
	encode   func(code, example []float32) error
	frame    frame
	channels int
	values   *feed

	example, code, pixels []float32 // One example on its way. The last has its channels last.
}

func newFloatSource(data *datasets.Examples, encode func(code, example []float32) error, f frame, values *feed) *floatSource {
	s := &floatSource{data: data, encode: encode, frame: f, values: values, example: make([]float32, data.Size())}
	if shape := values.Shape(); shape != nil { // Otherwise the graph has the error.
		s.channels = shape[3]
	}
	size := s.channels * f.image.Height * f.image.Width
	s.code, s.pixels = make([]float32, size), make([]float32, size)
	return s
}

func (s *floatSource) examples() nn.Value { return s.values.Value }

func (*floatSource) start(*nn.Plan) error { return nil }

func (s *floatSource) fill(row, example int, mirrored bool) error {
	if err := read(s.example, s.data, example, mirrored); err != nil {
		return err
	}
	err := s.encode(s.code, s.example)
	transpose(s.pixels, s.code, s.channels)
	extend(s.frame, s.values.values[row*s.frame.canvas.Height*s.frame.canvas.Width*s.channels:], s.pixels, s.channels)
	return err
}

// read fills dst with an example, or with its mirror image.
func read(dst []float32, data *datasets.Examples, example int, mirrored bool) error {
	err := data.Read(dst, example)
	if _, size := asImage(data.Shape); mirrored {
		for line := range slices.Chunk(dst, size.Width) {
			slices.Reverse(line)
		}
	}
	return err
}
