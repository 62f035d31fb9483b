//go:build !(amd64 || arm64) || !(unix || windows)

package jit

import "github.com/mote/mote/kernels/lanes"

func compile(*lanes.Program, layout) (*code, bool) { return nil, false }
