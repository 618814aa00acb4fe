package snapshot

import "slices"

// formatVersion is the version of what accel adds to PyTorch's format, under the key "accel".
// It rises only for a change that an older reader would misread; new keys are not one.
const formatVersion = 1

// maxDevices bounds a device's index, since a file has a trace for each index up to the highest.
const maxDevices = 1 << 16

// A key is a dictionary key that the reader knows. There are at most 64.
type key uint8

const (
	keyAction key = iota
	keyAddr
	keySize
	keyStream
	keyFrames
	keyTime
	keyDeviceFree
	keyPoolID
	keyCompileContext
	keyUserMetadata
	keyCategory
	keyName
	keyFilename
	keyLine
	keyAddress
	keyRequestedSize
	keyState
	keyHistory
	keyRealSize
	keyDevice
	keyTotalSize
	keyAllocatedSize
	keySegmentType
	keySegmentPoolID
	keyIsExpandable
	keyBlocks
	keyStage
	keySegments
	keyDeviceTraces
	keySettings
	keyAnnotations
	keyMaxSplitSize
	keyGarbageCollection
	keyExpandableSegments
	keyDivisions
	keyAccel
	keyFormatVersion
	keyBackend
	keyPolicy
	keyDevices
	keyTotalBytes
	keyLimitBytes
	keyDroppedEvents
	keyHostSegments
	keyHostTraces
	keyCount
)

var keyNames = [keyCount]string{
	keyAction: "action", keyAddr: "addr", keySize: "size", keyStream: "stream", keyFrames: "frames",
	keyTime: "time_us", keyDeviceFree: "device_free", keyPoolID: "pool_id",
	keyCompileContext: "compile_context", keyUserMetadata: "user_metadata", keyCategory: "category",
	keyName: "name", keyFilename: "filename", keyLine: "line",
	keyAddress: "address", keyRequestedSize: "requested_size", keyState: "state",
	keyHistory: "history", keyRealSize: "real_size",
	keyDevice: "device", keyTotalSize: "total_size", keyAllocatedSize: "allocated_size",
	keySegmentType: "segment_type", keySegmentPoolID: "segment_pool_id", keyIsExpandable: "is_expandable",
	keyBlocks: "blocks", keyStage: "stage",
	keySegments: "segments", keyDeviceTraces: "device_traces", keySettings: "allocator_settings",
	keyAnnotations:  "external_annotations",
	keyMaxSplitSize: "max_split_size", keyGarbageCollection: "garbage_collection_threshold",
	keyExpandableSegments: "expandable_segments", keyDivisions: "roundup_power2_divisions",
	keyAccel: "accel", keyFormatVersion: "format_version", keyBackend: "backend", keyPolicy: "policy",
	keyDevices: "devices", keyTotalBytes: "total_bytes", keyLimitBytes: "limit_bytes",
	keyDroppedEvents: "dropped_events", keyHostSegments: "host_segments", keyHostTraces: "host_traces",
}

// words are the strings that the reader tells by number: the keys, and then the actions.
var words = slices.Concat(keyNames[:], actionNames[Alloc:])
