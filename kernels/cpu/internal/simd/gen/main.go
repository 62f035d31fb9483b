// Command gen writes the primitives of package simd, for each target, into the folder
// that its argument names. To add an instruction set, implement [Machine].
package main

import (
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// primitive is a function in simd.Set: its field, its argument's type, and its body.
type primitive struct {
	field, argType string
	emit           func(gen)
}

var schemes = []scheme{same, wide, up(), down}

func primitives(t Target) []primitive {
	list := []primitive{
		{"Gemm", "Gemm", gemm(gen.AddProduct)},
		{"Transpose", "Transpose", transpose(single)},
		{"TransposeFloat16", "Transpose", transpose(float16)},
		{"TransposeBF16", "Transpose", transpose(bf16)},
		{"Sums", "Sums", sums},
		{"Moments", "Moments", moments},
		{"Scale", "Scale", scale(false)},
		{"ScaleSiLU", "Scale", scale(true)},
		{"ScaleGrad", "ScaleGrad", scaleGrad(false)},
		{"ScaleSiLUGrad", "ScaleGrad", scaleGrad(true)},
		{"Blend", "Blend", blend},
		{"Softmax", "Softmax", softmax},
		{"SoftmaxGrad", "SoftmaxGrad", softmaxGrad},
		{"LayerNorm", "LayerNorm", layerNorm},
		{"LayerNormGrad", "LayerNormGrad", layerNormGrad},
		{"GEGLU", "GEGLU", geglu},
		{"GEGLUGrad", "GEGLUGrad", gegluGrad},
		{"Dropout", "Dropout", dropout},
		{"Add", "Binary", add},
		{"SiLU", "Unary", silu},
		{"SiLUGrad", "Binary", siluGrad},
		{"GELU", "Unary", activation(gen.gelu)},
		{"GELUGrad", "Binary", activationGrad(gen.gelu)},
		{"TanhGELU", "Unary", activation(gen.tanhGELU)},
		{"TanhGELUGrad", "Binary", activationGrad(gen.tanhGELU)},
		{"ReLU", "Unary", activation(gen.relu)},
		{"ReLUGrad", "Binary", activationGrad(gen.relu)},
		{"Gate", "Gate", gate},
		{"GateGrad", "GateGrad", gateGrad},
		{"AdamW", "AdamW", adamW},
	}
	if t.Pairs {
		list = append(list, primitive{"Pair", "Pair", pair}, primitive{"PairGemm", "Gemm", gemm(addPairProducts)})
	}
	for _, s := range schemes {
		list = slices.Concat(list, s.primitives())
	}
	return list
}

func (p primitive) name(t Target) string { return t.Name + strings.ReplaceAll(p.field, ".", "") }

var (
	portableTarget = Target{Name: "portable", Label: "plain Go", Lanes: 1, BlockRows: []int{4, 4, 4, 4}, Spare: math.MaxInt, Pairs: true}
	x86Targets     = []Target{
		{Name: "avx2", Label: "AVX2", Lanes: 8, BlockRows: []int{8, 6}, Spare: 5, Bundle: 2},
		{Name: "avx512", Label: "AVX-512", Lanes: 16, BlockRows: []int{8, 12, 8, 6}, Spare: 14, Bundle: 4, Pairs: true},
	}
	// Each primitive takes the first of these for which there are enough registers. With four
	// to a vector, it has four chains of arithmetic to overlap and uses whole cache lines.
	neonTargets = []Target{neonTarget(4, 0), neonTarget(2, 3), neonTarget(1, 20)}
)

// neonTarget has vectors of several registers.
func neonTarget(parts, spare int) Target {
	return Target{Name: "neon", Label: "NEON", Lanes: parts * registerLanes, BlockRows: []int{8, 8, 6, 6}, Spare: spare}
}

// generate returns the contents of each generated file of the package in dir.
func generate(dir string) (map[string][]byte, error) {
	structs, err := readStructs(filepath.Join(dir, "args.go"))
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	if files["gen_portable.go"], err = portableFile(structs); err != nil {
		return nil, err
	}
	for _, t := range x86Targets {
		name := fmt.Sprintf("gen_%s_amd64", t.Name)
		if files[name+".s"], err = x86File(t, structs); err != nil {
			return nil, fmt.Errorf("%s: %w", t.Name, err)
		}
		if files[name+".go"], err = declarations(t); err != nil {
			return nil, err
		}
	}
	if files["gen_neon_arm64.s"], err = neonFile(structs); err != nil {
		return nil, err
	}
	// The matrix product takes the narrowest vectors, and callers plan by it.
	files["gen_neon_arm64.go"], err = declarations(neonTargets[len(neonTargets)-1])
	return files, err
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: gen FOLDER")
	}
	files, err := generate(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(os.Args[1], name), content, 0o666); err != nil {
			log.Fatal(err)
		}
	}
}
