package kernels

import "github.com/accel/accel/kernel"

// The kernels of this file multiply a matrix by a few vectors, in batches. Of each pair of arrays one is empty, and each run of
// terms is summed apart, as in [TiledMatMul]. A result is at line*cLine + vector*cVector within its batch and run. The groups
// for one part of the matrix are neighbours, so that all but the first find it in the cache.

const (
	// MatVecItems is the size of a group.
	MatVecItems = 64

	// MatVecLines is the lines that a group of [MatVec] takes. One of [VecMat] takes a quad for each item.
	MatVecLines = Quad
)

// stripe is some lines of a matrix and the vector that a group multiplies, and the terms that it adds up.
type stripe struct {
	batch, vector, top int
	begin, end         int
	origin             int // of the results of its batch and run
}

func stripeOf(group, batches, lines, vectors, k, run, each int) stripe {
	stripes := Runs(lines, each)
	result := group / (vectors * stripes)
	begin := result / batches * run
	return stripe{result % batches, group % vectors, group / vectors % stripes * each, begin, min(begin+run, k), result * lines * vectors}
}

// MatVec is for a matrix and vectors whose terms are contiguous. The items of a group share the terms of each line.
//
//accel:group size=64 wide=W
func MatVec[T kernel.StoredFloat, W kernel.Float](g kernel.Group, c []T, cWide []W, a []T, aWide []W, x []T, xWide []W,
	batches, lines, vectors, k, run, aBatch, aLine, xBatch, xVector, cLine, cVector int,
) {
	var shares [MatVecLines * MatVecItems]W
	s := stripeOf(g.Index, batches, lines, vectors, k, run, MatVecLines)
	for item := range g.Size {
		var sums [MatVecLines]W
		for term := s.begin + item*Quad; term < s.end; term += MatVecItems * Quad {
			var factors [Quad]W
			var elements [MatVecLines][Quad]W
			floats[T, W]{x, xWide}.load(&factors, s.batch*xBatch+s.vector*xVector+term, s.end-term)
			floats[T, W]{a, aWide}.loadRows(&elements, s.batch*aBatch+s.top*aLine+term, aLine, lines-s.top, s.end-term)
			for i := range MatVecLines {
				for j := range Quad {
					sums[i] = kernel.FMA(elements[i][j], factors[j], sums[i])
				}
			}
		}
		for i := range MatVecLines {
			shares[i*MatVecItems+item] = sums[i]
		}
	}
	storeTotals(g, s, floats[T, W]{c, cWide}, shares[:], lines, cLine, cVector)
}

// storeTotals adds up the items' shares of each of a stripe's lines.
func storeTotals[T kernel.StoredFloat, W kernel.Float](g kernel.Group, s stripe, c floats[T, W], shares []W, lines, cLine, cVector int) {
	var totals [MatVecLines]W
	for i := range MatVecLines {
		totals[i] = kernel.GroupSum(g, shares[i*g.Size:])
	}
	for item := range g.Size {
		for i := range MatVecLines {
			if item == i && s.top+i < lines {
				c.set(s.origin+(s.top+i)*cLine+s.vector*cVector, totals[i])
			}
		}
	}
}

// VecMat is for a matrix whose lines are contiguous, and vectors with any strides. Each item takes four lines.
//
//accel:group size=64 wide=W
func VecMat[T kernel.StoredFloat, W kernel.Float](g kernel.Group, c []T, cWide []W, a []T, aWide []W, x []T, xWide []W,
	batches, lines, vectors, k, run, aBatch, aTerm, xBatch, xVector, xTerm, cLine, cVector int,
) {
	s := stripeOf(g.Index, batches, lines, vectors, k, run, MatVecItems*Quad)
	for item := range g.Size {
		line := s.top + item*Quad
		if line >= lines {
			continue
		}
		var sums [Quad]W
		for term := s.begin; term < s.end; term += Quad {
			var elements [Quad][Quad]W
			floats[T, W]{a, aWide}.loadRows(&elements, s.batch*aBatch+term*aTerm+line, aTerm, s.end-term, lines-line)
			for i := range Quad {
				if term+i < s.end {
					factor := floats[T, W]{x, xWide}.at(s.batch*xBatch + s.vector*xVector + (term+i)*xTerm)
					for j := range Quad {
						sums[j] = kernel.FMA(elements[i][j], factor, sums[j])
					}
				}
			}
		}
		for j := range Quad {
			if line+j < lines {
				floats[T, W]{c, cWide}.set(s.origin+(line+j)*cLine+s.vector*cVector, sums[j])
			}
		}
	}
}
