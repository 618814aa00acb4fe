package alloc

import "fmt"

// crowdedPercent is how full memory must be for its fragments to be a small part of the trouble.
const crowdedPercent = 95

// Crowding returns a clause that warns if the bytes wanted are nearly all of those available, and otherwise "".
// A leak usually ends so: what is left in pieces would just cover the last request, but joining them would gain little.
func Crowding(wanted, available int64) string {
	percent := int(100 * float64(wanted) / float64(max(available, 1)))
	if percent < crowdedPercent {
		return ""
	}
	return fmt.Sprintf("the program would hold %d%% of the memory that it can have, so look for a leak or hold less", percent)
}
