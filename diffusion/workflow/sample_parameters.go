package workflow

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/mote/mote/datasets/hub"
	"github.com/mote/mote/diffusion/latent"
)

// parameters returns the record of some pictures, in the layout that Stable Diffusion's other programs read from a PNG:
// the prompt, any negative prompt, and a line of settings.
func (o SampleJob) parameters(r latent.Options) func(first, count int) string {
	return func(first, count int) string {
		var settings []string
		add := func(name string, value any, present bool) {
			text := fmt.Sprint(value)
			if strings.ContainsAny(text, ",:\"\n") {
				text = strconv.Quote(text)
			}
			if present {
				settings = append(settings, name+": "+text)
			}
		}
		add("Steps", r.Steps, true)
		add("Sampler", r.Method, true)
		add("Schedule type", r.Spacing, true)
		add("CFG scale", *r.Guidance, true)
		add("Seed", r.Seed, r.Walk == nil)
		add("Image", first, count == 1)
		add("Images", count, count > 1)
		add("Size", fmt.Sprintf("%dx%d", r.Size.Width, r.Size.Height), true)
		add("Model", publicNames(o.Checkpoint), true)
		add("VAE", publicNames(o.VAE), o.VAE != "")
		add("LoRA", publicNames(o.Lora...), o.Lora != nil)
		add("Order", r.Order, r.Order != 0)
		add("Eta", r.Eta, r.Eta != 0)
		add("Correctors", r.Correctors, r.Correctors != 0)
		add("SNR", r.SNR, r.Correctors != 0)
		add("Tile", r.Tile, r.Tile != 0)
		add("Noise", publicNames(o.Noise), o.Noise != "")
		if r.Edit != nil {
			add("Denoising strength", r.Edit.Strength, true)
			add("Picture", publicNames(o.Image...), true)
			add("Mask", publicNames(o.Mask...), o.Mask != nil)
		}
		prompts, item := r.Prompts, first
		if r.Walk != nil {
			add("Seeds", r.Walk.Seeds, true)
			add("Frames", r.Walk.Frames, true)
			item /= r.Walk.Frames
		}
		add("Software", "mote", true)
		if count == 1 {
			prompts = prompts[item%len(prompts):][:1]
		}
		text := strings.Join(prompts, "\n")
		if r.Negative != "" {
			text += "\nNegative prompt: " + r.Negative
		}
		return text + "\n" + strings.Join(settings, ", ")
	}
}

// publicNames leaves out the folders of paths, since a picture may be shared.
func publicNames(names ...string) string {
	var public []string
	for _, name := range names {
		if whole, err := filepath.Abs(name); err == nil && !hub.IsID(strings.Split(name, ":")[0]) {
			name = filepath.Base(whole)
		}
		public = append(public, name)
	}
	return strings.Join(public, ", ")
}
