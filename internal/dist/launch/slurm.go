package launch

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/dist/rankenv"
)

func inSlurmJob() bool { return os.Getenv("SLURM_JOB_ID") != "" }

// slurmNode returns Slurm's name for this machine, or "" if Slurm did not start this process, as under salloc.
func slurmNode() string { return os.Getenv("SLURMD_NODENAME") }

func slurmHostlist() string {
	return cmp.Or(os.Getenv("SLURM_JOB_NODELIST"), os.Getenv("SLURM_NODELIST"))
}

// takesSlurmJob reports whether the machines are those of the Slurm job that this process is in.
func (o *Options) takesSlurmJob(notify func(string)) bool {
	if cmp.Or(os.Getenv("SLURM_HET_SIZE"), "1") != "1" { // for which salloc sets no list
		notify("the Slurm job is heterogeneous, and only " + cmp.Or(slurmHostlist(), "this machine") + " is used")
	}
	if !inSlurmJob() || slurmHostlist() == "" {
		return false
	}
	var reason string
	switch {
	case strings.EqualFold(o.Launcher, "local"):
		reason = "--launcher is local"
	case strings.Contains(strings.ToLower(o.Include+o.Exclude), "localhost"):
		reason = "the slots are those of localhost"
	case cmp.Or(os.Getenv("SLURM_STEP_NUM_TASKS"), "1") != "1":
		reason = "srun has started several launchers"
	default:
		return true
	}
	if slurmHostlist() != slurmNode() {
		notify("of the Slurm job's machines only this one is used, since " + reason)
	}
	return false
}

// gpuVariables are those through which Slurm says that a job has GPUs.
var gpuVariables = []string{"SLURM_GPUS_ON_NODE", "SLURM_GPUS", "SLURM_GPUS_PER_NODE", "SLURM_GPUS_PER_TASK"}

func slurmJobHasGPUs() bool {
	return slices.ContainsFunc(gpuVariables, func(name string) bool { return cmp.Or(os.Getenv(name), "0") != "0" })
}

// noteIdleGPUs tells if detection has missed the job's GPUs, as it does on a login node.
func (o *Options) noteIdleGPUs(a *accel.Accelerator, notify func(string)) {
	if o.Backend == "" && a.Name() == "cpu" && slurmJobHasGPUs() {
		notify("the Slurm job has GPUs, but none is found on this machine, so the slots are those of cpu; choose others with --backend")
	}
}

// slurmNodes returns the job's machines. If this is the only one, it is localhost.
func (o *Options) slurmNodes(a *accel.Accelerator) ([]node, error) {
	hosts, err := expandHostlist(slurmHostlist())
	if err != nil {
		return nil, fmt.Errorf("SLURM_JOB_NODELIST: %w", err)
	}
	if slices.Equal(hosts, []string{slurmNode()}) {
		hosts[0] = "localhost"
	}
	var counts []int
	if len(a.Traits().VisibleDevicesEnvs) == 0 {
		counts, err = o.sharedSlots(a, len(hosts))
	} else {
		counts, err = o.deviceSlots(a, hosts)
	}
	if err != nil {
		return nil, err
	}
	nodes, total := make([]node, len(hosts)), 0
	for i, host := range hosts {
		if counts[i] > rankenv.MaxRanks-total {
			return nil, fmt.Errorf("the Slurm job has over %d slots, which is the most that a job can have", rankenv.MaxRanks)
		}
		total += counts[i]
		nodes[i] = node{Host: host, Slots: firstSlots(counts[i])}
	}
	return nodes, nil
}

// sharedSlots is for a backend whose devices the ranks share. A machine has a slot for each task that the job asked for,
// and more if the options need them.
func (o *Options) sharedSlots(a *accel.Accelerator, hosts int) (counts []int, err error) {
	counts = make([]int, hosts)
	if os.Getenv("SLURM_NTASKS") != "" { // if it asked for none, Slurm counts a task for each core
		text := os.Getenv("SLURM_TASKS_PER_NODE")
		if counts, err = expandCounts(text, hosts); err != nil {
			return nil, fmt.Errorf("SLURM_TASKS_PER_NODE=%s: %w", text, err)
		}
	}
	used := cmp.Or(o.Nodes, hosts)
	least := max(1, a.DeviceCount(), o.Devices, (o.Ranks+used-1)/used)
	for i := range counts {
		counts[i] = max(counts[i], least)
	}
	return counts, nil
}

// deviceSlots gives a machine a slot for each of the job's GPUs there. Where Slurm does not hand out the devices, every
// machine is taken to have as many as this one.
func (o *Options) deviceSlots(a *accel.Accelerator, hosts []string) ([]int, error) {
	here := os.Getenv("SLURM_GPUS_ON_NODE")
	mayDiffer := os.Getenv("SLURM_GPUS") != "" || os.Getenv("SLURM_GPUS_PER_TASK") != ""
	switch {
	case hosts[0] == "localhost":
	case here != "" && here != "0" && !mayDiffer:
		count, err := strconv.ParseUint(here, 10, 31)
		if err != nil {
			return nil, fmt.Errorf("SLURM_GPUS_ON_NODE=%s must be a whole number", here)
		}
		return slices.Repeat([]int{int(count)}, len(hosts)), nil
	case mayDiffer || slurmNode() == "":
		counts, err := askForGPUs(hosts)
		if err != nil || slices.Max(counts) > 0 {
			return counts, err
		}
	}
	count, err := o.localSlots(a)
	if err != nil && !slurmJobHasGPUs() {
		err = fmt.Errorf("the Slurm job has no GPUs, which --gpus-per-node asks for, and this machine offers none: %w", err)
	}
	return slices.Repeat([]int{count}, len(hosts)), err
}

// describeSlurmJob asks Slurm's controller.
func describeSlurmJob() (string, error) {
	details, err := exec.Command("scontrol", "--details", "show", "job", os.Getenv("SLURM_JOB_ID")).Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, strings.TrimSpace(string(failed.Stderr)))
	}
	return string(details), err
}

// hasAllGPUsOfItsNodes reports whether the job is exclusive and has GPUs, which may then be more than it asked for.
func hasAllGPUsOfItsNodes() bool {
	details, _ := describeSlurmJob() // with none, the step gets what the job asked for
	hasGPUs := func(line []string) bool { return gpuDetail.MatchString(line[2]) }
	return exclusiveDetail.MatchString(details) && slices.ContainsFunc(nodesDetail.FindAllStringSubmatch(details, -1), hasGPUs)
}

// askForGPUs has Slurm's controller count the job's GPUs on each host.
func askForGPUs(hosts []string) ([]int, error) {
	details, err := describeSlurmJob()
	if err != nil {
		return nil, fmt.Errorf("scontrol cannot count the job's GPUs, so give a --hostfile: %w", err)
	}
	return countGPUs(details, hosts)
}

var (
	exclusiveDetail = regexp.MustCompile(`(?m)^\s*OverSubscribe=NO\b`)

	nodesDetail = regexp.MustCompile(`(?m)^\s*Nodes=(\S+) .*\bGRES=(\S*)`)
	gpuDetail   = regexp.MustCompile(`(?:^|,)gpu(?::[^:(,]+)??:(\d+)(?:\(|,|$)`)
)

// countGPUs reads lines such as "Nodes=n[1-2] CPU_IDs=0-7 Mem=0 GRES=gpu:a100:2(IDX:0-1)".
func countGPUs(details string, hosts []string) ([]int, error) {
	gpus := map[string]int{}
	for _, line := range nodesDetail.FindAllStringSubmatch(details, -1) {
		alike, err := expandHostlist(line[1])
		if err != nil {
			return nil, fmt.Errorf("scontrol's list of the job's nodes: %w", err)
		}
		for _, kind := range gpuDetail.FindAllStringSubmatch(line[2], -1) {
			count, err := strconv.ParseUint(kind[1], 10, 31)
			if err != nil {
				return nil, fmt.Errorf("scontrol's count of the job's GPUs: %w", err)
			}
			for _, host := range alike {
				gpus[host] += int(count)
			}
		}
	}
	counts := make([]int, len(hosts))
	for i, host := range hosts {
		counts[i] = gpus[host]
	}
	return counts, nil
}
