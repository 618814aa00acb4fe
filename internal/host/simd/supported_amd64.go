package simd

import "golang.org/x/sys/cpu"

func init() {
	if cpu.X86.HasAVX512BF16 {
		avx512.Pairs = pairs
	}
	avx2.Quantized, avx512.Quantized = avx2Quantized, avx2Quantized
	if cpu.X86.HasAVX512VNNI {
		avx512.Quantized = avx512Quantized
	}
}

// Supported returns the sets that this CPU can run, fastest first.
func Supported() []*Set {
	x := &cpu.X86
	switch hasAVX2 := x.HasAVX2 && x.HasFMA && x.HasBMI2 && hasF16C(); {
	case hasAVX2 && x.HasAVX512F && x.HasAVX512DQ && x.HasAVX512BW && x.HasAVX512VL:
		return []*Set{avx512, avx2, Generic}
	case hasAVX2:
		return []*Set{avx2, Generic}
	}
	return []*Set{Generic}
}
