package view

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/accel/accel/internal/base/bytesize"
	"github.com/accel/accel/internal/base/printable"
	"github.com/accel/accel/internal/memtools/report"
	"github.com/accel/accel/internal/memtools/trace"
	"github.com/accel/accel/internal/testing/histories"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/snapshot"
)

// A digest is what there is at one moment. Its sums are of a hash of each segment's address and size, and of each
// block's address, size and holder.
type digest [10]int64

const digestNames = "[segments, their sum, blocks, their sum, reserved, in use, pending, free, fragmented, largest free]"

// pageDigests has the page's script work out each moment, as it does to draw one.
const pageDigests = `{
	const {device, course} = state, memory = device.history, {blocks, segments} = memory;
	const hash = (text) => new TextEncoder().encode(text).reduce((h, byte) => Math.imul(h ^ byte, 16777619) >>> 0, 2166136261);
	const segmentHashes = segments.size.map((size, row) => hash(addressText(memory, segments.place[row]) + " " + size));
	const blockHashes = (siteAt) => Uint32Array.from(blocks.size, (size, row) =>
		hash(addressText(memory, blocks.place[row]) + " " + size + " " + data.sites[siteAt(row)].name));
	const held = blockHashes((row) => siteOf(blocks, row)), pending = blockHashes(() => data.pendingSite);
	JSON.stringify(Array.from(course.inUse, (inUse, i) => {
		const m = momentOf(device, course.start + i), t = m.totals;
		if (m.inUse !== inUse || t.reserved_bytes !== course.reserved[i]) throw new Error("the timeline differs at " + m.at);
		let segmentSum = 0, blockSum = 0;
		for (const use of m.segments) segmentSum += segmentHashes[use.row];
		for (const row of m.blocks) blockSum += (holderOf(blocks, row, m.at) === data.pendingSite ? pending : held)[row];
		return [t.segments, segmentSum, m.blocks.length, blockSum, t.reserved_bytes, inUse,
			t.pending_free_bytes, t.free_bytes, t.fragmented_bytes, t.largest_free_bytes];
	}));
}`

// span is a segment or a block of a replay.
type span struct {
	start, end uint64
	hash       int64
	pending    int64
}

func hashOf(text string) int64 {
	h := fnv.New32a()
	fmt.Fprint(h, text)
	return int64(h.Sum32())
}

// plainSegments follows segments in another way than the page's. Each event toggles a whole segment, or the two
// edges of some pages, so it is its own undoing.
type plainSegments struct {
	whole map[[2]uint64]bool
	edges map[uint64]bool

	hashes map[[2]uint64]int64 // so that each is worked out once
}

func toggle[K comparable](set map[K]bool, key K) {
	if set[key] {
		delete(set, key)
	} else {
		set[key] = true
	}
}

func (s plainSegments) toggle(start uint64, size int64, isPages bool) {
	if isPages {
		toggle(s.edges, start)
		toggle(s.edges, start+uint64(size))
	} else {
		toggle(s.whole, [2]uint64{start, start + uint64(size)})
	}
}

func (s plainSegments) apply(e *snapshot.Event) {
	if trace.Growth(e) != 0 {
		s.toggle(e.Address, e.Size, e.Action == snapshot.SegmentMap || e.Action == snapshot.SegmentUnmap)
	}
}

func (s plainSegments) list() (spans []span) {
	for ends := range s.whole {
		spans = append(spans, span{start: ends[0], end: ends[1]})
	}
	for ends := range slices.Chunk(slices.Sorted(maps.Keys(s.edges)), 2) {
		spans = append(spans, span{start: ends[0], end: ends[1]})
	}
	for i := range spans {
		ends := [2]uint64{spans[i].start, spans[i].end}
		if s.hashes[ends] == 0 {
			s.hashes[ends] = hashOf(fmt.Sprintf("%#x %d", ends[0], ends[1]-ends[0]))
		}
		spans[i].hash = s.hashes[ends]
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return spans
}

// replay steps through a history as a summary does, and returns a digest from before the first event and after each.
func replay(d *snapshot.Device) []digest {
	plain := plainSegments{map[[2]uint64]bool{}, map[uint64]bool{}, map[[2]uint64]int64{}}
	lastSizes := map[uint64]int64{}
	for _, s := range d.Segments {
		plain.toggle(s.Address, s.Size, s.Expandable)
		for _, b := range s.Blocks {
			if b.State != snapshot.Inactive {
				lastSizes[b.Address] = b.Size
			}
		}
	}
	state := trace.Start(d)
	lastEvents := map[uint64]int{} // at each address, the last that began or ended a block
	for i := range d.Events {
		plain.apply(&d.Events[i])
		if e := &d.Events[i]; e.Action == snapshot.Alloc || e.Action == state.Free {
			lastEvents[e.Address] = i
		}
	}

	sites := report.NewSites()
	var blocks []span
	refresh := func(address uint64) {
		i, found := slices.BinarySearchFunc(blocks, address, func(s span, a uint64) int { return cmp.Compare(s.start, a) })
		if found {
			blocks = slices.Delete(blocks, i, i+1)
		}
		b, live := state.Live[address]
		if !live {
			return
		}
		rounded := (b.Size + 511) &^ 511
		if last, touched := lastEvents[address]; lastSizes[address] > 0 && (!touched || last == b.Event) {
			rounded = max(lastSizes[address], b.Size)
		}
		s, site := span{start: address, end: address + uint64(rounded)}, sites.Of(b.Stack)
		if b.Pending {
			s.pending, site = b.Size, report.PendingSite
		}
		s.hash = hashOf(fmt.Sprintf("%#x %d %s", address, b.Size, printable.Line(site.String())))
		blocks = slices.Insert(blocks, i, s)
	}
	for address := range state.Live {
		refresh(address)
	}

	segments := plain.list()
	digests := []digest{digestOf(state, segments, blocks)}
	for i := range d.Events {
		e := &d.Events[i]
		state.Apply(e, i)
		completesAtOnce := e.Action == snapshot.FreeRequested && i+1 < len(d.Events) &&
			d.Events[i+1].Action == snapshot.FreeCompleted && d.Events[i+1].Address == e.Address
		if !completesAtOnce {
			refresh(e.Address)
		}
		if trace.Growth(e) != 0 {
			plain.apply(e)
			segments = plain.list()
		}
		digests = append(digests, digestOf(state, segments, blocks))
	}
	return digests
}

func digestOf(state *trace.State, segments, blocks []span) digest {
	var segmentSum, blockSum, pending, free, fragmented, largest int64
	for _, b := range blocks {
		blockSum += b.hash
		pending += b.pending
	}
	rest := blocks
	for _, s := range segments {
		segmentSum += s.hash
		reached, before := s.start, free
		freeUpTo := func(end uint64) {
			piece := int64(end - min(reached, end))
			free += piece
			largest = max(largest, piece)
		}
		for ; len(rest) > 0 && rest[0].start < s.end; rest = rest[1:] {
			freeUpTo(rest[0].start)
			reached = rest[0].end
		}
		freeUpTo(s.end)
		if reached > s.start {
			fragmented += free - before
		}
	}
	return digest{int64(len(segments)), segmentSum, int64(len(blocks)), blockSum, state.Reserved, state.Requested, pending, free, fragmented, largest}
}

// holdAgainstReplay checks each moment that the page has of the device that it shows.
func holdAgainstReplay(p *tab, d *snapshot.Device, w Window) {
	p.t.Helper()
	replayed := make(chan []digest, 1)
	go func() { replayed <- replay(d) }()
	got := decode[[]digest](eval[string](p, "%s", pageDigests))
	want := (<-replayed)[w.From : w.To+1]
	if len(got) != len(want) {
		p.t.Fatalf("the page has %d moments, want %d", len(got), len(want))
	}
	for i := range want {
		if got[i] != want[i] {
			p.t.Fatalf("after %d events, %s are\n%v, want\n%v", w.From+i, digestNames, got[i], want[i])
		}
	}
}

// holdAgainstSummary checks what a user reads of the device that the page shows.
func holdAgainstSummary(p *tab, s *report.Summary) {
	p.t.Helper()
	size := bytesize.Format[int64]
	var text strings.Builder
	s.Print(&text, 10)
	Equal(p.t, eval[string](p, `byId("summary-text").textContent`), text.String())
	p.showsOnly("#notes", strings.Join(s.Notes(), " "))
	Contains(p.t, text.String(), s.Notes()...)

	if s.KnowsBlocks() {
		p.press("p")
		p.showsOnly("#peak-text", s.PeakText())
		p.shows("#figures", "In use "+size(s.PeakRequested))
		showsHolders(p, s.PeakSites)
		p.click("#last")
	}
	p.showsOnly("#moment", "When the snapshot was taken")
	p.shows("#figures", fmt.Sprintf("Allocated %s %s is rounding Pending %s", size(s.Allocated), size(max(s.Allocated-s.Requested, 0)), size(s.PendingFree)),
		fmt.Sprintf("Reserved %s in %d segment", size(s.Reserved), s.Segments),
		fmt.Sprintf("Free %s largest %s Fragmented %s %.1f%% of reserved", size(s.Free), size(s.LargestFree), size(s.Fragmented), 100*s.Fragmentation))
	showsHolders(p, s.Sites)
}

func showsHolders(p *tab, holders []report.Holder) {
	p.t.Helper()
	var held []string
	for _, h := range holders {
		row := fmt.Sprintf("%s %s ×%d", bytesize.Format(h.Bytes), printable.Line(h.String()), h.Blocks)
		if h.Site == report.PendingSite {
			p.shows("#holders", row)
		} else if len(held) < 10 {
			held = append(held, row)
		}
	}
	p.shows("#holders", strings.Join(held, " "))
}

// holdEachDevice holds a snapshot's page against a replay and a summary.
func holdEachDevice(t *testing.T, s *snapshot.Snapshot) *tab {
	s.Devices = slices.DeleteFunc(s.Devices, func(d snapshot.Device) bool { return len(d.Segments)+len(d.Events) == 0 })
	p := openWith(t, s, Options{})
	for i := range s.Devices {
		d := &s.Devices[i]
		if i > 0 {
			p.press("]")
			p.shows("#details", "Block of")
			p.nextDevice()
			p.shows("#details", "Click a call site")
		}
		summary := report.Summarize(d, s.Backend != "", 0)
		if summary.KnowsBlocks() {
			holdAgainstReplay(p, d, Window{To: len(d.Events)})
		}
		holdAgainstSummary(p, &summary)
	}
	return p
}

func TestRealFilesAtEveryMoment(t *testing.T) {
	for _, path := range realFiles(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			p := holdEachDevice(t, Must(snapshot.ReadFile(path)))
			switch filepath.Base(path) {
			case "npu_resnet_emptycache.pickle":
				p.follow("#event=5543")
				p.shows("#figures", "in 53 segments")
			case "cs336_steady_windows.pickle":
				clicksPickWhatIsDrawn(p)
			case "verl_private_pools.pickle":
				p.shows("#holders", "569.70 MiB (freed, but in use by a stream)")
				p.shows("#notes", "20.84 GiB reserved in 2 private pools")
			}
		})
	}
}

func TestTheAllocatorsOwnHistoriesAtEveryMoment(t *testing.T) {
	needBrowser(t)
	s := &snapshot.Snapshot{Backend: "sim"}
	for i, policy := range histories.Policies {
		snapshots := histories.Random(t, policy)
		s.Devices = append(s.Devices, *snapshots[len(snapshots)-1])
		s.Devices[i].Index = i
	}
	holdEachDevice(t, s)
}

func TestNeighboursStayApartWhenAddressesAreReused(t *testing.T) {
	r := record().reserve(0, 4).reserve(4, 2).reserve(6, 2).churn(0, 1).release(4).release(0).release(6)
	r.reserve(0, 8).churn(0, 1).release(0).reserve(2, 4)
	p := holdEachDevice(t, &snapshot.Snapshot{Devices: []snapshot.Device{r.device()}})
	p.follow("#event=2")
	p.shows("#figures", "8.00 MiB in 3 segments")
	p.follow("#event=9")
	p.shows("#figures", "8.00 MiB in 1 segment")
}

func TestAWindowOfTheEvents(t *testing.T) {
	stack := calls("model.py:1:load")
	r := record().reserve(0, 64).alloc(0, 40, stack).free(0).alloc(0, 8, stack).churn(8, 5).fail(70, stack).reserve(64, 2).churn(8, 5).free(0)
	d, w := r.device(), Window{6, 19}
	p := openWith(t, &snapshot.Snapshot{Devices: []snapshot.Device{d}}, Options{Window: w})
	holdAgainstReplay(p, &d, w)
	p.shows("#notes", "This page has events 6:19 of 39")
	p.shows("#history", "The peak is 40.00 MiB in use, at event 1.", "Go to the peak of these events")
	p.press("]")
	p.shows("#details", "Allocated at event 4. Freed at event 38.")
	p.click("#failure-list button")
	p.shows("#failures", "Out of memory at event 20", "The timeline does not have this event")
	p.click("#last")
	p.shows("#figures", "66.00 MiB in 2 segments")
}
