package pictures

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets/internal/input"
	"github.com/mote/mote/datasets/internal/ndarray"
	"github.com/mote/mote/internal/memory"
)

// ErrNotFloats is the error of [ReadFloats] for an array of another type.
var ErrNotFloats = errors.New("not float32")

// ReadFloats reads a .npy file of floats, of any shape, as a float32 tensor.
// It refuses an empty array and values that are not finite.
func ReadFloats(path string) (*tensor.Dense, error) {
	return input.Read(context.Background(), path, decodeFloats)
}

func decodeFloats(in *input.File) (*tensor.Dense, error) {
	const mend = "write it with np.save(path, x.astype(np.float32))"
	if !in.StartsWith(ndarray.NPYMagic) {
		return nil, errors.New("not a .npy file; " + mend)
	}
	a, err := ndarray.Read(in, func(h ndarray.Header) error {
		if !h.Dtype.IsFloat() {
			return fmt.Errorf("the array is %s, %w; %s", h.Dtype.Name, ErrNotFloats, mend)
		}
		if slices.Contains(h.Shape, 0) {
			return fmt.Errorf("the array is empty (shape %v); save one with values", h.Shape)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err := memory.Check("the array", ndarray.Product(a.Len(), a.Dtype.Size+4)); err != nil {
		return nil, fmt.Errorf("%w; use less data", err)
	}
	values := make([]float32, a.Len())
	for i := range values {
		values[i] = float32(a.At(i))
	}
	if i := slices.IndexFunc(values, notFinite); i >= 0 {
		return nil, fmt.Errorf("element %d is %v; every value must be a finite float32", i, a.At(i))
	}
	if len(a.Shape) == 0 {
		return tensor.New(tensor.FromScalar(values[0])), nil
	}
	return tensor.New(tensor.WithShape(a.Shape...), tensor.WithBacking(values)), nil
}

func notFinite(x float32) bool { return x-x != 0 }
