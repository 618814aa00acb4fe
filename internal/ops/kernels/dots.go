package kernels

import "github.com/accel/accel/kernel"

// DotItems is the size of a group of [DotProducts].
const DotItems = 64

// DotGroups returns the groups to launch for that many sums, each shared by so many items.
func DotGroups(sums, lanes int) int {
	perGroup := DotItems / lanes
	return (sums + perGroup - 1) / perGroup
}

// DotProducts is [MatMul] one result at a time, for shapes that would leave most of its tile empty. Each sum is
// shared by lanes items, a power of two, which take neighbouring terms.
//
// One of c and partials is empty. With partials, seen as [ceil(k/run), results], each run of terms is summed
// apart. With c, run is k.
//
//accel:group size=64 wide=W
func DotProducts[T kernel.StoredFloat, W kernel.Float](g kernel.Group, c []T, partials []W, a, b []T,
	results, m, n, k, run, lanes, aBatch, aRow, aCol, bBatch, bRow, bCol int,
) {
	multiplyDots(g, c, partials, storedAs[T, W](a), storedAs[T, W](b), results, m, n, k, run, lanes, aBatch, aRow, aCol, bBatch, bRow, bCol)
}

func multiplyDots[T kernel.StoredFloat, W kernel.Float, F factors[W]](g kernel.Group, c []T, partials []W, a, b F,
	results, m, n, k, run, lanes, aBatch, aRow, aCol, bBatch, bRow, bCol int,
) {
	var shares [DotItems]W
	lanes = min(max(lanes, 1), DotItems) // as it is, but now the loop over the terms can be counted
	first, sums := g.Index*(DotItems/lanes), max(len(c), len(partials))
	for item := range g.Size {
		sum := first + item/lanes
		if sum >= sums {
			continue
		}
		result, begin := sum%results, sum/results*run
		batch, row, col := result/(m*n), result/n%m, result%n
		aAt, bAt := batch*aBatch+row*aRow, batch*bBatch+col*bCol
		var share W
		for term := begin + item%lanes; term < min(begin+run, k); term += lanes {
			share += a.at(aAt+term*aCol) * b.at(bAt+term*bRow)
		}
		shares[item] = share
	}
	for half := lanes / 2; half > 0; half /= 2 {
		for item := range g.Size {
			if item&(lanes-1) < half {
				shares[item] += shares[(item+half)&(DotItems-1)]
			}
		}
	}
	for item := range g.Size {
		sum := first + item
		if item >= DotItems/lanes || sum >= sums {
			continue
		}
		if len(c) > 0 {
			c[sum] = kernel.Convert[T](shares[item*lanes])
		} else {
			partials[sum] = shares[item*lanes]
		}
	}
}

// SumPartials adds up what [DotProducts] left in partials, in the order of the runs. It runs once for each result.
//
//accel:elementwise wide=W
func SumPartials[T kernel.StoredFloat, W kernel.Float](i kernel.Index, c []T, partials []W) {
	var sum W
	for at := int(i); at < len(partials); at += len(c) {
		sum += partials[at]
	}
	c[i] = kernel.Convert[T](sum)
}
