package datasets

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const fixtures = "testdata/pictures"

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(fixtures, name))
	must(t, err)
	return content
}

func pngOf(picture image.Image) []byte {
	var file bytes.Buffer
	_ = png.Encode(&file, picture)
	return file.Bytes()
}

// greyPNG is a picture of one level.
func greyPNG(width, height int, level uint8) []byte {
	return pngOf(asPicture(bytes.Repeat([]byte{level}, width*height), Format{height, width, 1}))
}

func TestEveryFormAgreesWithPillow(t *testing.T) {
	set, err := Open(t.Context(), fixtures, Options{Format: Format{Height: 8, Width: 12}})
	must(t, err)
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
		if info, err := inspect(t.Context(), filepath.Join(fixtures, name)); err != nil || info.grey != strings.HasPrefix(name, "grey") {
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
		want  Format
	}{
		{[][2]int{{28, 28}}, Format{28, 28, 1}},
		{[][2]int{{128, 96}, {128, 96}, {500, 9}}, Format{96, 128, 1}},
		{[][2]int{{256, 256}, {256, 256}}, Format{64, 64, 1}},
		{[][2]int{{30, 40}, {50, 35}, {900, 600}}, Format{32, 32, 1}},
		{[][2]int{{1, 2}, {3, 1}}, Format{8, 8, 1}},
	} {
		var infos []pictureInfo
		for _, size := range test.sizes {
			infos = append(infos, pictureInfo{width: size[0], height: size[1], grey: true})
		}
		if got := defaultFormat(infos); got != test.want {
			t.Errorf("%v: got %v, want %v", test.sizes, got, test.want)
		}
	}
}

func TestParseSize(t *testing.T) {
	for text, want := range map[string]Format{"": {}, "64": {64, 64, 0}, "96x64": {64, 96, 0}, "8 × 4": {4, 8, 0}} {
		if got, err := ParseSize(text); err != nil || got != want {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"0", "-3", "4097", "64x", "1.5", "99999999999999999999"} {
		_, err := ParseSize(text)
		wantError(t, err, text, "96x64")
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
		save(t, dir, "a.png", greyPNG(2, 2, 0))
		path := save(t, dir, "b.png", file)
		_, err := Open(t.Context(), dir, Options{})
		wantError(t, err, path, want)
	}
}

func TestAllUnreadablePicturesAreNamedAtOnce(t *testing.T) {
	photo := fixture(t, "lossy.JPG")
	cut := photo[:len(photo)-200] // its header is whole
	for _, contents := range [][][]byte{{cut}, {nil}, {cut, nil, []byte("<html>")}} {
		dir := folderOf(t, "train/good.png test/good.png")
		want := []string{"12 files cannot be read"}
		for i := range 12 {
			want = append(want, save(t, dir, fmt.Sprintf("%s/%d.jpg", []string{"train", "test"}[i%2], i), contents[i%len(contents)]))
		}
		_, err := Open(t.Context(), dir, Options{})
		wantError(t, err, want...)
		if all, ok := errors.AsType[*UnreadableError](err); !ok || len(all.Files) != 12 || strings.Contains(err.Error(), "good") {
			t.Errorf("got %v", err)
		}
	}
}

func TestReadPicture(t *testing.T) {
	path := save(t, t.TempDir(), "picture", pngOf(asPicture([]byte{255, 0, 0, 255, 255, 0}, Format{1, 2, 3})))
	for format, want := range map[Format][]float32{
		{}:            {1, 1, -1, 1, -1, -1},
		{Channels: 4}: {1, 1, -1, 1, -1, -1, 1, 1},
		{Channels: 1}: {float32(76)/127.5 - 1, float32(226)/127.5 - 1},
	} {
		got, err := ReadPicture(t.Context(), path, format)
		must(t, err)
		if !slices.Equal(got.Shape(), []int{1, len(want) / 2, 1, 2}) || !slices.EqualFunc(got.Float32s(), want, func(a, b float32) bool { return max(a-b, b-a) < 1e-6 }) {
			t.Errorf("%+v: got %v %v", format, got.Shape(), got.Float32s())
		}
	}
	_, err := ReadPicture(t.Context(), path, Format{Channels: 2})
	wantError(t, err, path, "2 channels")
}

func TestAMaskOfZerosAndOnes(t *testing.T) {
	bounds := image.Rect(0, 0, 2, 1)
	for _, mask := range []image.Image{&image.Gray{Pix: []uint8{0, 1}, Stride: 2, Rect: bounds}, &image.Gray16{Pix: []uint8{0, 0, 0, 1}, Stride: 4, Rect: bounds}} {
		got, err := ReadMask(t.Context(), save(t, t.TempDir(), "mask.png", pngOf(mask)), 1, 2)
		if err != nil || !slices.Equal(got.Float32s(), []float32{0, 1}) {
			t.Errorf("%T: got %v, %v", mask, got, err)
		}
	}
}

func TestReadMask(t *testing.T) {
	for _, colours := range [][2]color.Color{{color.White, color.Black}, {color.Transparent, color.Black}, {color.White, color.Transparent}} {
		mask := image.NewNRGBA(image.Rect(0, 0, 2, 1))
		mask.Set(0, 0, colours[0])
		mask.Set(1, 0, colours[1])
		got, err := ReadMask(t.Context(), save(t, t.TempDir(), "mask.png", pngOf(mask)), 1, 2)
		if err != nil || !slices.Equal(got.Float32s(), []float32{1, 0}) {
			t.Errorf("%v: got %v, %v", colours, got, err)
		}
	}
}

func FuzzPicture(f *testing.F) {
	for _, name := range []string{"palette.png", "lossy-turned.jpg", "lossy-alpha.webp", "turned.webp", "rgb.bmp", "rgba.tiff"} {
		f.Add(fixture(f, name))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		path := save(t, t.TempDir(), "picture", file)
		if info, err := inspect(t.Context(), path); err == nil && info.width*info.height < 1e6 {
			_, _ = ReadPicture(t.Context(), path, Format{3, 2, 3})
		}
	})
}

func TestLegacyLeavesFaxPicturesInverted(t *testing.T) {
	dir := t.TempDir()
	save(t, dir, "1.tif", fixture(t, "grey-group4.tif"))
	now, err := Load(t.Context(), dir, Options{})
	must(t, err)
	before, err := Load(t.Context(), dir, Options{Legacy: true})
	must(t, err)
	if !slices.EqualFunc(now.Pixels, before.Pixels, func(a, b uint8) bool { return a == 255-b }) {
		t.Errorf("got %v and %v", now.Pixels, before.Pixels)
	}
}
