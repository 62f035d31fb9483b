//go:build mpi

package mpi

/*
#cgo pkg-config: ompi-c
#include <mpi.h>
#include <sched.h>
#include <stdint.h>
#include <unistd.h>

// start returns the staging buffer, or NULL if the library allows no other thread in the process.
static void *start(int *rank, int *size, MPI_Aint bytes) {
	int provided;
	void *buffer = NULL;
	MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
	MPI_Comm_rank(MPI_COMM_WORLD, rank);
	MPI_Comm_size(MPI_COMM_WORLD, size);
	if (provided >= MPI_THREAD_FUNNELED) MPI_Alloc_mem(bytes, MPI_INFO_NULL, &buffer);
	return buffer;
}

static void finish(void *buffer) {
	if (buffer) MPI_Free_mem(buffer);
	MPI_Finalize();
}

// A blocking call would spin, on a core that the rank which it waits for may need.
// Naps of a hundredth of the wait so far cost no more than that share.
static void maximum(void *values, int count) {
	MPI_Request request;
	MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD, &request);
	double began = MPI_Wtime();
	for (int done; MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done;) {
		double waited = MPI_Wtime() - began;
		if (waited < 0.01) sched_yield();
		else usleep(waited < 0.2 ? 1e4 * waited : 2000);
	}
}

static void sum(void *values, int count) {
	MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
}

static void broadcast(void *data, int count, int from) { MPI_Bcast(data, count, MPI_BYTE, from, MPI_COMM_WORLD); }

// On rank 0, the other ranks' data lands after its own.
static void gather(void *data, int count, int rank) {
	MPI_Gather(rank == 0 ? MPI_IN_PLACE : data, count, MPI_BYTE, rank == 0 ? data : NULL, count, MPI_BYTE, 0, MPI_COMM_WORLD);
}
*/
import "C"

import (
	"errors"
	"runtime"
	"slices"
	"sync/atomic"
	"unsafe"
)

// Built says whether this program was built with MPI.
const Built = true

// More than this goes in pieces. A longer sum is a third as fast, since Open MPI then maps
// fresh scratch memory for each call.
const bufferBytes = 16 << 20

// world makes every call to MPI from one thread, on one buffer of MPI's own.
//
// Over UCX, Open MPI before 4.1.7 and 5.0.4 fails if threads take turns (open-mpi/ompi#12577).
// UCX also keeps memory registered with the network card until it sees the C library unmap it,
// and Go frees memory without that library (openucx/ucx#10534).
type world struct {
	rank, size C.int
	buffer     unsafe.Pointer
	calls      chan func()
	returned   chan struct{}
}

var started atomic.Bool

// Start joins the other ranks. A process can do so only once.
func Start() (World, error) {
	if started.Swap(true) {
		return nil, errors.New("MPI cannot be started twice")
	}
	w := &world{calls: make(chan func()), returned: make(chan struct{})}
	go w.serve()
	w.call(func() {
		var rank, size C.int
		w.buffer = C.start(&rank, &size, bufferBytes)
		w.rank, w.size = rank, size
	})
	if w.buffer == nil {
		w.Close()
		return nil, errors.New("this MPI library lacks MPI_THREAD_FUNNELED: use Open MPI 4 or later")
	}
	return w, nil
}

func (w *world) serve() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for call := range w.calls {
		call()
		w.returned <- struct{}{}
	}
}

// call runs f on MPI's thread, and waits for it.
func (w *world) call(f func()) {
	w.calls <- f
	<-w.returned
}

func (w *world) Close() {
	w.call(func() { C.finish(w.buffer) })
	close(w.calls)
}

func (w *world) Rank() int { return int(w.rank) }
func (w *world) Size() int { return int(w.size) }

// inPlace runs an operation on each piece of values in turn, by way of the buffer.
func inPlace[T any](w *world, values []T, operation func(count C.int)) {
	buffer := unsafe.Slice((*T)(w.buffer), bufferBytes/unsafe.Sizeof(values[0]))
	w.call(func() {
		for piece := range slices.Chunk(values, len(buffer)) {
			copy(buffer, piece)
			operation(C.int(len(piece)))
			copy(piece, buffer)
		}
	})
}

func (w *world) Max(values []int64) {
	inPlace(w, values, func(count C.int) { C.maximum(w.buffer, count) })
}

func (w *world) Sum(values []float32) {
	inPlace(w, values, func(count C.int) { C.sum(w.buffer, count) })
}

func (w *world) Broadcast(data []byte, from int) {
	inPlace(w, data, func(count C.int) { C.broadcast(w.buffer, count, C.int(from)) })
}

func (w *world) Gather(all, data []byte) {
	buffer := unsafe.Slice((*byte)(w.buffer), bufferBytes)
	most := bufferBytes / w.Size()
	w.call(func() {
		for first := 0; first < len(data); first += most {
			count := copy(buffer[:most], data[first:])
			C.gather(w.buffer, C.int(count), w.rank)
			if w.rank != 0 {
				continue
			}
			for rank := range w.Size() {
				copy(all[rank*len(data)+first:], buffer[rank*count:][:count])
			}
		}
	})
}
