package simd

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// The generator takes registers that only AVX-512 has once it runs out of others, and says nothing. A CPU with AVX-512
// would run the result.
func TestLoopsForAVX2UseOnlyItsRegisters(t *testing.T) {
	text, err := os.ReadFile("loops_amd64.s")
	if err != nil {
		t.Fatal(err)
	}
	beyond := regexp.MustCompile(`\b([XY](1[6-9]|[23]\d)|[ZK]\d+)\b`)
	for _, function := range strings.Split(string(text), "\nTEXT ·")[1:] {
		name, _, _ := strings.Cut(function, "(")
		isWide := strings.HasPrefix(name, "avx512") || strings.HasPrefix(name, "pairs")
		if register := beyond.FindString(function); register != "" && !isWide {
			t.Errorf("%s uses %s", name, register)
		}
	}
}

// R18 is the system's on macOS and Windows, so no run on Linux would show its use. R27 and up are Go's.
func TestLoopsForNEONLeaveReservedRegistersAlone(t *testing.T) {
	text, err := os.ReadFile("loops_arm64.s")
	if err != nil {
		t.Fatal(err)
	}
	reserved := regexp.MustCompile(`\b[Rx](18|2[7-9]|3[01])\b`)
	if register := reserved.Find(text); register != nil {
		t.Errorf("the loops use %s", register)
	}
}
