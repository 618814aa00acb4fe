package main

// The widest tile has 24 sums. That leaves a register for each of its rows of a, and two for b.
const (
	tileRows    = 6 // simd.TileRows
	tileVectors = 4

	firstLeft  vec = 24
	firstRight vec = 30

	leastStripRows = tileRows / 2
)

func left(row int) vec     { return firstLeft + vec(row) }
func right(vector int) vec { return firstRight + vec(vector%2) }

// tile emits the loops that add terms to a block of sums, which it keeps in registers. Each result has one fused
// multiply-add for each term, in order, so all of them give the same bits.
type tile struct {
	*precision
	rows, vectors int

	a     []gpr // where each row starts
	along gpr   // the bytes from there to the next term

	read    func(to vec, vector int) // from b's next row
	nextRow func()
}

func (t *tile) sum(row, vector int) vec { return vec(row*t.vectors + vector) }

func (t *tile) eachSum(do func(sum vec)) {
	for i := range t.rows * t.vectors {
		do(vec(i))
	}
}

// eachPlace pairs the sums with their rows in a matrix.
func (t *tile) eachPlace(first, stride gpr, do func(sum vec, row gpr, vector int)) {
	eachRow(first, stride, t.rows, func(row int, start gpr) {
		for vector := range t.vectors {
			do(t.sum(row, vector), start, vector)
		}
	})
}

// term adds one row of b, times an element for each row of a. It reads each vector while it uses the one before.
func (t *tile) term(factor func(row int) lane) {
	t.read(right(0), 0)
	for vector := range t.vectors {
		if vector+1 < t.vectors {
			t.read(right(vector+1), vector+1)
		}
		for row := range t.rows {
			t.fmlaLane(t.sum(row, vector), right(vector), factor(row))
		}
	}
	t.nextRow()
}

// across is for an a whose rows are contiguous. It loads a vector of terms at a time, and leaves the rest in k.
func (t *tile) across(k gpr) {
	countDown(k, t.lanes(), func() {
		for row, start := range t.a {
			load(left(row), start.plus(t.along))
		}
		advance(t.along, vectorBytes)
		for index := range t.lanes() {
			t.term(func(row int) lane { return lane{left(row), index} })
		}
	})
}

// down is for an a whose columns are contiguous. It loads vectors of rows.
func (t *tile) down(k, aCol gpr) {
	column, bytes := sumOf(t.a[0], t.along), t.rows*t.size()
	countDown(k, 1, func() {
		for offset := 0; offset < bytes; offset += vectorBytes {
			loadFirst(left(offset/vectorBytes), column.at(offset), min(bytes-offset, vectorBytes))
		}
		advanceBy(column, aCol)
		t.term(func(row int) lane { return lane{left(row / t.lanes()), row % t.lanes()} })
	})
}

// singly is for any a. It loads one element at a time.
func (t *tile) singly(k, aCol gpr) {
	countDown(k, 1, func() {
		for row, start := range t.a {
			loadFirst(left(row), start.plus(t.along), t.size())
		}
		advanceBy(t.along, aCol)
		t.term(func(row int) lane { return lane{left(row), 0} })
	})
}

// multiply sets the sums to a*b, and uses k up. Only the tiles that large products use have a loop for each layout of a.
func (t *tile) multiply(a, k, aRow, aCol gpr) {
	scope(func() {
		t.a, t.along = rowsFrom(a, aRow, t.rows), integer(0)
		t.eachSum(zero)
		if t.rows >= leastStripRows && t.vectors == tileVectors {
			ifEqual(aCol, t.size(), func() { t.across(k) })
			ifEqual(aRow, t.size(), func() { t.down(k, aCol) })
		}
		t.singly(k, aCol)
	})
}
