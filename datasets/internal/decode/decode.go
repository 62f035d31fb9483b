// Package decode reads PNG, JPEG, WebP, BMP and TIFF files, and fits them to one size.
//
// A stored run resumes only on the same pixels, so no change here may move a single level.
package decode

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"io"
	"math"
	"regexp"
	"slices"

	"github.com/bep/imagemeta"
	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"
	"golang.org/x/image/webp"

	"github.com/mote/mote/datasets/internal/input"
	"github.com/mote/mote/datasets/internal/ndarray"
)

// maxPicturePixels admits any camera's photographs, and refuses a small file that unpacks to gigabytes.
const maxPicturePixels = 1 << 27

const saveAgain = "save it again as PNG or JPEG"

type codec struct {
	name     string
	magic    string // ? is any byte
	config   func(io.Reader) (image.Config, error)
	decode   func(io.Reader) (image.Image, error)
	metadata imagemeta.ImageFormat
}

var codecs = []codec{
	{"PNG", "\x89PNG", png.DecodeConfig, png.Decode, imagemeta.PNG},
	{"JPEG", "\xff\xd8", jpeg.DecodeConfig, jpeg.Decode, imagemeta.JPEG},
	{"WebP", "RIFF????WEBP", webp.DecodeConfig, decodeWebP, imagemeta.WebP},
	{"BMP", "BM", bmp.DecodeConfig, bmp.Decode, imagemeta.ImageFormatAuto},
	{"TIFF", "II*\x00", tiff.DecodeConfig, tiff.Decode, imagemeta.TIFF},
	{"TIFF", "MM\x00*", tiff.DecodeConfig, tiff.Decode, imagemeta.TIFF},
}

// PictureName matches the endings of pictures.
var PictureName = regexp.MustCompile(`(?i)\.(png|jpe?g|jpe|jfif|webp|bmp|tiff?)$`)

func codecOf(start []byte) *codec {
next:
	for i, c := range codecs {
		for j := range len(c.magic) {
			if j >= len(start) || c.magic[j] != '?' && c.magic[j] != start[j] {
				continue next
			}
		}
		return &codecs[i]
	}
	return nil
}

// runCodec calls one of the codec's functions on a file, from its start.
func runCodec[T any](ctx context.Context, c *codec, file io.ReaderAt, read func(io.Reader) (T, error)) (result T, err error) {
	defer func() {
		if recover() != nil { // one damaged file among thousands must still be named
			err = errors.New("the decoder failed")
		}
		switch {
		case ctx.Err() != nil:
			err = ctx.Err()
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		case err != nil:
			err = fmt.Errorf("the %s is corrupt, or of a kind that is not supported (%w); %s", c.name, err, saveAgain)
		}
	}()
	whole := io.NewSectionReader(file, 0, math.MaxInt64)
	if c.metadata == imagemeta.TIFF { // its header may lie at the end
		return read(whole)
	}
	return read(bufio.NewReader(input.Cancellable{Ctx: ctx, Source: whole}))
}

// decodeWebP widens the levels of a lossy picture, which are those of video.
// The decoder leaves them to be read as JPEG's, and black would come out as 16.
func decodeWebP(r io.Reader) (image.Image, error) {
	picture, err := webp.Decode(r)
	photo, _ := picture.(*image.YCbCr)
	if translucent, ok := picture.(*image.NYCbCrA); ok {
		photo = &translucent.YCbCr
	}
	if photo != nil {
		widen := func(plane []uint8, zero, newZero, span int) {
			for i, level := range plane {
				plane[i] = uint8(min(max((int(level)-zero)*255+newZero*span+span/2, 0)/span, 255))
			}
		}
		widen(photo.Y, 16, 0, 219)
		widen(photo.Cb, 128, 128, 224)
		widen(photo.Cr, 128, 128, 224)
	}
	return picture, err
}

// Info is what the header of a picture says.
type Info struct {
	codec         *codec
	Width, Height int // when upright
	pictureTags
	Grey bool
	Form string // of its colours
}

// Inspect reads the header of a picture, whose format is told by content.
func Inspect(ctx context.Context, path string) (p Info, err error) {
	err = input.With(path, func(file input.Seekable) error {
		const pngColourType, pngGreyAlpha = 25, 4
		var start [32]byte
		n, err := file.ReadAt(start[:], 0)
		switch p.codec = codecOf(start[:n]); {
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case n == 0:
			return errors.New("the file is empty; " + input.FetchAgain)
		case string(start[:23]) == "version https://git-lfs":
			return errors.New("the file is a Git LFS pointer, not a picture; run `git lfs pull`")
		case p.codec == nil:
			return errors.New("the file is not PNG, JPEG, WebP, BMP or TIFF; " + saveAgain)
		}
		config, err := runCodec(ctx, p.codec, file, p.codec.config)
		if err != nil {
			return err
		}
		if pixels := ndarray.Product(config.Width, config.Height); pixels < 1 || pixels > maxPicturePixels {
			return fmt.Errorf("the picture is %d×%d, and the limit is from 1 to %d million pixels; resize it",
				config.Width, config.Height, maxPicturePixels/1_000_000)
		}
		p.Form, p.Grey = formOf(config.ColorModel)
		if p.codec.name == "PNG" && start[pngColourType] == pngGreyAlpha {
			p.Grey = true // the decoder reports RGBA
		}
		p.Width, p.Height, p.pictureTags = config.Width, config.Height, readTags(file, p.codec)
		if p.Orientation.swaps() {
			p.Width, p.Height = p.Height, p.Width
		}
		return nil
	})
	return p, err
}

func formOf(model color.Model) (form string, grey bool) {
	if palette, ok := model.(color.Palette); ok {
		return "palette", !slices.ContainsFunc(palette, func(c color.Color) bool {
			r, g, b, _ := c.RGBA()
			return r != g || g != b
		})
	}
	switch model {
	case color.GrayModel:
		return "grey", true
	case color.Gray16Model, color.RGBA64Model, color.NRGBA64Model:
		return DeepForm, model == color.Gray16Model
	case color.NRGBAModel, color.NYCbCrAModel:
		return "RGBA", false
	case color.CMYKModel:
		return "CMYK", false
	}
	return "RGB", false
}

// Decode reads the pixels, as they are stored.
func (p Info) Decode(ctx context.Context, path string) (picture image.Image, err error) {
	err = input.With(path, func(file input.Seekable) (err error) {
		picture, err = runCodec(ctx, p.codec, file, p.codec.decode)
		return err
	})
	if grey, ok := picture.(*image.Gray); ok && p.Inverted {
		invert(grey)
	}
	return picture, err
}

// ChannelsOf returns 1 if all the pictures are grey, or else 3.
func ChannelsOf(infos ...Info) int {
	if slices.ContainsFunc(infos, func(p Info) bool { return !p.Grey }) {
		return 3
	}
	return 1
}

// IsPicture reports whether a file starts as a picture does.
func IsPicture(start []byte) bool { return codecOf(start) != nil }

// The values of TIFF 6.0's Compression and PhotometricInterpretation that matter here.
const (
	group3Compression = 3
	group4Compression = 4
	blackIsZero       = 1
)

// pictureTags is what the EXIF or TIFF tags of a picture add to its pixels.
type pictureTags struct {
	Orientation Orientation
	// Inverted says that the decoder swaps black and white. It takes the first colour of
	// a Group 3 or 4 TIFF to be white, though under BlackIsZero it is black.
	Inverted bool
}

// readTags takes damaged metadata to mean upright, as viewers do.
func readTags(file io.ReadSeeker, c *codec) pictureTags {
	tags := pictureTags{Orientation: Upright}
	if c.metadata == imagemeta.ImageFormatAuto {
		return tags
	}
	values := map[string]uint16{}
	_, _ = imagemeta.Decode(imagemeta.Options{
		R: file, ImageFormat: c.metadata, Sources: imagemeta.EXIF,
		ShouldHandleTag: func(tag imagemeta.TagInfo) bool {
			return tag.Namespace == "IFD0" && (tag.Tag == "Orientation" || tag.Tag == "Compression" || tag.Tag == "PhotometricInterpretation")
		},
		HandleTag: func(tag imagemeta.TagInfo) error {
			values[tag.Tag], _ = tag.Value.(uint16)
			if tag.Tag == "Orientation" { // tags come in order of number, and this is the last of the three
				return imagemeta.ErrStopWalking
			}
			return nil
		},
	})
	if o := values["Orientation"]; o >= 1 && o <= 8 {
		tags.Orientation = Orientation(o)
	}
	fax := values["Compression"] == group3Compression || values["Compression"] == group4Compression
	tags.Inverted = c.metadata == imagemeta.TIFF && fax && values["PhotometricInterpretation"] == blackIsZero
	return tags
}

func invert(picture *image.Gray) {
	for i, level := range picture.Pix {
		picture.Pix[i] = ^level
	}
}
