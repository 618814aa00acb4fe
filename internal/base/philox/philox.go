// Package philox is the counter-based generator Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). Kernels call it.
package philox

const (
	rounds = 10
	mul0   = 0xD2511F53
	mul1   = 0xCD9E8D57
	bump0  = 0x9E3779B9
	bump1  = 0xBB67AE85
)

// Block returns the four words for a key and the halves of a 128-bit counter.
func Block(key, low, high uint64) (c0, c1, c2, c3 uint32) {
	c0, c1, c2, c3 = uint32(low), uint32(low>>32), uint32(high), uint32(high>>32)
	k0, k1 := uint32(key), uint32(key>>32)
	for range rounds {
		p, q := mul0*uint64(c0), mul1*uint64(c2)
		c0, c1, c2, c3 = uint32(q>>32)^c1^k0, uint32(q), uint32(p>>32)^c3^k1, uint32(p)
		k0, k1 = k0+bump0, k1+bump1
	}
	return c0, c1, c2, c3
}
