package cpu

import (
	"errors"
	"fmt"

	"github.com/mote/mote/kernels/cpu/internal/jit"
	"github.com/mote/mote/kernels/cpu/internal/simd"
)

// Slowdown returns why filters, samplers and other lane programs must be interpreted on this
// machine, which is many times slower. It returns nil where they run as machine code.
func Slowdown() error {
	if simd.Available()[0].Lanes < 2 {
		return errors.New("this processor offers neither AVX2 nor NEON")
	}
	if err := jit.Refusal(); err != nil {
		return fmt.Errorf("the system refuses executable memory (%w)", err)
	}
	return nil
}
