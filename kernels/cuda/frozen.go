//go:build gpu

package cuda

import (
	"unsafe"

	"gorgonia.org/cu"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cuda/internal/source"
)

// Stored weights cross to the card as their file holds them, and are packed there. They stay for as long as some program
// uses them, which is as long as their bytes cannot change. So the address of those bytes names them.

type frozenKey struct {
	start *byte
	bytes int
	pack  string // its source, which gives the type and both layouts
}

func keyOf(f *source.Frozen) frozenKey {
	key := frozenKey{start: unsafe.SliceData(f.Stored.Bytes), bytes: len(f.Stored.Bytes)}
	if f.Pack != nil {
		key.pack = f.Pack.Source
	}
	return key
}

// frozen is some weights on the card.
type frozen struct {
	key    frozenKey
	vault  *vault
	offset int
	users  int
}

// vault holds all the weights that one program was the first to need. The driver would round each one's own memory up to 2 MB.
type vault struct {
	*buffer
	users int
}

func (f *frozen) start() cu.DevicePtr { return f.vault.at(f.offset) }

// leave ends one use of some weights.
func (d *device) leave(f *frozen) {
	if f.users--; f.users == 0 {
		delete(d.frozen, f.key)
	}
	if f.vault.users--; f.vault.users == 0 && f.vault.buffer != nil {
		f.vault.Close()
	}
}

func frozenIn(launches []source.Launch) (weights []*source.Frozen) {
	for _, l := range launches {
		for _, arg := range l.Args {
			if f, ok := arg.Buffer.(*source.Frozen); ok {
				weights = append(weights, f)
			}
		}
	}
	return weights
}

func packsOf(weights []*source.Frozen) (packs []source.Launch) {
	for _, f := range weights {
		if f.Pack != nil {
			packs = append(packs, *f.Pack)
		}
	}
	return packs
}

// freeze puts on the card those of the weights that it lacks. The caller must leave all that it returns, even after an error.
func (d *device) freeze(weights []*source.Frozen) (used []*frozen, err error) {
	const lineWords = 32
	var missing []*source.Frozen
	fresh, words := new(vault), 0
	for _, w := range weights {
		key := keyOf(w)
		if d.frozen[key] == nil {
			d.frozen[key], missing = &frozen{key: key, vault: fresh, offset: words}, append(missing, w)
			words += numeric.RoundUp(w.Words, lineWords)
		}
		f := d.frozen[key]
		f.users++
		f.vault.users++
		used = append(used, f)
	}
	if len(missing) == 0 {
		return used, nil
	}
	if fresh.buffer, err = d.allocUncleared(words); err != nil {
		return used, err
	}
	return used, d.upload(missing)
}

func (d *device) upload(weights []*source.Frozen) error {
	var longest int
	for _, f := range weights {
		if f.Pack != nil {
			longest = max(longest, len(f.Stored.Bytes))
		}
	}
	unpacked, err := d.allocUncleared(numeric.CeilDiv(longest, 4))
	if err != nil {
		return err
	}
	defer unpacked.Close()
	for _, f := range weights {
		if err := d.frozen[keyOf(f)].fill(f.Stored, f.Pack, unpacked); err != nil {
			return err
		}
	}
	return nil
}

func (f *frozen) fill(stored kernels.Stored, pack *source.Launch, unpacked *buffer) error {
	if pack == nil {
		return f.vault.writeBytes(f.offset, stored.Bytes)
	}
	if err := unpacked.writeBytes(0, stored.Bytes); err != nil {
		return err
	}
	d := unpacked.device
	return d.do(func() error { return d.start(*pack, unpacked.start, f.start()) })
}
