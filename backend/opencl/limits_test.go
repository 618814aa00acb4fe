package opencl_test

import (
	"strconv"
	"testing"

	. "github.com/accel/accel/internal/testing/testenv"
)

func TestLimitsAgreeWithTheProperties(t *testing.T) {
	dev := open(t, 0, "")
	limits, extra := dev.Limits(), dev.Properties().Extra
	if largest := Must(strconv.Atoi(extra["max_work_group_size"])); limits.GroupSize < 64 || limits.GroupSize > largest {
		t.Errorf("a group has up to %d items, and a work-group %d", limits.GroupSize, largest)
	}
	Equal(t, strconv.Itoa(limits.SharedMemory), extra["local_mem_size"])
	Equal(t, strconv.FormatBool(limits.Atomics64), extra["has_atomic64"])
	Equal(t, limits.SerialGroups, extra["type"] == "cpu")
}
