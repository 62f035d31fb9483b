// Package nn builds neural networks as Gorgonia graphs, and runs and trains them on a device.
//
// A [Graph] collects layers over inputs of fixed shape; a [Config] adds a whole U-Net,
// diffusion transformer or MLP. [Weights] holds the values of its parameters. [Compile] turns the graph into a
// [Plan], a flat list of kernel calls over one arena, and [NewTrainer] does the same
// for its gradients, which gorgonia.Grad derives, and an optimiser. [Trainer.Accumulate]
// takes a batch in parts, and [Trainer.Share] spreads it over processes. [Graph.Freeze] keeps
// parameters out of training. [Graph.Gradient] and [NewPullback] differentiate for an input.
//
// Images in a graph are [batch, height, width, channels]. Parameters have PyTorch's
// names and, through [Weights.Get] and [Weights.Set], PyTorch's layout.
//
// Layers return no errors. The first mistake is kept, makes later layers do nothing,
// and is returned by [Graph.Err], Compile and NewTrainer.
//
// Graphs, plans and trainers each serve one goroutine at a time.
package nn
