//go:build !(amd64 || arm64) || !(unix || windows)

package jit

import (
	"errors"

	"github.com/mote/mote/kernels/lanes"
)

// Refusal says that this system cannot run new code.
func Refusal() error { return errors.ErrUnsupported }

func compile(*lanes.Program, layout) (*code, bool) { return nil, false }
