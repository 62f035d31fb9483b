package imageset

import (
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"testing"

	"github.com/mote/mote/datasets"
)

func TestPairsStayTogetherWhenSomeAreHeldOut(t *testing.T) {
	// Each picture has one grey level, which is that of its partner.
	folder := func(width, height int) string {
		dir := t.TempDir()
		for i := range 2 * fewestSplit {
			picture := image.NewGray(image.Rect(0, 0, width, height))
			for p := range picture.Pix {
				picture.Pix[p] = uint8(i)
			}
			file := must(os.Create(filepath.Join(dir, fmt.Sprint(i, ".png"))))
			if err := png.Encode(file, picture); err != nil || file.Close() != nil {
				t.Fatal(err)
			}
		}
		return dir
	}
	data := folder(4, 4)
	// The second has another aspect, so it is cropped as the data is.
	for given, side := range map[string]int{folder(2, 2): 2, folder(3, 2): 4} {
		set := must(Open(t.Context(), data, Options{Given: given}))
		train, held := set.Examples()
		for _, e := range []*datasets.Examples{train, held} {
			for i := range e.Count {
				if own, partner := must(e.Gather([]int{i})), must(e.Given.Gather([]int{i})); own[0] != partner[0] || len(partner) != side*side {
					t.Fatalf("example %d is %v, and its partner %v", i, own, partner)
				}
			}
		}
		if err := set.Close(); err != nil || held.Count != 4 {
			t.Errorf("%d are held out, and closing gives %v", held.Count, err)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
