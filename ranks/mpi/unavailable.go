//go:build !mpi

package mpi

import "errors"

// Built says whether this program was built with MPI.
const Built = false

// Start joins the other ranks. A process can do so only once.
func Start() (World, error) {
	return nil, errors.New("this mote was built without MPI (`make mpi` builds one with it)")
}
