//go:build gpu

package driver

// #include <cuda.h>
import "C"

import (
	"errors"
	"unsafe"

	"gorgonia.org/cu"
)

// Graph is launches that the driver replays as one.
type Graph struct{ exec C.CUgraphExec }

// Node is a launch in a graph.
type Node struct {
	Function                     cu.Function
	Blocks, Threads, SharedBytes int
	Args                         []cu.DevicePtr
	After                        []int // earlier nodes
}

// NewGraph returns a graph in which each node waits only for those that it names.
func NewGraph(nodes []Node) (g Graph, err error) {
	var graph C.CUgraph
	if err := result(C.cuGraphCreate(&graph, 0)); err != nil {
		return g, err
	}
	defer func() { err = errors.Join(err, result(C.cuGraphDestroy(graph))) }()
	added := make([]C.CUgraphNode, len(nodes))
	for i, node := range nodes {
		if added[i], err = node.addTo(graph, added); err != nil {
			return g, err
		}
	}
	return g, result(C.cuGraphInstantiateWithFlags(&g.exec, graph, 0))
}

func (n Node) addTo(graph C.CUgraph, earlier []C.CUgraphNode) (node C.CUgraphNode, err error) {
	m := new(cMemory)
	defer m.free()
	values, args := cSlice[cu.DevicePtr](m, len(n.Args)), cSlice[unsafe.Pointer](m, len(n.Args))
	for i, arg := range n.Args {
		values[i], args[i] = arg, unsafe.Pointer(&values[i])
	}
	var after []C.CUgraphNode
	for _, i := range n.After {
		after = append(after, earlier[i])
	}
	launch := C.CUDA_KERNEL_NODE_PARAMS{
		_func: functionOf(n.Function), gridDimX: C.uint(n.Blocks), gridDimY: 1, gridDimZ: 1, blockDimX: C.uint(n.Threads), blockDimY: 1, blockDimZ: 1,
		sharedMemBytes: C.uint(n.SharedBytes), kernelParams: unsafe.SliceData(args),
	}
	err = result(C.cuGraphAddKernelNode(&node, graph, unsafe.SliceData(after), C.size_t(len(after)), &launch))
	return node, err
}

// Launch puts the graph on a stream.
func (g Graph) Launch(s cu.Stream) error { return result(C.cuGraphLaunch(g.exec, streamOf(s))) }

// Destroy frees the graph, once its launches are done.
func (g Graph) Destroy() error { return result(C.cuGraphExecDestroy(g.exec)) }
