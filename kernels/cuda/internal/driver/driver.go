//go:build gpu

// Package driver adds to gorgonia.org/cu what it lacks: binding the driver and NVRTC at
// run time, pinned memory, large shared memory, graphs, and cubins.
package driver

/*
#cgo LDFLAGS: -ldl
#include <cuda.h>
const char *moteLoadDriver(void);
CUresult moteInitDriver(void);
*/
import "C"

import (
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"sync"
	"unsafe"

	"gorgonia.org/cu"
)

var loading sync.Mutex

// Init loads and starts the driver, and returns the CUDA version that it supports, as 1000·major + 10·minor.
func Init() (version int, err error) {
	loading.Lock()
	defer loading.Unlock()
	runtime.LockOSThread() // dlerror's text belongs to the thread
	defer runtime.UnlockOSThread()
	if failure := C.moteLoadDriver(); failure != nil {
		return 0, fmt.Errorf("there is no NVIDIA driver (%s)", C.GoString(failure))
	}
	switch code := C.moteInitDriver(); code {
	case C.CUDA_SUCCESS:
		return cu.Version(), nil
	case C.CUDA_ERROR_NO_DEVICE:
		return 0, ErrNoDevice
	default:
		return 0, fmt.Errorf("the NVIDIA driver does not start: %w", Error(code))
	}
}

// ErrNoDevice says that the driver sees no GPU.
var ErrNoDevice = errors.New("no GPU is visible (see nvidia-smi and CUDA_VISIBLE_DEVICES)")

// Error is a code that the driver returned.
type Error int

// ErrOutOfMemory is the code of a failed allocation.
const ErrOutOfMemory = Error(C.CUDA_ERROR_OUT_OF_MEMORY)

func (e Error) Error() string {
	var text *C.char
	if C.cuGetErrorString(C.CUresult(e), &text) != C.CUDA_SUCCESS {
		return fmt.Sprint("CUDA error ", int(e))
	}
	return fmt.Sprintf("%s (CUDA error %d)", C.GoString(text), int(e))
}

// Explain turns an error of gorgonia.org/cu, which knows only old codes, into an [Error].
func Explain(err error) error {
	if reflect.TypeOf(err) == reflect.TypeOf(cu.Success) {
		return Error(reflect.ValueOf(err).Int())
	}
	return err
}

func result(code C.CUresult) error {
	if code == C.CUDA_SUCCESS {
		return nil
	}
	return Error(code)
}

// Each of these types of gorgonia.org/cu is a struct round one handle.
func streamOf(s cu.Stream) C.CUstream       { return *(*C.CUstream)(unsafe.Pointer(&s)) }
func functionOf(f cu.Function) C.CUfunction { return *(*C.CUfunction)(unsafe.Pointer(&f)) }

// Pinned returns host memory that the GPU can copy while the host goes on. Free it with cu.MemFreeHost.
func Pinned(words int) ([]float32, error) {
	var start unsafe.Pointer
	if err := result(C.cuMemAllocHost(&start, C.size_t(4*words))); err != nil {
		return nil, err
	}
	return unsafe.Slice((*float32)(start), words), nil
}

// Register pins memory where it lies, until [Unregister]. The caller must keep it alive.
func Register(values []float64) error {
	return result(C.cuMemHostRegister(unsafe.Pointer(&values[0]), C.size_t(8*len(values)), 0))
}

// Unregister undoes [Register].
func Unregister(values []float64) error {
	return result(C.cuMemHostUnregister(unsafe.Pointer(&values[0])))
}

// AllowShared lets a function's blocks have that much shared memory; without it the limit is 48 KB.
func AllowShared(f cu.Function, bytes int) error {
	return result(C.cuFuncSetAttribute(functionOf(f), C.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, C.int(bytes)))
}

// Cooperative is a function whose blocks wait for each other. Its launch fails unless all fit on the card at once.
type Cooperative cu.Function

// Launch is that of a [cu.Function], for arguments of 8 bytes.
func (f Cooperative) Launch(gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes int, s cu.Stream, args []unsafe.Pointer) error {
	m := new(cMemory)
	defer m.free()
	values, list := cSlice[uint64](m, len(args)), cSlice[unsafe.Pointer](m, len(args))
	for i, arg := range args {
		values[i], list[i] = *(*uint64)(arg), unsafe.Pointer(&values[i])
	}
	return result(C.cuLaunchCooperativeKernel(functionOf(cu.Function(f)), C.uint(gridX), C.uint(gridY), C.uint(gridZ),
		C.uint(blockX), C.uint(blockY), C.uint(blockZ), C.uint(sharedBytes), streamOf(s), unsafe.SliceData(list)))
}
