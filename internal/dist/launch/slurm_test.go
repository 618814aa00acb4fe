package launch

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/accel/accel/internal/testing/testenv"
)

func TestHostlists(t *testing.T) {
	for list, want := range map[string]string{
		"a":                       "a",
		"gpu[08-10,3].example,b1": "gpu08.example gpu09.example gpu10.example gpu3.example b1",
		"n[9-11]":                 "n9 n10 n11",
		"r[1-2]-n[001,003],x_[5]": "r1-n001 r1-n003 r2-n001 r2-n003 x_5",
	} {
		Equal(t, strings.Join(Must(expandHostlist(list)), " "), want, list)
	}
	for list, reason := range map[string]string{
		"": "no host", "a[1": "not a list", "a,,b": "not a list", "a,-oX": "not a list", "$(a)": "not a list", "a[]": "not a list",
		"a[2-1]": "not a range", "a[1,]": "not a range", "a[1-2-3]": "not a range", "a[0-99999999999999999999]": "not a range",
		"a[0-9223372036854775807]": "at most 65536", "a[1-300]b[1-300]": "at most 65536", "a[1-65536],b": "at most 65536",
		"a" + strings.Repeat("[1]", 300): "over 253",
	} {
		Fails(t, ErrorOf(expandHostlist(list)), nil, reason)
	}
}

func TestTaskCounts(t *testing.T) {
	Equal(t, fmt.Sprint(Must(expandCounts("4(x2),1,2(x1)", 4))), "[4 4 1 2]")
	for _, text := range []string{"", "4", "4(x3)", "4,", "4(x99999999999999999999)", "-1,2"} {
		Fails(t, ErrorOf(expandCounts(text, 2)), nil, "each of 2 hosts")
	}
}

func TestGPUsOfSeveralKinds(t *testing.T) {
	const details = `JobId=7 JobName=train
   NumNodes=5 NumCPUs=8
   JOB_GRES=gpu:11
     Nodes=n[1-2] CPU_IDs=0-1,4 Mem=0 GRES=gpu:a100:2(IDX:0,2),nic:1(IDX:0)
     Nodes=n3 CPU_IDs=0 Mem=0 GRES=gpu:2080:1(IDX:0),gpu:1g.5gb:3(IDX:1-3)
     Nodes=n4 CPU_IDs=0 Mem=0 GRES=
     Nodes=n5 CPU_IDs=0 Mem=0 GRES=gpu:3(IDX:0-2)
`
	Equal(t, fmt.Sprint(Must(countGPUs(details, []string{"n1", "n2", "n3", "n4", "n5"}))), "[2 2 4 0 3]")
}

func TestOnlyASupervisorThatFallsSilentFailsTheJob(t *testing.T) {
	j := &Job{Nodes: []node{{Host: "a", Slots: firstSlots(3)}, {Host: "b", Slots: firstSlots(1)}}, Common: map[string]string{}, Heartbeat: time.Second}
	m := &monitor{job: j, missed: map[int]int{}}
	Equal(t, m.hear([]byte("7 rank 1 on a exited with status 7\n")), false, "whether a failure is taken for a beat")
	for _, note := range []string{"alive 0\n", "alive 1\n", "done 1\n", "alive 9\n"} { // rank 2 has not started
		Equal(t, m.hear([]byte(note)), true, note)
	}
	for tick := range 3 * beatsMissed {
		m.hear([]byte("alive 0\n"))
		m.hear([]byte("alive 3\n"))
		Equal(t, m.tick(), nil, fmt.Sprint("tick ", tick))
	}
	for range beatsMissed - 2 {
		m.hear([]byte("alive 0\n"))
		Equal(t, m.tick(), nil)
	}
	Fails(t, m.tick(), nil, "rank 3 on b has not been heard from for over 5s")
}

func TestAMissingSrunComesWithARemedy(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	Fails(t, ErrorOf(findSrun(t.Context())), nil, "srun", "choose another --launcher")
}
