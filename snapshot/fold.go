package snapshot

import (
	"encoding/binary"
	"fmt"

	"github.com/accel/accel/internal/memtools/pickle"
)

// A pickle gives the innermost objects first, so the folder tells a record by its keys, before it
// knows where the record belongs. A faulty one may lie under a key that is never used: it becomes
// a value that holds the fault, which is an error only if the snapshot turns out to need it.
const (
	kindFault pickle.Kind = pickle.FirstFolded + iota
	kindEmpty             // an empty list
	kindList              // of records of one kind, or of lists
	kindDict              // that is no known record
	kindPair
	kindFrame
	kindStack
	kindEvent
	kindHistory
	kindBlock
	kindSegment
	kindAnnotation
	kindDivisions
	kindSettings
	kindDevice
	kindMark
	kindSnapshot
)

var kindNames = map[pickle.Kind]string{
	pickle.None: "None", pickle.Bool: "a boolean", pickle.Float: "a float", pickle.String: "a string",
	pickle.Opaque: "bytes or a huge integer", kindFault: "a malformed record or list",
	kindEmpty: "a list", kindList: "a list", kindPair: "a pair of integers", kindStack: "a list of frames",
	kindFrame: "a frame", kindEvent: "an event", kindHistory: "a block's history", kindBlock: "a block",
	kindSegment: "a segment", kindAnnotation: "an annotation", kindSnapshot: "a snapshot",
}

func describe(v pickle.Value) string {
	if v.IsInt() {
		return "an integer"
	}
	if name, known := kindNames[v.Kind()]; known {
		return name
	}
	return "a dictionary with other keys"
}

// folder turns a pickle's containers into records.
type folder struct {
	fields

	faults      set[string, string]
	pairs       set[PoolID, PoolID]
	frames      set[frameIdentity, Frame]
	stacks      set[string, Stack]
	details     set[detailIdentity, Detail]
	lists       table[list]
	events      table[Event]
	blocks      table[blockRecord]
	segments    table[segmentRecord]
	annotations table[Annotation]
	divisions   table[[16]int]
	settings    table[Settings]
	devices     table[Device]
	marks       table[markRecord]
	snapshots   table[snapshotRecord]

	stackIdentity []byte
}

// A list holds values as runs of neighbours in one table. A trace is nearly always one run.
type list struct {
	runs   []run
	length int
}

type run struct {
	first  pickle.Value
	length int
}

func (l list) all(yield func(int, pickle.Value) bool) {
	position := 0
	for _, r := range l.runs {
		for i := range r.length {
			if !yield(position, pickle.Ref(r.first.Kind(), r.first.Index()+i)) {
				return
			}
			position++
		}
	}
}

func (f *folder) faulty(fault string) pickle.Value { return f.faults.intern(kindFault, fault, fault) }

func isList(kind pickle.Kind) bool {
	return kind == kindList || kind == kindEmpty || kind == pickle.None
}

func (f *folder) List(items []pickle.Value) pickle.Value {
	if len(items) == 0 {
		return pickle.Ref(kindEmpty, 0)
	}
	if len(items) == 2 && items[0].IsInt() && items[1].IsInt() {
		var pair PoolID
		pair[0], _ = f.decoder.Int(items[0])
		pair[1], _ = f.decoder.Int(items[1])
		return f.pairs.intern(kindPair, pair, pair)
	}
	kind := items[0].Kind()
	for _, v := range items {
		switch {
		case v.Kind() == kindFault:
			return pickle.Ref(kindFault, v.Index())
		case v.Kind() < pickle.FirstFolded && !v.IsNil():
			return f.faulty("a list holds " + describe(v) + " where a record belongs")
		case v.Kind() != kind && (!isList(kind) || !isList(v.Kind())):
			return f.faulty("a list holds both " + describe(items[0]) + " and " + describe(v))
		}
	}
	if kind == kindFrame {
		return f.foldStack(items)
	}
	l := list{length: len(items)}
	for i, v := range items {
		if i > 0 && v.Kind() == items[i-1].Kind() && v.Index() == items[i-1].Index()+1 {
			l.runs[len(l.runs)-1].length++
		} else {
			l.runs = append(pickle.Grow(l.runs, 1), run{v, 1})
		}
	}
	return f.lists.add(kindList, l)
}

func (f *folder) foldStack(frames []pickle.Value) pickle.Value {
	identity := pickle.Grow(f.stackIdentity[:0], 4*len(frames))
	for _, v := range frames {
		identity = binary.LittleEndian.AppendUint32(identity, uint32(v.Index()))
	}
	f.stackIdentity = identity
	if v, seen := f.stacks.known[string(identity)]; seen {
		return v
	}
	stack := Stack{Frames: pickle.Grow([]*Frame(nil), len(frames))}
	for _, v := range frames {
		stack.Frames = append(stack.Frames, f.frames.at(v))
	}
	return f.stacks.intern(kindStack, string(identity), stack)
}

// expect returns the value of a key if it is of a kind, and otherwise zero. An empty list counts as
// missing, and anything else is a fault.
func (f *folder) expect(k key, kind pickle.Kind) pickle.Value {
	switch v := f.get(k); v.Kind() {
	case kind:
		return v
	case kindFault:
		f.fail(fmt.Sprintf("in %q, %s", keyNames[k], *f.faults.at(v)))
	default:
		if v != 0 && v.Kind() != kindEmpty {
			f.failType(k, kindNames[kind])
		}
	}
	return 0
}

// listOf returns the list of records of a kind that a key holds.
func (f *folder) listOf(k key, kind pickle.Kind) list {
	v := f.expect(k, kindList)
	if v == 0 {
		return list{}
	}
	l := *f.lists.at(v)
	if first := l.runs[0].first; first.Kind() != kind && (kind != kindList || !isList(first.Kind())) {
		f.fail(fmt.Sprintf("%q holds %s, not %s", keyNames[k], describe(first), describe(pickle.Ref(kind, 0))))
		return list{}
	}
	return l
}
