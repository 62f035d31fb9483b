package vae

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mote/mote/datasets/hub"
	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/internal/philox"
	_ "github.com/mote/mote/internal/seeded"
	"github.com/mote/mote/internal/tensorfile"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/nn"
)

// Package latent compares both classes with diffusers.
const pipeline = "../latent/testdata/turbo"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newDevice(t *testing.T) kernels.Device {
	device := must(cpu.New(cpu.Options{}))
	t.Cleanup(func() { check(t, device.Close()) })
	return device
}

func open(t *testing.T, folder string) *VAE {
	v := must(Open(must(hub.Open(t.Context(), folder, hub.Options{}))))
	t.Cleanup(v.Close)
	return v
}

func noise(n int) []float32 {
	values := make([]float32, n)
	philox.Stream{Purpose: philox.Testing}.Normals(values)
	return values
}

// A network that only repeats or picks pixels needs no context, so tiles must give what the whole does.
func TestTilesPutEachPixelInItsPlace(t *testing.T) {
	device, none := newDevice(t), must(nn.NewWeights(nil))
	doubled := func(g *nn.Graph, x nn.Value) nn.Value {
		s := x.Shape()
		return g.Reshape(g.Broadcast(g.Reshape(x, s[1], 1, s[2], 1, s[3]), s[1], 2, s[2], 2, s[3]), 1, 2*s[1], 2*s[2], s[3])
	}
	halved := func(g *nn.Graph, x nn.Value) nn.Value {
		s := x.Shape()
		return g.Reshape(g.Mean(g.Reshape(x, s[1]/2, 2, s[2]/2, 2, s[3]), 1, 3), 1, s[1]/2, s[2]/2, s[3])
	}
	rapid.Check(t, func(r *rapid.T) {
		size := nn.Size{Height: rapid.IntRange(1, 40).Draw(r, "height"), Width: rapid.IntRange(1, 40).Draw(r, "width")}
		side, small, large := rapid.IntRange(overlapShare, 20).Draw(r, "side"), planes{3, 1, size}, planes{3, 2, size}
		run := func(network func(*nn.Graph, nn.Value) nn.Value, from, to planes, side int, src []float32) []float32 {
			tiles, dst := must(newTiler(device, none, network, from, to, side)), noise(to.len())
			defer tiles.plan.Close()
			check(t, tiles.run(dst, src, nil))
			return dst
		}
		x := noise(small.len())
		picture := run(doubled, small, large, side, x)
		there, back := conformance.Error(picture, run(doubled, small, large, 0, x)), conformance.Error(run(halved, large, small, side, picture), x)
		if !(there < 1e-6 && back < 1e-6) {
			r.Fatalf("off by %.2g and %.2g", there, back)
		}
	})
}

func TestTilesOverlapAndFadeIntoEachOther(t *testing.T) {
	const tile = 64
	for length := tile + 1; length < 400; length++ {
		all := spans(length, tile, 8)
		for i, s := range all[1:] {
			if overlap := all[i].first + tile - s.first; overlap < tile/overlapShare || !(s.weights[0] < 0.02) {
				t.Fatalf("in %d, tile %d overlaps by %d and starts with a weight of %g", length, i+1, overlap, s.weights[0])
			}
		}
	}
}

// cramped is a device with little memory.
type cramped struct {
	kernels.Device
	words int
}

func (c cramped) Alloc(words int) (kernels.Buffer, error) {
	if words > c.words {
		return nil, &kernels.OutOfMemoryError{Need: 4 * int64(words), Have: 4 * int64(c.words)}
	}
	return c.Device.Alloc(words)
}

func TestTilesShrinkWhileMemoryIsShort(t *testing.T) {
	v, device, size := open(t, "../latent/testdata/distilled"), newDevice(t), nn.Size{Height: 16, Width: 1024}
	picture, code := make([]float32, 3*16*1024), noise(4*8*512)
	for words, want := range map[int]int{math.MaxInt: 0, 150_000: 256} {
		codec := must(v.Codec(cramped{device, words}, size, 0))
		check(t, codec.Decode(picture, code))
		if codec.Close(); codec.Tile() != want {
			t.Errorf("%d words take tiles of %d, want %d", words, codec.Tile(), want)
		}
	}
	if err := must(v.Codec(cramped{device, 100}, size, 0)).Decode(picture, code); err == nil || !strings.Contains(err.Error(), "memory") {
		t.Errorf("got %v", err)
	}
}

func TestStoppingEndsTheWorkBetweenTiles(t *testing.T) {
	codec := must(open(t, "../latent/testdata/distilled").Codec(newDevice(t), nn.Size{Height: 16, Width: 64}, 16))
	defer codec.Close()
	ctx, cancel := context.WithCancel(t.Context())
	codec.Stop = func() error {
		defer cancel()
		return ctx.Err()
	}
	if err := codec.Decode(make([]float32, 3*16*64), noise(4*8*32)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAModelAtTheRootWithOldNamesIsTheSame(t *testing.T) {
	const weights = "diffusion_pytorch_model.safetensors"
	folder, file := t.TempDir(), must(tensorfile.Read(filepath.Join(pipeline, "vae", weights)))
	old := strings.NewReplacer(".to_q.", ".query.", ".to_k.", ".key.", ".to_v.", ".value.", ".to_out.0.", ".proj_attn.")
	for name, values := range must(tensorfile.Read(filepath.Join(pipeline, "vae", weights))).Tensors {
		delete(file.Tensors, name)
		file.Tensors[old.Replace(name)] = values
	}
	check(t, file.Write(filepath.Join(folder, weights)))
	check(t, os.WriteFile(filepath.Join(folder, "config.json"), must(os.ReadFile(filepath.Join(pipeline, "vae", "config.json"))), 0o666))
	device := newDevice(t)
	decode := func(folder string) []float32 {
		codec, picture := must(open(t, folder).Codec(device, nn.Size{Height: 4, Width: 6}, 0)), make([]float32, 3*4*6)
		defer codec.Close()
		check(t, codec.Decode(picture, noise(4*2*3)))
		return picture
	}
	if !slices.Equal(decode(folder), decode(pipeline)) {
		t.Error("the pictures differ")
	}
}
