package datasets

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strconv"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/parallel"
)

var numberedImage = regexp.MustCompile(`(?i)^\d{5,}\.png$`)

// folderSink writes a PNG for each image.
type folderSink struct {
	staging
	layout layout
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
		layout:  layout{Shape: shape, columns: 1, rows: 1, scale: 1},
	}
	return s, s.start()
}

func (s *folderSink) add(first int, images [][]float32) error {
	return s.failure(parallel.Try(len(images), func(i int) error {
		c := newCanvas(s.layout)
		c.paint(0, images[i])
		return os.WriteFile(s.path(first+i), c.png(), 0o666)
	}))
}
