package amd64

import "github.com/accel/accel/internal/compiler/ssa"

// opcode is an instruction's encoding, and what it does with its operands.
type opcode struct {
	name    string // as Intel spells it, without any condition
	form    form
	prefix  prefix
	escape  escape
	code    byte
	digit   byte // in place of ModRM.reg, if the instruction has no r
	wide    bool // REX.W or VEX.W
	length  length
	immSize uint8 // bytes
	r, v, m access
	gives   class // in r

	lock         bool
	byteRegister bool // r names a low byte
	needsReg     bool // m cannot be memory
	conditional  bool // the code has the condition added
	hasEffect    bool // beyond writing its operands
}

type form uint8

const (
	legacy  form = iota
	vex          // with ModRM
	evex         // likewise
	bare         // no operand
	bareVEX      // likewise
	withReg      // r is added to the code
	jump         // to a label
)

// These are numbered as VEX and EVEX have them.
type (
	length uint8
	prefix uint8
	escape uint8
)

const (
	bits128 length = iota
	bits256
	bits512
)

const (
	noPrefix prefix = iota
	p66
	pF3
	pF2
)

const (
	noEscape escape = iota
	e0F
	e0F38
	e0F3A
)

// with returns a variant of an opcode.
func (o *opcode) with(change func(*opcode)) *opcode {
	variant := *o
	change(&variant)
	return &variant
}

func (o *opcode) w() *opcode          { return o.with(func(o *opcode) { o.wide = true }) }
func (o *opcode) xmm() *opcode        { return o.with(func(o *opcode) { o.length = bits128 }) }
func (o *opcode) ymm() *opcode        { return o.with(func(o *opcode) { o.length = bits256 }) }
func (o *opcode) imm(n uint8) *opcode { return o.with(func(o *opcode) { o.immSize = n }) }
func (o *opcode) effect() *opcode     { return o.with(func(o *opcode) { o.hasEffect = true }) }

// stores returns the variant that writes m from r.
func (o *opcode) stores() *opcode { return o.with(func(o *opcode) { o.r, o.m = read, write }) }

// sized is an instruction on general registers, for 32 and for 64 bits.
type sized [2]*opcode

func both(o *opcode) sized { return sized{o, o.w()} }

func (s sized) of(t ssa.Type) *opcode { return s[t.Bits()/64] }

// alu returns an instruction that does something with r, and reads m.
func alu(name string, e escape, code byte, r access) *opcode {
	return &opcode{name: name, escape: e, code: code, r: r, m: read}
}

// onM returns an instruction whose only register or memory is m.
func onM(name string, code, digit byte, m access, immSize uint8) *opcode {
	return &opcode{name: name, code: code, digit: digit, m: m, immSize: immSize}
}

// avx returns a 256-bit instruction that writes r, and reads m and any v.
func avx(name string, p prefix, e escape, code byte) *opcode {
	return &opcode{name: name, form: vex, prefix: p, escape: e, code: code, length: bits256, gives: vector, r: write, v: read, m: read}
}

// Control.
var (
	jmp        = &opcode{name: "jmp", form: jump, code: 0xE9, hasEffect: true}
	jcc        = &opcode{name: "j", form: jump, escape: e0F, code: 0x80, conditional: true, hasEffect: true}
	jmpTo      = onM("jmp", 0xFF, 4, read, 0).effect()
	leaLabel   = &opcode{name: "lea", form: jump, code: 0x8D, wide: true, r: write}
	ret        = &opcode{name: "ret", form: bare, code: 0xC3, hasEffect: true}
	vzeroupper = &opcode{name: "vzeroupper", form: bareVEX, escape: e0F, code: 0x77, hasEffect: true}
)

// General registers.
var (
	moveGeneral  = alu("mov", noEscape, 0x8B, write).w()
	move32       = alu("mov", noEscape, 0x8B, write)
	storeGeneral = both(alu("mov", noEscape, 0x89, 0).stores())
	store16      = storeGeneral[0].with(func(o *opcode) { o.prefix = p66 })
	store8       = storeGeneral[0].with(func(o *opcode) { o.code, o.byteRegister = 0x88, true })
	moveImm      = onM("mov", 0xC7, 0, write, 4).w()
	moveImm64    = &opcode{name: "movabs", form: withReg, code: 0xB8, wide: true, immSize: 8, r: write}
	movzx8       = alu("movzx", e0F, 0xB6, write)
	movzx16      = alu("movzx", e0F, 0xB7, write)
	movsx8       = alu("movsx", e0F, 0xBE, write)
	movsx16      = alu("movsx", e0F, 0xBF, write)
	movsxd       = alu("movsxd", noEscape, 0x63, write).w()
	lea          = both(alu("lea", noEscape, 0x8D, write))

	imul    = both(alu("imul", e0F, 0xAF, read|write))
	imulImm = both(alu("imul", noEscape, 0x69, write).imm(4))
	neg     = both(onM("neg", 0xF7, 3, read|write, 0))
	div     = both(onM("div", 0xF7, 6, read, 0).effect())
	idiv    = both(onM("idiv", 0xF7, 7, read, 0).effect())
	cdq     = sized{{name: "cdq", form: bare, code: 0x99, hasEffect: true}, {name: "cqo", form: bare, code: 0x99, wide: true, hasEffect: true}}
	tzcnt   = alu("tzcnt", e0F, 0xBC, write).with(func(o *opcode) { o.prefix = pF3 })
	cmp     = both(alu("cmp", noEscape, 0x3B, read))
	cmpImm  = both(onM("cmp", 0x81, 7, read, 4))
	setcc   = &opcode{name: "set", escape: e0F, code: 0x90, m: write, conditional: true}
	cmovcc  = both(&opcode{name: "cmov", escape: e0F, code: 0x40, r: read | write, m: read, conditional: true})

	xadd    = both(&opcode{name: "xadd", escape: e0F, code: 0xC1, r: read | write, lock: true, hasEffect: true})
	cmpxchg = both(&opcode{name: "cmpxchg", escape: e0F, code: 0xB1, r: read, lock: true, hasEffect: true})
	xchg    = both(&opcode{name: "xchg", code: 0x87, r: read | write, hasEffect: true})
)

// integerOp is an operation on general registers: with a register, and with a constant.
type integerOp struct{ register, constant sized }

func arithmetic(name string, digit byte) integerOp {
	return integerOp{both(alu(name, noEscape, digit<<3|3, read|write)), both(onM(name, 0x81, digit, read|write, 4))}
}

func shift(name string, p prefix, digit byte) integerOp {
	return integerOp{both(avx(name+"x", p, e0F38, 0xF7).xmm()), both(onM(name, 0xC1, digit, read|write, 1))}
}

var integerOps = map[ssa.Op]integerOp{
	ssa.Sub: arithmetic("sub", 5), ssa.And: arithmetic("and", 4), ssa.Or: arithmetic("or", 1), ssa.Xor: arithmetic("xor", 6),
	ssa.Add:       arithmetic("add", 0),
	ssa.ShiftLeft: shift("shl", p66, 4), ssa.ShiftRight: shift("shr", pF2, 5), ssa.ShiftRightSigned: shift("sar", pF3, 7),
}

// floatOp is an instruction for scalars, for vectors of AVX2 and for those of AVX-512.
type floatOp struct{ scalar, ymm, zmm sized }

// packedAs returns the instruction with those forms for scalars and for AVX2. That for AVX-512 has the same code.
func packedAs(scalar, ymm sized) floatOp {
	forms := ymm.with(func(o *opcode) { o.form, o.length, o.gives = evex, bits512, zmm })
	return floatOp{scalar, ymm, sized{forms[0], forms[1].w()}}
}

func floats(name string, code byte, immSize uint8) floatOp {
	form := func(suffix string, p prefix) *opcode { return avx(name+suffix, p, e0F, code).imm(immSize) }
	return packedAs(sized{form("ss", pF3).xmm(), form("sd", pF2).xmm()}, sized{form("ps", noPrefix), form("pd", p66)})
}

func comparison() floatOp {
	op := floats("vcmp", 0xC2, 1)
	op.zmm = op.zmm.with(givesMask)
	return op
}

func rounding() floatOp {
	form := func(suffix string, code byte) *opcode { return avx("vround"+suffix, p66, e0F3A, code).imm(1) }
	op := packedAs(sized{form("ss", 0x0A).xmm(), form("sd", 0x0B).xmm()}, sized{form("ps", 0x08), form("pd", 0x09)})
	op.zmm[0].name, op.zmm[1].name = "vrndscaleps", "vrndscalepd"
	return op
}

func fused(order string, code byte) floatOp {
	form := func(suffix string, code byte) *opcode {
		return avx("vfmadd"+order+suffix, p66, e0F38, code).with(updatesResult)
	}
	return packedAs(sized{form("ss", code+1).xmm(), form("sd", code+1).xmm().w()}, sized{form("ps", code), form("pd", code).w()})
}

// Floats.
var (
	floatOps = map[ssa.Op]floatOp{
		ssa.Add: floats("vadd", 0x58, 0), ssa.Sub: floats("vsub", 0x5C, 0), ssa.Mul: floats("vmul", 0x59, 0), ssa.Div: floats("vdiv", 0x5E, 0),
	}
	vmin      = floats("vmin", 0x5D, 0) // v < m ? v : m
	vmax      = floats("vmax", 0x5F, 0) // v > m ? v : m
	vsqrt     = floats("vsqrt", 0x51, 0)
	vcmp      = comparison()
	vround    = rounding()
	vfmadd132 = fused("132", 0x98) // r*m + v
	vfmadd213 = fused("213", 0xA8) // v*r + m
	vfmadd231 = fused("231", 0xB8) // v*m + r
	vucomis   = sized{
		avx("vucomiss", noPrefix, e0F, 0x2E).xmm().with(func(o *opcode) { o.r = read }),
		avx("vucomisd", p66, e0F, 0x2E).xmm().with(func(o *opcode) { o.r = read }),
	}

	vandps    = avx("vandps", noPrefix, e0F, 0x54)
	vandnps   = avx("vandnps", noPrefix, e0F, 0x55) // ^v & m
	vorps     = avx("vorps", noPrefix, e0F, 0x56)
	vxorps    = avx("vxorps", noPrefix, e0F, 0x57)
	vblendvps = avx("vblendvps", p66, e0F3A, 0x4A).imm(1) // x ? m : v
	vmovmskps = avx("vmovmskps", noPrefix, e0F, 0x50).with(needsRegister)
)

// Vectors of integers, with the forms for 32 and for 64 bits. Those that AVX2 lacks are nil.
var (
	vectorOps = map[ssa.Op]sized{
		ssa.Add: {avx("vpaddd", p66, e0F, 0xFE), avx("vpaddq", p66, e0F, 0xD4)},
		ssa.Sub: {avx("vpsubd", p66, e0F, 0xFA), avx("vpsubq", p66, e0F, 0xFB)},
		ssa.Mul: {avx("vpmulld", p66, e0F38, 0x40)},
		ssa.Min: {avx("vpminsd", p66, e0F38, 0x39)},
		ssa.Max: {avx("vpmaxsd", p66, e0F38, 0x3D)},
		ssa.And: {vpand, vpand}, ssa.Or: {vpor, vpor}, ssa.Xor: {vpxor, vpxor},

		ssa.ZipLow: {avx("vpunpckldq", p66, e0F, 0x62)}, ssa.ZipHigh: {avx("vpunpckhdq", p66, e0F, 0x6A)},

		ssa.ShiftLeft:        {avx("vpsllvd", p66, e0F38, 0x47), avx("vpsllvq", p66, e0F38, 0x47).w()},
		ssa.ShiftRight:       {avx("vpsrlvd", p66, e0F38, 0x45), avx("vpsrlvq", p66, e0F38, 0x45).w()},
		ssa.ShiftRightSigned: {avx("vpsravd", p66, e0F38, 0x46)},
	}
	vectorShifts = map[ssa.Op]sized{
		ssa.ShiftLeft:        {shiftByConstant("vpslld", 0x72, 6), shiftByConstant("vpsllq", 0x73, 6)},
		ssa.ShiftRight:       {shiftByConstant("vpsrld", 0x72, 2), shiftByConstant("vpsrlq", 0x73, 2)},
		ssa.ShiftRightSigned: {shiftByConstant("vpsrad", 0x72, 4)},
	}
	byteOps = map[ssa.Op]*opcode{
		ssa.Add: avx("vpaddb", p66, e0F, 0xFC).xmm(),
		ssa.Sub: avx("vpsubb", p66, e0F, 0xF8).xmm(),
		ssa.And: vpand.xmm(), ssa.Or: vpor.xmm(), ssa.Xor: vpxor.xmm(),
	}
	vpand    = avx("vpand", p66, e0F, 0xDB)
	vpandn   = avx("vpandn", p66, e0F, 0xDF) // ^v & m
	vpor     = avx("vpor", p66, e0F, 0xEB)
	vpxor    = avx("vpxor", p66, e0F, 0xEF)
	vpmuludq = avx("vpmuludq", p66, e0F, 0xF4)
	vpmuldq  = avx("vpmuldq", p66, e0F38, 0x28)
	vpcmpeq  = sized{avx("vpcmpeqd", p66, e0F, 0x76), avx("vpcmpeqq", p66, e0F38, 0x29)}
	vpcmpgt  = sized{avx("vpcmpgtd", p66, e0F, 0x66), avx("vpcmpgtq", p66, e0F38, 0x37)}
)

func shiftByConstant(name string, code, digit byte) *opcode {
	return avx(name, p66, e0F, code).imm(1).with(func(o *opcode) { o.digit, o.v, o.needsReg = digit, write, true })
}

// Moving, packing and converting.
var (
	moveVector  = avx("vmovups", noPrefix, e0F, 0x10)
	storeVector = avx("vmovups", noPrefix, e0F, 0x11).stores()
	load128     = moveVector.xmm()
	store128    = storeVector.xmm()
	store64     = avx("vmovq", p66, e0F, 0xD6).xmm().stores()
	loadFloat   = sized{avx("vmovss", pF3, e0F, 0x10).xmm(), avx("vmovsd", pF2, e0F, 0x10).xmm()}
	storeFloat  = sized{avx("vmovss", pF3, e0F, 0x11).xmm().stores(), avx("vmovsd", pF2, e0F, 0x11).xmm().stores()}
	fromGeneral = sized{avx("vmovd", p66, e0F, 0x6E).xmm(), avx("vmovq", p66, e0F, 0x6E).xmm().w()}
	toGeneral   = sized{avx("vmovd", p66, e0F, 0x7E).xmm().stores(), avx("vmovq", p66, e0F, 0x7E).xmm().w().stores()}
	vpbroadcast = sized{avx("vpbroadcastd", p66, e0F38, 0x58), avx("vpbroadcastq", p66, e0F38, 0x59)}

	maskedLoad  = sized{avx("vpmaskmovd", p66, e0F38, 0x8C), avx("vpmaskmovq", p66, e0F38, 0x8C).w()}
	maskedStore = sized{avx("vpmaskmovd", p66, e0F38, 0x8E).stores(), avx("vpmaskmovq", p66, e0F38, 0x8E).w().stores()}

	vextracti128 = avx("vextracti128", p66, e0F3A, 0x39).imm(1).stores()
	vinserti128  = avx("vinserti128", p66, e0F3A, 0x38).imm(1)
	vshufps      = avx("vshufps", noPrefix, e0F, 0xC6).imm(1)
	vpshufd      = avx("vpshufd", p66, e0F, 0x70).imm(1)
	vpermd       = avx("vpermd", p66, e0F38, 0x36) // v has indices into m
	vpermq       = avx("vpermq", p66, e0F3A, 0x00).w().imm(1)
	vpbroadcastw = avx("vpbroadcastw", p66, e0F38, 0x79).xmm()
	vpackusdw    = avx("vpackusdw", p66, e0F38, 0x2B).xmm()
	vpackssdw    = avx("vpackssdw", p66, e0F, 0x6B).xmm()
	vpackuswb    = avx("vpackuswb", p66, e0F, 0x67).xmm()
	vpacksswb    = avx("vpacksswb", p66, e0F, 0x63).xmm()
	vpmovzxbd    = avx("vpmovzxbd", p66, e0F38, 0x31)
	vpmovsxbd    = avx("vpmovsxbd", p66, e0F38, 0x21)
	vpmovzxwd    = avx("vpmovzxwd", p66, e0F38, 0x33)
	vpmovsxwd    = avx("vpmovsxwd", p66, e0F38, 0x23)
	vpmovzxdq    = avx("vpmovzxdq", p66, e0F38, 0x35)
	vpmovsxdq    = avx("vpmovsxdq", p66, e0F38, 0x25)

	vcvtdq2ps  = avx("vcvtdq2ps", noPrefix, e0F, 0x5B)
	vcvtdq2pd  = avx("vcvtdq2pd", pF3, e0F, 0xE6)
	vcvttps2dq = avx("vcvttps2dq", pF3, e0F, 0x5B)
	vcvttpd2dq = avx("vcvttpd2dq", p66, e0F, 0xE6)
	vcvtps2pd  = avx("vcvtps2pd", noPrefix, e0F, 0x5A)
	vcvtpd2ps  = avx("vcvtpd2ps", p66, e0F, 0x5A)
	vcvtph2ps  = avx("vcvtph2ps", p66, e0F38, 0x13)
	vcvtps2ph  = avx("vcvtps2ph", p66, e0F3A, 0x1D).imm(1).stores()

	// Those of scalars are by the width of the float. The first two are then by that of the integer.
	scalarToFloat   = [2]sized{both(avx("vcvtsi2ss", pF3, e0F, 0x2A).xmm()), both(avx("vcvtsi2sd", pF2, e0F, 0x2A).xmm())}
	scalarToInteger = [2]sized{both(avx("vcvttss2si", pF3, e0F, 0x2C).xmm()), both(avx("vcvttsd2si", pF2, e0F, 0x2C).xmm())}
	scalarResize    = sized{avx("vcvtss2sd", pF3, e0F, 0x5A).xmm(), avx("vcvtsd2ss", pF2, e0F, 0x5A).xmm()}
	laneToFloat     = vcvtdq2ps.xmm()
	scalarFromHalf  = vcvtph2ps.xmm()
	scalarToHalf    = vcvtps2ph.xmm()
)
