package comm

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/base/setting"
	"github.com/accel/accel/internal/core/fallback"
	"github.com/accel/accel/internal/core/hooks"
	"github.com/accel/accel/internal/dist/fabric"
)

var errNoCCLImport = errors.New(`this program has no collective library; import _ "github.com/accel/accel/comm/ccl"`)

// findLibrary returns the device's own collective library, or why there is none.
func findLibrary(d *accel.Device) (fabric.Library, error) {
	name := d.Accelerator().Traits().Communication
	switch {
	case name == "":
		return nil, fmt.Errorf("%s has no collective library", d.Accelerator().Name())
	case fabric.OpenLibrary == nil:
		return nil, errNoCCLImport
	}
	return fabric.OpenLibrary(name)
}

func openLibrary(d *accel.Device) (fabric.Library, error) {
	library, err := findLibrary(d)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", accel.ErrUnavailable, err)
	}
	return library, nil
}

// offer is what a rank brings to a group. The vendors' libraries need every rank to have a card of its own.
type offer struct {
	name    string // of the library
	card    string
	problem string // why this rank cannot use the library, or ""
}

// makeOffer returns no library if the offer has a problem.
func makeOffer(d *accel.Device) (offer, fabric.Library, error) {
	avoid, err := setting.Bool("ACCEL_NO_CCL")
	if err != nil {
		return offer{}, nil, err
	}
	// NCCL tells cards apart by host and bus. A UUID alone will not do, since a card may have none.
	host, _ := os.Hostname() // with none, the rest must do
	properties := d.Properties()
	o := offer{name: d.Accelerator().Traits().Communication, card: host + " " + properties.Extra["pci_address"] + " " + properties.UUID}
	if avoid {
		o.problem = "ACCEL_NO_CCL is set"
		return o, nil, nil
	}
	library, err := findLibrary(d)
	if err != nil {
		o.problem = err.Error()
	}
	return o, library, nil
}

func (o offer) String() string { return o.name + "\n" + o.card + "\n" + o.problem }

func parseOffer(text string) (o offer) {
	o.name, text, _ = strings.Cut(text, "\n")
	o.card, o.problem, _ = strings.Cut(text, "\n")
	return o
}

// checkOffers takes every rank's, and returns why they cannot use a vendor's library together, or nil.
func checkOffers(offers []string) error {
	first := parseOffer(offers[0])
	owners := map[string]int{}
	for rank, text := range offers {
		o := parseOffer(text)
		owner, isTaken := owners[o.card]
		switch {
		case o.name == "":
			return fmt.Errorf("rank %d: %s", rank, o.problem)
		case o.problem != "":
			return fmt.Errorf("rank %d cannot use %s: %s", rank, o.name, o.problem)
		case o.name != first.name:
			return fmt.Errorf("rank 0 has %s, and rank %d has %s", first.name, rank, o.name)
		case isTaken:
			return fmt.Errorf("ranks %d and %d share a card, and %s needs one for each, which LOCAL_RANK chooses from those that a rank sees", owner, rank, o.name)
		}
		owners[o.card] = rank
	}
	return nil
}

// chooseLibrary has a group that has met over MPI use the vendor's library, if all its ranks can.
func (g *Group) chooseLibrary(own offer, library fabric.Library) error {
	if err := g.rendezvous(g.sequencer.take(), g.link.others, func(int) header { return header{signature: signature{kind: join}} }, []byte(own.String())); err != nil {
		return err
	}
	offers := make([]string, g.Size())
	offers[g.rank] = own.String()
	for _, rank := range g.link.others {
		offers[rank] = string(g.link.peers[rank].payload)
	}
	if cause := checkOffers(offers); cause != nil {
		noteStaging(g.device, cause)
		return nil
	}
	g.library = library
	return g.connectOverNetwork()
}

// noteStaging records why a device's tensors go through the host, unless that is where they are.
func noteStaging(d *accel.Device, cause error) {
	if !d.SharesHostMemory() {
		hooks.FallbacksOf(d).Note(fallback.CollectivesThroughHost, cause)
	}
}
