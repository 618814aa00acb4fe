package vector

import "github.com/accel/accel/internal/compiler/ssa"

// loadSigned makes one load of int8(bytes[i]) and the like, which is how the numbers of a packed format are read.
func loadSigned(fn *ssa.Func) *ssa.Func {
	var uses []int
	extended := map[*ssa.Value]*ssa.Value{} // by each such load, what extends its sign
	fn.Body.Walk(func(v *ssa.Value) {
		load := signExtended(v)
		if load == nil {
			return
		}
		if uses == nil {
			uses = fn.Uses()
		}
		if uses[load.ID] == 1 && uses[v.Args[0].ID] == 1 {
			extended[load] = v
		}
	})
	if len(extended) == 0 {
		return fn
	}
	c, twins := ssa.NewCopier(fn, 0), map[*ssa.Array]*ssa.Array{}
	c.Rewrite = func(from *ssa.Value) bool {
		if extended[from] != nil {
			if twins[from.Array] == nil {
				twins[from.Array] = new(*from.Array)
				twins[from.Array].Storage = signedStorage[from.Array.Storage]
			}
			c.Set(from, c.Load(twins[from.Array], c.Get(from.Args[0])))
			return true
		}
		if load := signExtended(from); load != nil && extended[load] == from {
			c.Set(from, c.Get(load))
			return true
		}
		return false
	}
	c.Block(fn.Body)
	return c.Finish()
}

var signedStorage = map[ssa.Storage]ssa.Storage{ssa.StoredU8: ssa.StoredI8, ssa.StoredU16: ssa.StoredI16}

// signExtended returns the load of unsigned elements from a constant array that v takes as signed, or nil.
func signExtended(v *ssa.Value) *ssa.Value {
	if v.Op != ssa.ShiftRightSigned || v.Args[0].Op != ssa.ShiftLeft || v.Args[0].Args[1] != v.Args[1] {
		return nil
	}
	load := v.Args[0].Args[0]
	if load.Op != ssa.Load || !load.Array.Constant || signedStorage[load.Array.Storage] == 0 || !v.Args[1].Is(int64(32-8*load.Array.Storage.Size())) {
		return nil
	}
	return load
}
