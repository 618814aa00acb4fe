package pickle

const memoPage = 1 << 12

// memo holds the objects that a pickle may refer to again. Picklers number them in order, so
// they lie in pages that are never copied; a stray high number goes in a map.
type memo struct {
	pages  []*[memoPage]Value
	next   int // one past the highest number in pages
	sparse map[int]Value
}

func (m *memo) get(number int) Value {
	if number < m.next {
		if v := m.pages[number/memoPage][number%memoPage]; v != 0 {
			return v
		}
	}
	return m.sparse[number]
}

func (m *memo) put(number int, v Value) {
	const allowedGap = 4
	if number > m.next+allowedGap {
		if m.sparse == nil {
			m.sparse = map[int]Value{}
		}
		m.sparse[number] = v
		return
	}
	if number/memoPage == len(m.pages) {
		if number >= maxMemo {
			fail("the pickle has more objects than the limit of %d", maxMemo)
		}
		m.pages = append(m.pages, new([memoPage]Value))
	}
	m.pages[number/memoPage][number%memoPage] = v
	m.next = max(m.next, number+1)
}
