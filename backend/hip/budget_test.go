package hip

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/accel/accel/internal/device/cudalike"
	"github.com/accel/accel/internal/device/launching"
	"github.com/accel/accel/internal/testing/budget"
	"github.com/accel/accel/internal/testing/standin"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
)

var amdgcn = &budget.Syntax{
	Instruction: regexp.MustCompile(`^\t([dfgbv]|s[^_]|s_[^nc]|s_c[^o])`), // but for s_nop and s_code_end, which pad
	Label:       regexp.MustCompile(`<(L\d+)>:`),
	Jump:        regexp.MustCompile(`s_c?branch\w* (L\d+)`),
	WideLoad:    regexp.MustCompile(`global_load_(dwordx4|b128)`),
	WideStore:   regexp.MustCompile(`global_store_(dwordx4|b128)`),
	Shuffle:     regexp.MustCompile(`ds_bpermute|ds_swizzle|_dpp`),
	Convert:     regexp.MustCompile(`v_cvt_f32_f16|v_fma_mix|v_(pk_)?add_f16`),
	MultiplyAdd: regexp.MustCompile(`v_(pk_|dual_)?fmac?_f32`),
	Spill:       regexp.MustCompile(`scratch_|buffer_(load|store)`),
	Divide:      regexp.MustCompile(`v_rcp_iflag|0x5f7ffffc`), // with which those of 32 and 64 bits start
}

func TestMachineCodeKeepsItsBudgets(t *testing.T) {
	t.Setenv("ROCM_PATH", standin.Package(t, "hip"))
	objdump := budget.Tool(t, "llvm-objdump")
	for _, architecture := range []string{"gfx90a", "gfx1100"} {
		chain := Must(toolchain(&cudalike.Card{Architecture: architecture}, version{6, 3}))
		t.Run(architecture, func(t *testing.T) {
			m := budget.Machine{Generator: chain.Generator, Dialect: kernel.CUDAC, Syntax: amdgcn, Target: fmt.Sprint(chain.Target, chain.GeneratedFlags)}
			m.Assemble = func(t *testing.T, source launching.Source) string {
				object := budget.File(t, "kernel.o", Must(chain.Compile("it", source.Text, chain.GeneratedFlags)))
				return budget.Output(t, objdump, "-d", "--symbolize-operands", object)
			}
			budget.Check(t, m)
		})
	}
}
