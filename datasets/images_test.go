package datasets

import (
	"math"
	"testing"

	"github.com/mote/mote/datasets/internal/datatest"
)

func TestParseSize(t *testing.T) {
	for text, want := range map[string]Format{"": {}, "64": {64, 64, 0}, "96x64": {64, 96, 0}, "8 × 4": {4, 8, 0}} {
		if got, err := ParseSize(text); err != nil || got != want {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"0", "-3", "4097", "64x", "1.5", "99999999999999999999"} {
		_, err := ParseSize(text)
		datatest.WantError(t, err, text, "96x64")
	}
}

func TestCheck(t *testing.T) {
	datatest.Must(t, tiny.Check())
	for want, spoil := range map[string]func(*Images){
		"at least 1":            func(im *Images) { im.Width = 0 },
		"Pixels":                func(im *Images) { im.Channels = math.MaxInt },
		"no Labels":             func(im *Images) { im.Labels = nil },
		"2 labels for 3 images": func(im *Images) { im.Labels = im.Labels[:2] },
		"image 0 has label 3":   func(im *Images) { im.Classes = 3 },
		"limit":                 func(im *Images) { im.Classes = MaxClasses + 1 },
	} {
		im := tiny
		spoil(&im)
		datatest.WantError(t, im.Check(), want)
	}
}
