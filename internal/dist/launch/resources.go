package launch

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/device/visible"
	"github.com/accel/accel/internal/dist/rankenv"
)

// defaultHostfile is where DeepSpeed's clusters put one.
const defaultHostfile = "/job/hostfile"

func (o *Options) check() error {
	filters := o.Include != "" || o.Exclude != ""
	switch {
	case min(o.Ranks, o.Nodes, o.Devices) < 0 || max(o.Ranks, o.Nodes, o.Devices) > rankenv.MaxRanks:
		return fmt.Errorf("-n, --num-nodes and --num-devices must be from 1 to %d", rankenv.MaxRanks)
	case o.MasterPort < 1 || o.MasterPort > 65535:
		return fmt.Errorf("--master-port is %d, and must be from 1 to 65535", o.MasterPort)
	case o.Include != "" && o.Exclude != "":
		return errors.New("--include and --exclude cannot be given together")
	case filters && o.Nodes+o.Devices > 0:
		return errors.New("--include and --exclude cannot be given with --num-nodes or --num-devices")
	}
	return nil
}

func masksOf(a *accel.Accelerator) []visible.Mask { return maskingOf(a).Masks(os.Environ()) }

// accelerator returns the one whose devices the slots are. If detection finds only the CPU, a vendor's mask that
// lets something through says which the job's machines have.
func (o *Options) accelerator() (*accel.Accelerator, error) {
	if name := strings.ToLower(strings.TrimSpace(o.Backend)); name != "" {
		return accel.LookupAccelerator(name)
	}
	detected, err := accel.DefaultAccelerator()
	if err != nil || detected.Name() != "cpu" {
		return detected, err
	}
	for _, a := range accel.Accelerators() {
		if masks := masksOf(a); len(masks) > 0 && maskedSlots(masks) > 0 {
			return a, nil
		}
	}
	return detected, nil
}

func maskedSlots(masks []visible.Mask) int {
	slots := rankenv.MaxRanks
	for _, mask := range masks {
		slots = min(slots, len(mask.Entries()))
	}
	return slots
}

// localSlots counts those of this machine. Ranks share the devices of a backend that cannot hide any.
func (o *Options) localSlots(a *accel.Accelerator) (int, error) {
	asked := max(o.Ranks, o.Devices)
	switch masks := masksOf(a); {
	case len(masks) > 0 && maskedSlots(masks) == 0:
		return 0, fmt.Errorf("%s leaves no device", masks[len(masks)-1])
	case len(masks) > 0:
		return maskedSlots(masks), nil
	case o.DryRun && asked > 0 && !a.IsAvailable():
		return asked, nil
	case len(a.Traits().VisibleDevicesEnvs) == 0:
		return max(asked, a.DeviceCount()), a.Unavailable()
	}
	return a.DeviceCount(), a.Unavailable()
}

// nodes returns the machines and slots that the options choose. If they are chosen from a Slurm job's, and not only from
// localhost, it returns all of those too.
func (o *Options) nodes(a *accel.Accelerator, notify func(string)) (nodes, allocation []node, err error) {
	hostfile := o.Hostfile
	if _, err := os.Stat(defaultHostfile); err == nil && hostfile == "" {
		hostfile = defaultHostfile
		notify("the hosts are those of " + hostfile)
	}
	switch {
	case hostfile != "":
		nodes, err = readHostfile(hostfile, notify)
	case o.takesSlurmJob(notify):
		o.noteIdleGPUs(a, notify)
		nodes, err = o.slurmNodes(a)
		if err == nil && nodes[0].Host != "localhost" {
			allocation = slices.Clone(nodes)
		}
	default:
		var slots int
		slots, err = o.localSlots(a)
		nodes = []node{{Host: "localhost", Slots: firstSlots(slots)}}
	}
	switch {
	case err != nil:
	case o.Include != "":
		nodes, err = filter(nodes, "--include", o.Include, true)
	case o.Exclude != "":
		nodes, err = filter(nodes, "--exclude", o.Exclude, false)
	}
	if err != nil {
		return nil, nil, err
	}
	nodes, err = o.firstOf(nodes)
	return nodes, allocation, err
}

// firstOf applies the three counts.
func (o *Options) firstOf(all []node) (nodes []node, err error) {
	if o.Nodes > len(all) {
		return nil, fmt.Errorf("--num-nodes is %d, and there are only %d", o.Nodes, len(all))
	} else if o.Nodes > 0 {
		all = all[:o.Nodes]
	}
	total := 0
	for _, n := range all {
		if o.Devices > len(n.Slots) {
			return nil, fmt.Errorf("--num-devices is %d, and %s has only %d slots", o.Devices, n.Host, len(n.Slots))
		} else if o.Devices > 0 {
			n.Slots = n.Slots[:o.Devices]
		}
		if o.Ranks > 0 {
			n.Slots = n.Slots[:min(len(n.Slots), o.Ranks-total)]
		}
		total += len(n.Slots)
		if len(n.Slots) > 0 {
			nodes = append(nodes, n)
		}
	}
	if total < max(o.Ranks, 1) {
		return nil, fmt.Errorf("%d ranks need more than the %d slots that there are", max(o.Ranks, 1), total)
	}
	return nodes, nil
}

// filter keeps or drops the slots of items such as "a@b:0,2", where a bare host stands for all of its own.
func filter(nodes []node, flag, items string, keep bool) ([]node, error) {
	named := make([][]int, len(nodes))
	for parts := strings.Split(items, "@"); len(parts) > 0; parts = parts[1:] {
		item := strings.TrimSpace(parts[0])
		if len(parts) > 1 && slices.ContainsFunc(nodes, func(n node) bool { return n.User == item && names(parts[1], n.Host) }) {
			continue // it is the user of the host that follows
		}
		i := slices.IndexFunc(nodes, func(n node) bool { return names(item, n.Host) })
		if i < 0 {
			return nil, fmt.Errorf("%s: %q names none of the hosts", flag, item)
		}
		list, hasSlots := strings.CutPrefix(item[len(nodes[i].Host):], ":")
		if !hasSlots {
			named[i] = nodes[i].Slots
			continue
		}
		for text := range strings.SplitSeq(list, ",") {
			slot, err := strconv.Atoi(strings.TrimSpace(text))
			if err != nil || !slices.Contains(nodes[i].Slots, slot) {
				return nil, fmt.Errorf("%s: %s has no slot %q; its slots are 0 to %d", flag, nodes[i].Host, text, len(nodes[i].Slots)-1)
			}
			named[i] = append(slices.Clip(named[i]), slot)
		}
	}
	for i := range nodes {
		nodes[i].Slots = slices.DeleteFunc(slices.Clone(nodes[i].Slots), func(slot int) bool { return slices.Contains(named[i], slot) != keep })
	}
	return nodes, nil
}

func names(item, host string) bool {
	return strings.HasPrefix(strings.ToLower(strings.TrimSpace(item))+":", strings.ToLower(host)+":")
}
