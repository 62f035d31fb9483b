//go:build unix || windows

#include "textflag.h"

// func call(code *byte, frame *float64)
TEXT ·call(SB), NOSPLIT, $0-16
	MOVD code+0(FP), R0
	MOVD frame+8(FP), R7
	CALL (R0)
	RET
