//go:build unix

package jit

import "golang.org/x/sys/unix"

// executable returns a copy of code in pages of its own. They are never writable and
// executable at once, which Apple's processors forbid, and never change once any core can fetch them.
func executable(code []byte) ([]byte, error) {
	mapping, err := unix.Mmap(-1, 0, len(code), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, err
	}
	copy(mapping, code)
	if err := unix.Mprotect(mapping, unix.PROT_READ|unix.PROT_EXEC); err != nil {
		unmap(mapping)
		return nil, err
	}
	invalidate(mapping)
	return mapping, nil
}

func unmap(mapping []byte) { _ = unix.Munmap(mapping) }
