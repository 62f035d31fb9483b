//go:build !linux

package worker

import "errors"

// newSegment leaves all arrays to the pipe.
func newSegment(int) (*segment, error) { return nil, errors.ErrUnsupported }
