package jit

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

var flushInstructionCache = windows.NewLazySystemDLL("kernel32.dll").NewProc("FlushInstructionCache")

// executable returns a copy of code in pages of its own, which are never writable and executable at once.
func executable(code []byte) ([]byte, error) {
	size := uintptr(len(code))
	start, err := windows.VirtualAlloc(0, size, windows.MEM_COMMIT|windows.MEM_RESERVE, windows.PAGE_READWRITE)
	if err != nil {
		return nil, err
	}
	mapping := unsafe.Slice(*(**byte)(unsafe.Pointer(&start)), size)
	copy(mapping, code)
	if err := windows.VirtualProtect(start, size, windows.PAGE_EXECUTE_READ, new(uint32)); err != nil {
		unmap(mapping)
		return nil, err
	}
	if ok, _, err := flushInstructionCache.Call(uintptr(windows.CurrentProcess()), start, size); ok == 0 {
		unmap(mapping)
		return nil, err
	}
	return mapping, nil
}

func unmap(mapping []byte) {
	_ = windows.VirtualFree(uintptr(unsafe.Pointer(&mapping[0])), 0, windows.MEM_RELEASE)
}
