//go:build gpu

package driver

/*
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

// Every NVRTC function that mote calls takes a few pointers or integers, and returns a code.
static int call(void *function, uintptr_t a, uintptr_t b, uintptr_t c) {
  return ((int (*)(uintptr_t, uintptr_t, uintptr_t, int, void *, void *))function)(a, b, c, 0, NULL, NULL);
}
*/
import "C"

import (
	"cmp"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"unsafe"
)

// NVRTC is one copy of NVIDIA's run-time compiler. It is safe for concurrent use.
type NVRTC struct {
	Path          string
	Major, Minor  int
	Architectures []int // as 10·major + minor
	library       unsafe.Pointer
}

func dlopen(path string) (unsafe.Pointer, error) {
	name := C.CString(path)
	defer C.free(unsafe.Pointer(name))
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if library := C.dlopen(name, C.RTLD_LAZY|C.RTLD_LOCAL); library != nil {
		return library, nil
	}
	return nil, fmt.Errorf("%s", C.GoString(C.dlerror()))
}

// OpenNVRTC loads the library at a path, or of a name that the system's loader finds.
func OpenNVRTC(path string) (*NVRTC, error) {
	library, err := dlopen(path)
	if err != nil {
		return nil, err
	}
	n, m := &NVRTC{Path: path, library: library}, new(cMemory)
	defer m.free()
	version, count := cSlice[int32](m, 2), cSlice[int32](m, 1)
	if err := cmp.Or(n.call("nvrtcVersion", address(version), address(version[1:])), n.call("nvrtcGetNumSupportedArchs", address(count))); err != nil {
		return nil, err
	}
	architectures := cSlice[int32](m, int(count[0]))
	if err := n.call("nvrtcGetSupportedArchs", address(architectures)); err != nil {
		return nil, err
	}
	for _, a := range architectures {
		n.Architectures = append(n.Architectures, int(a))
	}
	n.Major, n.Minor = int(version[0]), int(version[1])
	// NVRTC opens this by name, which fails where pip put it. If it is missing here too, compiling says so.
	_, _ = dlopen(filepath.Join(filepath.Dir(path), fmt.Sprintf("libnvrtc-builtins.so.%d.%d", n.Major, n.Minor)))
	return n, nil
}

// Compile returns machine code for an architecture, and the compiler's log.
func (n *NVRTC) Compile(source string, architecture int, extra ...string) (cubin []byte, log string, err error) {
	library, giveBack := borrow(n.library)
	defer giveBack()
	return (&NVRTC{Path: n.Path, library: library}).compile(source, architecture, extra)
}

func (n *NVRTC) compile(source string, architecture int, extra []string) (cubin []byte, log string, err error) {
	m := new(cMemory)
	defer m.free()
	program := cSlice[uintptr](m, 1)
	if err := n.call("nvrtcCreateProgram", address(program), m.text(source), m.text("kernel.cu")); err != nil {
		return nil, "", err
	}
	defer func() { err = cmp.Or(err, n.call("nvrtcDestroyProgram", address(program))) }()
	options := append([]string{"-std=c++17", "-default-device", fmt.Sprint("-arch=sm_", architecture)}, extra...)
	list := cSlice[uintptr](m, len(options))
	for i, option := range options {
		list[i] = m.text(option)
	}
	failure := n.call("nvrtcCompileProgram", program[0], uintptr(len(list)), address(list))
	text, err := n.fetch(m, "nvrtcGetProgramLog", program[0])
	if log = strings.Trim(string(text), "\x00\n"); cmp.Or(failure, err) != nil {
		return nil, log, fmt.Errorf("%w: %s", cmp.Or(failure, err), log)
	}
	cubin, err = n.fetch(m, "nvrtcGetCUBIN", program[0])
	return cubin, log, err
}

// fetch calls a function that fills a buffer, after its twin that gives the size.
func (n *NVRTC) fetch(m *cMemory, function string, program uintptr) ([]byte, error) {
	size := cSlice[uintptr](m, 1)
	if err := n.call(function+"Size", program, address(size)); err != nil {
		return nil, err
	}
	data := cSlice[byte](m, int(size[0]))
	err := n.call(function, program, address(data))
	return append([]byte(nil), data...), err
}

func (n *NVRTC) call(function string, args ...uintptr) error {
	name := C.CString(function)
	defer C.free(unsafe.Pointer(name))
	symbol := C.dlsym(n.library, name)
	if symbol == nil {
		return fmt.Errorf("%s has no %s", n.Path, function)
	}
	args = append(args, 0, 0)
	if code := C.call(symbol, C.uintptr_t(args[0]), C.uintptr_t(args[1]), C.uintptr_t(args[2])); code != 0 {
		return fmt.Errorf("%s failed with code %d", function, code)
	}
	return nil
}

// cMemory is memory whose addresses C may be given as integers.
type cMemory []unsafe.Pointer

func cSlice[T any](m *cMemory, n int) []T {
	*m = append(*m, C.calloc(C.size_t(n+1), C.size_t(unsafe.Sizeof(*new(T)))))
	return unsafe.Slice((*T)((*m)[len(*m)-1]), n)
}

func (m *cMemory) text(s string) uintptr {
	data := cSlice[byte](m, len(s))
	copy(data, s)
	return address(data)
}

func (m *cMemory) free() {
	for _, p := range *m {
		C.free(p)
	}
}

func address[T any](s []T) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(s))) }
