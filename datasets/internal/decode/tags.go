package decode

import (
	"image"
	"io"

	"github.com/bep/imagemeta"
)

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
	tags := pictureTags{Orientation: 1}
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
