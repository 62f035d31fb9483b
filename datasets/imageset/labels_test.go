package imageset

import (
	"reflect"
	"testing"

	"github.com/mote/mote/datasets"

	"github.com/mote/mote/datasets/internal/datatest"
)

func loadTiny(t *testing.T, labels []byte) (*datasets.Images, error) {
	t.Helper()
	dir := t.TempDir()
	return Load(t.Context(), datatest.Save(t, dir, "x", tinyImages), Options{Labels: datatest.Save(t, dir, "labels", labels)})
}

func TestLabelsAsPeopleSaveThem(t *testing.T) {
	for _, file := range [][]byte{
		datatest.Gzipped(tinyLabels),
		[]byte("\x00\x00\x0b\x01\x00\x00\x00\x03\x00\x03\x00\x00\x00\x01"), // IDX of int16
		datatest.NPY("<i8", "False", "(3,)", []int64{3, 0, 1}),
		datatest.NPY(">u2", "False", "(3L, 1L)", []uint16{3, 0, 1}),
		datatest.NPY("<f4", "True", "(3, 1)", []float32{3, 0, 1}),
		[]byte("3\n0\n1"),
		[]byte("3\r0\r1\r"),
		[]byte("\ufeff3\r\n\r\n0\r\n1\r\n,\r\n"),
		[]byte("\xff\xfe3\x00\n\x000\x00\n\x001\x00"), // UTF-16
		[]byte("Digits\n\"label\";\n\"3.0\";\n 0 ;\n+1;\n"),
		[]byte("# savetxt\n3.000e+00\n0.000e+00\n1.000e+00\n"),
	} {
		if im, err := loadTiny(t, file); err != nil || !reflect.DeepEqual(*im, tiny) {
			t.Errorf("%q: got %+v, %v", file, im, err)
		}
	}
}

func TestBadLabels(t *testing.T) {
	for want, file := range map[string][]byte{
		"index 1: label -1 is negative":         datatest.NPY("|i1", "False", "(3,)", []int8{0, -1, 0}),
		"argmax":                                datatest.NPY("|u1", "False", "(3, 10)", []byte{}),
		"file of images":                        tinyImages,
		"4 labels for 3 images":                 idxBytes(make([]byte, 4), 4),
		"2 labels for 3 images":                 []byte("1\n2\n"),
		"line 4: there are more labels":         []byte("0\n3\n0\n1\n"),
		"line 3: label 2.5 is not a whole":      []byte("1\n\n2.5\n"),
		"line 2: label NaN is not a whole":      []byte("1\nnan\n"),
		"line 1: label 10000 is past the limit": []byte("10000\n"),
		`line 2: "cat" is not a number`:         []byte("1\r\ncat\r\n"),
		`line 2: "0,3" is more than one value`:  []byte(",label\n0,3\n"),
		`line 2, "NA", was taken for a heading`: []byte("label\nNA\n0\n1\n"),
		"no labels found":                       []byte("cat\ndog\ncat\n"),
	} {
		_, err := loadTiny(t, file)
		datatest.WantError(t, err, "labels: ", want)
	}
}
