package comm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/dist/fabric"
	"github.com/accel/accel/internal/dist/rankenv"
)

func joinLaunched(ctx context.Context, o Options) (*Group, error) {
	p, err := rankenv.Read(os.Getenv)
	if err != nil {
		return nil, invalid("%v", err)
	}
	w, err := o.world()
	if err != nil {
		return nil, err
	}
	if p.IsAlone() {
		return w.start(fabric.Local(1)[0]), nil
	}
	own, library, err := makeOffer(w.device)
	if err != nil {
		return nil, err
	}
	prefersStore := p.LauncherServesStore || !p.CanStartMPI || fabric.StartMPI == nil
	if prefersStore && p.Store != "" && library != nil {
		w.library = library
		return w.joinAtStore(ctx, p, own)
	}
	network, err := w.startMPI(ctx, p)
	if errors.Is(err, accel.ErrUnavailable) && prefersStore {
		err = fmt.Errorf("%w. %s", err, whyNotTheStore(own))
	}
	if err != nil {
		return nil, err
	}
	g := w.start(network)
	defer g.failWith(ctx)()
	return g, g.chooseLibrary(own, library)
}

func (w *world) startMPI(ctx context.Context, p rankenv.Place) (network fabric.Network, err error) {
	if fabric.StartMPI == nil {
		return nil, fmt.Errorf(`%w: %s, and this program has no transport between processes; for MPI, import _ "github.com/accel/accel/comm/mpi"%s`,
			accel.ErrUnavailable, p.Source, rankenv.AdviceIfMissing())
	}
	err = w.withTimeout(ctx, "starting MPI", func(ctx context.Context) (err error) {
		network, err = fabric.StartMPI(ctx)
		return err
	})
	return network, err
}

func whyNotTheStore(own offer) string {
	if own.problem == "" {
		return own.name + " would serve without MPI, if MASTER_ADDR and MASTER_PORT were set, as torchrun sets them"
	}
	return "NCCL, RCCL or CNCL would serve without MPI, but " + own.problem
}

// joinAtStore has rank 0 hand round an id. Its verdict is a problem or "", a zero byte, and then the id.
func (w *world) joinAtStore(ctx context.Context, p rankenv.Place, own offer) (*Group, error) {
	decide := func(offers []string) string {
		if err := checkOffers(offers); err != nil {
			return err.Error() + `. MPI would serve, through the host, under "accel launch" or mpirun`
		}
		id, err := w.library.NewID()
		if err != nil {
			return "rank 0 cannot make an id: " + err.Error()
		}
		return "\x00" + string(id)
	}
	var verdict string
	err := w.withTimeout(ctx, "meeting", func(ctx context.Context) (err error) {
		verdict, err = fabric.MeetAtStore(ctx, p, own.String(), decide)
		return err
	})
	if err != nil {
		return nil, err
	}
	problem, id, _ := strings.Cut(verdict, "\x00")
	if problem != "" {
		return nil, fmt.Errorf("%w: %s", accel.ErrUnavailable, problem)
	}
	return w.joinByID(ctx, []byte(id), p.Rank, p.Size)
}
