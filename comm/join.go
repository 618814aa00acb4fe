package comm

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/dist/fabric"
	"github.com/accel/accel/internal/dist/rankenv"
)

var errInProcess = errors.New("comm.InProcess uses no vendor's library; comm.JoinByID does, where the backend has one")

// Options are those of a new group. The zero value is the default.
type Options struct {
	// Device is this rank's. The default is what [OpenDevice] gives for "".
	Device *accel.Device

	// Timeout is how long a call waits for another rank before the group fails. The default is ACCEL_COMM_TIMEOUT,
	// such as "30s", or else 10 minutes.
	Timeout time.Duration
}

func (o Options) timeout() (timeout time.Duration, err error) {
	switch timeout = o.Timeout; {
	case timeout < 0:
		return 0, invalid("the timeout is %v", timeout)
	case timeout == 0:
		if timeout, err = rankenv.Timeout(os.Getenv); err != nil {
			return 0, invalid("%v", err)
		}
	}
	return min(timeout, 1<<61), nil // it can still be doubled
}

func (o Options) world() (_ *world, err error) {
	w := &world{device: o.Device}
	if w.timeout, err = o.timeout(); err == nil && w.device == nil {
		w.device, err = OpenDevice("")
	}
	return w, err
}

// Join returns the group of all the processes that a launcher started, or a group of one if none did. It waits for the
// others, and can be called once in a process that has any. See [Group.Leave].
//
// More than one process needs a transport. With an import of comm/mpi, ranks that an MPI launcher started meet over
// MPI. With comm/ccl, tensors go over the accelerator's own library if every rank has it, and such ranks can also meet
// without MPI, at the store that MASTER_ADDR and MASTER_PORT name, as under torchrun.
func Join(ctx context.Context, o Options) (*Group, error) {
	if ctx == nil {
		ctx = context.Background()
	}
	g, err := joinLaunched(ctx, o)
	return g, failure("Join", o.Device, err)
}

// NewID returns an id for one group over the device's own library, which needs an import of comm/ccl. One of the
// ranks makes it, and hands it to the others by any means. See [JoinByID].
func NewID(d *accel.Device) (id []byte, err error) {
	library, err := openLibrary(d)
	if err == nil {
		id, err = library.NewID()
	}
	return id, failure("NewID", d, err)
}

// JoinByID returns a group of that many ranks, with no launcher and no MPI. It waits until each has called it with the
// id and a rank of its own. They may be in one process or many.
func JoinByID(ctx context.Context, id []byte, rank, size int, o Options) (g *Group, err error) {
	w, err := o.world()
	switch {
	case err != nil:
	case rank < 0 || rank >= size || size > rankenv.MaxRanks:
		err = invalid("there is no rank %d in a group of %d, which may have up to %d", rank, size, rankenv.MaxRanks)
	default:
		if w.library, err = openLibrary(w.device); err == nil {
			g, err = w.joinByID(ctx, id, rank, size)
		}
	}
	return g, failure("JoinByID", o.Device, err)
}

// InProcess returns a group for each of the devices, which may be of any backends and need not differ. Each has its
// index for its rank, and should be used by a goroutine of its own. Options.Device is not used.
func InProcess(devices []*accel.Device, o Options) ([]*Group, error) {
	timeout, err := o.timeout()
	if err == nil && len(devices) == 0 {
		err = invalid("there are no devices")
	}
	groups := make([]*Group, len(devices))
	for rank, network := range fabric.Local(len(devices)) {
		if devices[rank].Accelerator() == nil {
			err = invalid("device %d is nil", rank)
		}
		groups[rank] = (&world{device: devices[rank], timeout: timeout}).start(network)
	}
	if err != nil {
		return nil, failure("InProcess", nil, err)
	}
	if len(devices) > 1 {
		for _, d := range devices {
			noteStaging(d, errInProcess)
		}
	}
	return groups, nil
}
