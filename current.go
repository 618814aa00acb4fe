package accel

import "context"

// scope is what a context carries: one switch of device, or of stream and device.
type scope struct {
	outer  *scope
	device *Device
	stream *Stream
}

type scopeKey struct{}

func scopeOf(ctx context.Context) *scope {
	if ctx == nil {
		return nil
	}
	s, _ := ctx.Value(scopeKey{}).(*scope)
	return s
}

// WithDevice returns a context in which d is current. With nil it returns ctx.
func WithDevice(ctx context.Context, d *Device) context.Context {
	if d.Accelerator() == nil {
		return ctx
	}
	return context.WithValue(orBackground(ctx), scopeKey{}, &scope{outer: scopeOf(ctx), device: d})
}

// WithStream returns a context in which s and its device are current. Other devices
// keep their current streams. With nil it returns ctx.
func WithStream(ctx context.Context, s *Stream) context.Context {
	if s.Device() == nil {
		return ctx
	}
	return context.WithValue(orBackground(ctx), scopeKey{}, &scope{outer: scopeOf(ctx), device: s.Device(), stream: s})
}

// CurrentDevice returns the device that the context names, or else the process's,
// which it opens if need be.
func CurrentDevice(ctx context.Context) (*Device, error) {
	if s := scopeOf(ctx); s != nil {
		return s.device, nil
	}
	return OpenDevice("")
}

// CurrentDevice returns the device of a that the context named last, or else a's [Current] one.
func (a *Accelerator) CurrentDevice(ctx context.Context) (*Device, error) {
	for s := scopeOf(ctx); s != nil; s = s.outer {
		if s.device.accelerator == a {
			return s.device, nil
		}
	}
	return a.Device(Current)
}

// CurrentStream returns the current stream of the current device.
func CurrentStream(ctx context.Context) (*Stream, error) {
	d, err := CurrentDevice(ctx)
	return d.CurrentStream(ctx), err
}

// CurrentStream returns the stream that the context names for d, or else the one
// that [SetStream] chose while it stays open, or else the default stream.
func (d *Device) CurrentStream(ctx context.Context) *Stream {
	if d == nil {
		return nil
	}
	for s := scopeOf(ctx); s != nil; s = s.outer {
		if s.device == d && s.stream != nil {
			return s.stream
		}
	}
	if s := d.chosenStream.Load(); s != nil && !s.state.closed.Load() {
		return s
	}
	return d.defaultStream
}

// SetDevice makes d the process's current device, and its accelerator the default.
// With nil it does nothing.
func SetDevice(d *Device) {
	if d.Accelerator() != nil {
		d.accelerator.current.Store(int64(d.index))
		SetAccelerator(d.accelerator)
	}
}

// SetStream makes s and its device the process's current ones. With nil it does
// nothing.
func SetStream(s *Stream) {
	if d := s.Device(); d != nil {
		d.chosenStream.Store(s)
		SetDevice(d)
	}
}
