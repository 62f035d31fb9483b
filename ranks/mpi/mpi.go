//go:build mpi

package mpi

/*
#cgo pkg-config: ompi-c
#include <mpi.h>
#include <sched.h>
#include <stdint.h>
#include <unistd.h>

static int start(int *rank, int *size) {
	int provided;
	MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
	MPI_Comm_rank(MPI_COMM_WORLD, rank);
	MPI_Comm_size(MPI_COMM_WORLD, size);
	return provided >= MPI_THREAD_SERIALIZED;
}

// A blocking call would spin, on a core that the rank which it waits for may need.
// Naps of a hundredth of the wait so far cost no more than that share.
static void maximum(int64_t *values, int count) {
	MPI_Request request;
	MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD, &request);
	double began = MPI_Wtime();
	for (int done; MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done;) {
		double waited = MPI_Wtime() - began;
		if (waited < 0.01) sched_yield();
		else usleep(waited < 0.2 ? 1e4 * waited : 2000);
	}
}

static void sum(float *values, int count) {
	MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
}

static void broadcast(void *data, int count, int from) { MPI_Bcast(data, count, MPI_BYTE, from, MPI_COMM_WORLD); }

// Each rank's piece lands stride bytes after that of the rank before.
static void gather(void *all, MPI_Aint stride, void *data, int count) {
	MPI_Datatype piece, spaced;
	MPI_Type_contiguous(count, MPI_BYTE, &piece);
	MPI_Type_create_resized(piece, 0, stride, &spaced);
	MPI_Type_commit(&spaced);
	MPI_Gather(data, count, MPI_BYTE, all, 1, spaced, 0, MPI_COMM_WORLD);
	MPI_Type_free(&spaced);
	MPI_Type_free(&piece);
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

// More elements than this go in pieces. MPI's counts have 32 bits, and a longer sum is a third
// as fast, since Open MPI then maps fresh scratch memory for each call.
const mostAtOnce = 1 << 22

type world struct {
	rank, size C.int
	closing    chan struct{}
}

var started atomic.Bool

// Start joins the other ranks. A process can do so only once.
func Start() (World, error) {
	if started.Swap(true) {
		return nil, errors.New("MPI cannot be started twice")
	}
	w, usable := &world{closing: make(chan struct{})}, make(chan bool)
	// The thread that starts MPI must end it. Between the two, any may call, one at a time.
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		usable <- C.start(&w.rank, &w.size) != 0
		<-w.closing
		C.MPI_Finalize()
		close(w.closing)
	}()
	if !<-usable {
		w.Close()
		return nil, errors.New("this MPI library lacks MPI_THREAD_SERIALIZED: use Open MPI 4 or later")
	}
	return w, nil
}

func (w *world) Close() {
	w.closing <- struct{}{}
	<-w.closing
}

func (w *world) Rank() int { return int(w.rank) }
func (w *world) Size() int { return int(w.size) }

func (w *world) Max(values []int64) {
	for piece := range slices.Chunk(values, mostAtOnce) {
		C.maximum((*C.int64_t)(&piece[0]), C.int(len(piece)))
	}
}

func (w *world) Sum(values []float32) {
	for piece := range slices.Chunk(values, mostAtOnce) {
		C.sum((*C.float)(&piece[0]), C.int(len(piece)))
	}
}

func (w *world) Broadcast(data []byte, from int) {
	for piece := range slices.Chunk(data, mostAtOnce) {
		C.broadcast(unsafe.Pointer(&piece[0]), C.int(len(piece)), C.int(from))
	}
}

func (w *world) Gather(all, data []byte) {
	for first := 0; first < len(data); first += mostAtOnce {
		var place unsafe.Pointer
		if w.rank == 0 {
			place = unsafe.Pointer(&all[first])
		}
		C.gather(place, C.MPI_Aint(len(data)), unsafe.Pointer(&data[first]), C.int(min(len(data)-first, mostAtOnce)))
	}
}
