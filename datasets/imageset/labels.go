package imageset

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/input"
	"github.com/mote/mote/datasets/internal/ndarray"
	"github.com/mote/mote/datasets/internal/tabular"
)

func arrayLabels(in *input.File, count int) ([]int, error) {
	a, err := ndarray.Read(in, func(h ndarray.Header) error {
		switch {
		case len(h.Shape) == 2 && h.Shape[1] != 1:
			return fmt.Errorf("labels must have shape [N], not %v; if they are one-hot, save y.argmax(1)", h.Shape)
		case len(h.Shape) == 0 || len(h.Shape) > 2:
			return fmt.Errorf("labels must have shape [N], not %v; is this the file of images?", h.Shape)
		case h.Shape[0] != count:
			return countMismatch(h.Shape[0], count)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	labels := make([]int, count)
	for i := range labels {
		if labels[i], err = classOf(a.At(i)); err != nil {
			return nil, fmt.Errorf("index %d: %w", i, err)
		}
	}
	return labels, nil
}

// tableLabels reads one label a row. It skips any headings above the first label,
// which is safe because a label taken for a heading would spoil the count.
func tableLabels(in *input.File, count int) ([]int, error) {
	content, err := in.Content()
	if err != nil {
		return nil, err
	}
	f, err := tabular.Open(in.Context, content, tabular.Options{Verbatim: true})
	if errors.Is(err, tabular.ErrFormat) {
		return nil, errNoLabels
	} else if err != nil {
		return nil, err
	}
	var labels []int
	var skipped string
	for row, err := range f.Rows() {
		if err != nil {
			return nil, err
		}
		line := row.Line
		text, _, _ := strings.Cut(strings.Join(row.Cells, ","), "#")
		cells := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;"'`, r) })
		if len(cells) == 0 {
			continue
		}
		value, err := strconv.ParseFloat(cells[0], 64)
		switch {
		case err != nil && labels == nil:
			skipped = fmt.Sprintf(" (line %d, %.40q, was taken for a heading)", line, text)
			continue
		case err != nil:
			return nil, fmt.Errorf("line %d: %.40q is not a number; number the classes from 0", line, text)
		case len(cells) > 1:
			return nil, fmt.Errorf("line %d: %.40q is more than one value; save one label a line, with no index or other column", line, text)
		case len(labels) == count:
			return nil, fmt.Errorf("line %d: there are more labels than the %d images; give one for each image, and no heading that is a number",
				line, count)
		}
		label, err := classOf(value)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		labels = append(labels, label)
	}
	switch {
	case labels == nil:
		return nil, errNoLabels
	case len(labels) != count:
		return nil, fmt.Errorf("%w%s", countMismatch(len(labels), count), skipped)
	}
	return labels, nil
}

var errNoLabels = errors.New("no labels found; give IDX, .npy, or a table with one whole number a row")

func classOf(label float64) (int, error) {
	var fault string
	switch {
	case label != math.Trunc(label):
		fault = "is not a whole number"
	case label < 0:
		fault = "is negative"
	case label >= datasets.MaxClasses:
		fault = fmt.Sprintf("is past the limit of %d classes", datasets.MaxClasses)
	default:
		return int(label), nil
	}
	return 0, fmt.Errorf("label %.12g %s; number the classes from 0", label, fault)
}

func countMismatch(labels, images int) error {
	return fmt.Errorf("there are %d labels for %d images; give one for each image", labels, images)
}

// labelling returns a decoder that gives images the labels in an IDX file, a .npy file or a table.
func labelling(im *datasets.Images) func(*input.File) (*datasets.Images, error) {
	return func(in *input.File) (*datasets.Images, error) {
		labels, err := arrayLabels(in, im.Count)
		if errors.Is(err, ndarray.ErrNotArray) {
			labels, err = tableLabels(in, im.Count)
		}
		if err != nil {
			return nil, err
		}
		im.Labels, im.Classes, im.ClassNames = labels, slices.Max(labels)+1, nil
		return im, nil
	}
}
