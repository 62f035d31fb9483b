package datasets

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"github.com/mote/mote/internal/memory"
)

// ErrNotFloats is the error of [ReadFloats] for an array of another type.
var ErrNotFloats = errors.New("not float32")

// ReadFloats reads a .npy file of floats, of any shape, as a float32 tensor.
// It refuses an empty array and values that are not finite.
func ReadFloats(path string) (*tensor.Dense, error) {
	return readFile(context.Background(), path, decodeFloats)
}

func decodeFloats(in *input) (*tensor.Dense, error) {
	const mend = "write it with np.save(path, x.astype(np.float32))"
	if !in.startsWith(npyMagic) {
		return nil, errors.New("not a .npy file; " + mend)
	}
	a, err := readArray(in, func(h header) error {
		if !h.dtype.isFloat() {
			return fmt.Errorf("the array is %s, %w; %s", h.dtype.name, ErrNotFloats, mend)
		}
		if slices.Contains(h.shape, 0) {
			return fmt.Errorf("the array is empty (shape %v); save one with values", h.shape)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err := memory.Check("the array", product(a.len(), a.dtype.size+4)); err != nil {
		return nil, fmt.Errorf("%w; use less data", err)
	}
	values := make([]float32, a.len())
	for i := range values {
		values[i] = float32(a.at(i))
	}
	if i := slices.IndexFunc(values, notFinite); i >= 0 {
		return nil, fmt.Errorf("element %d is %v; every value must be a finite float32", i, a.at(i))
	}
	if len(a.shape) == 0 {
		return tensor.New(tensor.FromScalar(values[0])), nil
	}
	return tensor.New(tensor.WithShape(a.shape...), tensor.WithBacking(values)), nil
}

func notFinite(x float32) bool { return x-x != 0 }
