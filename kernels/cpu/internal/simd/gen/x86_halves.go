package main

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/mmcloughlin/avo/operand"
)

func (x *x86) Widen(dst Vec, from Mem, f floatType) {
	r := dst.(operand.Op)
	if f == float16 {
		x.VCVTPH2PS(x.mem(from), r)
		return
	}
	x.VPMOVZXWD(x.mem(from), r)
	x.VPSLLD(operand.U8(16), r, r)
}

// Go's assembler lacks AVX512_BF16. So avo allocates registers for stand-ins, which encodeBF16 replaces.
var (
	bf16Instructions = map[string]struct {
		name           string
		prefix, opcode int
	}{
		"VPDPWSSD":  {"VDPBF16PS", 2, 0x52},
		"VPACKSSDW": {"VCVTNE2PS2BF16", 3, 0x72},
	}
	bf16StandIn = regexp.MustCompile(`(VPDPWSSD|VPACKSSDW) +Z(\d+), Z(\d+), Z(\d+)`)
)

func (x *x86) AddPairProducts(dst, a, b Vec) {
	x.VPDPWSSD(x.register(b), x.register(a), dst.(operand.Op))
}

func (x *x86) Pair(low, high Vec) Vec {
	interleave := make([]uint32, x.lanes)
	for i := range interleave {
		interleave[i] = uint32(i | (i+x.lanes)<<16)
	}
	sideBySide := x.unary(x.VPACKSSDW, x.register(low), x.register(high))
	return x.unary(x.VPERMW, sideBySide.(operand.Op), x.constant("interleave", interleave))
}

// encodeBF16 spells each stand-in as EVEX.512.0F38.W0 (Intel's manual, volume 2, section 2.7).
func encodeBF16(text []byte) []byte {
	return bf16StandIn.ReplaceAllFunc(text, func(line []byte) []byte {
		parts := bf16StandIn.FindSubmatch(line)
		number := func(i int) int {
			n, _ := strconv.Atoi(string(parts[i])) // The pattern has only digits there.
			return n
		}
		in, rm, vvvv, reg := bf16Instructions[string(parts[1])], number(2), number(3), number(4)
		inverted := func(n, bit, to int) int { return (^n >> bit & 1) << to }
		p0 := inverted(reg, 3, 7) | inverted(rm, 4, 6) | inverted(rm, 3, 5) | inverted(reg, 4, 4) | 2
		p1 := (^vvvv&15)<<3 | 4 | in.prefix
		p2 := 0x40 | inverted(vvvv, 4, 3)
		modRM := 0xc0 | reg&7<<3 | rm&7
		return fmt.Appendf(nil, "LONG $0x%02x%02x%02x62; WORD $0x%02x%02x // %s Z%d, Z%d, Z%d", p2, p1, p0, modRM, in.opcode, in.name, rm, vvvv, reg)
	})
}
