package kernels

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
