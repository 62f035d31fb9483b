package memory

import "golang.org/x/sys/unix"

// PreferHugePages spares page faults and TLB misses, and spreads memory evenly over the
// cache. It is only advice, so a refusal does not matter.
func PreferHugePages(mapping []byte) { _ = unix.Madvise(mapping, unix.MADV_HUGEPAGE) }
