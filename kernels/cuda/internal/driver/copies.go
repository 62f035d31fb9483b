//go:build gpu

package driver

/*
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

static const char *fileOf(void *library) {
  struct link_map *map;
  return dlinfo(library, RTLD_DI_LINKMAP, &map) ? "" : map->l_name;
}
static int memoryFile(void) { return memfd_create("nvrtc", MFD_CLOEXEC); }
*/
import "C"

import (
	"fmt"
	"io"
	"os"
	"sync"
	"unsafe"
)

// NVRTC holds a lock while it parses, which is about a quarter of a compile, so one copy of the library keeps only four
// cores busy. Each further copy has a lock of its own, and takes about 100 MB until the process ends.
const (
	compilesByCopy = 4
	mostCopies     = 6
)

// libraryCopy is one loading of NVRTC.
type libraryCopy struct {
	library  unsafe.Pointer
	file     *os.File // The loader knows a copy by its descriptor, so that stays open.
	compiles int
}

var (
	copying sync.Mutex
	copies  = map[unsafe.Pointer][]*libraryCopy{} // by the original
)

// borrow returns a copy of a library for one compile.
func borrow(original unsafe.Pointer) (library unsafe.Pointer, giveBack func()) {
	copying.Lock()
	defer copying.Unlock()
	if copies[original] == nil {
		copies[original] = []*libraryCopy{{library: original}}
	}
	idlest := copies[original][0]
	for _, c := range copies[original] {
		if c.compiles < idlest.compiles {
			idlest = c
		}
	}
	if idlest.compiles >= compilesByCopy && len(copies[original]) < mostCopies {
		idlest = loadAgain(original)
		copies[original] = append(copies[original], idlest)
	}
	idlest.compiles++
	return idlest.library, func() {
		copying.Lock()
		defer copying.Unlock()
		idlest.compiles--
	}
}

// loadAgain loads a library from a copy of its file in memory. Where the system forbids that, the original serves.
func loadAgain(original unsafe.Pointer) *libraryCopy {
	from, err := os.Open(C.GoString(C.fileOf(original)))
	if err != nil {
		return &libraryCopy{library: original}
	}
	defer from.Close() //nolint:errcheck // It is only read.
	file := os.NewFile(uintptr(C.memoryFile()), "nvrtc")
	if _, err := io.Copy(file, from); err == nil {
		if library, err := dlopen(fmt.Sprint("/proc/self/fd/", file.Fd())); err == nil {
			return &libraryCopy{library: library, file: file}
		}
	}
	_ = file.Close()
	return &libraryCopy{library: original}
}
