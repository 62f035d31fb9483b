//go:build gpu

package cuda

import (
	"context"
	"errors"
	"slices"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/mote/mote/kernels/cuda/internal/driver"
)

// held is a slice of the caller's that is pinned, or else has a copy on the card.
type held struct {
	device *device
	values []float64
	twin   *buffer // nil if it is pinned
}

func address(values []float64) uintptr    { return uintptr(unsafe.Pointer(unsafe.SliceData(values))) }
func endAddress(values []float64) uintptr { return address(values) + 8*uintptr(len(values)) }

func (h *held) overlaps(values []float64) bool {
	return len(values) > 0 && address(values) < endAddress(h.values) && address(h.values) < endAddress(values)
}

func (h *held) contains(values []float64) bool {
	return len(values) > 0 && address(h.values) <= address(values) && endAddress(values) <= endAddress(h.values)
}

// onCard returns where a part of the values lies.
func (h *held) onCard(part []float64) cu.DevicePtr {
	return h.twin.start + cu.DevicePtr(address(part)-address(h.values))
}

func (d *device) isPinned(values []float64) bool {
	return slices.ContainsFunc(d.held, func(h *held) bool { return h.twin == nil && h.contains(values) })
}

// keeping returns the kept slice that some values are part of, or nil.
func (d *device) keeping(values []float64) (*held, error) {
	for _, h := range d.held {
		switch {
		case h.twin == nil:
		case h.contains(values):
			return h, nil
		case h.overlaps(values):
			return nil, errors.New("some values lie only partly in a slice that the GPU keeps")
		}
	}
	return nil, nil
}

// Pin implements lanes.Holder.
func (d *device) Pin(values []float64) (release func(), err error) {
	if len(values) < leastDirect() {
		return func() {}, nil // They cross with other pieces, and may share their pages with a slice that is pinned.
	}
	if slices.ContainsFunc(d.held, func(h *held) bool { return h.twin == nil && h.overlaps(values) }) {
		return nil, errors.New("some of these values are already pinned")
	}
	h := &held{device: d, values: values}
	if err := d.do(func() error { return driver.Register(values) }); err != nil {
		return nil, err
	}
	d.held = append(d.held, h)
	return h.close, nil
}

// Keep implements lanes.Holder.
func (d *device) Keep(values []float64) (release func(), err error) {
	if slices.ContainsFunc(d.held, func(h *held) bool { return h.twin != nil && h.overlaps(values) }) {
		return nil, errors.New("the GPU already keeps some of these values")
	}
	if err := d.openLink(); err != nil {
		return nil, err
	}
	h := &held{device: d, values: values}
	if h.twin, err = d.allocUncleared(2 * len(values)); err != nil {
		return nil, err
	}
	d.held = append(d.held, h)
	if err := d.Send(values); err != nil {
		h.close()
		return nil, err
	}
	return h.close, nil
}

// Send implements lanes.Holder.
func (d *device) Send(values []float64) error { return d.copyKept(toCard, values) }

// Fetch implements lanes.Holder.
func (d *device) Fetch(values []float64) error { return d.copyKept(toHost, values) }

func (d *device) copyKept(way direction, values []float64) error {
	h, err := d.keeping(values)
	if h == nil {
		return err
	}
	return d.copyPieces(context.Background(), way, h.onCard(values), []piece{{host: values}})
}

func (h *held) close() {
	d := h.device
	i := slices.Index(d.held, h)
	if i < 0 {
		return
	}
	d.held = slices.Delete(d.held, i, i+1)
	if h.twin != nil {
		h.twin.Close()
		return
	}
	d.release(func() error { return driver.Unregister(h.values) })
}
