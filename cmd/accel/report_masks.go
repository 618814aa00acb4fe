package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/device/visible"
)

type maskReport struct {
	Variable string       `json:"variable"`
	Value    string       `json:"value"`
	Hides    []hiddenCard `json:"hides"`
}

type hiddenCard struct {
	Card   int      `json:"card"` // its index with no mask
	IDs    []string `json:"ids,omitempty"`
	SeenAs string   `json:"seen_as,omitempty"` // a device of another backend, which the mask does not bind
}

// explainMasks lists the cards without the masks, and opens none of them, since they may be somebody else's.
func (p prober) explainMasks(ctx context.Context, b *backendReport, environment []string) (reports []maskReport) {
	if b.Traits == nil {
		return nil
	}
	backend := visible.Backend{Name: b.Name, Variables: b.Traits.VisibleDevicesEnvs}
	masks := backend.Masks(environment)
	if len(masks) == 0 {
		return nil
	}
	unmasked, _ := p.ask(ctx, askIdentities, b.Name, backend.Unmasked(environment)) // then none is known to be hidden
	var reaching []hiddenCard
	for card, identity := range unmasked.Identities {
		reaching = append(reaching, hiddenCard{Card: card, IDs: identity.IDs})
	}
	for _, mask := range masks {
		uuids := make([]string, len(reaching))
		for i, card := range reaching {
			for _, id := range card.IDs {
				if uuid, ok := strings.CutPrefix(id, "uuid:"); ok {
					uuids[i] = uuid
				}
			}
		}
		r := maskReport{mask.Variable, mask.Value, []hiddenCard{}}
		passed := mask.Apply(uuids)
		var next []hiddenCard
		for _, i := range passed {
			next = append(next, reaching[i])
		}
		for i, card := range reaching {
			if !slices.Contains(passed, i) {
				r.Hides = append(r.Hides, card)
			}
		}
		reports = append(reports, r)
		reaching = next
	}
	return reports
}

// listCardsOnce leaves a card under the first backend that sees it, and notes where a hidden one comes back.
func listCardsOnce(answers []answer) {
	type sighting struct{ backend, device string }
	seen := map[string]sighting{}
	elsewhere := func(ids []string, backend string) string {
		for _, id := range ids {
			if s, ok := seen[id]; ok && s.backend != backend {
				return s.device
			}
		}
		return ""
	}
	for i := range answers {
		b := &answers[i].Backend
		b.Devices = slices.DeleteFunc(b.Devices, func(d deviceReport) bool {
			identity := driver.Identity{}
			if d.Index < len(answers[i].Identities) {
				identity = answers[i].Identities[d.Index]
			}
			if elsewhere(identity.IDs, b.Name) != "" {
				return true
			}
			for _, id := range identity.IDs {
				seen[id] = sighting{b.Name, d.Device}
			}
			return false
		})
	}
	for _, a := range answers {
		for _, mask := range a.Backend.Masks {
			for i := range mask.Hides {
				mask.Hides[i].SeenAs = elsewhere(mask.Hides[i].IDs, a.Backend.Name)
			}
		}
	}
}

func printMasks(w io.Writer, b backendReport) {
	for _, mask := range b.Masks {
		for _, card := range mask.Hides {
			fmt.Fprintf(w, "%s: %s=%q hides card %d %v", b.Name, mask.Variable, mask.Value, card.Card, card.IDs)
			if card.SeenAs != "" {
				fmt.Fprintf(w, ", which is still seen as %s", card.SeenAs)
			}
			fmt.Fprintln(w)
		}
	}
}
