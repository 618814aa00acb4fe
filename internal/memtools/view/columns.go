package view

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/accel/accel/internal/memtools/trace"
	"github.com/accel/accel/snapshot"
)

// memory is blocks and segments by address, with an array for each field, which a browser reads and scans quickly.
type memory struct {
	Regions []region `json:"regions"`
	Pools   []string `json:"pools"`
	Blocks  struct {
		Place    []int64 `json:"place"`
		Size     []int64 `json:"size"`
		Rounding []int64 `json:"rounding"`
		Born     []int   `json:"born"`
		Died     []int   `json:"died"`
		Waited   []int   `json:"waited"`
		Stack    []int   `json:"stack"`
	} `json:"blocks"`
	Segments struct {
		Place      []int64  `json:"place"`
		Size       []int64  `json:"size"`
		Born       []int    `json:"born"`
		Died       []int    `json:"died"`
		Stack      []int    `json:"stack"`
		Pool       []int    `json:"pool"`
		Stream     []string `json:"stream"`
		Expandable []bool   `json:"expandable"`
	} `json:"segments"`
}

// newMemory sorts the lives that it is given.
func newMemory(l lives, stacks *stackTable) *memory {
	slices.SortFunc(l.blocks, func(a, b block) int { return cmp.Or(cmp.Compare(a.address, b.address), cmp.Compare(a.born, b.born)) })
	slices.SortStableFunc(l.segments, func(a, b trace.Segment) int { return cmp.Compare(a.Address, b.Address) })
	m := &memory{Regions: findRegions(l)}

	m.Blocks.Place = column(l.blocks, func(b *block) int64 { return m.place(b.address) })
	m.Blocks.Size = column(l.blocks, func(b *block) int64 { return b.size })
	m.Blocks.Rounding = column(l.blocks, func(b *block) int64 { return b.rounded - b.size })
	m.Blocks.Born = column(l.blocks, func(b *block) int { return b.born })
	m.Blocks.Died = column(l.blocks, func(b *block) int { return b.died })
	m.Blocks.Waited = column(l.blocks, func(b *block) int { return b.died - b.freed })
	m.Blocks.Stack = column(l.blocks, func(b *block) int { return stacks.add(b.stack) })

	pools := poolsOf(l.segments)
	m.Pools = column(pools, func(id *snapshot.PoolID) string { return fmt.Sprintf("(%d, %d)", id[0], id[1]) })
	m.Segments.Place = column(l.segments, func(s *trace.Segment) int64 { return m.place(s.Address) })
	m.Segments.Size = column(l.segments, func(s *trace.Segment) int64 { return s.Size })
	m.Segments.Born = column(l.segments, func(s *trace.Segment) int { return s.Born })
	m.Segments.Died = column(l.segments, func(s *trace.Segment) int { return s.Died })
	m.Segments.Stack = column(l.segments, func(s *trace.Segment) int { return stacks.add(s.Stack) })
	m.Segments.Stream = column(l.segments, func(s *trace.Segment) string { return fmt.Sprint(s.Stream) })
	m.Segments.Expandable = column(l.segments, func(s *trace.Segment) bool { return s.Expandable })
	m.Segments.Pool = column(l.segments, func(s *trace.Segment) int {
		index, _ := slices.BinarySearchFunc(pools, s.Pool, comparePools)
		return index
	})
	return m
}

func column[Row, Field any](rows []Row, field func(*Row) Field) []Field {
	values := make([]Field, len(rows))
	for i := range rows {
		values[i] = field(&rows[i])
	}
	return values
}

func comparePools(a, b snapshot.PoolID) int { return slices.Compare(a[:], b[:]) }

// poolsOf returns the default pool and then the segments' private ones.
func poolsOf(segments []trace.Segment) []snapshot.PoolID {
	pools := column(segments, func(s *trace.Segment) snapshot.PoolID { return s.Pool })
	pools = append(pools, snapshot.PoolID{})
	slices.SortFunc(pools, comparePools)
	return slices.Compact(pools)
}

// A region is a run of addresses that were used. A script's numbers cannot hold an address, so it is given places:
// offsets into the regions laid end to end.
type region struct {
	Address uint64 `json:"address,string"`
	Place   int64  `json:"place"`
	size    int64
}

func findRegions(l lives) []region {
	runs := column(l.segments, func(s *trace.Segment) region { return region{Address: s.Address, size: s.Size} })
	runs = append(runs, column(l.blocks, func(b *block) region { return region{Address: b.address, size: b.rounded} })...)
	slices.SortFunc(runs, func(a, b region) int { return cmp.Compare(a.Address, b.Address) })
	regions := []region{}
	for _, run := range runs {
		if len(regions) > 0 {
			last := &regions[len(regions)-1]
			if offset := run.Address - last.Address; offset <= uint64(last.size) {
				last.size = max(last.size, int64(offset)+run.size)
				continue
			}
			run.Place = last.Place + last.size + 1 // not touching
		}
		regions = append(regions, run)
	}
	return regions
}

func (m *memory) place(address uint64) int64 {
	after := sort.Search(len(m.Regions), func(i int) bool { return m.Regions[i].Address > address })
	r := m.Regions[after-1]
	return r.Place + int64(address-r.Address)
}
