// Package bytesize prints sizes for people.
package bytesize

import "fmt"

// Format prints a size as PyTorch does, such as "512 bytes" or "1.50 MiB".
func Format[N int | int64](size N) string {
	switch {
	case size <= 1<<10:
		return fmt.Sprintf("%d bytes", size)
	case size <= 1<<20:
		return fmt.Sprintf("%.2f KiB", float64(size)/(1<<10))
	case size <= 1<<30:
		return fmt.Sprintf("%.2f MiB", float64(size)/(1<<20))
	}
	return fmt.Sprintf("%.2f GiB", float64(size)/(1<<30))
}
