package imageset

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/mote/mote/datasets/internal/download"

	"github.com/mote/mote/datasets/internal/datatest"
)

// batchOfLabels has images whose second pixel is (1, 2, 3) times the label.
func batchOfLabels(labels ...byte) (batch []byte) {
	for _, label := range labels {
		record := make([]byte, 3073)
		record[0], record[2], record[1026], record[2050] = label, label, 2*label, 3*label
		batch = append(batch, record...)
	}
	return batch
}

type member struct {
	name    string
	content []byte
}

// As in the published archive, the batches are out of order.
var cifarMembers = []member{
	{"cifar-10-batches-bin/data_batch_2.bin", batchOfLabels(9)},
	{"cifar-10-batches-bin/readme.html", []byte("<html>")},
	{"cifar-10-batches-bin/test_batch.bin", batchOfLabels(4)},
	{"cifar-10-batches-bin/data_batch_1.bin", batchOfLabels(0, 3)},
}

func archiveOf(members ...member) []byte {
	var file bytes.Buffer
	w := tar.NewWriter(&file)
	for _, m := range members {
		_ = w.WriteHeader(&tar.Header{Name: m.name, Size: int64(len(m.content)), Format: tar.FormatGNU})
		_, _ = w.Write(m.content)
	}
	_ = w.Close()
	return datatest.Gzipped(file.Bytes())
}

func wantCIFAR(t *testing.T, source string, opts Options, train, test []int) {
	t.Helper()
	set, err := Open(t.Context(), source, opts)
	datatest.Must(t, err)
	im := set.Train
	datatest.Must(t, im.Check())
	if !slices.Equal(im.Labels, train) || im.ClassNames[3] != "cat" || set.Test != (test != nil) || set.Test && !slices.Equal(set.Held.Labels, test) {
		t.Fatalf("%s: got labels %v and notes %q", source, im.Labels, set.Notes)
	}
	for i, label := range im.Labels {
		if got := im.Pixels[i*3072:][3:6]; !slices.Equal(got, []byte{byte(label), byte(2 * label), byte(3 * label)}) {
			t.Errorf("%s: image %d has pixel %v", source, i, got)
		}
	}
}

func TestCIFARInEveryForm(t *testing.T) {
	dir, packed := t.TempDir(), t.TempDir()
	for _, m := range cifarMembers {
		datatest.Save(t, dir, m.name, m.content)
	}
	for _, source := range []string{dir, filepath.Join(dir, "cifar-10-batches-bin"), packed, datatest.Save(t, packed, cifarArchive, archiveOf(cifarMembers...))} {
		wantCIFAR(t, source, Options{}, []int{0, 3, 9}, []int{4})
	}
	wantCIFAR(t, filepath.Join(dir, cifarMembers[3].name), Options{}, []int{0, 3}, []int{4})
	wantCIFAR(t, filepath.Join(dir, cifarMembers[2].name), Options{}, []int{4}, nil)
	wantCIFAR(t, datatest.Save(t, packed, "mine", batchOfLabels(0, 1)), Options{}, []int{0, 1}, nil) // it starts as IDX does
	wantCIFAR(t, datatest.Save(t, packed, "data_batch_1.bin.gz", datatest.Gzipped(batchOfLabels(7))), Options{}, []int{7}, nil)
}

func TestCIFARFaults(t *testing.T) {
	whole := archiveOf(cifarMembers...)
	for want, m := range map[string]member{
		"whole records":         {"data_batch_1.bin", batchOfLabels(1)[:3000]},
		"record 1 has label 10": {"data_batch_1.bin", batchOfLabels(1, 10)},
		"pickled":               {"data_batch_1", []byte("\x80\x02}")},
		"Python version":        {"python.tar.gz", archiveOf(member{"py/test_batch", nil})},
		"unpack it":             {"photos.tgz", archiveOf(member{"1.png", nil})},
		"truncated":             {cifarArchive, whole[:len(whole)-4]},
		"unpacked first":        {"photos.zip", []byte("PK\x03\x04")},
	} {
		path := datatest.Save(t, t.TempDir(), m.name, m.content)
		_, err := Load(t.Context(), path, Options{})
		datatest.WantError(t, err, path, want)
	}
}

func TestCIFARByName(t *testing.T) {
	archive := archiveOf(cifarMembers...)
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = w.Write(archive)
	}))
	defer server.Close()
	opts := Options{Mirror: server.URL, CacheDir: t.TempDir()}
	_, err := Open(t.Context(), "cifar10", opts)
	datatest.WantError(t, err, cifarArchive, "checksum")
	datatest.WantEmpty(t, opts.CacheDir)

	sets := publishedSets
	defer func() { publishedSets = sets }()
	file := download.File{Name: cifarArchive, Size: int64(len(archive)), SHA256: fmt.Sprintf("%x", sha256.Sum256(archive))}
	publishedSets = map[string]publishedSet{"cifar10": {name: "cifar10", archive: file}}
	requests.Store(0)
	for _, name := range []string{"cifar10", "CIFAR-10"} {
		wantCIFAR(t, name, opts, []int{0, 3, 9}, []int{4})
	}
	if requests.Load() != 1 {
		t.Errorf("%d requests", requests.Load())
	}
}
