#include "textflag.h"

// YIELD does nothing on most cores, and ISB takes about as long as x86's PAUSE.
TEXT ·pause(SB), NOSPLIT, $0-0
	ISB $15
	RET
