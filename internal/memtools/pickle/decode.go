package pickle

import (
	"encoding/binary"
	"io"
)

// The limits of [Decoder.Decode].
const (
	MaxBytes  = 32 << 30    // of the whole pickle
	MaxString = 64 << 20    // bytes of one string
	MaxItems  = 100_000_000 // of one list
	MaxDepth  = 100         // of nested containers
	maxMemo   = 1 << 30
)

// A Folder turns finished containers, innermost first, into values made by [Ref] with kinds of
// its own. A container that the pickle shares is folded once. The slices are only lent.
type Folder interface {
	// List folds a list, tuple or set.
	List(items []Value) Value
	// Dict folds a dictionary, given as keys and values in turn.
	Dict(pairs []Value) Value
}

// A Decoder reads one pickle of protocol 2 to 5, in time and memory linear in its length.
type Decoder struct {
	input
	folder Folder

	stack []Value
	marks []int // the floors below the current one
	floor int   // the stack's height at the last mark
	memo  memo

	containers []container
	spare      []int // indexes of containers not in use

	strings     []string
	stringIndex map[string]int
	wide        []uint64 // numbers that do not fit in a Value
}

// NewDecoder returns a decoder whose first strings are the distinct words given: for those,
// [Value.Index] is the position among them.
func NewDecoder(r io.Reader, words []string) *Decoder {
	d := &Decoder{input: input{source: r}, stringIndex: map[string]int{}}
	for _, word := range words {
		d.intern([]byte(word))
	}
	return d
}

// Decode reads the pickle and returns its outermost value and its length in bytes. It may read
// past the pickle's end. Call it once.
func (d *Decoder) Decode(folder Folder) (root Value, length int64, err error) {
	defer func() {
		d.stack, d.memo, d.containers, d.stringIndex = nil, memo{}, nil, nil
		switch r := recover().(type) {
		case nil:
		case failure:
			err = r.err
		default:
			panic(r)
		}
	}()
	d.folder = folder
	d.run()
	return d.finishAt(d.top()), d.offset(), nil
}

func (d *Decoder) run() {
	le := binary.LittleEndian
	for {
		switch op := d.byte(); op {
		case opBinGet:
			d.recall(int(d.byte()))
		case opLongBinGet:
			d.recall(int(le.Uint32(d.take(4))))
		case opMemoize:
			d.remember(d.memo.next)
		case opBinPut:
			d.remember(int(d.byte()))
		case opLongBinPut:
			d.remember(int(le.Uint32(d.take(4))))

		case opNone:
			d.push(Value(None))
		case opNewFalse:
			d.push(Ref(Bool, 0))
		case opNewTrue:
			d.push(Ref(Bool, 1))
		case opBinInt1:
			d.push(small(int64(d.byte())))
		case opBinInt2:
			d.push(small(int64(le.Uint16(d.take(2)))))
		case opBinInt:
			d.push(small(int64(int32(le.Uint32(d.take(4))))))
		case opLong1:
			d.push(d.long(d.counted(1)))
		case opLong4:
			d.push(d.long(d.counted(4)))
		case opBinFloat:
			d.push(d.box(Float, binary.BigEndian.Uint64(d.take(8))))
		case opShortBinUnicode, opShortBinString:
			d.push(d.intern(d.counted(1)))
		case opBinUnicode, opBinString:
			d.push(d.intern(d.counted(4)))
		case opBinUnicode8:
			d.push(d.intern(d.counted(8)))
		case opShortBinBytes:
			d.skipBytes(1)
		case opBinBytes:
			d.skipBytes(4)
		case opBinBytes8, opByteArray8:
			d.skipBytes(8)

		case opEmptyDict:
			d.begin(true)
		case opEmptyList, opEmptyTuple, opEmptySet:
			d.begin(false)
		case opMark:
			if len(d.marks) > MaxDepth {
				failDeep()
			}
			d.marks = append(d.marks, d.floor)
			d.floor = len(d.stack)
		case opAppend:
			d.extend(len(d.stack)-1, false)
		case opSetItem:
			d.extend(len(d.stack)-2, true)
		case opAppends, opAddItems, opSetItems:
			d.extend(d.popMark(), op == opSetItems)
		case opTuple1, opTuple2, opTuple3:
			d.collect(len(d.stack)-int(op-opTuple1)-1, false)
		case opTuple, opList, opFrozenSet, opDict:
			d.collect(d.popMark(), op == opDict)
		case opDup:
			d.push(d.finishAt(d.top()))
		case opPop:
			d.popFrom(len(d.stack)-1, false)
		case opPopMark:
			d.popFrom(d.popMark(), false)

		case opProto:
			if protocol := d.byte(); protocol < 2 || protocol > 5 {
				fail("the pickle has protocol %d, and only 2 to 5 can be read", protocol)
			}
		case opFrame:
			d.take(8)
		case opReadOnlyBuffer:
		case opStop:
			return
		default:
			d.refuse(op)
		}
	}
}

// refuse explains an opcode that is not for plain data.
func (d *Decoder) refuse(op byte) {
	const reason = "only plain data is read, because anything more can run code"
	switch op {
	case opGlobal, opInst:
		fail("the pickle imports %.120q: %s", d.line()+"."+d.line(), reason)
	case opStackGlobal:
		if name, _ := d.popFrom(len(d.stack)-2, false); name[0].Kind() == String && name[1].Kind() == String {
			fail("the pickle imports %.120q: %s", d.Text(name[0])+"."+d.Text(name[1]), reason)
		}
		fallthrough
	case opReduce, opBuild, opObj, opNewObj, opNewObjEx, opExt1, opExt2, opExt4, opPersID, opBinPersID:
		fail("the pickle imports or calls something at byte %d: %s", d.offset()-1, reason)
	case opNextBuffer:
		fail("the pickle refers to a buffer that was saved apart from it")
	}
	fail("the pickle is corrupt: 0x%02x at byte %d is no instruction of protocols 2 to 5", op, d.offset()-1)
}

func (d *Decoder) corrupt(why string) { fail("the pickle is corrupt: at byte %d %s", d.offset(), why) }

// line reads the start of a line of text.
func (d *Decoder) line() string {
	var text []byte
	for b := d.byte(); b != '\n' && len(text) < 200; b = d.byte() {
		text = append(text, b)
	}
	return string(text)
}

// counted reads a length of width bytes, and then that many bytes.
func (d *Decoder) counted(width int) []byte {
	var n uint64
	for i, b := range d.take(width) {
		n |= uint64(b) << (8 * i)
	}
	return d.takeCounted(n)
}

func (d *Decoder) skipBytes(width int) {
	d.counted(width)
	d.push(Value(Opaque))
}

func (d *Decoder) push(v Value) {
	if len(d.stack) == cap(d.stack) {
		d.growStack()
	}
	d.stack = append(d.stack, v)
}

func (d *Decoder) growStack() {
	if len(d.stack) > MaxItems {
		failLong()
	}
	d.stack = Grow(d.stack, 1024)
}

// top returns the position of the stack's last value.
func (d *Decoder) top() int {
	if len(d.stack) == d.floor {
		d.corrupt("an instruction lacks its operands")
	}
	return len(d.stack) - 1
}

// popMark removes the last mark, and returns the position of the first value after it.
func (d *Decoder) popMark() int {
	if len(d.marks) == 0 {
		d.corrupt("a group ends that never began")
	}
	position := d.floor
	d.marks, d.floor = d.marks[:len(d.marks)-1], d.marks[len(d.marks)-1]
	return position
}
