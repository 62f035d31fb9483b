package nn

import (
	"errors"
	"fmt"
	"sync"

	"gorgonia.org/gorgonia"
)

// Calls to gorgonia.Grad share a global node.
var gradMutex sync.Mutex

// differentiate adds the gradient of loss for each parameter that it depends on.
func (g *Graph) differentiate(loss Value) error {
	switch {
	case !g.usable("loss", loss):
		return g.err
	case g.loss == loss.node:
		return nil
	case g.loss != nil:
		return errors.New("a graph can be trained on one loss only; build another graph")
	case loss.Len() != 1:
		return fmt.Errorf("the loss must be one number, and has the shape %v", loss.shape)
	case !g.learns[loss.node]:
		return errors.New("the loss depends on no parameter")
	}
	used := g.reachable(loss.node)
	var names []string
	var params gorgonia.Nodes
	for _, p := range g.params {
		if node := g.byName[p.Name].node; used[node] {
			names, params = append(names, p.Name), append(params, node)
		}
	}
	grads, err := g.grad(loss.node, params)
	if err != nil {
		g.fail("gradient", err)
		return g.err
	}
	g.loss, g.gradients = loss.node, map[string]*gorgonia.Node{}
	for i, name := range names {
		g.gradients[name] = grads[i]
	}
	return nil
}

func (g *Graph) grad(loss *gorgonia.Node, params gorgonia.Nodes) (gorgonia.Nodes, error) {
	g.one = g.Input("one", 1).node
	cost, err := gorgonia.ApplyOp(&costOp{baseOp{g.nextSerial(), 1, 1}, g}, loss)
	if err != nil {
		return nil, err
	}
	gradMutex.Lock()
	defer gradMutex.Unlock()
	grads, err := gorgonia.Grad(cost, params...)
	for i := 0; err == nil && i < len(grads); i++ {
		err = g.checkSum(params[i], grads[i])
	}
	return grads, err
}

// checkSum confirms that grad is the sum of the terms of a node's gradient. Gorgonia
// adds them itself, and would silently merge two such additions whose hashes collide.
func (g *Graph) checkSum(node, grad *gorgonia.Node) error {
	terms := g.terms[node]
	for ; len(terms) > 1 && isBuiltInAdd(grad); terms = terms[:len(terms)-1] {
		operands := g.children(grad)
		if operands[1] != terms[len(terms)-1] {
			break
		}
		grad = operands[0]
	}
	if len(terms) != 1 || terms[0] != grad {
		return errors.New("two sums in the backward graph have the same hash; rename any input or layer")
	}
	return nil
}

func isBuiltInAdd(n *gorgonia.Node) bool { return n.Op() != nil && n.Op().String() == "+ false" }

// reachable returns the roots and all that they are computed from.
func (g *Graph) reachable(roots ...*gorgonia.Node) map[*gorgonia.Node]bool {
	seen := map[*gorgonia.Node]bool{}
	for len(roots) > 0 {
		n := roots[0]
		roots = roots[1:]
		if !seen[n] {
			seen[n] = true
			roots = append(roots, g.children(n)...)
		}
	}
	return seen
}
