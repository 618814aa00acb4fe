package comm

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/base/setting"
	"github.com/accel/accel/internal/dist/fabric"
	"github.com/accel/accel/internal/dist/rankenv"
)

const defaultTimeout = 10 * time.Minute

// Options are those of a new group. The zero value is the default.
type Options struct {
	// Device is this rank's. The default is what [OpenDevice] gives for "".
	Device *accel.Device

	// Timeout is how long a call waits for another rank before the group fails. The default is ACCEL_COMM_TIMEOUT,
	// such as "30s", or else 10 minutes.
	Timeout time.Duration
}

func (o Options) timeout() (time.Duration, error) {
	text := strings.TrimSpace(os.Getenv("ACCEL_COMM_TIMEOUT"))
	switch {
	case o.Timeout < 0:
		return 0, invalid("the timeout is %v", o.Timeout)
	case o.Timeout > 0:
		return min(o.Timeout, 1<<61), nil // it can still be doubled
	case text == "":
		return defaultTimeout, nil
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout <= 0 {
		return 0, invalid("ACCEL_COMM_TIMEOUT=%s must be a time, such as 30s or 10m", os.Getenv("ACCEL_COMM_TIMEOUT"))
	}
	return Options{Timeout: timeout}.timeout()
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
// More than one process needs MPI, and an import of comm/mpi. With comm/ccl too, tensors go over the accelerator's own
// library if every rank has it.
func Join(ctx context.Context, o Options) (*Group, error) {
	if ctx == nil {
		ctx = context.Background()
	}
	g, err := joinLaunched(ctx, o)
	return g, failure("Join", o.Device, err)
}

func joinLaunched(ctx context.Context, o Options) (*Group, error) {
	p, err := rankenv.Read(os.Getenv)
	switch {
	case err != nil:
		return nil, invalid("%v", err)
	case !p.IsAlone() && fabric.StartMPI == nil:
		return nil, fmt.Errorf(`%w: %s, and this program has no transport between processes; import _ "github.com/accel/accel/comm/mpi", and %s`,
			accel.ErrUnavailable, p.Source, rankenv.InstallAdvice)
	}
	w, err := o.world()
	if err != nil {
		return nil, err
	}
	if p.IsAlone() {
		return w.start(fabric.Local(1)[0]), nil
	}
	var network fabric.Network
	err = w.withTimeout(ctx, "starting MPI", func(ctx context.Context) (err error) {
		network, err = fabric.StartMPI(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	g := w.start(network)
	defer g.failWith(ctx)()
	return g, g.chooseLibrary()
}

// chooseLibrary uses the vendor's library if every rank has it, and a card of its own, as the libraries require.
func (g *Group) chooseLibrary() error {
	avoid, err := setting.Bool("ACCEL_NO_CCL")
	if err != nil {
		return g.fail(err)
	}
	name := g.device.Accelerator().Traits().Communication
	card := g.device.Properties().UUID
	var library fabric.Library
	var offer []byte
	if !avoid && name != "" {
		if library, err = openLibrary(g.device); err == nil {
			offer = []byte(name + " " + card)
		}
	}
	if err := g.rendezvous(g.sequencer.take(), g.link.others, func(int) header { return header{signature: signature{kind: join}} }, offer); err != nil {
		return err
	}
	cards := map[string]bool{card: true}
	for _, rank := range g.link.others {
		theirName, theirCard, _ := strings.Cut(string(g.link.peers[rank].payload), " ")
		if library == nil || theirName != name || theirCard != "" && cards[theirCard] {
			return nil
		}
		cards[theirCard] = true
	}
	g.library = library
	if library == nil {
		return nil
	}
	return g.startDeviceComm()
}

func openLibrary(d *accel.Device) (fabric.Library, error) {
	if fabric.OpenLibrary == nil {
		return nil, fmt.Errorf(`%w: this program has no collective library; import _ "github.com/accel/accel/comm/ccl"`, accel.ErrUnavailable)
	}
	library, err := fabric.OpenLibrary(d.Accelerator().Traits().Communication)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", accel.ErrUnavailable, err)
	}
	return library, nil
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
	return groups, nil
}
