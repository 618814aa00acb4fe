package visible

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/accel/accel/internal/testing/testenv"
)

const (
	first  = "8932f937-d72c-4106-c12f-20bd9faed9f6"
	second = "8933aaaa-0000-4106-c12f-20bd9faed9f6"
)

// seen applies an environment's masks to six devices, and lists those left.
func seen(backend string, environment ...string) string {
	machine := []string{first, second, "", "", "", ""}
	indices := []int{0, 1, 2, 3, 4, 5}
	for _, m := range (Backend{Name: backend}).Masks(environment) {
		var uuids []string
		var left []int
		for _, index := range indices {
			uuids = append(uuids, machine[index])
		}
		for _, at := range m.Apply(uuids) {
			left = append(left, indices[at])
		}
		indices = left
	}
	return strings.Trim(fmt.Sprint(indices), "[]")
}

func TestSpellings(t *testing.T) {
	for value, want := range map[string][2]string{
		"": {"", ""}, "-1": {"", ""}, "1gpu2,2ampere": {"1 2", ""}, "2, +3, -0, 5": {"2 3 0 5", "2"},
		"0, 1, 2, -1, 3": {"0 1 2", "0 1 2"}, "0, 1, 2, 1": {"", ""}, "4,3,two,one": {"4 3", "4 3"}, "1, 9, 0": {"1", "1"},
		"GPU-" + second + ", 2": {"1", "1"}, "GPU-8933,GPU-893,GPU-8932": {"1", ""},
	} {
		for _, variable := range []string{"MLU_VISIBLE_DEVICES=", "CN_VISIBLE_DEVICES="} {
			if got := [2]string{seen("cuda", "CUDA_VISIBLE_DEVICES="+value), seen("mlu", variable+value)}; got != want {
				t.Errorf("%s%q leaves %q on cuda and mlu, want %q", variable, value, got, want)
			}
		}
	}
}

func TestStacksAndOverrides(t *testing.T) {
	for _, c := range [][3]string{
		{"cuda", "HIP_VISIBLE_DEVICES=1", "0 1 2 3 4 5"},
		{"cuda", "CUDA_VISIBLE_DEVICES=1;CUDA_VISIBLE_DEVICES=2", "2"},
		{"hip", "ROCR_VISIBLE_DEVICES=1;CUDA_VISIBLE_DEVICES=1", ""},
		{"hip", "ROCR_VISIBLE_DEVICES=1;CUDA_VISIBLE_DEVICES=0", "1"},
		{"hip", "ROCR_VISIBLE_DEVICES=5,GPU-8932,3;HIP_VISIBLE_DEVICES=2,2,1;CUDA_VISIBLE_DEVICES=0", "3 0"},
		{"hip", "HIP_VISIBLE_DEVICES=", ""},
		{"cuda", "CUDA_VISIBLE_DEVICES=MIG-GPU-" + second + "/1/0", "1"},
		{"mlu", "MLU_VISIBLE_DEVICES=1;CN_VISIBLE_DEVICES=2", "2"},
		{"xpu", "ZE_AFFINITY_MASK=", "0 1 2 3 4 5"},
		{"xpu", "ZE_AFFINITY_MASK=4,9,x,1", "1 4"},
		{"xpu", "ZE_AFFINITY_MASK=0.2, 1.3, 1.0, 0.3", "0 1"},
		{"xpu", "ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE;ZE_AFFINITY_MASK=0.1,2", "0 2"},
		{"xpu", "ZE_FLAT_DEVICE_HIERARCHY=FLAT;ZE_AFFINITY_MASK=0.1,2,2.0", "2"},
		{"xpu", "ZE_FLAT_DEVICE_HIERARCHY=COMBINED;ZE_AFFINITY_MASK=0.1", ""},
	} {
		if got := seen(c[0], strings.Split(c[1], ";")...); got != c[2] {
			t.Errorf("%s leaves %q on %s, want %q", c[1], got, c[0], c[2])
		}
	}
}

func TestNarrow(t *testing.T) {
	for _, c := range []struct {
		backend, from string
		indices       []int
		want          string
	}{
		{"cuda", "A=b", []int{2, 0}, "A=b;CUDA_VISIBLE_DEVICES=2,0"},
		{"cuda", "CUDA_VISIBLE_DEVICES=4,2", []int{1}, "CUDA_VISIBLE_DEVICES=2"},
		{"cuda", "CUDA_VISIBLE_DEVICES=MIG-377e,MIG-0049", []int{1}, "CUDA_VISIBLE_DEVICES=MIG-0049"},
		{"hip", "ROCR_VISIBLE_DEVICES=4,5", []int{1}, "ROCR_VISIBLE_DEVICES=4,5;HIP_VISIBLE_DEVICES=1"},
		{"hip", "CUDA_VISIBLE_DEVICES=3,2", []int{0}, "CUDA_VISIBLE_DEVICES=3,2;HIP_VISIBLE_DEVICES=3"},
		{"mlu", "CN_VISIBLE_DEVICES=3,2", []int{1}, "CN_VISIBLE_DEVICES=2;MLU_VISIBLE_DEVICES=2"},
		{"xpu", "ZE_AFFINITY_MASK=0.2, 1.3, 1.0, 0.3", []int{1}, "ZE_AFFINITY_MASK=1.0,1.3"},
		{"xpu", "ZE_FLAT_DEVICE_HIERARCHY=FLAT;ZE_AFFINITY_MASK=0.1,3", []int{0}, "ZE_FLAT_DEVICE_HIERARCHY=FLAT;ZE_AFFINITY_MASK=3"},
		{"cpu", "A=b", []int{0}, "A=b"},
	} {
		b := Backend{Name: c.backend}
		if got := strings.Join(Must(b.Narrow(strings.Split(c.from, ";"), c.indices...)), ";"); got != c.want {
			t.Errorf("%v of %s is %s, want %s", c.indices, c.from, got, c.want)
		}
		if left := seen(c.backend, Must(b.Narrow(nil))...); left != "" && c.backend != "cpu" {
			t.Errorf("narrowing %s to nothing leaves %s", c.backend, left)
		}
		if left := b.Masks(b.Unmasked(strings.Split(c.want, ";"))); left != nil {
			t.Errorf("unmasking %s leaves %v", c.want, left)
		}
	}
	b := Backend{Name: "hip"}
	Fails(t, ErrorOf(b.Narrow([]string{"ROCR_VISIBLE_DEVICES=4"}, 1)), nil, `ROCR_VISIBLE_DEVICES="4" leaves 1`)
	Fails(t, ErrorOf(b.Narrow(nil, 1, 1)), nil, "twice")
	Fails(t, ErrorOf(b.Narrow(nil, -1)), nil, "negative")
}

func TestARemedyNamesWhatMayHideEveryDevice(t *testing.T) {
	xpu := Backend{Name: "xpu"}
	Equal(t, xpu.Remedy(nil, "install it"), "install it")
	Contains(t, xpu.Remedy([]string{"ZE_AFFINITY_MASK=0.1"}, "install it"), `ZE_AFFINITY_MASK="0.1"`, "ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE", "install it")
}
