package kernels

// These give kernels that do nearly the same job one list of arguments, so that one tuned path serves both.

// WithLengths returns the arguments of [Attention] as those of [CachedAttention].
func WithLengths[Arg any](a *AttentionArgs[Arg], lengths Arg) CachedAttentionArgs[Arg] {
	return CachedAttentionArgs[Arg]{
		Out: a.Out, Q: a.Q, K: a.K, V: a.V, Keep: a.Keep, Bias: a.Bias, Lengths: lengths,
		Heads: a.Heads, Share: a.Share, Queries: a.Queries, Keys: a.Keys, Depth: a.Depth, Width: a.Width,
		Reach: a.Reach, Scale: a.Scale, OutHead: a.OutHead, OutRow: a.OutRow,
		QBatch: a.QBatch, QHead: a.QHead, QRow: a.QRow, KBatch: a.KBatch, KHead: a.KHead, KRow: a.KRow,
		VBatch: a.VBatch, VHead: a.VHead, VRow: a.VRow, MaskBatch: a.MaskBatch, MaskHead: a.MaskHead, MaskRow: a.MaskRow,
	}
}

// AsMatMul returns the arguments of [MixedMatMul] as those of [MatMul], with the one of each pair that is not empty.
func (a MixedMatMulArgs[Arg]) AsMatMul(isEmpty func(Arg) bool) MatMulArgs[Arg] {
	if isEmpty(a.A) {
		a.A = a.AWide
	}
	if isEmpty(a.B) {
		a.B = a.BWide
	}
	return MatMulArgs[Arg]{
		C: a.C, A: a.A, B: a.B, M: a.M, N: a.N, K: a.K,
		ABatch: a.ABatch, ARow: a.ARow, ACol: a.ACol, BBatch: a.BBatch, BRow: a.BRow, BCol: a.BCol,
	}
}
