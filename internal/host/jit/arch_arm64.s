#include "textflag.h"

// func enter(code uintptr, state *machine.Header)
TEXT ·enter(SB), NOSPLIT|NOFRAME, $0-16
	MOVD code+0(FP), R0
	MOVD state+8(FP), R26

	// Another core may have written the code, and this one must drop any instructions that it has fetched ahead.
	ISB $15
	JMP (R0)
