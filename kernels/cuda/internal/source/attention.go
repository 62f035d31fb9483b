package source

import (
	"math"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels"
)

// attentionResult is what a launch computes; see attention.cuh.
type attentionResult int

const (
	output attentionResult = iota
	statistics
	queryGrad
	keyGrad
	valueGrad
)

// heads returns tensors with each head as a product can read it.
func (l *lowering) heads(k kernels.Attention, tensors []kernels.Span) (readable []kernels.Span) {
	for _, tensor := range tensors {
		packed, _ := l.readable(tensor.Len/k.HeadSize, kernels.Joined{k.HeadSize}, [2]kernels.Span{tensor})
		readable = append(readable, packed[0])
	}
	return readable
}

func (l *lowering) attention(k kernels.Attention) {
	in := l.heads(k, l.in[:3])
	queries, keys, values := in[0], in[1], in[2]
	l.attend(k, output, l.out[0], queries, keys, queries, keys, values, kernels.Span{})
}

func (l *lowering) attentionBackward(k kernels.Attention) {
	in := l.heads(k, l.in[:4])
	dy, queries, keys, values := in[0], in[1], in[2], in[3]
	found := l.reserve(2 * k.Batch * k.Heads * k.Tokens)
	l.attend(k, statistics, found, queries, keys, dy, values, keys, kernels.Span{})
	l.attend(k, queryGrad, l.out[0], queries, keys, dy, values, keys, found)
	l.attend(k, keyGrad, l.out[1], keys, queries, values, dy, queries, found)
	l.attend(k, valueGrad, l.out[2], keys, queries, values, dy, dy, found)
	if k.MaskItems > 0 {
		l.each("zero", l.out[3].Len, nil, nil, l.out[3])
	}
}

func (l *lowering) attend(k kernels.Attention, what attentionResult, result kernels.Span, operands ...kernels.Span) {
	if !wanted(result) {
		return
	}
	const tileM, tileN, resident = 64, 64, 2
	rows, columns := k.Tokens, k.KeyCount()
	if what >= keyGrad {
		rows, columns = columns, rows
	}
	// A thread holds its share of a slice in registers, and a stage holds a tile of it.
	widestSlice := 256
	if l.SharedBytes < 96<<10 {
		widestSlice = 128
	}
	count := numeric.CeilDiv(k.HeadSize, widestSlice)
	slice := numeric.RoundUp(numeric.CeilDiv(k.HeadSize, count), 16)
	if what == statistics {
		count, slice = 1, 16
	}
	stageBytes, weightBytes := max((tileM+tileN)*rowBytes, l.tileBytes(slice, false)), tileM*tileN*l.factorBytes()
	stages := min(l.stages(stageBytes, weightBytes, resident), 4)
	var mask kernels.Span
	if k.MaskItems > 0 {
		mask = l.in[len(l.in)-1]
	}
	l.launch(kernel{
		function: "attention", headers: []string{"hardware", "tile", "gemm", "attention"}, resident: resident,
		blocks: k.Batch * k.Heads * numeric.CeilDiv(rows, tileM) * count, threads: 2 * tileM, sharedWords: (stages*stageBytes + weightBytes) / 4,
		sizes: sizes{
			"Result": int(what), "Rows": rows, "Columns": columns, "Heads": k.Heads, "HeadSize": k.HeadSize, "Padded": l.padded(k.HeadSize),
			"Scale": k.Scale(), "Log2Scale": k.Scale() * math.Log2E, "TileM": tileM, "TileN": tileN, "Slice": slice, "Slices": count,
			"Width": widest(2, k.HeadSize), "Stages": stages, "StageBytes": stageBytes,
			"TensorCores": l.Precision != kernels.Float32, "RoundsB": true,
			"MaskItems": k.MaskItems, "MaskTokens": k.MaskTokens,
		},
	}, append(operands, mask), result)
}
