package diffusion

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/hub"
	"github.com/mote/mote/diffusion/vae"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// Latent is the codec of a model that works in a frozen VAE's latent space (Rombach et al., 2022). A code is the
// mean of a picture's latents, under the VAE's scaling factor. Training makes one from [Recipe.VAE].
type Latent struct {
	VAE hub.Pin `json:"vae"`
	// Factor is a picture's side over its code's.
	Factor          int `json:"factor"`
	PictureChannels int `json:"picture_channels"`
	Channels        int `json:"channels"`

	running *vae.Codec // nil unless it came from On
}

const latentClass = "Latent"

// Shape implements [Codec].
func (l Latent) Shape(example []int) ([]int, error) {
	if l.Factor < 1 || len(example) != 3 || example[0] != l.PictureChannels {
		return nil, fmt.Errorf("the VAE takes pictures of %d channels, and these examples are %v", l.PictureChannels, example)
	}
	f, height, width := l.Factor, example[1], example[2]
	if height%f != 0 || width%f != 0 {
		return nil, advice.Errorf("the VAE takes sides that are multiples of %d, and the images are %d×%d: give %v",
			f, width, height, advice.Option("Size").To(fmt.Sprintf("%dx%d", (width+f-1)/f*f, (height+f-1)/f*f)))
	}
	return []int{l.Channels, height / f, width / f}, nil
}

var errNoDevice = errors.New("a Latent computes on a device: use the one that its method On returns")

// Encode implements [Codec], for a Latent that [Latent.On] returned.
func (l Latent) Encode(code, example []float32) error {
	if l.running == nil {
		return errNoDevice
	}
	return l.running.Encode(code, example)
}

// Decode implements [Codec], for a Latent that [Latent.On] returned.
func (l Latent) Decode(example, code []float32) error {
	if l.running == nil {
		return errNoDevice
	}
	return l.running.Decode(example, code)
}

// On returns the codec on a device, for pictures of one size, until release is called. Trainers and samplers call it themselves.
func (l Latent) On(device kernels.Device, size nn.Size) (_ Latent, release func(), err error) {
	v, _, err := l.open(context.Background(), "", hub.Options{})
	if err != nil {
		return l, nil, err
	}
	if l.running, err = v.Codec(device, size, 0); err != nil {
		v.Close()
		return l, nil, err
	}
	return l, func() {
		l.running.Close()
		v.Close()
	}, nil
}

// located returns the codec of the VAE at a place, which is its own if name is empty. The zero Latent takes any VAE.
func (l Latent) located(ctx context.Context, name string, o hub.Options) (Latent, error) {
	v, pin, err := l.open(ctx, name, o)
	if err != nil {
		return l, err
	}
	defer v.Close()
	l = Latent{VAE: pin, Factor: v.Factor()}
	l.PictureChannels, l.Channels = v.Channels()
	return l, nil
}

func (l Latent) open(ctx context.Context, name string, o hub.Options) (v *vae.VAE, pin hub.Pin, err error) {
	o.Plain = true
	repo, err := hub.Open(ctx, cmp.Or(name, l.VAE.Name), o)
	if err == nil {
		v, err = vae.Open(repo)
	}
	if err == nil {
		if pin, err = l.VAE.Follow(repo, v.Checksum); err != nil {
			v.Close()
		}
	}
	if err != nil && l.VAE.Checksum != "" && ctx.Err() == nil {
		err = advice.Errorf("the model needs its VAE, and %w: restore it, or give its new place with %v", err, advice.Option("VAE"))
	}
	return v, pin, err
}

// codesOf describes the codes of some pictures. With flips those of their mirror images follow, since a mirrored code is another picture's.
func (l Latent) codesOf(data *datasets.Examples, flips bool) (*datasets.Examples, error) {
	shape, err := l.Shape(data.Shape)
	if err != nil {
		return nil, err
	}
	codes := &datasets.Examples{Count: data.Count, Shape: shape}
	if flips {
		codes.Count *= 2
	}
	return codes, memory.Check("holding the images' latents", 4*int64(codes.Count)*int64(codes.Size()))
}

// encodeAll gives values to what codesOf returned.
func (l Latent) encodeAll(device kernels.Device, codes, data *datasets.Examples, progress func(done, total int) error) error {
	_, size := asImage(data.Shape)
	l, release, err := l.On(device, size)
	if err != nil {
		return err
	}
	defer release()
	codes.Values = make([]float32, codes.Count*codes.Size())
	picture := make([]float32, data.Size())
	for i, code := range slices.Collect(slices.Chunk(codes.Values, codes.Size())) {
		if err := read(picture, data, i%data.Count, i >= data.Count); err != nil {
			return err
		}
		if err := l.Encode(code, picture); err != nil {
			return err
		}
		if err := progress(i+1, codes.Count); err != nil {
			return err
		}
	}
	return nil
}

// latentSource takes what encodeAll made.
type latentSource struct {
	*floatSource
	pictures int
}

func (s latentSource) fill(row, example int, mirrored bool) error {
	if mirrored {
		example += s.pictures
	}
	return s.floatSource.fill(row, example, false)
}

// on returns the model with its codec on a device, if it needs one.
func (m *Model) on(device kernels.Device) (_ *Model, release func(), err error) {
	latent, isLatent := m.Codec.(Latent)
	if !isLatent {
		return m, func() {}, nil
	}
	running := *m
	_, size := asImage(m.Dims(1)[1:])
	running.Codec, release, err = latent.On(device, size)
	return &running, release, err
}

// decodingWork is about what decoding an example costs, in the units of [Model.Work] for each step of a usual sampler.
func (m *Model) decodingWork() float64 {
	const ofPixel = 1e6 // for Stable Diffusion's VAE
	if _, isLatent := m.Codec.(Latent); !isLatent {
		return 0
	}
	_, size := asImage(m.Dims(1)[1:])
	return ofPixel * float64(size.Height*size.Width)
}
