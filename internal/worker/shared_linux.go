package worker

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

func newSegment(size int) (*segment, error) {
	fd, err := unix.MemfdCreate("mote", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	s := &segment{path: fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), fd)}
	if err = unix.Access(s.path, unix.R_OK|unix.W_OK); err == nil {
		err = unix.Ftruncate(fd, int64(size))
	}
	if err == nil {
		s.bytes, err = unix.Mmap(fd, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	s.close = func() {
		_ = unix.Munmap(s.bytes)
		_ = unix.Close(fd)
	}
	return s, nil
}
