package comm

import (
	"os"
	"strings"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/dist/rankenv"
)

// Place is where a launcher has put this process.
type Place struct {
	Rank, WorldSize int
	LocalRank       int // among the ranks on this machine
}

// Launched reads the variables of "accel launch", torchrun, mpirun or srun. With none, the process is rank 0 of 1.
func Launched() (Place, error) {
	p, err := rankenv.Read(os.Getenv)
	if err != nil {
		return Place{}, failure("Launched", nil, invalid("%v", err))
	}
	return Place{p.Rank, p.Size, p.LocalRank}, nil
}

// OpenDevice opens this rank's own device of a backend, or of the default one for "". That is the one at its local rank,
// or the only one that it can see. Ranks share the devices of a backend that cannot hide any, such as cpu. A name with an
// index, or a process that no launcher started, is as for [accel.OpenDevice].
func OpenDevice(backend string) (*accel.Device, error) {
	d, err := openDevice(backend)
	return d, failure("OpenDevice", nil, err)
}

func openDevice(backend string) (_ *accel.Device, err error) {
	p, err := rankenv.Read(os.Getenv)
	switch {
	case err != nil:
		return nil, invalid("%v", err)
	case p.Source == "" || strings.Contains(backend, ":"):
		return accel.OpenDevice(backend)
	}
	a, err := accel.DefaultAccelerator()
	if backend != "" {
		a, err = accel.LookupAccelerator(backend)
	}
	if err != nil {
		return nil, err
	}
	switch count := a.DeviceCount(); {
	case count == 0:
		return nil, a.Unavailable()
	case count == 1 || len(a.Traits().VisibleDevicesEnvs) == 0:
		return a.Device(p.Device % count)
	case p.Device >= count:
		return nil, invalid("local rank %d needs device %d of %s, which has %d; start fewer ranks on this machine", p.LocalRank, p.Device, a.Name(), count)
	}
	return a.Device(p.Device)
}
