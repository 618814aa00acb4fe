package hazard

import (
	"math/rand/v2"
	"testing"
)

func TestFindConflictAgreesWithComparingAllPairs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var memories [2]Memory
	for range 20000 {
		accesses, owners := make([]Access, random.IntN(8)), make([]int, 8)
		for i := range accesses {
			begin := random.IntN(12)
			accesses[i] = Access{Memory: &memories[random.IntN(2)], Range: Range{begin, begin + 1 + random.IntN(6)}, Mode: Mode(1 + random.IntN(3))}
			owners[i] = random.IntN(3)
		}
		clash := func(i, j int) bool { return owners[i] != owners[j] && accesses[i].Conflicts(&accesses[j]) }
		want := false
		for i := range accesses {
			for j := range i {
				want = want || clash(i, j)
			}
		}
		i, j, found := FindConflict(accesses, func(i int) int { return owners[i] }, make([]int, len(accesses)))
		if found != want || found && !clash(i, j) {
			t.Fatalf("got %d, %d and %v for %v of the owners %v", i, j, found, accesses, owners)
		}
	}
}

// Each call of an optimizer's step reads the same scalars, and updates a parameter of its own.
func TestFindConflictDoesNotCompareReadersWithEachOther(t *testing.T) {
	const calls = 1000
	var flat Memory
	var accesses []Access
	for i := range calls {
		own := Range{1 + i, 2 + i}
		accesses = append(accesses, Access{Memory: &flat, Range: Range{0, 1}, Mode: Read},
			Access{Memory: &flat, Range: own, Mode: Read}, Access{Memory: &flat, Range: own, Mode: Write})
	}
	asked := 0
	ownerOf := func(i int) int {
		asked++
		return i / 3
	}
	if _, _, found := FindConflict(accesses, ownerOf, make([]int, len(accesses))); found || asked > 4*calls {
		t.Errorf("found is %v, after %d questions about %d calls", found, asked, calls)
	}
}
