package drivertest

import (
	"github.com/accel/accel"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/ops/testkernels"
	"github.com/accel/accel/kernel"
	"github.com/accel/accel/tensor"
)

var faultCases = []testCase{
	{"fault/spoils-only-its-results", func(t *trial) {
		table := t.filled(t.s, 4, 7)
		index := t.filled(t.s, 4, 1<<30)
		unrelated := t.filled(t.s, 4, 1)
		spoiled := t.alloc(t.s, 16)
		derived := t.alloc(t.s, 16)
		other := t.stream(t.dev)
		t.ok(t.s.Launch(testkernels.LookupKernel, []int{4}, accel.Array(spoiled, dtype.I32), accel.Array(index, dtype.I32), accel.Array(table, dtype.I32)))
		t.ok(other.Copy(derived, spoiled))
		t.ok(step(t.s, unrelated, 2, 0))

		for _, b := range []*accel.Buffer{derived, spoiled} {
			t.fails(other.Download(t.ctx, make([]byte, 16), b), accel.ErrFault, "Lookup")
		}
		t.holds("unrelated work", t.s, unrelated, 2)
		t.fails(t.s.Synchronize(t.ctx), accel.ErrFault, "Lookup")
		t.ok(t.s.Synchronize(t.ctx))

		t.ok(t.s.Copy(spoiled, table))
		t.holds("an overwritten result", t.s, spoiled, 7)
	}},

	{"fault/ends-a-loop", func(t *trial) {
		t.do(func(s *tensor.Scope) {
			edges, x := tensor.Upload(s, []int32{10, 20, 30}), tensor.Upload(s, []int32{5, 25, 99, 0, 1, 2, 3, 4})
			found := s.Empty(dtype.I32, 8)
			t.ok(t.s.Launch(testkernels.SearchKernel, []int{8}, found.Arg(), x.Arg(), edges.Arg()))
			t.fails(t.s.Synchronize(t.ctx), accel.ErrFault, "Search", "3")
			t.ok(t.s.Launch(testkernels.SearchInGroupsKernel, []int{1}, s.Empty(dtype.I32, 8).Arg(), x.Arg(), edges.Arg()))
			t.fails(t.s.Synchronize(t.ctx), accel.ErrFault, "SearchInGroups", "3")
		})
	}},

	{"fault/ends-a-group", func(t *trial) {
		kernels := []*kernel.Kernel{testkernels.AwaitLookupsKernel}
		if shared := t.dev.Limits().SharedMemory; shared == 0 || shared >= 32<<10 {
			kernels = append(kernels, testkernels.AwaitLookupsInFullMemoryKernel)
		}
		table, sound, faulty := t.filled(t.s, 1, 2), t.filled(t.s, 8, 0), t.filled(t.s, 8, 0)
		t.ok(t.s.Copy(must(faulty.View(0, 4)), table)) // so that only the first item faults
		rounds := t.alloc(t.s, 4*8)
		for _, k := range kernels {
			launch := func(index *accel.Buffer) {
				t.ok(t.s.Launch(k, []int{1}, accel.Array(rounds, dtype.I32), accel.Array(index, dtype.I32), accel.Array(table, dtype.I32)))
			}
			launch(sound)
			t.holds("the count of rounds", t.s, rounds, 8)
			launch(faulty)
			t.fails(t.s.Synchronize(t.ctx), accel.ErrFault, k.Name(), "2")
			t.ok(t.s.Fill(rounds, []byte{0}))
		}
	}},

	{"fault/among-many-launches", func(t *trial) {
		const launches = 1300
		table := t.filled(t.s, 1, 7)
		good := t.filled(t.s, 1, 0)
		bad := t.filled(t.s, 1, 1)
		results := t.alloc(t.s, 4*launches)
		faulty := func(i int) bool { return i%512 == 511 || i == 3 }
		for i := range launches {
			index := good
			if faulty(i) {
				index = bad
			}
			result := must(results.View(4*i, 4))
			t.ok(t.s.Launch(testkernels.LookupKernel, []int{1}, accel.Array(result, dtype.I32), accel.Array(index, dtype.I32), accel.Array(table, dtype.I32)))
		}
		t.fails(t.s.Synchronize(t.ctx), accel.ErrFault)
		for _, i := range []int{0, 2, 3, 4, 510, 511, 512, 515, 1023, 1027, launches - 1} {
			err := t.s.Download(t.ctx, make([]byte, 4), must(results.View(4*i, 4)))
			t.require((err != nil) == faulty(i), "the result of launch %d gives the error %v", i, err)
		}
	}},

	{"fault/index-out-of-range", func(t *trial) {
		for index, text := range map[int64]string{5: "index 5 ", -3: "index -3 "} {
			t.do(func(s *tensor.Scope) {
				picked := s.IndexSelect(s.Zeros(dtype.F32, 5, 2), 0, tensor.Upload(s, []int64{0, index}))
				t.fails(errorOf(tensor.Read[float32](t.ctx, t.s, s.Sum(picked))), accel.ErrFault, "IndexSelect", text, "size 5")
			})
			t.fails(t.dev.Synchronize(t.ctx), accel.ErrFault, text)
		}
	}},

	{"fault/division-by-zero", func(t *trial) {
		t.do(func(s *tensor.Scope) { s.Div(s.Full(dtype.I32, 1, 3), s.Zeros(dtype.I32, 3)) })
		t.fails(t.s.Synchronize(t.ctx), accel.ErrFault, "Div", "zero")
	}},
}
