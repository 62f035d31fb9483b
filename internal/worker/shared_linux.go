package worker

import (
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mote/mote/internal/parallel"
)

const hugePage = 2 << 20

func newSegment(size int) (*segment, error) {
	fd, err := unix.MemfdCreate("mote", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	s := &segment{path: fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), fd)}
	var room []byte
	if err = unix.Access(s.path, unix.R_OK|unix.W_OK); err == nil {
		room, s.bytes, err = mapAligned(fd, size)
	}
	s.close = func() {
		_ = unix.Munmap(room)
		_ = unix.Close(fd)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	// Shared memory gets huge pages only on request, and only where it has a small one already. A refusal does not matter.
	parallel.Each(size/hugePage, func(i int) {
		s.bytes[i*hugePage] = 0
		_ = unix.Madvise(s.bytes[i*hugePage:][:hugePage], unix.MADV_COLLAPSE)
	})
	return s, nil
}

// mapAligned gives a file its size, and maps it at the start of a huge page within some room.
func mapAligned(fd, size int) (room, bytes []byte, err error) {
	if err := unix.Ftruncate(fd, int64(size)); err != nil {
		return nil, nil, err
	}
	if room, err = unix.Mmap(-1, 0, size+hugePage, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON); err != nil {
		return nil, nil, err
	}
	bytes = room[-uintptr(unsafe.Pointer(&room[0]))%hugePage:][:size]
	_, err = unix.MmapPtr(fd, 0, unsafe.Pointer(&bytes[0]), uintptr(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_FIXED)
	return room, bytes, err
}
