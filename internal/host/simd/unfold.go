package simd

// Unfold fills rows of a convolution's panel, which has up to 64 columns, with what one tap meets. It writes the columns
// of the pieces: from src where valid has their bit, and with zero elsewhere. It reads nothing for the latter. The offset
// is added to every piece's, and the strides are in bytes.
type Unfold func(dst, src *byte, pieces []Piece, valid uint64, offset, dstRow, srcRow, rows int)

// Piece is some columns within one vector of a panel, which come from elements that are evenly spaced. It is an
// alias because the generated declarations have to spell it out.
type Piece = struct {
	Columns uint64 // a bit for each of the panel's
	First   int    // the vector's first column
	Offset  int    // of the element that this would come from
}

// UnfoldBytes is the size of a piece's vector.
const UnfoldBytes = 64

// Unfolds are by the size of an element, and then by how far apart those of a piece are.
type Unfolds [9][3]Unfold
