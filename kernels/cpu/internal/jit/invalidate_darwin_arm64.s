#include "textflag.h"

// func invalidate(code []byte)
// The code starts a page, and the lines of Apple's instruction caches are 64 bytes.
TEXT ·invalidate(SB), NOSPLIT, $0-24
	MOVD code_base+0(FP), R0
	MOVD code_len+8(FP), R1
	DSB  $11                 // ISH

next:
	WORD $0xd50b7520 // IC IVAU, R0
	ADD  $64, R0
	SUBS $64, R1
	BGT  next
	DSB  $11
	ISB  $15
	RET
