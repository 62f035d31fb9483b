package latent

import (
	"context"
	"runtime/debug"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/diffusion/internal/component"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// stored is the mapped weights of the U-Net or of a text encoder, and what LoRAs add to them.
type stored struct {
	params []nn.Param
	find   component.Finder
	unmap  func()
	deltas map[string][]delta // by parameter
	// The parameters that have deltas are copied. float32 keeps all of a small delta, so that is their type unless memory is short.
	copies   map[string]kernels.Stored
	copyType kernels.Element
}

// mapAll maps the U-Net, the text encoders and the LoRAs. So all that is wrong with them shows before any work is done.
func (p *Pipeline) mapAll(o Options) (models map[string]*stored, closeAll func(), err error) {
	all := map[string]*stored{unetFolder: {params: p.params}}
	var files []func()
	release := func() {
		for _, s := range all {
			s.close()
		}
		for _, unmap := range files {
			unmap()
		}
	}
	defer func() {
		if err != nil {
			release()
		}
	}()
	for _, e := range p.encoders {
		all[e.name] = new(stored)
		if all[e.name].params, err = e.Params(); err != nil {
			return nil, nil, err
		}
	}
	for _, lora := range o.LoRAs { // These come first, since the others may take a long download.
		unmap, err := lora.attach(all, p.UNet)
		if err != nil {
			return nil, nil, err
		}
		files = append(files, unmap)
	}
	for _, e := range p.encoders {
		if all[e.name].find, all[e.name].unmap, err = e.Map(); err != nil {
			return nil, nil, err
		}
	}
	unet := all[unetFolder]
	if unet.find, unet.unmap, err = component.Map(p.repo, unetFolder, p.params); err != nil {
		return nil, nil, err
	}
	for name, s := range all {
		if s.deltas != nil && s.size() > memory.Limit()/2 {
			s.copyType = kernels.ElementFloat16
			o.notify(advice.Note, "The LoRAs are merged into the %s in float16, to save memory", name)
		}
		if err := memory.Check("the "+name+" of "+p.repo.Name, s.size()); err != nil {
			return nil, nil, err
		}
	}
	return all, release, nil
}

// size returns the bytes that the weights take while they are in use.
func (s *stored) size() (bytes int64) {
	for _, p := range s.params {
		tensor, _ := s.find(p) // Mapping found each.
		if s.deltas[p.Name] != nil {
			bytes += int64(s.copyType.Size()) * int64(tensor.Len())
		} else {
			bytes += int64(len(tensor.Bytes))
		}
	}
	return bytes
}

// merged returns the weights with their LoRAs.
func (s *stored) merged(ctx context.Context, device kernels.Device) (component.Finder, error) {
	s.copies = map[string]kernels.Stored{}
	m := merger{device: device}
	defer m.close()
	for _, p := range byShape(s.params, s.deltas) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		base, err := s.find(p)
		if err != nil {
			return nil, err
		}
		if s.copies[p.Name], err = m.merge(base, s.deltas[p.Name], s.copyType); err != nil {
			return nil, err
		}
	}
	return func(p nn.Param) (kernels.Stored, error) {
		if tensor, ok := s.copies[p.Name]; ok {
			return tensor, nil
		}
		return s.find(p)
	}, nil
}

// close frees the weights. It may be called again.
func (s *stored) close() {
	if s.unmap != nil {
		s.unmap()
	}
	copied := len(s.copies) > 0
	s.unmap, s.copies = nil, nil
	if copied { // The next component's memory is outside the heap, so nothing else would prompt this.
		debug.FreeOSMemory()
	}
}
