package cpu

import "golang.org/x/sys/unix"

// preferHugePages spares TLB misses and keeps scratch memory evenly spread over the
// cache. It is only advice, so a refusal does not matter.
func preferHugePages(mapping []byte) { _ = unix.Madvise(mapping, unix.MADV_HUGEPAGE) }
