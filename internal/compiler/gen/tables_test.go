package gen_test

import (
	"testing"

	"github.com/accel/accel/internal/compiler/gen"
	. "github.com/accel/accel/internal/testing/testenv"
)

// withTables returns a module whose kernel reads three tables, and whose init has some statements, on line 2 of init.go.
func withTables(t *testing.T, statements string) string {
	return userModule(t, map[string]string{
		"init.go": "package user; import \"slices\"; var _ = slices.Max[[]int]; func init() {\n" + statements + "\n}",
		"k.go": `package user
type pair struct{ x, y int32 }
func (p *pair) set()       { p.y = 5 }
func (p pair) setCopy()    { p.y = 5 }
func (p *pair) sum() int32 { return p.x + p.y }
func fill(s []int32)       { for i := range s { s[i] = 7 } }
func rest(s []int32) ([]int32, int) { return s[1:], 1 }
func whole() []int32       { return array[:] }
var (
	array = [2]int32{1, 2}
	list  = []int32{4, 3}
	both  = pair{1, 2}
)
//accel:elementwise
func K(i int32) int32 { return array[i] + list[i] + both.sum() }`,
	})
}

// The generated file would keep the values of the literal, and so give other results than the kernel's function.
func TestATableThatIsChangedIndirectlyIsRefused(t *testing.T) {
	for statements, table := range map[string]string{
		"fill(array[:])":                     "array",
		"copy(list, array[:])":               "list",
		"both.set()":                         "both",
		"p := &both.x; q := p; *q++":         "both",
		"var s, _ = rest(list); s[0] = 1":    "list",
		"clear(whole())":                     "array",
		"slices.Sort(list)":                  "list",
		"p := (*[2]int32)(list); p[1] = 100": "list",
	} {
		t.Run(statements, func(t *testing.T) {
			t.Parallel()
			Fails(t, gen.Write(withTables(t, statements), gen.Options{}), nil, "init.go:2:", "this changes "+table+",")
		})
	}
}

func TestATableMayBeReadAndItsCopiesChanged(t *testing.T) {
	OK(t, gen.Write(withTables(t, `
		own := array
		fill(own[:])
		copy(own[:], list)
		slices.Sort(slices.Clone(list))
		converted := [2]int32(list)
		converted[0] = slices.Max(whole())
		both.setCopy()
		tail, count := rest(list)
		tail, count = tail[1:], count+1
		other, _ := rest(own[:])
		other[0] = both.sum()`), gen.Options{}))
}
