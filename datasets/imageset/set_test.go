package imageset

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/datatest"
	"github.com/mote/mote/internal/lists"
)

func checksumOf(t *testing.T, im *datasets.Images) string {
	t.Helper()
	sum, err := im.Checksum(t.Context())
	datatest.Must(t, err)
	return sum
}

// spoolAll makes every set large.
func spoolAll(t *testing.T) {
	t.Helper()
	was := mostInMemory
	t.Cleanup(func() { mostInMemory = was })
	mostInMemory = 0
	t.Setenv("MOTE_CACHE", t.TempDir())
}

func TestHeldOutPartIsFair(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		im := &datasets.Images{Classes: 5, Labels: rapid.SliceOfN(rapid.IntRange(0, 4), fewestSplit, 400).Draw(t, "labels")}
		im.Count = len(im.Labels)
		kept, held := chooseHeld(im)
		if !slices.Equal(slices.Sorted(slices.Values(slices.Concat(kept, held))), lists.Range(im.Count)) {
			t.Fatalf("kept %v, held %v", kept, held)
		}
		var all, out [5]int
		for i, label := range im.Labels {
			if all[label]++; slices.Contains(held, i) {
				out[label]++
			}
		}
		for class := range all {
			if miss := out[class] - all[class]*(im.Count/heldOneIn)/im.Count; max(miss, -miss) > 2 || all[class] > 0 && out[class] == all[class] {
				t.Fatalf("held %v of %v", out, all)
			}
		}
	})
	// Stored runs depend on the choice.
	if _, held := chooseHeld(&datasets.Images{Count: 100}); !slices.Equal(held, []int{10, 21, 55, 63, 95}) {
		t.Errorf("the choice has changed, to %v", held)
	}
	if _, held := chooseHeld(&datasets.Images{Count: 30_000}); len(held) != mostHeld {
		t.Errorf("held %d", len(held))
	}
}

func TestOpenIsTheSameInMemoryAndOnDisk(t *testing.T) {
	dir, metadata, levels := t.TempDir(), "file_name,text\n", make([]byte, 60)
	for i := range levels {
		levels[i] = byte(i)
		datatest.Save(t, dir, fmt.Sprintf("%d/%d.png", i/30, i), greyPNG(1, 1, levels[i]))
		metadata += fmt.Sprintf("%d/%d.png,level %[2]d\n", i/30, i)
	}
	datatest.Save(t, dir, "metadata.csv", []byte(metadata))
	for _, source := range []string{dir, datatest.Save(t, t.TempDir(), "x", datatest.Gzipped(idxBytes(levels, 60, 1, 1)))} {
		t.Run("", func(t *testing.T) {
			opts := Options{Format: datasets.Format{Height: 2, Width: 2, Channels: 3}}
			small, err := Open(t.Context(), source, opts)
			datatest.Must(t, err)
			spoolAll(t)
			large, err := Open(t.Context(), source, opts)
			datatest.Must(t, err)
			for i, pair := range [][2]*datasets.Images{{small.Train, large.Train}, {small.Held, large.Held}} {
				datatest.Must(t, pair[1].Check())
				copied, err := pair[1].Subset(lists.Range(pair[1].Count))
				datatest.Must(t, err)
				if pair[1].Pixels != nil || copied.Count != []int{57, 3}[i] || !reflect.DeepEqual(copied, pair[0]) || checksumOf(t, pair[0]) != checksumOf(t, pair[1]) {
					t.Errorf("got %+v, want %+v", copied, pair[0])
				}
				for j, caption := range copied.Captions {
					if level := copied.Pixels[12*j]; caption != fmt.Sprint("level ", level) || copied.Labels[j] != int(level/30) {
						t.Errorf("level %d has %q and label %d", level, caption, copied.Labels[j])
					}
				}
			}
			datatest.Must(t, large.Close())
			datatest.WantEmpty(t, os.Getenv("MOTE_CACHE"))
			if all, err := Open(t.Context(), source, Options{KeepAll: true}); err != nil || all.Train.Count != 60 || all.Held != nil || all.Close() != nil {
				t.Errorf("got %+v, %v", all, err)
			}
		})
	}
}

func TestALargeSetTakesLittleMemory(t *testing.T) {
	spoolAll(t)
	path := datatest.Save(t, t.TempDir(), "x", idxBytes(make([]byte, 2000*64*64), 2000, 64, 64))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	set, err := Open(t.Context(), path, Options{})
	datatest.Must(t, err)
	checksumOf(t, set.Train)
	runtime.ReadMemStats(&after)
	datatest.Must(t, set.Close())
	if used := after.TotalAlloc - before.TotalAlloc; used > 1e6 {
		t.Errorf("allocated %d bytes for 8 MB of images", used)
	}
	_, err = Open(t.Context(), datatest.Save(t, t.TempDir(), "x", datatest.Gzipped(idxBytes(nil, 200, 28, 28))), Options{})
	datatest.WantError(t, err, "truncated")
	if freeSpace(t.TempDir()) < math.MaxInt64 {
		_, err = Open(t.Context(), datatest.Save(t, t.TempDir(), "x", datatest.Gzipped(idxBytes(nil, 2e9, 4000, 4000))), Options{})
		datatest.WantError(t, err, "need 32 PB", "MOTE_CACHE")
	}
}

func TestChecksum(t *testing.T) {
	plain := checksumOf(t, &tiny)
	// The form that stored runs hold.
	if want := fmt.Sprintf("%x", sha256.Sum256([]byte("3 1 2 1 4 [3 0 1]\x01\x02\x03\x04\x05\x06"))); plain != want {
		t.Errorf("got %s, want %s", plain, want)
	}
	one, other := tiny, tiny
	one.Captions, other.Captions = []string{"a", "bc", "d"}, []string{"ab", "c", "d"}
	if a, b := checksumOf(t, &one), checksumOf(t, &other); a == b || a == plain {
		t.Error("captions do not count")
	}
}

func TestIDXTestSplit(t *testing.T) {
	dir := t.TempDir()
	datatest.Save(t, dir, trainImages, tinyImages)
	datatest.Save(t, dir, trainLabels, tinyLabels)
	datatest.Save(t, dir, testLabels, idxBytes([]byte{1}, 1))
	for want, file := range map[string][]byte{
		"[8 9] [1] []": idxBytes([]byte{8, 9}, 1, 1, 2), "cannot be read": tinyImages[:9], "lacks the size": idxBytes([]byte{8}, 1, 1, 1),
	} {
		datatest.Save(t, dir, testImages, file)
		set, err := Open(t.Context(), dir, Options{})
		datatest.Must(t, err)
		if got := summary(set.Held) + set.Notes[0]; !strings.Contains(got, want) || !reflect.DeepEqual(*set.Train, tiny) || set.Test && set.Held.Classes != 4 {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestArraysAreConverted(t *testing.T) {
	path := datatest.Save(t, t.TempDir(), "x", idxBytes(bytes.Repeat([]byte{0, 255, 0}, 8), 1, 2, 4, 3))
	if im, err := Load(t.Context(), path, Options{Format: datasets.Format{Height: 1, Width: 1, Channels: 1}}); err != nil || !slices.Equal(im.Pixels, []byte{150}) {
		t.Errorf("got %+v, %v", im, err)
	}
	if im, err := Load(t.Context(), path, Options{Preferred: datasets.Format{Height: 1, Width: 1, Channels: 1}}); err != nil || im.Format() != (datasets.Format{Height: 2, Width: 4, Channels: 3}) {
		t.Errorf("got %+v, %v", im, err)
	}
}
