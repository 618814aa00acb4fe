package kernels

import "github.com/accel/accel/kernel"

// SortTile is the elements that a group of [SortTiles] sorts in shared memory.
const SortTile = 1024

// KeptWidth returns the length of a row once only so many of each run are kept.
func KeptWidth(width, run, keep int) int { return width/run*keep + min(width%run, keep) }

// SortTiles sorts each run of the rows of x in the order of [Precedes], and keeps the first of each with their places in the
// row, or with the origins that are there unless those are empty. The run is a power of two up to [SortTile], and a group takes
// as many runs as fill that.
//
//accel:group size=256
func SortTiles[T ordered](g kernel.Group, values []T, indices []int64, x []T, origins []int64, rows, width, run, keep int, descending bool) {
	var keys [SortTile]T
	var places [SortTile]int32 // within the run; one that is beyond the row's end is negative
	for item := range g.Size {
		for slot := item; slot < SortTile; slot += TileItems {
			s, place := spanOf(g.Index*(SortTile/run)+slot/run, width, run), slot%run
			keys[slot], places[slot] = 0, -1
			if s.row < rows && place < s.count {
				keys[slot], places[slot] = x[s.row*width+s.start+place], int32(place)
			}
		}
	}

	// A bitonic network. Each merge first compares the elements of two sorted halves from the outside in.
	for merged := int32(2); merged <= int32(run); merged *= 2 {
		for distance := merged >> 1; distance > 0; distance >>= 1 {
			for item := range g.Size {
				for pair := int32(item); pair < SortTile/2; pair += TileItems {
					low := (2*pair - pair&(distance-1)) & (SortTile - 1)
					high := (low ^ kernel.Select(2*distance == merged, merged-1, distance)) & (SortTile - 1)
					a, i, b, j := keys[low], places[low], keys[high], places[high]
					if j >= 0 && (i < 0 || Precedes(descending, b, int(j), a, int(i))) {
						keys[low], places[low], keys[high], places[high] = b, j, a, i
					}
				}
			}
		}
	}

	for item := range g.Size {
		for slot := item; slot < SortTile; slot += TileItems {
			s, rank := spanOf(g.Index*(SortTile/run)+slot/run, width, run), slot%run
			kept := KeptWidth(width, run, keep)
			to := s.start/run*keep + rank
			if s.row >= rows || rank >= keep || to >= kept {
				continue
			}
			place := s.start + within(int(places[slot]), s.count)
			values[s.row*kept+to], indices[s.row*kept+to] = keys[slot], int64(place)
			if len(origins) > 0 {
				indices[s.row*kept+to] = origins[s.row*width+place]
			}
		}
	}
}
