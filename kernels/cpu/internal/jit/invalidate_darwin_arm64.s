#include "textflag.h"

// func invalidate(code []byte)
// The code starts a page, and the lines of Apple's instruction caches are 64 bytes.
// Some of those processors need a barrier at least every 20 lines, so there is one every 16.
TEXT ·invalidate(SB), NOSPLIT, $0-24
	MOVD code_base+0(FP), R0
	MOVD code_len+8(FP), R1

barrier:
	DSB $11 // ISH

next:
	WORD $0xd50b7520 // IC IVAU, R0
	ADD  $64, R0
	SUBS $64, R1
	BLE  done
	TST  $1023, R0
	BNE  next
	B    barrier

done:
	DSB $11
	ISB $15
	RET
