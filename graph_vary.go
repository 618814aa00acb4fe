package accel

import "fmt"

// update sets some of a replay's values.
type update struct {
	first, count int
	set          func(values []Arg) error
}

// Vary fills values with arguments that may differ each time that a graph is replayed, such as a learning rate.
//
// On a capturing stream they are stand-ins, for the launches of that capture. Each replay first calls set, on
// its own goroutine and in the order of the calls of Vary, to give each of them a [Value]; an error from it fails
// the replay with nothing queued. On any other stream Vary just calls set, so one function serves both.
func (s *Stream) Vary(values []Arg, set func(values []Arg) error) error {
	return s.do("Stream.Vary", func() error {
		switch {
		case set == nil:
			return errNil("function")
		case s.capturing == nil:
			return set(values)
		}
		c := s.capturing.capture
		return c.change(func() error {
			for i := range values {
				values[i] = Arg{kind: varyingArg, bits: int64(c.id)<<32 | int64(c.values+i)}
			}
			c.updates = append(c.updates, update{c.values, len(values), set})
			c.values += len(values)
			return nil
		})
	})
}

// varyingIndex returns which of a replay's values a stand-in is.
func (c *capture) varyingIndex(arg *Arg) (int, error) {
	if c == nil || uint32(arg.bits>>32) != c.id {
		return 0, invalid("it is from Stream.Vary, and belongs to that capture")
	}
	return int(uint32(arg.bits)), nil
}

// update finds the bits of every varying argument.
func (r *replay) update() error {
	clear(r.values)
	for _, u := range r.updates {
		if err := u.set(r.values[u.first:][:u.count:u.count]); err != nil {
			return err
		}
	}
	r.bits = r.bits[:0]
	for i := 0; i < len(r.nodes) && len(r.values) > 0; i++ {
		n := &r.nodes[i]
		for _, v := range n.Varying {
			value := &r.values[v.Index]
			if !value.isValue() || value.kind == varyingArg || value.kind == randomArg {
				return invalid("the function given to Vary left an argument of %s without a Value", n.Name)
			}
			bits, err := value.valueBits(n.Kernel.Params()[v.Arg].DType)
			if err != nil {
				return fmt.Errorf("an argument of %s: %w", n.Name, err)
			}
			r.bits = append(r.bits, bits)
		}
	}
	return nil
}
