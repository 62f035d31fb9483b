package imageset

import (
	"context"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/arrays"
	"github.com/mote/mote/datasets/internal/bundle"
	"github.com/mote/mote/datasets/internal/decode"
	"github.com/mote/mote/datasets/internal/input"
	"github.com/mote/mote/datasets/internal/ndarray"
	"github.com/mote/mote/internal/disk"
)

// HoldsNumbers reports whether a source is a table, or a .npy file of anything but 8-bit images, in a layout that may be "".
func HoldsNumbers(ctx context.Context, source, layout string) bool {
	if info, err := disk.Stat(source); err != nil || !info.Mode().IsRegular() {
		return false
	}
	holds, _ := input.Read(ctx, source, func(in *input.File) (bool, error) {
		start, _ := in.Peek(512)
		switch {
		case in.StartsWith(ndarray.NPYMagic):
			h, err := ndarray.ReadNPYHeader(in)
			return err == nil && (h.Dtype.Name != "uint8" || !isOfImages(layout)), nil
		case in.StartsWith("PK\x03\x04"):
			return strings.EqualFold(filepath.Ext(source), ".xlsx"), nil
		case decode.IsPicture(start), isTar(in), isCIFARBatch(source, in):
			return false, nil
		}
		return !slices.Contains(start, 0) || slices.ContainsFunc([]string{"PAR1", bundle.Magic, "\xff\xfe", "\xfe\xff"}, in.StartsWith), nil // Parquet, a frame, or UTF-16
	})
	return holds
}

func isOfImages(layout string) bool { return layout == "" || layout == "NHW" || layout == "NHWC" }

// loadNumbers fills the set with points, series or fields.
func (l *loader) loadNumbers(ctx context.Context, source string) (err error) {
	if l.numbers, err = arrays.Open(ctx, source, l.Array); err != nil {
		return err
	}
	e := l.numbers.Examples
	l.examples, l.Notes = e, l.numbers.Notes
	own := datasets.Format{Channels: e.Shape[0]}
	if len(e.Shape) == 3 {
		own.Height, own.Width = e.Shape[1], e.Shape[2]
	}
	if l.Format.Or(own) != own {
		return fmt.Errorf("%s holds %s, and only pictures are resized or given other channels: save it in the shape to learn", source, e.Describe())
	}
	if l.labels = l.Labels; l.Labels == "" {
		return nil
	}
	labelled, err := input.Read(ctx, l.Labels, labelling(&datasets.Images{Count: e.Count}))
	if err != nil {
		return err
	}
	e.Labels, e.Classes, e.ClassNames, e.Form.ClassColumn = labelled.Labels, labelled.Classes, nil, ""
	return nil
}

// deepLevels reads 16-bit pictures from images that have two bytes in place of each level.
type deepLevels struct{ bytes *datasets.Images }

func (d deepLevels) Read(dst []float32, i int) error {
	levels, channels := make([]uint8, d.bytes.ImageSize()), d.bytes.Channels/2
	err := d.bytes.Read(levels, i)
	decode.DeepFloats(dst, channels, func(at int) uint16 { return binary.LittleEndian.Uint16(levels[2*at:]) })
	return err
}

// atFullDepth returns the examples of images, with their 16-bit levels if those were kept.
func atFullDepth(images, deep *datasets.Images) *datasets.Examples {
	if images == nil || deep == nil {
		return nil
	}
	e := images.Examples()
	e.Store = deepLevels{deep}
	return e
}
