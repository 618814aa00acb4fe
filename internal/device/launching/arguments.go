package launching

import (
	"github.com/accel/accel/driver"
	"github.com/accel/accel/kernel"
)

// Entry is what a launch needs to know of a [driver.Source] once it has been compiled.
type Entry struct {
	Items    int // in each group
	Fallible bool

	Pack  int      // the elements that an item takes, or 0 for one
	Words []uint64 // that follow the call's own
}

// EntryOf returns the entry of a source.
func EntryOf(source driver.Source) Entry {
	return Entry{Items: source.Items, Fallible: source.Fallible}
}

// Arguments are those of one call of a [driver.Source]. A queue keeps one, so that packing allocates nothing.
type Arguments struct {
	Arrays []driver.Memory // nil for an empty slice; the fault records come last
	Words  []uint64
	Groups int // enough for all the elements, or a group kernel's own number
}

// Pack replaces the arguments with those of a call. If the entry is fallible it takes a place for the fault,
// which may queue commands.
func (a *Arguments) Pack(k *kernel.Kernel, entry Entry, call *driver.Call, faults FaultPlacer, tag uint64) error {
	arrays, params := a.Arrays[:0], k.Params()
	for i := range call.Args {
		if arg := &call.Args[i]; driver.IsArray(&params[i], arg) {
			arrays = append(arrays, arg.Memory)
		}
	}
	var place FaultPlace
	if entry.Fallible {
		var err error
		place, err = faults.PlaceFault(k, tag)
		if err != nil {
			return err
		}
		arrays = append(arrays, place.Records)
	}
	a.Arrays = arrays
	a.Words = driver.AppendWords(a.Words[:0], k, call, place.Index, place.Ticket)
	a.Words = append(a.Words, entry.Words...)
	a.Groups = int(a.Words[0])
	if k.GroupSize() == 0 {
		a.Groups = ceilDiv(a.Groups, entry.Items*max(entry.Pack, 1))
	}
	return nil
}

// Address returns that of one of the arrays, which is 0 for an empty slice.
func Address(array driver.Memory) uint64 {
	if array == nil {
		return 0
	}
	return array.Address()
}
