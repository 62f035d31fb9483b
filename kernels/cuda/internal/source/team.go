package source

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/mote/mote/internal/ir"
	"github.com/mote/mote/kernels/lanes"
)

// memberWords is the memory of a member of a team. The last word counts the steps.
func memberWords(p *lanes.Program) int { return p.Memory + len(crossing(ir.Code(p))) + 1 }

// teams returns the launches of a program whose lanes work in teams. A team meets only
// between kernels, so its step is cut at each scan.
func teams(p *lanes.Program, reverse bool, count int, o LaneOperands) LaneLaunches {
	l, threads := lowering{}, 128
	launch := func(step string, does ...string) {
		s := laneSizes(p, reverse)
		for _, part := range []string{"Begins", "Steps", "Counts", "Ends"} {
			s[part] = slices.Contains(does, part)
		}
		l.launch(kernel{
			function: "team", headers: []string{"lanes", "rows", "team"}, blocks: ceilDiv(count, threads), threads: threads,
			sizes: s, extra: rowCode(p, o.Temporary) + laneCode(p, step),
		}, spans(o.Facts, o.Tables), o.States, o.Memory, o.Rows, o.Progress)
	}
	launch("", "Begins")
	from := 0
	for line, in := range ir.Code(p) {
		if in.Op != ir.OpScan {
			continue
		}
		launch(phase(p, from, line), "Steps")
		from = line + 1
		if in.N > 0 {
			threads := min(1<<bits.Len(uint(p.Team-1)), 512)
			l.SharedBytes = 8 * threads
			l.launch(kernel{
				function: "scan", headers: []string{"scan"}, blocks: count / p.Team * in.N, threads: threads, sharedWords: 2 * threads,
				sizes: sizes{"At": in.At.Offset, "Values": in.N, "Team": p.Team, "Largest": in.Slot == 1},
			}, spans(o.Facts), o.Memory)
		}
	}
	launch(phase(p, from, p.Len()), "Steps", "Counts")
	launch("", "Ends")
	last := len(l.launches) - 1
	return LaneLaunches{l.launches[:1], l.launches[1:last], l.launches[last:]}
}

// crossing returns the values that are made before a scan and used after it.
func crossing(code []ir.Instruction) (values []ir.Value) {
	scan := ir.Value(0)
	for line, in := range code {
		if in.Op == ir.OpScan {
			scan = ir.Value(line)
		}
		for _, arg := range in.Inputs() {
			if arg < scan && code[arg].Op != ir.OpConst {
				values = append(values, arg)
			}
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// phase returns the source of some lines, which keep in memory the values that cross a scan.
func phase(p *lanes.Program, from, to int) string {
	var head, tail strings.Builder
	for i, v := range crossing(ir.Code(p)) {
		if int(v) < from {
			fmt.Fprintf(&head, "  double v%d = lane[%d];\n", v, p.Memory+i)
		} else if int(v) < to {
			fmt.Fprintf(&tail, "  lane[%d] = v%d;\n", p.Memory+i, v)
		}
	}
	return head.String() + statements(p, from, to) + tail.String()
}
