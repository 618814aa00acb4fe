#include "textflag.h"

TEXT writeProtect<>(SB), NOSPLIT, $0-0
	JMP accel_write_protect(SB)

GLOBL ·writeProtectAddress(SB), RODATA, $8
DATA ·writeProtectAddress(SB)/8, $writeProtect<>(SB)

TEXT invalidate<>(SB), NOSPLIT, $0-0
	JMP accel_invalidate(SB)

GLOBL ·invalidateAddress(SB), RODATA, $8
DATA ·invalidateAddress(SB)/8, $invalidate<>(SB)
