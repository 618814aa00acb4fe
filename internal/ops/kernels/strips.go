package kernels

import "github.com/accel/accel/kernel"

// The products of this file suit a processor behind a driver, whose compiler makes the lanes of a vector out of neighbouring
// items. A group is one vector. Its items take neighbouring elements, and all else that they load is the same for each.

const (
	// StripItems is the size of a group.
	StripItems = 16

	// StripRows is how many rows of results a group of [StripMatMul] keeps in registers.
	StripRows = 8

	// StripColumns is how many columns it keeps.
	StripColumns = stripVectors * StripItems

	stripVectors = 2

	// StripTerms is the terms in each of its phases. PoCL makes vectors only of a phase that has no loop.
	StripTerms = 8
)

// PackStrips copies an operand into strips of some lines. Its result is [batches, strips, terms, width], where the width is that
// of a strip, and has zeros beyond the last line and from term k on. One of x and xWide is empty.
//
//accel:elementwise wide=W uniform=lines,k,strips,xBatch,xLine,xTerm
func PackStrips[T kernel.StoredFloat, W kernel.Float](i kernel.Index3, x []T, xWide []W, lines, k, strips, xBatch, xLine, xTerm int) W {
	line := i.Z%strips*i.Width + i.X
	if line >= lines || i.Y >= k {
		return 0
	}
	return floats[T, W]{x, xWide}.at(i.Z/strips*xBatch + line*xLine + i.Y*xTerm)
}

// StripMatMul multiplies batches of operands that [PackStrips] has made, whose batches are so many elements apart, into the
// contiguous c. Their k terms are a multiple of [StripTerms].
//
//accel:group size=16 wide=W
func StripMatMul[T kernel.StoredFloat, W kernel.Float](g kernel.Group, c []T, a, b []W, m, n, k, aBatch, bBatch int) {
	var sums [StripItems][StripRows][stripVectors]W
	down, across := Runs(m, StripRows), Runs(n, StripColumns)
	batch, row, column := g.Index/(down*across), g.Index%down, g.Index/down%across // a strip of b stays in the cache
	left, right := batch*aBatch+row*k*StripRows, batch*bBatch+column*k*StripColumns
	for start := 0; start < k; start += StripTerms {
		for item := range g.Size {
			var factors [StripTerms][stripVectors]W
			for term := range StripTerms {
				for j := range stripVectors {
					factors[term][j] = b[right+(start+term)*StripColumns+j*StripItems+item]
					for i := range StripRows {
						sums[item][i][j] = kernel.FMA(a[left+(start+term)*StripRows+i], factors[term][j], sums[item][i][j])
					}
				}
			}
		}
	}
	for item := range g.Size {
		for i := range StripRows {
			for j := range stripVectors {
				if y, x := row*StripRows+i, column*StripColumns+j*StripItems+item; y < m && x < n {
					c[(batch*m+y)*n+x] = kernel.Convert[T](sums[item][i][j])
				}
			}
		}
	}
}

// StripMatVec is [MatVec] for such a processor.
//
//accel:group size=16 wide=W
func StripMatVec[T kernel.StoredFloat, W kernel.Float](g kernel.Group, c []T, cWide []W, a []T, aWide []W, x []T, xWide []W,
	batches, lines, vectors, k, run, aBatch, aLine, xBatch, xVector, cLine, cVector int,
) {
	var shares [MatVecLines * StripItems]W
	s := stripeOf(g.Index, batches, lines, vectors, k, run, MatVecLines)
	matrix, vector := floats[T, W]{a, aWide}, floats[T, W]{x, xWide}
	origin, first := s.batch*aBatch+s.top*aLine+s.begin, s.batch*xBatch+s.vector*xVector+s.begin
	count := min(run, k-s.begin)
	for item := range g.Size {
		var sums [MatVecLines]W
		whole := count / StripItems * StripItems
		for start := 0; start < whole; start += StripItems {
			addTerm(&sums, matrix, origin+start+item, aLine, lines-s.top, vector.at(first+start+item))
		}
		if term := whole + item; term < count {
			addTerm(&sums, matrix, origin+term, aLine, lines-s.top, vector.at(first+term))
		}
		for i, sum := range sums {
			shares[i*StripItems+item] = sum
		}
	}
	storeTotals(g, s, floats[T, W]{c, cWide}, shares[:], lines, cLine, cVector)
}

// addTerm takes one of each line, of which those beyond the last repeat it.
func addTerm[T kernel.StoredFloat, W kernel.Float](sums *[MatVecLines]W, matrix floats[T, W], at, stride, lines int, factor W) {
	for i := range sums {
		sums[i] = kernel.FMA(matrix.at(at+min(i, lines-1)*stride), factor, sums[i])
	}
}

// StripLines is the lines that a group of [StripVecMat] takes.
const StripLines = 16 * StripItems

// StripVecMat is [VecMat] for such a processor.
//
//accel:group size=16 wide=W
func StripVecMat[T kernel.StoredFloat, W kernel.Float](g kernel.Group, c []T, cWide []W, a []T, aWide []W, x []T, xWide []W,
	batches, lines, vectors, k, run, aBatch, aTerm, xBatch, xVector, xTerm, cLine, cVector int,
) {
	const together = 8 // terms, whose rows stay in the cache while the items take turns
	var sums [StripItems][StripLines / StripItems]W
	s := stripeOf(g.Index, batches, lines, vectors, k, run, StripLines)
	matrix, vector := floats[T, W]{a, aWide}, floats[T, W]{x, xWide}
	count := min(StripLines, lines-s.top)
	for start := s.begin; start < s.end; start += together {
		for item := range g.Size {
			for term := start; term < min(start+together, s.end); term++ {
				factor, origin := vector.at(s.batch*xBatch+s.vector*xVector+term*xTerm), s.batch*aBatch+term*aTerm+s.top
				if len(aWide) > 0 {
					addMultiple(&sums[item], matrix.wide, origin, item, count, factor)
				} else {
					addMultiple(&sums[item], matrix.narrow, origin, item, count, factor)
				}
			}
		}
	}
	for item := range g.Size {
		for j := range StripLines / StripItems {
			if line := j*StripItems + item; line < count {
				floats[T, W]{c, cWide}.set(s.origin+(s.top+line)*cLine+s.vector*cVector, sums[item][j])
			}
		}
	}
}

// addMultiple takes an item's share of the count elements of x from an origin.
func addMultiple[T kernel.StoredFloat, W kernel.Float](sums *[StripLines / StripItems]W, x []T, origin, item, count int, factor W) {
	if count == StripLines { // which spares every load its mask
		for j := range sums {
			sums[j] = kernel.FMA(kernel.Convert[W](x[origin+j*StripItems+item]), factor, sums[j])
		}
		return
	}
	for j := range sums {
		if line := j*StripItems + item; line < count {
			sums[j] = kernel.FMA(kernel.Convert[W](x[origin+line]), factor, sums[j])
		}
	}
}
