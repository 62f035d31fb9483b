package pictures

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strconv"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/ndarray"
	"github.com/mote/mote/internal/atomicfile"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/parallel"
)

var numberedImage = regexp.MustCompile(`(?i)^\d{5,}\.png$`)

// folderSink writes a PNG for each image.
type folderSink struct {
	atomicfile.Batch
	layout layout
}

func newFolderSink(folder string, shape datasets.Shape) (sink, error) {
	fits := memory.Check("each picture", ndarray.Product(shape.Height, shape.Width, 4))
	if err := cmp.Or(checkPicture(shape), fits); err != nil {
		return nil, fmt.Errorf("%s: %w", folder, err)
	}
	// All numbers are padded alike, so that the files sort in order.
	name := func(i int) string { return fmt.Sprintf("%0*d.png", max(5, len(strconv.Itoa(shape.Count-1))), i) }
	s := &folderSink{
		Batch:  atomicfile.Batch{Folder: folder, Count: shape.Count, Name: name, Noun: "images", Earlier: numberedImage},
		layout: layout{Shape: shape, columns: 1, rows: 1, scale: 1},
	}
	return s, s.Start()
}

func (s *folderSink) add(first int, images [][]float32) error {
	return s.Failure(parallel.Try(len(images), func(i int) error {
		c := newCanvas(s.layout)
		c.paint(0, images[i])
		return os.WriteFile(s.Path(first+i), c.png(), 0o666)
	}))
}
