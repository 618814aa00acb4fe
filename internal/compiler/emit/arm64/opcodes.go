package arm64

import "github.com/accel/accel/internal/compiler/ssa"

// Control.
var (
	jump          = op("b L", 0x14000000, with(signed(0, 26, 4)), effect)
	jumpIfZero    = both("cbz Rd, L", 0x34000000, longs, with(nearby), consumes)
	jumpIfNotZero = both("cbnz Rd, L", 0x35000000, longs, with(nearby), consumes)
	jumpTo        = op("br Xn", 0xD61F0000, effect)
	ret           = op("ret", 0xD65F03C0, effect)
	addressOf     = op("adr Xd, L", 0x10000000, with(nearby))

	jumpsOn = func() (jumps [len(conditionNames)]*opcode) {
		for c, name := range conditionNames {
			jumps[c] = op("b."+name+" L", 0x54000000|uint32(c), with(nearby), effect)
		}
		return jumps
	}()
)

// Whole registers, by class. The move of a vector is an Or of m with itself.
var (
	moves     = [...]*opcode{general: op("mov Xd, Xm", 0xAA0003E0), vector: op("mov Vd.16b, Vm.16b", 0x4EA01C00)}
	literals  = [...]*opcode{general: op("ldr Xd, P", 0x58000000, with(nearby)), vector: op("ldr Qd, P", 0x9C000000, with(nearby))}
	loadWhole = [...]*transfer{general: loads[ssa.StoredI64], vector: loadBytes[vectorSize]}
	saveWhole = [...]*transfer{general: saves[ssa.StoredI64], vector: saveBytes[vectorSize]}
)

// General registers.
var (
	integerOps = map[ssa.Op]sized{
		ssa.Add: onIntegers("add", 0x0B000000), ssa.Sub: onIntegers("sub", 0x4B000000), ssa.Mul: onIntegers("mul", 0x1B007C00),
		ssa.Div: onIntegers("sdiv", 0x1AC00C00), ssa.DivUnsigned: onIntegers("udiv", 0x1AC00800),
		ssa.And: onIntegers("and", 0x0A000000), ssa.Or: onIntegers("orr", 0x2A000000), ssa.Xor: onIntegers("eor", 0x4A000000),
		ssa.ShiftLeft:  onIntegers("lsl", 0x1AC02000),
		ssa.ShiftRight: onIntegers("lsr", 0x1AC02400), ssa.ShiftRightSigned: onIntegers("asr", 0x1AC02800),
	}
	immediateOps = map[ssa.Op]sized{
		ssa.Add:              both("add Rd, Rn, #I", 0x11000000, longs, with(addend)),
		ssa.Sub:              both("sub Rd, Rn, #I", 0x51000000, longs, with(addend)),
		ssa.And:              both("and Rd, Rn, #I", 0x12000000, longs).holding(bitmask),
		ssa.Or:               both("orr Rd, Rn, #I", 0x32000000, longs).holding(bitmask),
		ssa.Xor:              both("eor Rd, Rn, #I", 0x52000000, longs).holding(bitmask),
		ssa.ShiftLeft:        both("lsl Rd, Rn, #I", 0x53000000, longs).holding(shiftBy(leftwards)),
		ssa.ShiftRight:       both("lsr Rd, Rn, #I", 0x53000000, longs).holding(shiftBy(rightwards)),
		ssa.ShiftRightSigned: both("asr Rd, Rn, #I", 0x13000000, longs).holding(shiftBy(rightwards)),
	}
	addImm     = immediateOps[ssa.Add][1]
	addShifted = op("add Xd, Xn, Xm, lsl #I", 0x8B000000, with(unsigned(10, 6, 1)))
	madd       = both("madd Rd, Rn, Rm, Ra", 0x1B000000, longs)
	msub       = both("msub Rd, Rn, Rm, Ra", 0x1B008000, longs)
	negate     = op("neg Wd, Wm", 0x4B0003E0)
	reverse    = op("rbit Wd, Wn", 0x5AC00000)
	leading    = op("clz Wd, Wn", 0x5AC01000)
	sxtw       = op("sxtw Xd, Wn", 0x93407C00)
	uxtw       = op("ubfx Xd, Xn, #0, #32", 0xD3407C00)
	movz       = op("movz Xd, #I", 0xD2800000, with(unsigned(5, 16, 1)))
	movn       = op("movn Xd, #I", 0x92800000, with(unsigned(5, 16, 1)))

	subs    = op("subs Xd, Xn, Xm", 0xEB000000, effect)
	subsImm = op("subs Xd, Xn, #I", 0xF1000000, with(addend), effect)
	cmp     = both("cmp Rn, Rm", 0x6B00001F, longs)
	cmpImm  = both("cmp Rn, #I", 0x7100001F, longs, with(addend))
	cmnImm  = both("cmn Rn, #I", 0x3100001F, longs, with(addend))
	testImm = op("tst Wn, #I", 0x7200001F, with(bitmask(32)))
	csel    = both("csel Rd, Rn, Rm, C", 0x1A800000, longs, with(tested))
	unless  = op("csinc Wd, wzr, wzr, C", 0x1A9F07E0, with(tested)) // 0 if the condition holds, and otherwise 1
)

// Scalar floats. The minimum and the maximum are Go's: a NaN wins, and -0 is below 0.
var (
	floatOps = map[ssa.Op]sized{
		ssa.Add: onFloats("fadd", 0x1E202800), ssa.Sub: onFloats("fsub", 0x1E203800),
		ssa.Mul: onFloats("fmul", 0x1E200800), ssa.Div: onFloats("fdiv", 0x1E201800),
		ssa.Min: onFloats("fmin", 0x1E205800), ssa.Max: onFloats("fmax", 0x1E204800),
		ssa.Neg: onFloat("fneg", 0x1E214000), ssa.Abs: onFloat("fabs", 0x1E20C000), ssa.Sqrt: onFloat("fsqrt", 0x1E21C000),
		ssa.Floor: onFloat("frintm", 0x1E254000), ssa.Ceil: onFloat("frintp", 0x1E24C000), ssa.Round: onFloat("frintn", 0x1E244000),
	}
	fmadd = both("fmadd Fd, Fn, Fm, Fa", 0x1F000000, doubles)
	fmsub = both("fmsub Fd, Fn, Fm, Fa", 0x1F008000, doubles)
	fcmp  = both("fcmp Fn, Fm", 0x1E202000, doubles)
	fcsel = both("fcsel Fd, Fn, Fm, C", 0x1E200C00, doubles, with(tested))

	fromGeneral = both("fmov Fd, Rn", 0x1E270000, longs|doubles)
	toGeneral   = both("fmov Rd, Fn", 0x1E260000, longs|doubles)
	resizeTo    = sized{op("fcvt Sd, Dn", 0x1E624000), op("fcvt Dd, Sn", 0x1E22C000)}
	fromHalf    = op("fcvt Sd, Hn", 0x1EE24000)
	toHalf      = op("fcvt Hd, Sn", 0x1E23C000)

	// These are by the width of the float, and then of the integer.
	toFloat   = [...]sized{both("scvtf Sd, Rn", 0x1E220000, longs), both("scvtf Dd, Rn", 0x1E620000, longs)}
	toInteger = [...]sized{both("fcvtzs Rd, Sn", 0x1E380000, longs), both("fcvtzs Rd, Dn", 0x1E780000, longs)}
)

// Vectors of floats.
var (
	floatVectorOps = map[ssa.Op]sized{
		ssa.Add: onVectors("fadd", 0x4E20D400), ssa.Sub: onVectors("fsub", 0x4EA0D400),
		ssa.Mul: onVectors("fmul", 0x6E20DC00), ssa.Div: onVectors("fdiv", 0x6E20FC00),
		ssa.Min: onVectors("fmin", 0x4EA0F400), ssa.Max: onVectors("fmax", 0x4E20F400),
		ssa.Neg: onVector("fneg", 0x6EA0F800), ssa.Abs: onVector("fabs", 0x4EA0F800), ssa.Sqrt: onVector("fsqrt", 0x6EA1F800),
		ssa.Floor: onVector("frintm", 0x4E219800), ssa.Ceil: onVector("frintp", 0x4EA18800), ssa.Round: onVector("frintn", 0x4E218800),

		// A comparison takes its operands the other way round.
		ssa.Equal: onVectors("fcmeq", 0x4E20E400), ssa.Less: onVectors("fcmgt", 0x6EA0E400), ssa.LessEqual: onVectors("fcmge", 0x6E20E400),
	}
	fmla = onVectors("fmla", 0x4E20CC00, updates)
	fmls = onVectors("fmls", 0x4EA0CC00, updates)

	lanesToFloat   = onVector("scvtf", 0x4E21D800)
	lanesToInteger = onVector("fcvtzs", 0x4EA1B800)
	widenFloats    = widening("fcvtl", "Vd.2d, Vn.2s", 0x0E617800)
	narrowFloats   = halves{op("fcvtn Vd.2s, Vn.2d", 0x0E616800), op("fcvtn2 Vd.4s, Vn.2d", 0x4E616800, updates)}
	lanesFromHalf  = op("fcvtl Vd.4s, Vn.4h", 0x0E217800)
	lanesToHalf    = op("fcvtn Vd.4h, Vn.4s", 0x0E216800)
)

// Vectors of integers, and masks.
var (
	vectorOps = map[ssa.Op]sized{
		ssa.Add: onVectors("add", 0x4EA08400), ssa.Sub: onVectors("sub", 0x6EA08400), ssa.Mul: onWords("mul", 0x4EA09C00),
		ssa.Min: onWords("smin", 0x4EA06C00), ssa.Max: onWords("smax", 0x4EA06400),
		ssa.And: anyWidth(and), ssa.Or: anyWidth(onBits("orr", 0x4EA01C00)), ssa.Xor: anyWidth(onBits("eor", 0x6E201C00)),
		ssa.ZipLow: onWords("zip1", 0x4E803800), ssa.ZipHigh: onWords("zip2", 0x4E807800),

		// A shift goes left, or right by a negative count.
		ssa.ShiftLeft: ushl, ssa.ShiftRight: ushl, ssa.ShiftRightSigned: onVectors("sshl", 0x4EA04400),

		// A comparison takes its operands the other way round.
		ssa.Equal: onVectors("cmeq", 0x6EA08C00), ssa.Less: onVectors("cmgt", 0x4EA03400), ssa.LessUnsigned: onVectors("cmhi", 0x6EA03400),
	}
	vectorShifts = map[ssa.Op]sized{
		ssa.ShiftLeft:        both("shl Vd.T, Vn.T, #I", 0x4F005400, 0).holding(shiftBy(lanesLeftwards)),
		ssa.ShiftRight:       both("ushr Vd.T, Vn.T, #I", 0x6F000400, 0).holding(shiftBy(lanesRightwards)),
		ssa.ShiftRightSigned: both("sshr Vd.T, Vn.T, #I", 0x4F000400, 0).holding(shiftBy(lanesRightwards)),
	}
	ushl        = onVectors("ushl", 0x6EA04400)
	negateLanes = onVector("neg", 0x6EA0B800)
	anyInCommon = op("cmtst Vd.4s, Vn.4s, Vm.4s", 0x4EA08C00)
	sumOfLanes  = op("addv Sd, Vn.4s", 0x4EB1B800)
	sumsOfPairs = op("uaddlp Vd.2d, Vn.4s", 0x6EA02800)
	smull       = widening("smull", "Vd.2d, Vn.2s, Vm.2s", 0x0EA0C000)
	umull       = widening("umull", "Vd.2d, Vn.2s, Vm.2s", 0x2EA0C000)
	umlal       = op("umlal Vd.2d, Vn.2s, Vm.2s", 0x2EA08000, updates)

	zeros  = op("movi Vd.2d, #0", 0x6F00E400)
	and    = onBits("and", 0x4E201C00)
	andNot = onBits("bic", 0x4E601C00)
	not    = op("mvn Vd.16b, Vn.16b", 0x6E205800)
	bsl    = onBits("bsl", 0x6E601C00, updates) // n where d is set, and elsewhere m
	bit    = onBits("bit", 0x6EA01C00, updates) // n where m is set
	bif    = onBits("bif", 0x6EE01C00, updates) // n where m is clear
)

// Moves between lanes.
var (
	signExtend       = widening("sxtl", "Vd.2d, Vn.2s", 0x0F20A400)
	zeroExtend       = widening("uxtl", "Vd.2d, Vn.2s", 0x2F20A400)
	signExtendShorts = op("sxtl Vd.4s, Vn.4h", 0x0F10A400)
	zeroExtendShorts = op("uxtl Vd.4s, Vn.4h", 0x2F10A400)
	signExtendBytes  = op("sxtl Vd.8h, Vn.8b", 0x0F08A400)
	toUpperShorts    = op("shll Vd.4s, Vn.4h, #16", 0x2E613800)
	upperShorts      = op("shrn Vd.4h, Vn.4s, #16", 0x0F108400)
	lowerShorts      = op("xtn Vd.4h, Vn.4s", 0x0E612800)
	lowerWords       = op("xtn Vd.2s, Vn.2d", 0x0EA12800)
	evenWords        = op("uzp1 Vd.4s, Vn.4s, Vm.4s", 0x4E801800)
	swapWords        = op("rev64 Vd.4s, Vn.4s", 0x4EA00800)
	swapHalves       = op("ext Vd.16b, Vn.16b, Vm.16b, #8", 0x6E004000)
	lookUpBytes      = op("tbl Vd.16b, {Vn.16b}, Vm.16b", 0x4E000000) // an index of 16 or more gives 0

	splatGeneral  = sized{op("dup Vd.4s, Wn", 0x4E040C00), op("dup Vd.2d, Xn", 0x4E080C00)}
	splatFloat    = sized{op("dup Vd.4s, Vn.s[0]", 0x4E040400), op("dup Vd.2d, Vn.d[0]", 0x4E080400)}
	insertGeneral = op("ins Vd.s[I], Wn", 0x4E001C00, with(laneOf(32)), updates)
	insertFloat   = op("ins Vd.s[I], Vn.s[0]", 0x6E000400, with(laneOf(32)), updates)
	extractLong   = sized{op("smov Xd, Vn.s[I]", 0x4E002C00), op("umov Xd, Vn.d[I]", 0x4E003C00)}.holding(laneOf)
)

// Memory.
var (
	// These move the first bytes of a vector register, by their number.
	loadBytes = [...]*transfer{
		4: newTransfer("ldr", "Sd", 4, ofVector|loading), 8: newTransfer("ldr", "Dd", 8, ofVector|loading),
		16: newTransfer("ldr", "Qd", 16, ofVector|loading),
	}
	saveBytes = [...]*transfer{
		4: newTransfer("str", "Sd", 4, ofVector|storing), 8: newTransfer("str", "Dd", 8, ofVector|storing),
		16: newTransfer("str", "Qd", 16, ofVector|storing),
	}

	// These move a scalar, by its storage.
	loads = [...]*transfer{
		ssa.StoredBool: ldrb, ssa.StoredU8: ldrb, ssa.StoredI8: newTransfer("ldrsb", "Wd", 1, signedToWord),
		ssa.StoredU16: newTransfer("ldrh", "Wd", 2, loading), ssa.StoredI16: newTransfer("ldrsh", "Wd", 2, signedToWord),
		ssa.StoredI32: newTransfer("ldr", "Wd", 4, loading), ssa.StoredI64: newTransfer("ldr", "Xd", 8, loading),
		ssa.StoredF32: loadBytes[4], ssa.StoredF64: loadBytes[8],
	}
	saves = [...]*transfer{
		ssa.StoredBool: strb, ssa.StoredU8: strb, ssa.StoredI8: strb, ssa.StoredU16: strh, ssa.StoredI16: strh,
		ssa.StoredI32: newTransfer("str", "Wd", 4, storing), ssa.StoredI64: newTransfer("str", "Xd", 8, storing),
		ssa.StoredF32: saveBytes[4], ssa.StoredF64: saveBytes[8],
	}
	ldrb = newTransfer("ldrb", "Wd", 1, loading)
	strb = newTransfer("strb", "Wd", 1, storing)
	strh = newTransfer("strh", "Wd", 2, storing)

	loadLane  = both("ld1 {Vd.E}[I], [Xn]", 0x0D408000, 0, updates).holding(laneInMemory)
	saveLane  = both("st1 {Vd.E}[I], [Xn]", 0x0D008000, 0, consumes).holding(laneInMemory)
	loadSplat = both("ld1r {Vd.T}, [Xn]", 0x4D40C800, 1<<10)
	savePair  = op("stp Qd, Qa, [Xn, #I]", 0xAD000000, with(signed(15, 7, vectorSize)), consumes)
)

// Atomics. Each acquires and releases, as Go's do. The last three are LSE's.
var (
	loadExclusive = both("ldaxr Rd, [Xn]", 0x885FFC00, octets, effect)
	saveExclusive = both("stlxr Wm, Rd, [Xn]", 0x8800FC00, octets, consumes) // sets m to 0 if it succeeds
	fetchAndAdd   = both("ldaddal Rm, Rd, [Xn]", 0xB8E00000, octets, effect)
	swap          = both("swpal Rm, Rd, [Xn]", 0xB8E08000, octets, effect)
	cas           = both("casal Rm, Rd, [Xn]", 0x88E0FC00, octets, consumes) // expects m, and sets it to what was there
)
