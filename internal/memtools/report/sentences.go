package report

import (
	"fmt"
	"strings"

	"github.com/accel/accel/snapshot"
)

// These are the sentences that the text of a summary and the viewer's page share.

// UnreadNote says what a file has that the figures leave out. It is empty if there is nothing.
func UnreadNote(s *snapshot.Snapshot) string {
	if len(s.Unread) == 0 {
		return ""
	}
	return fmt.Sprintf("its pinned host memory (%s) is left out; the figures are for devices alone", strings.Join(s.Unread, ", "))
}

// Notes returns what a reader must know so as not to misread the figures.
func (s *Summary) Notes() []string {
	notes := []string{}
	for _, note := range []string{s.historyNote(), s.poolsNote()} {
		if note != "" {
			notes = append(notes, note)
		}
	}
	return notes
}

func (s *Summary) historyNote() string {
	const how = "Set ACCEL_MEMORY_HISTORY=full, or call torch.cuda.memory._record_memory_history()."
	switch {
	case s.Missing != nil:
		return fmt.Sprintf("History is missing its %s events, as with skip_actions, so the figures that need them are left out.", strings.Join(s.Missing, ", "))
	case s.History == "off":
		return "History was off, so there are no call sites and no peak. " + how
	case s.History == "state":
		return "History kept stacks but no trace of events, so there is no peak. " + how
	case s.Dropped > 0:
		return fmt.Sprintf("History has wrapped: %d older events are lost, and the true peak may be among them.", s.Dropped)
	case s.Wrapped:
		return "History has wrapped or was cleared: older events are lost, and the true peak may be among them."
	case s.Earlier > 0:
		return fmt.Sprintf("%s was already in use at the first event: history began late, or has wrapped.", size(s.Earlier))
	}
	return ""
}

func (s *Summary) poolsNote() string {
	var reserved, free int64
	for _, p := range s.PrivatePools {
		reserved += p.Reserved
		free += p.Free
	}
	pools := fmt.Sprint(len(s.PrivatePools), " private pools")
	switch len(s.PrivatePools) {
	case 0:
		return ""
	case 1:
		pools = "a private pool"
	}
	return fmt.Sprintf("The snapshot has %s reserved in %s, such as graphs use. Of that, %s is free, but is kept for work in the same pool.",
		size(reserved), pools, size(free))
}

// PeakText gives the peaks. It is empty unless the summary [Summary.KnowsBlocks].
func (s *Summary) PeakText() string {
	if !s.KnowsBlocks() {
		return ""
	}
	moment := fmt.Sprint("at event ", s.PeakEvent)
	if s.PeakEvent < 0 {
		moment = "before the first event"
	}
	text := fmt.Sprintf("The peak is %s in use, %s.", size(s.PeakRequested), moment)
	if s.KnowsSegments() {
		text += fmt.Sprintf(" At most %s was reserved.", size(s.PeakReserved))
	}
	return text
}

// FailuresText heads a list of the latest failures.
func (s *Summary) FailuresText(listed int) string {
	switch {
	case s.OOMCount > listed:
		return fmt.Sprintf("%d requests failed. The last %d:", s.OOMCount, listed)
	case s.OOMCount == 1:
		return "1 request failed"
	}
	return fmt.Sprint(s.OOMCount, " requests failed")
}

// Headline says when the request failed, and how things stood.
func (f *Failure) Headline() string {
	return fmt.Sprintf("Out of memory at event %d, asking for %s with %s in use of %s reserved",
		f.Event, size(f.Request), sizeIfKnown(f.InUse), sizeIfKnown(f.Reserved))
}

// VerdictText says why it failed.
func (f *Failure) VerdictText() string { return fmt.Sprintf("Verdict: %s: %s.", f.Verdict, f.Reason) }
