// Package pprof turns memory snapshots into pprof profiles.
package pprof

import (
	"cmp"
	"fmt"

	"github.com/google/pprof/profile"

	"github.com/accel/accel/internal/base/printable"
	"github.com/accel/accel/snapshot"
)

// The values of a sample, named as in Go's heap profiles.
const (
	allocObjects = iota
	allocSpace
	inuseObjects
	inuseSpace
)

// New returns a profile of the live blocks, and of the allocations that history has kept. Sizes are as requested.
// Each sample has its device as a label. Names are escaped, since pprof prints them as they are.
func New(snapshots ...*snapshot.Snapshot) *profile.Profile {
	b := builder{locations: map[snapshot.Frame]*profile.Location{}, functions: map[[2]string]*profile.Function{}}
	b.Profile = &profile.Profile{
		SampleType: []*profile.ValueType{
			allocObjects: {Type: "alloc_objects", Unit: "count"}, allocSpace: {Type: "alloc_space", Unit: "bytes"},
			inuseObjects: {Type: "inuse_objects", Unit: "count"}, inuseSpace: {Type: "inuse_space", Unit: "bytes"},
		},
		DefaultSampleType: "inuse_space", PeriodType: &profile.ValueType{Type: "space", Unit: "bytes"}, Period: 1,
		Mapping: []*profile.Mapping{{ID: 1, HasFunctions: true, HasFilenames: true, HasLineNumbers: true}}, // so that pprof seeks no binary
	}
	for _, s := range snapshots {
		for i := range s.Devices {
			b.addDevice(fmt.Sprintf("%s:%d", cmp.Or(printable.Line(s.Backend), "device"), s.Devices[i].Index), &s.Devices[i])
		}
	}
	return b.Profile
}

type builder struct {
	*profile.Profile
	locations map[snapshot.Frame]*profile.Location
	functions map[[2]string]*profile.Function
}

func (b *builder) addDevice(name string, d *snapshot.Device) {
	samples := map[*snapshot.Stack]*profile.Sample{}
	count := func(stack *snapshot.Stack, objects int, size int64) {
		if samples[stack] == nil {
			samples[stack] = &profile.Sample{Location: b.locate(stack), Value: make([]int64, 4), Label: map[string][]string{"device": {name}}}
			b.Sample = append(b.Sample, samples[stack])
		}
		samples[stack].Value[objects]++
		samples[stack].Value[objects+1] += size
	}
	for _, segment := range d.Segments {
		for _, block := range segment.Blocks {
			if block.State == snapshot.Allocated {
				count(block.Stack, inuseObjects, cmp.Or(block.Requested, block.Size))
			}
		}
	}
	for i := range d.Events {
		if e := &d.Events[i]; e.Action == snapshot.Alloc {
			count(e.Stack, allocObjects, e.Size)
		}
	}
}

func (b *builder) locate(stack *snapshot.Stack) (path []*profile.Location) {
	if stack == nil || len(stack.Frames) == 0 {
		stack = &snapshot.Stack{Frames: []*snapshot.Frame{{Function: "(no stack recorded)"}}}
	}
	for _, f := range stack.Frames {
		if b.locations[*f] == nil {
			key := [2]string{f.Function, f.File}
			if b.functions[key] == nil {
				b.functions[key] = &profile.Function{ID: uint64(len(b.Function) + 1), Name: printable.Line(f.Function), Filename: printable.Line(f.File)}
				b.Function = append(b.Function, b.functions[key])
			}
			line := profile.Line{Function: b.functions[key], Line: int64(f.Line)}
			b.locations[*f] = &profile.Location{ID: uint64(len(b.Location) + 1), Mapping: b.Mapping[0], Line: []profile.Line{line}}
			b.Location = append(b.Location, b.locations[*f])
		}
		path = append(path, b.locations[*f])
	}
	return path
}
