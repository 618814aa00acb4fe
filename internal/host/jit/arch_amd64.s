#include "textflag.h"

// func enter(code uintptr, state *machine.Header)
TEXT ·enter(SB), NOSPLIT|NOFRAME, $0-16
	MOVQ code+0(FP), AX
	MOVQ state+8(FP), R15
	JMP  AX
