package datasets

import (
	"bytes"
	"cmp"
	"fmt"
	"image/png"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/memory"
)

var numberedImage = regexp.MustCompile(`(?i)^\d{5,}\.png$`)

// folderSink writes a PNG for each image into a hidden folder, and moves them out on Commit.
type folderSink struct {
	folder, hidden string
	count, moved   int
	canvas         *canvas
	encoder        png.Encoder
	encoded        bytes.Buffer
}

func newFolderSink(folder string, shape Shape) (sink, error) {
	fits := memory.Check("each picture", product(shape.Height, shape.Width, 4))
	if err := cmp.Or(shape.validatePicture(), fits); err != nil {
		return nil, fmt.Errorf("%s: %w", folder, err)
	}
	s := &folderSink{
		folder:  folder,
		hidden:  atomicfile.TempName(folder),
		count:   shape.Count,
		canvas:  newCanvas(layout{Shape: shape, columns: 1, rows: 1, scale: 1}),
		encoder: png.Encoder{CompressionLevel: png.BestSpeed, BufferPool: new(oneBuffer)},
	}
	if err := s.refuseEarlierRun(); err != nil {
		return nil, err
	}
	return s, s.failure(os.Mkdir(s.hidden, 0o777))
}

func (s *folderSink) refuseEarlierRun() error {
	entries, err := os.ReadDir(s.folder)
	for _, entry := range entries {
		if numberedImage.MatchString(entry.Name()) {
			return fmt.Errorf("%s: the folder holds images from an earlier run, such as %s; remove them or choose another folder", s.folder, entry.Name())
		}
	}
	return s.failure(err)
}

// name pads all numbers alike, so that the files sort in order.
func (s *folderSink) name(i int) string {
	return fmt.Sprintf("%0*d.png", max(5, len(strconv.Itoa(s.count-1))), i)
}

func (s *folderSink) add(i int, values []float32) error {
	s.encoded.Reset()
	if err := cmp.Or(s.canvas.paint(0, values), s.encoder.Encode(&s.encoded, s.canvas.image())); err != nil {
		return s.failure(err)
	}
	return s.failure(os.WriteFile(filepath.Join(s.hidden, s.name(i)), s.encoded.Bytes(), 0o666))
}

func (s *folderSink) Commit() error {
	if err := s.refuseEarlierRun(); err != nil { // one may have ended since Create
		return err
	}
	for ; s.moved < s.count; s.moved++ {
		name := s.name(s.moved)
		if err := os.Rename(filepath.Join(s.hidden, name), filepath.Join(s.folder, name)); err != nil {
			return s.failure(err)
		}
	}
	_ = os.Remove(s.hidden)
	return nil
}

func (s *folderSink) Discard() {
	for i := range s.moved {
		_ = os.Remove(filepath.Join(s.folder, s.name(i)))
	}
	_ = os.RemoveAll(s.hidden)
}

func (s *folderSink) failure(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write to %s: %w", s.folder, explain(err))
}

// oneBuffer keeps the compressor from one image to the next: making it costs far
// more than encoding a small image.
type oneBuffer struct{ buffer *png.EncoderBuffer }

func (b *oneBuffer) Get() *png.EncoderBuffer       { return b.buffer }
func (b *oneBuffer) Put(buffer *png.EncoderBuffer) { b.buffer = buffer }
