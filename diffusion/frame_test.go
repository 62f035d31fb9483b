package diffusion

import (
	"math"
	"slices"
	"testing"

	"gorgonia.org/tensor"
	"pgregory.net/rapid"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/imageset"
	"github.com/mote/mote/datasets/pictures"
	_ "github.com/mote/mote/internal/seeded"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/nn"
)

func TestAwkwardSizesGetAbleNetworks(t *testing.T) {
	for side := 1; side < 600; side++ {
		c, smaller := sizedUNet(nn.Size{Height: side + 1, Width: side + 1}, 3), sizedUNet(nn.Size{Height: side, Width: side}, 3)
		if check(t, c.Check()); len(c.Widths) < len(smaller.Widths) || 5*c.SampleSize.Width > 6*(side+1) {
			t.Errorf("a side of %d gets %d levels on %v", side+1, len(c.Widths), c.SampleSize)
		}
	}
	for _, s := range [][4]int{{63, 63, 64, 64}, {57, 62, 64, 64}, {47, 95, 48, 96}, {127, 45, 128, 48}} {
		got, want := sizedUNet(nn.Size{Height: s[0], Width: s[1]}, 3), sizedUNet(nn.Size{Height: s[2], Width: s[3]}, 3)
		if string(must(got.JSON())) != string(must(want.JSON())) {
			t.Errorf("%v gets the widths %v on %v, want %v", s, got.Widths, got.SampleSize, want.Widths)
		}
	}
}

func TestTheMarginRepeatsTheEdges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(least int) int { return rapid.IntRange(least, 4).Draw(t, "size") }
		count, h, w, unit := draw(1), draw(1), draw(1), draw(1)
		f, images := frame{nn.Size{Height: h, Width: w}, nn.Size{Height: h + draw(0), Width: w + draw(0)}}, make([]float32, count*h*w*unit)
		for i := range images {
			images[i] = float32(i)
		}
		for i, got := range extended(f, images, unit) {
			pixel := i / unit
			image, y, x := pixel/f.canvas.Width/f.canvas.Height, pixel/f.canvas.Width%f.canvas.Height, pixel%f.canvas.Width
			if want := images[((image*h+min(y, h-1))*w+min(x, w-1))*unit+i%unit]; got != want {
				t.Fatalf("value %d is %g, want %g", i, got, want)
			}
		}
		if got := f.crop(extended(f, images, 1)); !slices.Equal(got, images) {
			t.Fatalf("cropping gives %v", got)
		}
	})
}

// oddHalves is halves without the last row and column.
func oddHalves() *datasets.Images {
	images := halves()
	whole := images.Pixels
	images.Height, images.Width, images.Pixels = 7, 3, nil
	for i, level := range whole {
		if i%32 < 28 && i%4 < 3 {
			images.Pixels = append(images.Pixels, level)
		}
	}
	return images
}

func TestAnOddSizeTrainsAsItsCanvasDoes(t *testing.T) {
	device := open(t, cpu.Options{})
	for _, flip := range []bool{false, true} { // with flips, the images are not resident
		recipe, dir, evenDir := tinyRecipe(3), t.TempDir(), t.TempDir()
		recipe.Flip = flip
		must(trainOn(t, must(CreateRun(dir, Source{}, recipe)), oddHalves(), 0, TrainOptions{}))
		must(train(t, must(CreateRun(evenDir, Source{}, recipe)), 0, TrainOptions{}))
		odd, even := must(Load(dir)), must(Load(evenDir))
		if !sameModel(odd, even) || odd.Shape(1) != (datasets.Shape{Count: 1, Channels: 1, Height: 7, Width: 3}) {
			t.Fatalf("the model of %v differs", odd.Shape(1))
		}
		if got := must(must(ReadRecipe(dir)).Suit(imageset.Options{})).Preferred; got != oddHalves().Format() {
			t.Errorf("the run would resume on pictures of %v", got)
		}
		got := must(odd.Sample(t.Context(), device, SampleOptions{Count: 3, Batch: 2})).Float32s()
		for i, want := range must(even.Sample(t.Context(), device, SampleOptions{Count: 3})).Float32s() {
			if y, x := i%32/4, i%4; y < 7 && x < 3 && got[i/32*21+y*3+x] != want {
				t.Fatalf("value %d of the canvas is not in the image", i)
			}
		}
	}
}

func TestAnOddSizeTakesNoiseAndPictures(t *testing.T) {
	m, device, pictures := trained(t, tinyRecipe(2)), open(t, cpu.Options{}), must(pictures.Floats(oddHalves()))
	m.Size = nn.Size{Height: 7, Width: 3}
	var start []float32
	must(m.Sample(t.Context(), device, SampleOptions{Count: 10, Batch: 10, Noise: pictures, Watch: func(step, _ int, batch *tensor.Dense) error {
		if step == 0 {
			start = slices.Clone(batch.Float32s())
		}
		return nil
	}}))
	if !slices.Equal(start, pictures.Float32s()) {
		t.Error("sampling did not start from the noise")
	}
	mask := tensor.New(tensor.WithShape(1, 1, 7, 3), tensor.WithBacking(append(make([]float32, 20), 1)))
	for i, got := range must(m.Sample(t.Context(), device, SampleOptions{Count: 10, Edit: &Edit{Pictures: pictures, Masks: mask, Strength: 1}})).Float32s() {
		if kept := math.Abs(float64(got-pictures.Float32s()[i])) < 1e-6; kept != (i%21 < 20) {
			t.Fatalf("value %d is %g", i, got)
		}
	}
}
