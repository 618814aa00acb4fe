// Package visible reads and writes the variables through which each vendor hides devices from a process.
//
// Drivers apply these masks themselves, so nothing here filters the devices of a running program. It explains
// what a driver did, and narrows the environment of a child. It touches no driver.
package visible

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Mask is a variable that a driver obeys.
type Mask struct {
	Variable, Value string

	grammar *grammar
}

// A stage is a filter in a vendor's stack. It obeys the first of its variables that is set.
type stage struct {
	variables []string
	grammar   *grammar
}

// stages are in the order in which a driver applies them.
var stages = map[string][]stage{
	"cuda": {{[]string{"CUDA_VISIBLE_DEVICES"}, &nvidia}},
	"hip":  {{[]string{"ROCR_VISIBLE_DEVICES"}, &rocr}, {[]string{"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}, &hip}},
	"xpu":  {{[]string{"ZE_AFFINITY_MASK"}, &intel}},
	"mlu":  {{[]string{"CN_VISIBLE_DEVICES", "MLU_VISIBLE_DEVICES"}, &cambricon}},
}

// Backend is a backend's name, with the variables that its traits list. Those serve only for one whose vendor
// is not known here: each is then taken for a plain list of indices.
type Backend struct {
	Name      string
	Variables []string
}

func (b Backend) stages() []stage {
	if known := stages[b.Name]; known != nil || len(b.Variables) == 0 {
		return known
	}
	return []stage{{b.Variables, &plain}}
}

// lookup follows package os/exec, where the last entry for a name wins.
func lookup(environment []string, variable string) (value string, isSet bool) {
	for _, entry := range slices.Backward(environment) {
		if value, found := strings.CutPrefix(entry, variable+"="); found {
			return value, true
		}
	}
	return "", false
}

func (s stage) mask(environment []string) (_ Mask, isSet bool) {
	g := s.grammar
	if hierarchy, _ := lookup(environment, hierarchyVariable); g == &intel && (hierarchy == "FLAT" || hierarchy == "COMBINED") {
		g = &intelFlat
	}
	for _, variable := range s.variables {
		if value, found := lookup(environment, variable); found {
			return Mask{variable, value, g}, value != "" || !g.emptyIsUnset
		}
	}
	return Mask{}, false
}

// Masks returns those in force in an environment, which has the form of [os.Environ], in the order in which
// the driver applies them. A variable that another overrides is left out.
func (b Backend) Masks(environment []string) (masks []Mask) {
	for _, s := range b.stages() {
		if m, isSet := s.mask(environment); isSet {
			masks = append(masks, m)
		}
	}
	return masks
}

// Remedy says what to do about a driver that is there and shows no device: change its mask, if it has one, or otherwise.
func (b Backend) Remedy(environment []string, otherwise string) string {
	masks := b.Masks(environment)
	if len(masks) == 0 {
		return otherwise
	}
	last := masks[len(masks)-1]
	if last.grammar.tiles && strings.Contains(last.Value, ".") {
		otherwise = "set " + hierarchyVariable + "=COMPOSITE, without which the driver may ignore entries that name tiles, or else " + otherwise
	}
	return fmt.Sprintf("if %s is not meant to hide every device, change it, or else %s", last, otherwise)
}

// Unmasked returns a copy of an environment in which the driver shows every device.
func (b Backend) Unmasked(environment []string) []string {
	environment = slices.Clone(environment)
	for _, s := range b.stages() {
		environment = s.unset(environment)
	}
	return environment
}

func (s stage) unset(environment []string) []string {
	return slices.DeleteFunc(environment, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(s.variables, name)
	})
}

// Narrow returns a copy of an environment in which a process sees only some of the devices that it would see
// in the original, by their indices there. Entries such as UUIDs are passed on as they were written.
//
// The devices are numbered in the order given, except on xpu, whose mask never reorders. An index past the end
// of a mask is an error; whether the machine has that many devices is not known here.
func (b Backend) Narrow(environment []string, indices ...int) ([]string, error) {
	environment = slices.Clone(environment)
	all := b.stages()
	if len(all) == 0 {
		return environment, nil
	}
	last := all[len(all)-1] // earlier ones stay as they are, so that none is applied twice
	m, isSet := last.mask(environment)
	chosen := make([]string, len(indices))
	for i, index := range indices {
		switch {
		case index < 0:
			return nil, fmt.Errorf("the device index %d is negative", index)
		case slices.Contains(indices[:i], index):
			return nil, fmt.Errorf("the device index %d is given twice", index)
		}
		for _, outer := range b.Masks(environment) {
			if count := len(outer.Entries()); index >= count {
				return nil, fmt.Errorf("the device index %d is out of range: %s leaves %d", index, outer, count)
			}
		}
		chosen[i] = strconv.Itoa(index)
		if isSet {
			chosen[i] = m.Entries()[index]
		}
	}
	value := strings.Join(chosen, ",")
	variables := last.variables
	if len(chosen) == 0 {
		value = last.grammar.none
	} else if len(last.grammar.parse(value)) != len(chosen) {
		return nil, fmt.Errorf("the driver would not understand %q, which is from %s, by itself; write it in full", value, m)
	}
	if last.grammar == &hip { // the second is NVIDIA's too, and HIP ignores it beside the first
		variables = variables[:1]
	}
	environment = stage{variables: variables}.unset(environment)
	for _, variable := range variables {
		environment = append(environment, variable+"="+value)
	}
	return environment, nil
}

func (m Mask) String() string { return fmt.Sprintf("%s=%q", m.Variable, m.Value) }

// Entries returns what the mask lets through, one entry for each device, up to the first that its vendor would
// not understand.
func (m Mask) Entries() []string { return m.grammar.parse(m.Value) }

// Apply takes the UUIDs of the devices that reach the mask, with "" for one that has none, and returns the
// positions of those that pass, in their new order.
func (m Mask) Apply(uuids []string) (passed []int) {
	for _, entry := range m.Entries() {
		switch at := find(entry, uuids); {
		case at < 0 && m.grammar.allowsGaps:
		case at < 0:
			return passed
		case !slices.Contains(passed, at):
			passed = append(passed, at)
		}
	}
	return passed
}

// IsUUID is false for what a driver gives in place of one, for a card that has none. That is zeros, or "XX" on ROCm.
func IsUUID(id [16]byte) bool { return id != [16]byte{} && id != [16]byte{'X', 'X'} }

// find returns -1 for an entry that names no device, or more than one.
func find(entry string, uuids []string) int {
	root, _, _ := strings.Cut(entry, ".")
	if index, err := strconv.Atoi(root); err == nil {
		if index >= len(uuids) {
			return -1
		}
		return index
	}
	prefix, _, _ := strings.Cut(bareUUID(entry), "/") // an old name of a MIG instance is its card's, with more
	matches := func(uuid string) bool { return uuid != "" && strings.HasPrefix(bareUUID(uuid), prefix) }
	at := slices.IndexFunc(uuids, matches)
	if at >= 0 && slices.ContainsFunc(uuids[at+1:], matches) {
		return -1
	}
	return at
}

func bareUUID(name string) string {
	name = strings.ToLower(name)
	for _, prefix := range []string{"mig-", "gpu-", "mlu-"} {
		name = strings.TrimPrefix(name, prefix)
	}
	return name
}
