package source

import (
	"fmt"
	"strings"

	"github.com/mote/mote/kernels"
)

// hopper is the one architecture that has wgmma.
const hopper = 90

// warpgroup returns the source of Warpgroup<n>; see hardware.cuh.
func (t Target) warpgroup(n int) string {
	var names, sums []string
	for i := range n / 2 {
		names, sums = append(names, fmt.Sprint("%", i)), append(sums, fmt.Sprintf(`"+f"(c[%d][%d])`, i/4, i%4))
	}
	// The constants say to add to the sums, and to negate neither factor.
	next := n / 2
	template, a, shape := "", "Fragment", "k8.f32.tf32.tf32"
	factors := fmt.Sprintf("{%%%d,%%%d,%%%d,%%%d}, %%%d, 1, 1, 1", next, next+1, next+2, next+3, next+4)
	inputs := `"r"(a.r[0]), "r"(a.r[1]), "r"(a.r[2]), "r"(a.r[3]), "l"(b)`
	if t.Precision == kernels.BF16 {
		template, a, shape = "template <int ATransposed, int BTransposed> ", "unsigned long long", "k16.f32.bf16.bf16"
		factors = fmt.Sprintf("%%%d, %%%d, 1, 1, 1, %%%d, %%%d", next, next+1, next+2, next+3)
		inputs = `"l"(a), "l"(b), "n"(ATransposed), "n"(BTransposed)`
	}
	return fmt.Sprintf(`template <> struct Warpgroup<%d> {
  %sstatic void multiply(float (&c)[%d][4], %s a, unsigned long long b) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n%d%s {%s}, %s;" : %s : %s : "memory");
  }
};
`, n, template, n/8, a, n, shape, strings.Join(names, ","), factors, strings.Join(sums, ", "), inputs)
}
