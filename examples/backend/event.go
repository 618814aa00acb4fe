package backend

import (
	"context"
	"time"

	"github.com/accel/accel/driver"
)

// event is reached as soon as it is recorded, since no work is ever pending.
type event struct{ recorded time.Time }

func (*event) Query() (bool, error) { return true, nil }

func (*event) Wait(context.Context) error { return nil }

func (e *event) Since(start driver.Event) (time.Duration, error) {
	return e.recorded.Sub(start.(*event).recorded), nil
}

func (*event) Close() error { return nil }
