package amd64

import "github.com/accel/accel/internal/compiler/ssa"

// This file has the instructions of AVX-512.

// avx512 returns a 512-bit instruction that writes r, and reads m and any v.
func avx512(name string, p prefix, e escape, code byte) *opcode {
	return &opcode{name: name, form: evex, prefix: p, escape: e, code: code, length: bits512, gives: zmm, r: write, v: read, m: read}
}

// dq returns an instruction whose forms for doublewords and for quadwords differ only in W.
func dq(stem string, e escape, code byte) sized {
	return sized{avx512(stem+"d", p66, e, code), avx512(stem+"q", p66, e, code).w()}
}

func (s sized) with(change func(*opcode)) sized { return sized{s[0].with(change), s[1].with(change)} }

func hasImmediate(o *opcode)  { o.immSize = 1 }
func givesMask(o *opcode)     { o.gives = opmask }
func updatesResult(o *opcode) { o.r = read | write }
func needsRegister(o *opcode) { o.needsReg = true }

func shiftForms(stem string, codes [2]byte, digit byte) sized {
	forms := sized{avx512(stem+"d", p66, e0F, codes[0]), avx512(stem+"q", p66, e0F, codes[1]).w()}
	return forms.with(func(o *opcode) { o.digit, o.v, o.immSize = digit, write, 1 })
}

// Integers.
var (
	zmmOps = map[ssa.Op]sized{
		ssa.Add: {avx512("vpaddd", p66, e0F, 0xFE), avx512("vpaddq", p66, e0F, 0xD4).w()},
		ssa.Sub: {avx512("vpsubd", p66, e0F, 0xFA), avx512("vpsubq", p66, e0F, 0xFB).w()},
		ssa.Mul: dq("vpmull", e0F38, 0x40),
		ssa.Min: dq("vpmins", e0F38, 0x39), ssa.Max: dq("vpmaxs", e0F38, 0x3D),
		ssa.And: dq("vpand", e0F, 0xDB), ssa.Or: dq("vpor", e0F, 0xEB), ssa.Xor: dq("vpxor", e0F, 0xEF),

		ssa.ZipLow: {avx512("vpunpckldq", p66, e0F, 0x62)}, ssa.ZipHigh: {avx512("vpunpckhdq", p66, e0F, 0x6A)},

		ssa.ShiftLeft: dq("vpsllv", e0F38, 0x47), ssa.ShiftRight: dq("vpsrlv", e0F38, 0x45), ssa.ShiftRightSigned: dq("vpsrav", e0F38, 0x46),
	}
	zmmShifts = map[ssa.Op]sized{
		ssa.ShiftLeft:        shiftForms("vpsll", [2]byte{0x72, 0x73}, 6),
		ssa.ShiftRight:       shiftForms("vpsrl", [2]byte{0x72, 0x73}, 2),
		ssa.ShiftRightSigned: shiftForms("vpsra", [2]byte{0x72, 0x72}, 4),
	}
	zmmByteOps = map[ssa.Op]*opcode{
		ssa.Add: avx512("vpaddb", p66, e0F, 0xFC).xmm(),
		ssa.Sub: avx512("vpsubb", p66, e0F, 0xF8).xmm(),
		ssa.And: zmmOps[ssa.And][0].xmm(), ssa.Or: zmmOps[ssa.Or][0].xmm(), ssa.Xor: zmmOps[ssa.Xor][0].xmm(),
	}
	zpmuludq   = avx512("vpmuludq", p66, e0F, 0xF4).w()
	zpmuldq    = avx512("vpmuldq", p66, e0F38, 0x28).w()
	vpternlogd = avx512("vpternlogd", p66, e0F3A, 0x25).imm(1).with(updatesResult)
	vpcmp      = dq("vpcmp", e0F3A, 0x1F).with(hasImmediate).with(givesMask)
	vpcmpu     = dq("vpcmpu", e0F3A, 0x1E).with(hasImmediate).with(givesMask)
	vptestmb   = avx512("vptestmb", p66, e0F38, 0x26).xmm().with(givesMask)
	vpblendm   = dq("vpblendm", e0F38, 0x64) // k ? m : v
)

// maskOp returns an instruction on mask registers that writes r, and reads m and any v.
func maskOp(name string, p prefix, e escape, code byte, l length) *opcode {
	return &opcode{name: name, form: vex, prefix: p, escape: e, code: code, length: l, gives: opmask, r: write, v: read, m: read, needsReg: true}
}

// Masks.
var (
	maskOps = map[ssa.Op]*opcode{
		ssa.And: maskOp("kandw", noPrefix, e0F, 0x41, bits256),
		ssa.Or:  maskOp("korw", noPrefix, e0F, 0x45, bits256),
		ssa.Xor: maskOp("kxorw", noPrefix, e0F, 0x47, bits256),
	}
	kandnw          = maskOp("kandnw", noPrefix, e0F, 0x42, bits256) // ^v & m
	knotw           = maskOp("knotw", noPrefix, e0F, 0x44, bits128)
	kunpckbw        = maskOp("kunpckbw", p66, e0F, 0x4B, bits256) // v<<8 | m
	kshiftrw        = maskOp("kshiftrw", p66, e0F3A, 0x30, bits128).w().imm(1)
	kortestw        = maskOp("kortestw", noPrefix, e0F, 0x98, bits128).with(func(o *opcode) { o.r = read })
	moveMask        = maskOp("kmovw", noPrefix, e0F, 0x90, bits128).with(func(o *opcode) { o.needsReg = false })
	storeMask       = maskOp("kmovw", noPrefix, e0F, 0x91, bits128).stores()
	maskFromGeneral = maskOp("kmovw", noPrefix, e0F, 0x92, bits128)
	maskToGeneral   = maskOp("kmovw", noPrefix, e0F, 0x93, bits128)
)

// Moving, packing and converting.
var (
	// zmmLoads and zmmStores move sixteen elements, or eight of 64 bits, by the bytes in one.
	zmmLoads = [...]*opcode{
		1: avx512("vmovdqu8", pF2, e0F, 0x6F).xmm(), 2: avx512("vmovdqu16", pF2, e0F, 0x6F).w().ymm(),
		4: moveZMM, 8: avx512("vmovupd", p66, e0F, 0x10).w(),
	}
	zmmStores = [...]*opcode{
		1: avx512("vmovdqu8", pF2, e0F, 0x7F).xmm().stores(), 2: avx512("vmovdqu16", pF2, e0F, 0x7F).w().ymm().stores(),
		4: storeZMM, 8: avx512("vmovupd", p66, e0F, 0x11).w().stores(),
	}
	moveZMM  = avx512("vmovups", noPrefix, e0F, 0x10)
	storeZMM = avx512("vmovups", noPrefix, e0F, 0x11).stores()

	zmmWidenings = [...]*opcode{
		ssa.StoredU8: avx512("vpmovzxbd", p66, e0F38, 0x31), ssa.StoredI8: avx512("vpmovsxbd", p66, e0F38, 0x21),
		ssa.StoredU16: avx512("vpmovzxwd", p66, e0F38, 0x33), ssa.StoredI16: avx512("vpmovsxwd", p66, e0F38, 0x23),
	}
	vpmovdb = avx512("vpmovdb", pF3, e0F38, 0x31).stores()
	vpmovdw = avx512("vpmovdw", pF3, e0F38, 0x33).stores()

	zmmBroadcast        = sized{avx512("vpbroadcastd", p66, e0F38, 0x58), avx512("vpbroadcastq", p66, e0F38, 0x59).w()}
	zmmBroadcastGeneral = dq("vpbroadcast", e0F38, 0x7C).with(needsRegister)
	zmmToFloat          = moveZMM.xmm().with(func(o *opcode) { o.gives = vector })
	zmmToGeneral        = sized{avx512("vmovd", p66, e0F, 0x7E).xmm().stores(), avx512("vmovq", p66, e0F, 0x7E).xmm().w().stores()}

	vextracti64x4 = avx512("vextracti64x4", p66, e0F3A, 0x3B).w().imm(1).stores()
	zpshufd       = avx512("vpshufd", p66, e0F, 0x70).imm(1)
	vinserti64x4  = avx512("vinserti64x4", p66, e0F3A, 0x3A).w().imm(1)
	vinserti32x4  = avx512("vinserti32x4", p66, e0F3A, 0x38).imm(1)
	valignd       = avx512("valignd", p66, e0F3A, 0x03).imm(1)
	zpermd        = avx512("vpermd", p66, e0F38, 0x36)             // v has indices into m
	vpermw        = avx512("vpermw", p66, e0F38, 0x8D).w()         // likewise
	vpermt2       = dq("vpermt2", e0F38, 0x7E).with(updatesResult) // v has indices into r and then m

	zpmovsxdq = avx512("vpmovsxdq", p66, e0F38, 0x25)
	zpmovzxdq = avx512("vpmovzxdq", p66, e0F38, 0x35)
	zcvtph2ps = avx512("vcvtph2ps", p66, e0F38, 0x13)
	zcvtps2ph = avx512("vcvtps2ph", p66, e0F3A, 0x1D).imm(1).stores()

	// zmmConversions are by the type of the operand and then of the result.
	zmmConversions = map[[2]ssa.Type]*opcode{
		{ssa.I32, ssa.F32}: avx512("vcvtdq2ps", noPrefix, e0F, 0x5B), {ssa.I32, ssa.F64}: avx512("vcvtdq2pd", pF3, e0F, 0xE6),
		{ssa.I64, ssa.F32}: avx512("vcvtqq2ps", noPrefix, e0F, 0x5B).w(), {ssa.I64, ssa.F64}: avx512("vcvtqq2pd", pF3, e0F, 0xE6).w(),
		{ssa.F32, ssa.I32}: avx512("vcvttps2dq", pF3, e0F, 0x5B), {ssa.F32, ssa.I64}: avx512("vcvttps2qq", p66, e0F, 0x7A),
		{ssa.F64, ssa.I32}: avx512("vcvttpd2dq", p66, e0F, 0xE6).w(), {ssa.F64, ssa.I64}: avx512("vcvttpd2qq", p66, e0F, 0x7A).w(),
		{ssa.F32, ssa.F64}: avx512("vcvtps2pd", noPrefix, e0F, 0x5A), {ssa.F64, ssa.F32}: avx512("vcvtpd2ps", p66, e0F, 0x5A).w(),
	}
)
