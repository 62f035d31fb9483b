// Package mpi is the transport of ranks that mpirun or srun started, on Open MPI.
//
// It needs cgo and the build tag mpi; without them [Start] says so. pkg-config finds the
// library. Where it cannot, build with CC=mpicc and PKG_CONFIG=true.
package mpi

import "github.com/mote/mote/ranks"

// World is all the ranks of a job. It serves one goroutine at a time. If a rank or a
// link is lost, Open MPI and the launcher end the job.
type World interface {
	ranks.Transport
	// Close waits for every rank to call it. A rank that exits without it ends the job with an error.
	Close()
}
