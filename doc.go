// Package accel runs work on whichever accelerator a machine has.
//
// Open a [Device], and queue copies and kernels on one of its streams. Work on a
// [Stream] runs in order while the program goes on. Streams run side by side, and
// cannot race: when two touch the same bytes of a [Buffer], accel makes the later
// one wait. Package tensor adds typed arrays and their operations.
//
// This package links only the cpu backend. Others are imported for their side
// effect, as database/sql drivers are; backend/all has every one.
//
// Any goroutine may make any call, and nothing depends on its thread. A call
// waits for a device only if it takes a context, with one exception: a launch,
// copy or allocation waits when the stream has too much in flight or the device
// is full, and [Stream.WithContext] makes that cancellable.
package accel
