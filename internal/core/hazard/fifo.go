package hazard

// fifo is a queue in a ring that grows and never shrinks.
type fifo[T any] struct {
	items      []T // a power of two of them
	head, size int
}

func (f *fifo[T]) at(i int) *T { return &f.items[(f.head+i)&(len(f.items)-1)] }

// push returns a zeroed item at the back.
func (f *fifo[T]) push() *T {
	if f.size == len(f.items) {
		f.grow()
	}
	f.size++
	return f.at(f.size - 1)
}

func (f *fifo[T]) grow() {
	grown := make([]T, max(2*f.size, 8))
	for i := range f.size {
		grown[i] = *f.at(i)
	}
	f.items, f.head = grown, 0
}

func (f *fifo[T]) drop() {
	var zero T
	*f.at(0) = zero
	f.head = (f.head + 1) & (len(f.items) - 1)
	f.size--
}
