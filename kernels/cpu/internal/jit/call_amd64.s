//go:build unix || windows

#include "textflag.h"

// func call(code *byte, frame *float64)
TEXT ·call(SB), NOSPLIT, $8-16
	MOVQ code+0(FP), AX
	MOVQ frame+8(FP), DI
	CALL AX
	VZEROUPPER
	RET
