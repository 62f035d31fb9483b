package imageset

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/internal/decode"
	"github.com/mote/mote/datasets/pictures"

	"github.com/mote/mote/datasets/internal/datatest"
)

const fixtures = "testdata/pictures"

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(fixtures, name))
	datatest.Must(t, err)
	return content
}

func pngOf(picture image.Image) []byte {
	var file bytes.Buffer
	_ = png.Encode(&file, picture)
	return file.Bytes()
}

// greyPNG is a picture of one level.
func greyPNG(width, height int, level uint8) []byte {
	return pngOf(decode.AsPicture(bytes.Repeat([]byte{level}, width*height), datasets.Format{Height: height, Width: width, Channels: 1}))
}

func TestEveryFormAgreesWithPillow(t *testing.T) {
	set, err := Open(t.Context(), fixtures, Options{Format: datasets.Format{Height: 8, Width: 12}})
	datatest.Must(t, err)
	im := set.Train
	for i, name := range im.Files {
		tolerance := 1 // Pillow rounds between its passes
		if strings.Contains(name, "lossy") {
			tolerance = 3 // and its decoders interpolate the colour planes
		}
		want := fixture(t, name+".rgb")
		for j, got := range im.Pixels[i*im.ImageSize():][:im.ImageSize()] {
			if miss := int(got) - int(want[j]); max(miss, -miss) > tolerance {
				t.Errorf("%s: byte %d is %d, want %d", name, j, got, want[j])
				break
			}
		}
		if info, err := decode.Inspect(t.Context(), filepath.Join(fixtures, name)); err != nil || info.Grey != strings.HasPrefix(name, "grey") {
			t.Errorf("%s: got %+v, %v", name, info, err)
		}
	}
	const want = "Read 32 pictures as 12×8 RGB: 15 RGB, 7 grey, 5 RGBA, 2 palette, 2 16-bit, 1 CMYK, 14 resized, 10 turned upright"
	if set.Notes[0] != want {
		t.Errorf("got  %q\nwant %q", set.Notes[0], want)
	}
}

func TestDefaultFormat(t *testing.T) {
	for _, test := range []struct {
		sizes [][2]int
		want  datasets.Format
	}{
		{[][2]int{{28, 28}}, datasets.Format{Height: 28, Width: 28, Channels: 1}},
		{[][2]int{{128, 96}, {128, 96}, {500, 9}}, datasets.Format{Height: 96, Width: 128, Channels: 1}},
		{[][2]int{{256, 256}, {256, 256}}, datasets.Format{Height: 64, Width: 64, Channels: 1}},
		{[][2]int{{30, 40}, {50, 35}, {900, 600}}, datasets.Format{Height: 32, Width: 32, Channels: 1}},
		{[][2]int{{1, 2}, {3, 1}}, datasets.Format{Height: 8, Width: 8, Channels: 1}},
	} {
		var infos []decode.Info
		for _, size := range test.sizes {
			infos = append(infos, decode.Info{Width: size[0], Height: size[1], Grey: true})
		}
		if got := defaultFormat(infos); got != test.want {
			t.Errorf("%v: got %v, want %v", test.sizes, got, test.want)
		}
	}
}

func TestBadPicturesAreNamed(t *testing.T) {
	enormous := greyPNG(1, 1, 0)
	binary.BigEndian.PutUint64(enormous[16:], 50_000<<32|40_000)
	binary.BigEndian.PutUint32(enormous[29:], crc32.ChecksumIEEE(enormous[12:29]))
	spoilt, photo := fixture(t, "rgb.png"), fixture(t, "lossy.JPG")
	spoilt[60]++
	for want, file := range map[string][]byte{
		"empty": nil, "not PNG, JPEG": []byte("<html>"), "git lfs pull": []byte("version https://git-lfs.github.com/spec/v1"),
		"50000×40000": enormous, "PNG is corrupt": spoilt, "move it away": photo[:len(photo)-200], "truncated": spoilt[:20],
	} {
		dir := t.TempDir()
		datatest.Save(t, dir, "a.png", greyPNG(2, 2, 0))
		path := datatest.Save(t, dir, "b.png", file)
		_, err := Open(t.Context(), dir, Options{})
		datatest.WantError(t, err, path, want)
	}
}

func TestAllUnreadablePicturesAreNamedAtOnce(t *testing.T) {
	photo := fixture(t, "lossy.JPG")
	cut := photo[:len(photo)-200] // its header is whole
	for _, contents := range [][][]byte{{cut}, {nil}, {cut, nil, []byte("<html>")}} {
		dir := folderOf(t, "train/good.png test/good.png")
		want := []string{"12 files cannot be read"}
		for i := range 12 {
			want = append(want, datatest.Save(t, dir, fmt.Sprintf("%s/%d.jpg", []string{"train", "test"}[i%2], i), contents[i%len(contents)]))
		}
		_, err := Open(t.Context(), dir, Options{})
		datatest.WantError(t, err, want...)
		if all, ok := errors.AsType[*UnreadableError](err); !ok || len(all.Files) != 12 || strings.Contains(err.Error(), "good") {
			t.Errorf("got %v", err)
		}
	}
}

func FuzzPicture(f *testing.F) {
	for _, name := range []string{"palette.png", "lossy-turned.jpg", "lossy-alpha.webp", "turned.webp", "rgb.bmp", "rgba.tiff"} {
		f.Add(fixture(f, name))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		path := datatest.Save(t, t.TempDir(), "picture", file)
		if info, err := decode.Inspect(t.Context(), path); err == nil && info.Width*info.Height < 1e6 {
			_, _ = pictures.Read(t.Context(), path, datasets.Format{Height: 3, Width: 2, Channels: 3})
		}
	})
}

func TestLegacyLeavesFaxPicturesInverted(t *testing.T) {
	dir := t.TempDir()
	datatest.Save(t, dir, "1.tif", fixture(t, "grey-group4.tif"))
	now, err := Load(t.Context(), dir, Options{})
	datatest.Must(t, err)
	before, err := Load(t.Context(), dir, Options{Legacy: true})
	datatest.Must(t, err)
	if !slices.EqualFunc(now.Pixels, before.Pixels, func(a, b uint8) bool { return a == 255-b }) {
		t.Errorf("got %v and %v", now.Pixels, before.Pixels)
	}
}

// A run resumes only on the same pixels. This is the checksum that an earlier build stored for these pictures.
func TestStoredRunsStillMatchTheirPictures(t *testing.T) {
	im, err := Load(t.Context(), fixtures, Options{Format: datasets.Format{Height: 16, Width: 8}})
	datatest.Must(t, err)
	if got := checksumOf(t, im); got != "24adebbeb0e70b6399423b1f11bad8254b2d5b4a58ba940f7844833dd442c4a9" {
		t.Errorf("a decoder or the resizer has changed: the checksum is %s", got)
	}
}
