package datasets

import (
	"bytes"
	"cmp"
	"fmt"
	"image/png"
	"os"
	"regexp"
	"strconv"

	"github.com/mote/mote/internal/memory"
)

var numberedImage = regexp.MustCompile(`(?i)^\d{5,}\.png$`)

// folderSink writes a PNG for each image.
type folderSink struct {
	staging
	canvas  *canvas
	encoder png.Encoder
	encoded bytes.Buffer
}

func newFolderSink(folder string, shape Shape) (sink, error) {
	fits := memory.Check("each picture", product(shape.Height, shape.Width, 4))
	if err := cmp.Or(shape.validatePicture(), fits); err != nil {
		return nil, fmt.Errorf("%s: %w", folder, err)
	}
	// All numbers are padded alike, so that the files sort in order.
	name := func(i int) string { return fmt.Sprintf("%0*d.png", max(5, len(strconv.Itoa(shape.Count-1))), i) }
	s := &folderSink{
		staging: staging{folder: folder, count: shape.Count, name: name, noun: "images", earlier: numberedImage},
		canvas:  newCanvas(layout{Shape: shape, columns: 1, rows: 1, scale: 1}),
		encoder: png.Encoder{CompressionLevel: png.BestSpeed, BufferPool: new(oneBuffer)},
	}
	return s, s.start()
}

func (s *folderSink) add(i int, values []float32) error {
	s.encoded.Reset()
	if err := cmp.Or(s.canvas.paint(0, values), s.encoder.Encode(&s.encoded, s.canvas.image())); err != nil {
		return s.failure(err)
	}
	return s.failure(os.WriteFile(s.path(i), s.encoded.Bytes(), 0o666))
}

// oneBuffer keeps the compressor from one image to the next: making it costs far
// more than encoding a small image.
type oneBuffer struct{ buffer *png.EncoderBuffer }

func (b *oneBuffer) Get() *png.EncoderBuffer       { return b.buffer }
func (b *oneBuffer) Put(buffer *png.EncoderBuffer) { b.buffer = buffer }
