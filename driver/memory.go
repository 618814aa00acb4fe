package driver

// VirtualMemory is implemented by a [Device] that can set addresses aside and put memory
// behind them later. The allocator then grows ranges page by page, and wastes far less.
//
// Offsets and sizes are multiples of the page size, and no size is 0. Pages may be unmapped
// in other groups than they were mapped in, so a driver that unmaps only whole handles
// makes one for each page. Work may be running on other pages of the range during any call.
type VirtualMemory interface {
	// PageSize returns a power of two of at least 512, or 0 if this device or its driver
	// turns out to have no virtual memory. Its answer is kept.
	PageSize() int

	// Reserve returns size addresses with no memory behind them, which may be more than
	// the device has. A [Span] of them covers only mapped pages, and may cover many.
	// When they are not to be had the error matches [ErrOutOfMemory].
	Reserve(size int) (Memory, error)

	// Map puts memory with any contents behind pages that have none, for this device
	// and its peers. It maps all or none; when the memory is not to be had the error
	// matches [ErrOutOfMemory].
	Map(pages Span) error

	// Unmap gives back the memory behind pages that no queued work uses. It may block. After a failure
	// it is called again with the same pages, as [Device.Free] is.
	Unmap(pages Span) error

	// Unreserve gives back what Reserve returned, once none of it is mapped. It too is called again after a failure.
	Unreserve(Memory) error
}

// SegmentSizer is implemented by a [Device] whose vendor's PyTorch takes memory from the
// driver in other sizes than CUDA's does.
type SegmentSizer interface {
	// SegmentSizes is called once.
	SegmentSizes() SegmentSizes
}

// SegmentSizes says how much the pytorch policy takes from the driver for a block.
type SegmentSizes struct {
	// Tiers are in rising order. A block above the last gets a segment of its own size,
	// rounded up to 2 MiB.
	Tiers []SegmentTier

	// MaxNonSplitRounding is the default of that setting, in bytes.
	MaxNonSplitRounding int
}

// SegmentTier gives the blocks of up to MaxBlock bytes a segment of Segment bytes to share.
type SegmentTier struct{ MaxBlock, Segment int }

// MemoryReporter is implemented by a [Device] that has memory statistics of its own.
type MemoryReporter interface {
	// MemoryStats returns a new map, with keys such as "dram.peak_bytes". It does not block.
	MemoryStats() map[string]int64

	// ResetPeakMemoryStats sets each peak to its current level.
	ResetPeakMemoryStats()
}
