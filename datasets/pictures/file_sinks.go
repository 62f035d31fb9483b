package pictures

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"os"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/input"
	"github.com/mote/mote/datasets/internal/ndarray"
	"github.com/mote/mote/internal/atomicfile"
)

// gridSink paints one picture, and encodes it on Commit.
type gridSink struct {
	*atomicfile.File
	canvas *canvas
}

func newGridSink(path string, shape datasets.Shape, columns int) (sink, error) {
	l, err := gridLayout(shape, columns, gridSide)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	file, err := atomicfile.Create(path)
	if err != nil {
		return nil, err
	}
	return &gridSink{file, newCanvas(l)}, nil
}

func (s *gridSink) add(first int, images [][]float32) error {
	s.canvas.paint(first, images...)
	return nil
}

func (s *gridSink) Commit() error {
	if _, err := s.Write(s.canvas.png()); err != nil {
		return err
	}
	return s.File.Commit()
}

// npySink streams images to a .npy file.
type npySink struct {
	*atomicfile.File
	pending []byte // at first, the header
}

func newNPYSink(path string, shape datasets.Shape) (sink, error) {
	if err := shape.Check(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 && !holdsSamples(path) {
		return nil, fmt.Errorf("%s exists and does not hold samples, so it may be a data set; remove it, or name another file", path)
	}
	file, err := atomicfile.Create(path)
	if err != nil {
		return nil, err
	}
	return &npySink{file, ndarray.NPYHeader("<f4", shape.Count, shape.Channels, shape.Height, shape.Width)}, nil
}

func holdsSamples(path string) bool {
	h, err := input.Read(context.Background(), path, func(in *input.File) (ndarray.Header, error) { return ndarray.ReadNPYHeader(in) })
	return err == nil && h.Dtype.Name == "float32" && len(h.Shape) == 4
}

func (s *npySink) add(_ int, images [][]float32) error {
	for _, values := range images {
		data := s.pending
		for _, value := range values {
			data = binary.LittleEndian.AppendUint32(data, math.Float32bits(value))
		}
		if _, err := s.Write(data); err != nil {
			return err
		}
		s.pending = data[:0]
	}
	return nil
}
