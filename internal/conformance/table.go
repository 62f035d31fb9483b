package conformance

import (
	"math"
	"slices"

	"github.com/mote/mote/kernels"
)

// Table returns the cases of the network kernels. Sizes are odd, tiny, and large
// enough to be split into blocks.
func Table() []Case {
	var table []Case
	for _, group := range [][]Case{convs(), linears(), groupNorms(), attentions(), transformers(), small(), optimiser(), views(), functions()} {
		for i, c := range group {
			table = append(table, withBackward(c, Addend(i%3))...)
		}
	}
	for i, k := range transients() {
		table = append(table, withBackward(Case{Kernel: k, Transient: true}, Addend(i%3))...)
	}
	table = append(table,
		Case{Kernel: kernels.Backward{Of: kernels.Conv{Batch: 3, Height: 9, Width: 6, In: 3, Out: 32}}, Omit: []int{0}},
		Case{Kernel: kernels.Backward{Of: kernels.Conv{Batch: 3, Height: 9, Width: 6, In: 8, Out: 8}}, Omit: []int{1, 2}},
		Case{Kernel: kernels.Backward{Of: kernels.Linear{Rows: 50, In: kernels.Joined{32, 8}, Out: 20}}, Omit: []int{0}},
		Case{Kernel: kernels.Backward{Of: kernels.Linear{Rows: 500, In: kernels.Joined{32, 8}, Out: 20}}, Omit: []int{2, 3}},
		Case{Kernel: kernels.Backward{Of: kernels.Mix{Rows: 9, Cols: 1001, Terms: 2}}, Omit: []int{0, 1}},
		Case{Kernel: kernels.Backward{Of: kernels.Multiply{Items: 2, Rows: 20, Cols: 12}}, Omit: []int{0}},
		Case{Kernel: kernels.Backward{Of: kernels.Multiply{Items: 2, Rows: 20, Cols: 12}}, Omit: []int{1}},
		Case{Kernel: kernels.Backward{Of: groupNorm(2, 9, 8, 8, 4, kernels.ScaleShiftAfter, true)}, Omit: []int{1, 4}},
		Case{Kernel: kernels.Backward{Of: kernels.Attention{Batch: 2, Tokens: 5, Heads: 2, HeadSize: 4}}, Omit: []int{0, 2}},
		Case{Kernel: kernels.Backward{Of: kernels.LayerNorm{Rows: 9, Cols: 20, Epsilon: 1e-5}}, Omit: []int{0, 2}},
		Case{Kernel: kernels.Backward{Of: kernels.MeanSquaredError{Rows: 7, Cols: 11}}, Omit: []int{1}},
		rounding(kernels.Linear{Rows: 64, In: kernels.Joined{64}, Out: 64}),
		rounding(kernels.Backward{Of: kernels.Conv{Batch: 2, Height: 8, Width: 8, In: 32, Out: 32}}),
	)
	return append(table, stored()...)
}

// rounding returns a case whose terms are all positive, so that factors which are cut short, and not rounded, show as a bias.
func rounding(k kernels.Kernel) Case {
	return Case{Kernel: k, Unrounded: true, Note: "unrounded", Prepare: func(in, _ [][]float32) {
		for _, values := range in {
			for i, v := range values {
				values[i] = max(v, -v)
			}
		}
	}}
}

// Large returns layers of the sizes that real networks have, for [Case.CheckBeside]. A card with a hundred processors
// takes its largest tiles, and cuts its longest sums into parts, only for these.
func Large() (table []Case) {
	for i, k := range []kernels.Kernel{
		kernels.Conv{Batch: 64, Height: 16, Width: 16, In: 256, Out: 256},
		kernels.Conv{Batch: 35, Height: 32, Width: 32, In: 128, Out: 128},
		kernels.Conv{Batch: 64, Height: 8, Width: 8, In: 512, Out: 256},
		kernels.Conv{Batch: 64, Height: 4, Width: 4, In: 256, Out: 256},
		kernels.Conv{Batch: 64, Height: 8, Width: 8, In: 256, Out: 256, Resample: kernels.Up},
		kernels.Conv{Batch: 35, Height: 32, Width: 32, In: 128, Out: 128, Resample: kernels.DownUnpadded},
		kernels.Conv{Batch: 35, Height: 32, Width: 32, In: 3, Out: 128},
		kernels.Conv{Batch: 35, Height: 32, Width: 32, In: 128, Out: 3},
		kernels.Conv{Batch: 64, Height: 28, Width: 28, In: 32, Out: 32},
		kernels.Conv{Batch: 64, Height: 14, Width: 14, In: 96, Out: 64},
		kernels.Conv{Batch: 64, Height: 14, Width: 14, In: 64, Out: 64, Resample: kernels.Down},
		kernels.Conv{Batch: 41, Height: 19, Width: 23, In: 136, Out: 248},
		kernels.Linear{Rows: 64 * 256, In: kernels.Joined{256}, Out: 256},
		kernels.Linear{Rows: 64 * 256, In: kernels.Joined{256, 128}, Out: 256},
		kernels.Linear{Rows: 64 * 784, In: kernels.Joined{32, 32}, Out: 32},
		kernels.Attention{Batch: 32, Tokens: 256, Heads: 1, HeadSize: 256},
		kernels.Attention{Batch: 64, Tokens: 49, Heads: 2, HeadSize: 32},
		kernels.Attention{Batch: 2, Tokens: 1024, Heads: 8, HeadSize: 40},
		kernels.Attention{Batch: 4, Tokens: 1024, Keys: 77, Heads: 5, HeadSize: 64},
		groupNorm(35, 1024, 128, 0, 32, kernels.ShiftBefore, true),
		groupNorm(35, 256, 256, 128, 32, kernels.Unmodulated, true),
		groupNorm(64, 784, 32, 0, 8, kernels.ScaleShiftAfter, true),
		kernels.LayerNorm{Rows: 8192, Cols: 320, Epsilon: 1e-5},
		kernels.LayerNorm{Rows: 16 * 256, Cols: 1152, Epsilon: 1e-6, Items: 16},
		kernels.Multiply{Items: 64, Rows: 256, Cols: 384},
	} {
		table = append(table, withBackward(Case{Kernel: k, Transient: i%4 != 3}, Addend(i%3))...)
	}
	return append(table, StableDiffusion()...)
}

// StableDiffusion returns the forward passes that its U-Nets and their autoencoder add to [Large].
func StableDiffusion() (table []Case) {
	for _, k := range []kernels.Kernel{
		kernels.Conv{Batch: 2, Height: 64, Width: 64, In: 4, Out: 320},
		kernels.Conv{Batch: 1, Height: 64, Width: 64, In: 320, Out: 320},
		kernels.Conv{Batch: 2, Height: 8, Width: 8, In: 1280, Out: 1280},
		kernels.Conv{Batch: 1, Height: 16, Width: 16, In: 640, Out: 640, Resample: kernels.Up},
		kernels.Conv{Batch: 1, Height: 256, Width: 256, In: 128, Out: 3},
		kernels.Linear{Rows: 2 * 4096, In: kernels.Joined{320}, Out: 2560},
		kernels.Linear{Rows: 2 * 77, In: kernels.Joined{768}, Out: 1280, NoBias: true},
		kernels.Attention{Batch: 1, Tokens: 4096, Heads: 2, HeadSize: 40},
		kernels.Attention{Batch: 2, Tokens: 1024, Keys: 77, Heads: 8, HeadSize: 80},
		kernels.Attention{Batch: 2, Tokens: 256, Heads: 8, HeadSize: 160},
		kernels.Attention{Batch: 1, Tokens: 1024, Heads: 1, HeadSize: 512},
		groupNorm(2, 64*64, 640, 320, 32, kernels.Unmodulated, true),
		groupNorm(1, 256*256, 128, 0, 32, kernels.Unmodulated, true),
	} {
		c := Case{Kernel: k, Transient: true}
		if _, takes := kernels.StoredInputOf(k); takes {
			c.Stored = &Storage{Type: kernels.ElementFloat16}
		}
		table = append(table, c)
	}
	return table
}

// Sample returns the kernels that do most of a network's work, at sizes that [Case.CheckBeside] takes in milliseconds.
func Sample(precision kernels.Precision) (cases []Case) {
	for _, k := range []kernels.Kernel{
		kernels.Conv{Batch: 2, Height: 8, Width: 9, In: 128, Out: 128},
		kernels.Attention{Batch: 2, Tokens: 70, Heads: 2, HeadSize: 32},
		groupNorm(2, 49, 32, 32, 8, kernels.ScaleShiftAfter, true),
	} {
		cases = append(cases, withBackward(Case{Kernel: k, Transient: precision == kernels.BF16}, SeparateAddend)...)
	}
	halves := Case{Kernel: kernels.Linear{Rows: 130, In: kernels.Joined{72}, Out: 128}, Stored: &Storage{Type: kernels.ElementFloat16}}
	return append(cases, halves, adamW(1001, 1, 4, "clipped"))
}

// Products returns one in n of some cases' matrix products, from the first on. A forward pass and its backward one stay together.
func Products(cases []Case, n, first int) (products []Case) {
	seen := 0
	for _, c := range cases {
		if !MultipliesMatrices(c.Kernel) {
			continue
		}
		if seen/2%n == first {
			products = append(products, c)
		}
		seen++
	}
	return products
}

// Others returns the cases that are not matrix products, each for the precisions that treat it in their own way.
// Float32 has them all, bf16 those with transient tensors, and TF32 none.
func Others(cases []Case, precision kernels.Precision) (others []Case) {
	for _, c := range cases {
		if !MultipliesMatrices(c.Kernel) && (precision == kernels.Float32 || precision == kernels.BF16 && c.Transient) {
			others = append(others, c)
		}
	}
	return others
}

// withBackward returns the case, with the addend if it takes one, and its backward pass.
func withBackward(c Case, addend Addend) []Case {
	cases := []Case{c}
	if k, ok := c.Kernel.(kernels.Differentiable); ok {
		backward := c
		backward.Kernel = kernels.Backward{Of: k}
		if c.Prepare != nil {
			backward.Prepare = func(in, out [][]float32) { c.Prepare(in[1:], out) }
		}
		cases = append(cases, backward)
	}
	for i := range cases {
		if kernels.Addends(cases[i].Kernel) > 0 {
			cases[i].Addend = addend
		}
	}
	return cases
}

// transients returns each kind of kernel that passes its result to another layer, at sizes that fill whole vectors and at odd ones.
func transients() []kernels.Kernel {
	return []kernels.Kernel{
		kernels.Conv{Batch: 3, Height: 5, Width: 6, In: 21, Out: 37},
		kernels.Conv{Batch: 3, Height: 7, Width: 6, In: 24, Out: 40, Resample: kernels.Up},
		kernels.Conv{Batch: 3, Height: 7, Width: 9, In: 40, Out: 24, Resample: kernels.Down},
		kernels.Linear{Rows: 7, In: kernels.Joined{19, 5}, Out: 33},
		kernels.Linear{Rows: 300, In: kernels.Joined{64, 32}, Out: 48},
		groupNorm(2, 196, 64, 32, 8, kernels.ShiftBefore, true),
		groupNorm(4, 35, 13, 8, 7, kernels.ScaleShiftAfter, false),
		groupNorm(1, 9000, 16, 0, 2, kernels.Unmodulated, true),
		kernels.Attention{Batch: 2, Tokens: 70, Keys: 77, Heads: 2, HeadSize: 40},
		kernels.Attention{Batch: 2, Tokens: 16, Heads: 3, HeadSize: 7},
		kernels.LayerNorm{Rows: 37, Cols: 333, Epsilon: 1e-5},
		kernels.GEGLU{Rows: 3, Cols: 5},
		kernels.Dropout{Rows: 5, Cols: 91, Rate: 0.3},
		kernels.Resize{Rows: 5, Width: 3, Channels: 8, Halve: true, Scale: 0.25},
		kernels.SiLU{Len: 77},
		kernels.Add{Len: 77},
		kernels.LayerNorm{Rows: 66, Cols: 136, Epsilon: 1e-6, Items: 3},
		kernels.Map{Len: 808, Function: kernels.TanhGELU},
		kernels.Multiply{Items: 2, Rows: 19, Cols: 24},
		kernels.Multiply{Items: 1, Rows: 1, Cols: 77},
		kernels.View{Len: 96, Offset: 8, Axes: []kernels.Axis{{Size: 4, Stride: 24}, {Size: 3}, {Size: 12, Stride: 1}}},
		kernels.Unfold{Batch: 2, Length: 5, Channels: 8, Fold: true},
	}
}

func convs() (cases []Case) {
	for _, resample := range []kernels.Resample{kernels.Same, kernels.Up, kernels.Down, kernels.DownUnpadded} {
		for _, s := range [][5]int{
			{1, 2, 2, 1, 1},
			{3, 7, 7, 64, 64},
			{2, 14, 10, 48, 80},
			{5, 12, 12, 1, 32},
			{2, 9, 13, 32, 3},
			{3, 5, 6, 21, 37},
			{7, 16, 20, 16, 16},
		} {
			cases = append(cases, Case{Kernel: kernels.Conv{Batch: s[0], Height: s[1], Width: s[2], In: s[3], Out: s[4], Resample: resample}})
		}
	}
	return append(cases,
		Case{Kernel: kernels.Conv{Batch: 2, Height: 1, Width: 1, In: 8, Out: 8}},
		Case{Kernel: kernels.Conv{Batch: 1, Height: 4, Width: 4, In: 200, Out: 136}},
		Case{Kernel: kernels.Conv{Batch: 9, Height: 13, Width: 14, In: 136, Out: 24}},
		Case{Kernel: kernels.Conv{Batch: 9, Height: 13, Width: 14, In: 24, Out: 136}},
		Case{Kernel: kernels.Conv{Batch: 70, Height: 1, Width: 2, In: 200, Out: 224}},
		Case{Kernel: kernels.Conv{Batch: 1, Height: 28, Width: 28, In: 32, Out: 32}},
	)
}

func linears() (cases []Case) {
	for _, s := range [][4]int{
		{1, 1, 0, 1}, {1, 128, 0, 128}, {64, 32, 0, 128}, {7, 19, 5, 33}, {147, 64, 64, 64},
		{980, 64, 32, 32}, {200, 300, 70, 150}, {333, 48, 0, 80}, {50, 3, 1, 7},
	} {
		cases = append(cases, Case{Kernel: kernels.Linear{Rows: s[0], In: kernels.Joined{s[1], s[2]}, Out: s[3]}})
	}
	return append(cases,
		Case{Kernel: kernels.Linear{Rows: 5, In: kernels.Joined{7}, Out: 9, NoBias: true}},
		Case{Kernel: kernels.Linear{Rows: 600, In: kernels.Joined{64}, Out: 64, NoBias: true}},
	)
}

func groupNorm(batch, pixels, left, right, groups int, modulation kernels.Modulation, silu bool) kernels.GroupNorm {
	return kernels.GroupNorm{
		Batch: batch, Pixels: pixels, Channels: kernels.Joined{left, right},
		Groups: groups, Epsilon: 1e-5, Modulation: modulation, SiLU: silu,
	}
}

func groupNorms() []Case {
	return []Case{
		{Kernel: groupNorm(1, 3, 2, 0, 1, kernels.Unmodulated, false)},
		{Kernel: groupNorm(3, 49, 64, 0, 8, kernels.Unmodulated, false)},
		{Kernel: groupNorm(2, 196, 64, 32, 8, kernels.Unmodulated, true)},
		{Kernel: groupNorm(1, 784, 32, 0, 8, kernels.ScaleShiftAfter, true)},
		{Kernel: groupNorm(5, 16, 256, 128, 32, kernels.ShiftBefore, true)},
		{Kernel: groupNorm(4, 35, 13, 8, 7, kernels.ScaleShiftAfter, false)},
		{Kernel: groupNorm(1, 100, 48, 80, 4, kernels.ShiftBefore, false)},
		{Kernel: groupNorm(2, 1, 10, 0, 2, kernels.ScaleShiftAfter, true)},
		{Kernel: groupNorm(2, 300, 16, 0, 4, kernels.Unmodulated, true), Note: "far from zero", Prepare: affine(0, 1, 100)},
		{Kernel: groupNorm(2, 20, 16, 0, 4, kernels.Unmodulated, true), Note: "saturated", Prepare: affine(2, 200, 0)},
		{Kernel: groupNorm(2, 2100, 4, 2, 3, kernels.ScaleShiftAfter, true), Note: "far from zero", Prepare: affine(0, 1, 10)},
	}
}

func attentions() []Case {
	return []Case{
		{Kernel: kernels.Attention{Batch: 1, Tokens: 1, Heads: 1, HeadSize: 1}},
		{Kernel: kernels.Attention{Batch: 3, Tokens: 49, Heads: 2, HeadSize: 32}},
		{Kernel: kernels.Attention{Batch: 2, Tokens: 70, Heads: 5, HeadSize: 8}},
		{Kernel: kernels.Attention{Batch: 1, Tokens: 130, Heads: 1, HeadSize: 150}},
		{Kernel: kernels.Attention{Batch: 1, Tokens: 20, Heads: 1, HeadSize: 512}},
		{Kernel: kernels.Attention{Batch: 2, Tokens: 16, Heads: 3, HeadSize: 7}},
		{Kernel: kernels.Attention{Batch: 2, Tokens: 33, Heads: 2, HeadSize: 16}, Note: "sharp", Prepare: affine(0, 30, 0)},
		{Kernel: kernels.Attention{Batch: 3, Tokens: 70, Keys: 7, Heads: 2, HeadSize: 16}},
		{Kernel: kernels.Attention{Batch: 2, Tokens: 9, Keys: 77, Heads: 3, HeadSize: 5}},
		masked(kernels.Attention{Batch: 2, Tokens: 67, Keys: 70, Heads: 2, HeadSize: 8, MaskItems: 1, MaskTokens: 67}),
		masked(kernels.Attention{Batch: 2, Tokens: 9, Keys: 70, Heads: 2, HeadSize: 8, MaskItems: 2, MaskTokens: 1}),
	}
}

// masked hides most keys, and from the first row of the mask all but the last few.
func masked(k kernels.Attention) Case {
	return Case{Kernel: k, Prepare: func(in, _ [][]float32) {
		for i, v := range in[3] {
			if i%k.Keys < k.Keys-3 && (v < 0.3 || i < k.Keys) {
				in[3][i] = float32(math.Inf(-1))
			}
		}
	}}
}

func views() (cases []Case) {
	view := func(length, offset int, sizesAndStrides ...int) kernels.View {
		k := kernels.View{Len: length, Offset: offset}
		for pair := range slices.Chunk(sizesAndStrides, 2) {
			k.Axes = append(k.Axes, kernels.Axis{Size: pair[0], Stride: pair[1]})
		}
		return k
	}
	for _, k := range []kernels.Transposable{
		view(3*37*301, 0, 3, 37*301, 37, 1, 301, 37),
		view(2*6*4*3, 0, 2, 72, 3, 24, 2, 6, 2, 12, 6, 1),
		view(700*96, 32, 700, 96, 48, 1),
		view(50, 3, 4, 11, 3, 2),
		view(5*36, 0, 5, 36, 200, 0, 36, 1),
		view(7, 0, 3, 0, 7, 1, 45, 0),
		view(1, 0, 9001, 0),
		kernels.Unfold{Batch: 3, Length: 150, Channels: 36},
		kernels.Unfold{Batch: 2, Length: 7, Channels: 3, Resample: kernels.Up},
		kernels.Unfold{Batch: 2, Length: 7, Channels: 20, Resample: kernels.Down},
		kernels.Unfold{Batch: 2, Length: 6, Channels: 1, Resample: kernels.DownUnpadded},
	} {
		cases = append(cases, Case{Kernel: k}, Case{Kernel: k.Transpose()})
	}
	return cases
}

func functions() []Case {
	cases := []Case{
		{Kernel: kernels.Multiply{Items: 1, Rows: 1, Cols: 40_003}},
		{Kernel: kernels.Multiply{Items: 5, Rows: 70, Cols: 100}},
		{Kernel: kernels.Multiply{Items: 1, Rows: 900, Cols: 37}},
		{Kernel: kernels.Map{Len: 40_004, Function: kernels.GELU}},
		{Kernel: kernels.Map{Len: 99, Function: kernels.TanhGELU}, Note: "saturated", Prepare: affine(0, 30, 0)},
	}
	for f := kernels.TanhGELU; f <= kernels.Reciprocal; f++ {
		c := Case{Kernel: kernels.Map{Len: 203, Function: f}}
		if f >= kernels.Log {
			c.Prepare = affine(0, 1, 5)
		}
		cases = append(cases, c)
	}
	return cases
}

func transformers() []Case {
	return []Case{
		{Kernel: kernels.LayerNorm{Rows: 1, Cols: 3, Epsilon: 1e-5}},
		{Kernel: kernels.LayerNorm{Rows: 700, Cols: 64, Epsilon: 1e-5}},
		{Kernel: kernels.LayerNorm{Rows: 37, Cols: 333, Epsilon: 0.1}},
		{Kernel: kernels.LayerNorm{Rows: 9, Cols: 21, Epsilon: 1e-5}, Note: "far from zero", Prepare: affine(0, 1, 100)},
		{Kernel: kernels.LayerNorm{Rows: 3 * 230, Cols: 100, Epsilon: 1e-6, Items: 3}},
		{Kernel: kernels.LayerNorm{Rows: 5, Cols: 1400, Epsilon: 1e-6, Items: 5}},
		{Kernel: kernels.GEGLU{Rows: 3, Cols: 5}},
		{Kernel: kernels.GEGLU{Rows: 147, Cols: 264}},
		{Kernel: kernels.GEGLU{Rows: 4, Cols: 37}, Note: "saturated", Prepare: affine(0, 50, 0)},
		{Kernel: kernels.Dropout{Rows: 1, Cols: 3}},
		{Kernel: kernels.Dropout{Rows: 5, Cols: 9001, Rate: 0.3, Site: 7}},
	}
}

// indices sets the first input.
func indices(values ...float32) func(in, out [][]float32) {
	return func(in, _ [][]float32) { copy(in[0], values) }
}

func small() []Case {
	return []Case{
		{Kernel: kernels.Add{Len: 1}},
		{Kernel: kernels.Add{Len: 70_001}},
		{Kernel: kernels.Affine{Len: 77, Scale: 2, Shift: -1}},
		{Kernel: kernels.SiLU{Len: 40_003}},
		{Kernel: kernels.SiLU{Len: 99}, Note: "saturated", Prepare: affine(0, 200, 0)},
		{Kernel: kernels.Resize{Rows: 3, Width: 5, Channels: 7, Scale: 2}},
		{Kernel: kernels.Resize{Rows: 45, Width: 9, Channels: 37, Halve: true, Scale: 0.25}},
		{Kernel: kernels.Mix{Rows: 5, Cols: 37, Terms: 3}},
		{Kernel: kernels.Mix{Rows: 2, Cols: 784, Terms: 2, Limit: 1}},
		{Kernel: kernels.Mix{Rows: 1, Cols: 9, Terms: 1, Limit: 1}, Note: "NaN", Prepare: affine(1, 1, math.NaN())},
		{Kernel: kernels.Embedding{Rows: 5, Entries: 4, Size: 19}, Prepare: indices(3, 0, 3, 1, 3)},
		{Kernel: kernels.Embedding{Rows: 3, Entries: 4, Size: 8}, Note: "outside", Prepare: indices(4, 2, -1)},
		{Kernel: kernels.Sinusoid{Rows: 4, Size: 32, CosineFirst: true}, Prepare: indices(0, 1, 500, 999)},
		{Kernel: kernels.Sinusoid{Rows: 2, Size: 9, FrequencyShift: 1}, Prepare: indices(17.5, 999)},
		{Kernel: kernels.Sinusoid{Rows: 3, Size: 32, Gaussian: true}, Prepare: indices(0, 17.5, 999)},
		{Kernel: kernels.Normal{Rows: 3, Cols: 783}},
		{Kernel: kernels.MeanSquaredError{Rows: 1, Cols: 3}},
		{Kernel: kernels.MeanSquaredError{Rows: 65, Cols: 783, Weighted: true}, Prepare: affine(2, 0.2, 1)},
		{Kernel: kernels.Pixels{Rows: 4, Images: 5, Cols: 27}, Prepare: indices(4, 0, 5, 1)},
		{Kernel: kernels.Record{Rows: 4}, Prepare: indices(3)},
		{Kernel: kernels.Record{Rows: 4}, Note: "outside", Prepare: indices(4)},
	}
}

func adamW(n int, clip, norm float32, note string) Case {
	return Case{
		Kernel: kernels.AdamW{Len: n, Beta1: 0.9, Beta2: 0.99, Epsilon: 1e-8, Clip: clip},
		Note:   note,
		Prepare: func(in, out [][]float32) {
			in[1][0] = norm
			copy(in[2], []float32{0.3, 1.7, 0.9, 0.25})
			for i, v := range out[2] {
				out[2][i] = v * v
			}
		},
	}
}

func optimiser() []Case {
	return []Case{
		{Kernel: kernels.Accumulate{Len: 70_001}},
		{Kernel: kernels.Norm{Len: 5}},
		{Kernel: kernels.Norm{Len: 300_007}},
		adamW(70_001, 1, 4, "clipped"),
		adamW(33, 1, 0.5, "not clipped"),
		adamW(33, 0, 4, ""),
		adamW(33, 1, float32(math.NaN()), "NaN norm"),
		adamW(33, 1, float32(math.Inf(1)), "infinite norm"),
	}
}

// affine scales and shifts one input.
func affine(input int, scale, shift float64) func(in, out [][]float32) {
	return func(in, _ [][]float32) {
		for i, v := range in[input] {
			in[input][i] = float32(float64(v)*scale + shift)
		}
	}
}
