package datasets

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// labelled gives the images the labels in an IDX, .npy or text file, and returns them.
func (im *Images) labelled(in *input) (*Images, error) {
	labels, err := arrayLabels(in, im.Count)
	if errors.Is(err, errNotArray) {
		labels, err = textLabels(in, im.Count)
	}
	if err != nil {
		return nil, err
	}
	im.Labels, im.Classes, im.ClassNames = labels, slices.Max(labels)+1, nil
	return im, nil
}

func arrayLabels(in *input, count int) ([]int, error) {
	a, err := readArray(in, func(h header) error {
		switch {
		case len(h.shape) == 2 && h.shape[1] != 1:
			return fmt.Errorf("labels must have shape [N], not %v; if they are one-hot, save y.argmax(1)", h.shape)
		case len(h.shape) == 0 || len(h.shape) > 2:
			return fmt.Errorf("labels must have shape [N], not %v; is this the file of images?", h.shape)
		case h.shape[0] != count:
			return countMismatch(h.shape[0], count)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	labels := make([]int, count)
	for i := range labels {
		if labels[i], err = classOf(a.at(i)); err != nil {
			return nil, fmt.Errorf("index %d: %w", i, err)
		}
	}
	return labels, nil
}

// textLabels reads one label a line. It skips any headings above the first label,
// which is safe because a label taken for a heading would spoil the count.
func textLabels(r io.Reader, count int) ([]int, error) {
	var labels []int
	var skipped string
	lines := bufio.NewScanner(transform.NewReader(r, textunicode.BOMOverride(transform.Nop)))
	lines.Split(scanLines)
	for line := 1; lines.Scan(); line++ {
		text, _, _ := strings.Cut(lines.Text(), "#")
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
			return nil, fmt.Errorf("line %d: there are more labels than the %d images; give one for each image, and no heading that is a number", line, count)
		}
		label, err := classOf(value)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		labels = append(labels, label)
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong), err == nil && labels == nil:
		return nil, errors.New("no labels found; give IDX, .npy, or text with one whole number a line")
	case err != nil:
		return nil, err
	case len(labels) != count:
		return nil, fmt.Errorf("%w%s", countMismatch(len(labels), count), skipped)
	}
	return labels, nil
}

// scanLines also ends a line at a lone carriage return, as Excel for Mac writes.
func scanLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if i := bytes.IndexAny(data, "\r\n"); i >= 0 && i+1 < len(data) && data[i] == '\r' && data[i+1] != '\n' {
		return i + 1, data[:i], nil
	}
	return bufio.ScanLines(data, atEOF)
}

func classOf(label float64) (int, error) {
	var fault string
	switch {
	case label != math.Trunc(label):
		fault = "is not a whole number"
	case label < 0:
		fault = "is negative"
	case label >= MaxClasses:
		fault = fmt.Sprintf("is past the limit of %d classes", MaxClasses)
	default:
		return int(label), nil
	}
	return 0, fmt.Errorf("label %.12g %s; number the classes from 0", label, fault)
}

func countMismatch(labels, images int) error {
	return fmt.Errorf("there are %d labels for %d images; give one for each image", labels, images)
}
