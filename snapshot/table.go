package snapshot

import "github.com/accel/accel/internal/memtools/pickle"

// table holds records in pages, so that growing it moves nothing.
type table[T any] struct {
	pages []*[tablePage]T
	count int
}

const tablePage = 1 << 7

func (t *table[T]) add(kind pickle.Kind, record T) pickle.Value {
	if t.count%tablePage == 0 {
		t.pages = append(t.pages, new([tablePage]T))
	}
	t.pages[t.count/tablePage][t.count%tablePage] = record
	t.count++
	return pickle.Ref(kind, t.count-1)
}

func (t *table[T]) at(v pickle.Value) *T { return &t.pages[v.Index()/tablePage][v.Index()%tablePage] }

// set is a table in which the records that have one key are one entry.
type set[K comparable, T any] struct {
	table[T]
	known map[K]pickle.Value
}

func (s *set[K, T]) intern(kind pickle.Kind, identity K, record T) pickle.Value {
	v, seen := s.known[identity]
	if !seen {
		if s.known == nil {
			s.known = map[K]pickle.Value{}
		}
		v = s.add(kind, record)
		s.known[identity] = v
	}
	return v
}
