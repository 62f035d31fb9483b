package nn

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"gorgonia.org/gorgonia"
)

// Calls to gorgonia.Grad share a global node.
var gradMutex sync.Mutex

// Freeze keeps the parameters that it picks, of those declared so far, as they are in training.
// Their gradients are not computed, and weight decay passes them by.
func (g *Graph) Freeze(picks func(name string) bool) {
	if g.varies != nil {
		g.fail("freeze", errors.New("the graph already has its gradient: freeze before NewTrainer"))
		return
	}
	picked := false
	for _, p := range g.params {
		if picks(p.Name) {
			g.frozen[p.Name], picked = true, true
		}
	}
	if !picked {
		g.fail("freeze", errors.New("it picks no parameter: call it after the layers, with names from Params"))
	}
}

// StopGradient returns x as a constant, through which no gradient flows.
func (g *Graph) StopGradient(x Value) Value {
	if !g.usable("stop gradient", x) {
		return Value{}
	}
	node, err := gorgonia.ApplyOp(&stopOp{baseOp{g.nextSerial(), 1, x.Len()}}, x.node)
	if err != nil {
		return g.fail("stop gradient", err)
	}
	return Value{g, node, x.shape}
}

// Gradient returns the vector-Jacobian product dyᵀ·∂y/∂x for an input x, as a value to compile.
// That is the gradient of any function of y whose own gradient is dy, which may be computed from y.
// A graph has one backward pass, so it cannot also be trained.
func (g *Graph) Gradient(y, dy, x Value) Value {
	if !g.usable("gradient", x) || !g.alike("gradient", y, dy) {
		return Value{}
	}
	if x.node.Op() != nil {
		return g.fail("gradient", errors.New("it is taken for an input, not for a computed value"))
	}
	if !g.upstream(y.node)[x.node] {
		return g.fail("gradient", errors.New("the value does not depend on the input"))
	}
	grads, err := g.grad(y.node, dy.node, gorgonia.Nodes{x.node})
	if err != nil {
		return g.fail("gradient", err)
	}
	return Value{g, grads[0], x.shape}
}

// differentiate adds the gradient of loss for each parameter that it depends on, and that is not frozen.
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
	used := g.upstream(loss.node)
	var names []string
	var params gorgonia.Nodes
	for _, p := range g.params {
		if node := g.byName[p.Name].node; used[node] && !g.frozen[p.Name] {
			names, params = append(names, p.Name), append(params, node)
		}
	}
	if params == nil {
		return errors.New("the loss depends only on frozen parameters")
	}
	g.one = g.Input("one", 1).node
	grads, err := g.grad(loss.node, g.one, params)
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

// grad adds the backward pass from y, whose gradient is the seed, to some inputs.
func (g *Graph) grad(y, seed *gorgonia.Node, inputs gorgonia.Nodes) (gorgonia.Nodes, error) {
	if g.varies != nil { // Gorgonia keeps one gradient in each node.
		return nil, errors.New("a graph has one backward pass only; build another graph")
	}
	g.varies = map[*gorgonia.Node]bool{}
	for _, input := range inputs {
		g.varies[input] = true
	}
	for _, node := range oldestFirst(g.upstream(y)) {
		if op, ok := node.Op().(*kernelOp); ok {
			g.varies[node] = slices.Contains(op.DiffWRT(0), true)
		}
	}
	cost, err := gorgonia.ApplyOp(&costOp{baseOp{g.nextSerial(), 1, 1}, g, seed}, y)
	if err != nil {
		return nil, err
	}
	gradMutex.Lock()
	defer gradMutex.Unlock()
	grads, err := gorgonia.Grad(cost, inputs...)
	for i := 0; err == nil && i < len(grads); i++ {
		err = g.checkSum(inputs[i], grads[i])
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

// upstream returns the nodes that a gradient can reach from y.
func (g *Graph) upstream(y *gorgonia.Node) map[*gorgonia.Node]bool {
	return walk(gorgonia.Nodes{y}, func(n *gorgonia.Node) gorgonia.Nodes {
		if op, ok := n.Op().(*kernelOp); ok {
			return op.children
		}
		return nil
	})
}

// walk returns the roots and all that can be reached from them.
func walk(roots gorgonia.Nodes, next func(*gorgonia.Node) gorgonia.Nodes) map[*gorgonia.Node]bool {
	seen := map[*gorgonia.Node]bool{}
	for queue := slices.Clone(roots); len(queue) > 0; queue = queue[1:] {
		if n := queue[0]; !seen[n] {
			seen[n] = true
			queue = append(queue, next(n)...)
		}
	}
	return seen
}

// oldestFirst puts each node after its operands, since nodes are numbered as they are made.
func oldestFirst(nodes map[*gorgonia.Node]bool) gorgonia.Nodes {
	return slices.SortedFunc(maps.Keys(nodes), func(a, b *gorgonia.Node) int { return cmp.Compare(a.ID(), b.ID()) })
}
