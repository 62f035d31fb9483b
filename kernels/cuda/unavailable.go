//go:build !gpu

package cuda

import (
	"errors"

	"github.com/mote/mote/kernels"
)

// Built says whether this program was built with CUDA support.
const Built = false

// New opens a GPU, or says in one line why it cannot.
func New(Options) (kernels.Device, error) {
	return nil, errors.New("this mote was built without CUDA (`make gpu` builds one with it)")
}
