package cache

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/accel/accel/internal/base/atomicfile"
)

// An entry's file is named for its key. It has four lines and then the binary: the format, a digest of the key
// and of all that follows, the kernel, and the target. One in another format counts as missing.
const (
	format        = "accel build 1\n"
	entrySuffix   = ".bin"
	partialSuffix = atomicfile.PartialSuffix

	// abandoned is the age at which a partial file's writer must have died.
	abandoned = time.Hour
)

// Entry describes a cached result.
type Entry struct {
	Kernel   string    `json:"kernel"` // "" if the entry is damaged
	Target   string    `json:"target"`
	Bytes    int64     `json:"bytes"`
	LastUsed time.Time `json:"last_used"`

	key string
}

func (c *Cache) path(key string) string { return filepath.Join(c.Dir, key+entrySuffix) }

func heading(key string, body []byte) string {
	digest := sha256.New()
	digest.Write([]byte(key))
	digest.Write(body)
	return fmt.Sprintf("%s%x\n", format, digest.Sum(nil))
}

// fields returns the kernel, the target and the binary, or nil.
func (c *Cache) fields(key string) [][]byte {
	if c.Unusable != nil {
		return nil
	}
	data, err := os.ReadFile(c.path(key))
	split := len(format) + 2*sha256.Size + 1
	if err != nil || len(data) < split || string(data[:split]) != heading(key, data[split:]) {
		return nil
	}
	if fields := bytes.SplitN(data[split:], []byte("\n"), 3); len(fields) == 3 {
		return fields
	}
	return nil
}

func (c *Cache) read(key string) []byte {
	if fields := c.fields(key); fields != nil {
		return fields[2]
	}
	return nil
}

func (c *Cache) touch(key string) { _ = os.Chtimes(c.path(key), time.Time{}, time.Now()) } // a read-only cache still serves

func (c *Cache) write(key string, b *Build, binary []byte) error {
	oneLine := strings.NewReplacer("\n", " ").Replace
	body := append([]byte(oneLine(b.Kernel)+"\n"+oneLine(b.Target)+"\n"), binary...)
	data := append([]byte(heading(key, body)), body...)
	switch {
	case c.Unusable != nil:
		return c.Unusable
	case len(binary) == 0:
		return errors.New("the driver gave no binary")
	case int64(len(data)) > c.Limit:
		return errors.New("it is larger than ACCEL_CACHE_SIZE")
	}
	if err := atomicfile.WriteCached(c.path(key), data); err != nil {
		return err
	}
	c.touch(key)             // by the same clock as a hit
	_, _ = c.shrink(c.Limit) // the next write tries again
	return nil
}

// scan lists the entries without reading them, the latest used first. It removes abandoned files.
func (c *Cache) scan() ([]Entry, error) {
	if c.Unusable != nil {
		return nil, c.Unusable
	}
	files, err := os.ReadDir(c.Dir)
	entries := []Entry{}
	for _, file := range files {
		info, gone := file.Info()
		key, isEntry := strings.CutSuffix(file.Name(), entrySuffix)
		switch {
		case gone != nil:
		case isEntry && len(key) == 2*sha256.Size:
			entries = append(entries, Entry{Bytes: info.Size(), LastUsed: info.ModTime(), key: key})
		case strings.HasSuffix(file.Name(), partialSuffix) && time.Since(info.ModTime()) > abandoned:
			_ = os.Remove(filepath.Join(c.Dir, file.Name())) // another process may have been first
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return b.LastUsed.Compare(a.LastUsed) })
	return entries, err
}

func (c *Cache) shrink(limit int64) (removed []Entry, err error) {
	entries, err := c.scan()
	for _, entry := range entries {
		limit -= entry.Bytes
		if limit >= 0 {
			continue
		}
		if failure := os.Remove(c.path(entry.key)); failure == nil {
			removed = append(removed, entry)
		} else if !errors.Is(failure, os.ErrNotExist) {
			err = failure
		}
	}
	return removed, err
}

// Entries lists the cache, the latest used first.
func (c *Cache) Entries() ([]Entry, error) {
	entries, err := c.scan()
	for i := range entries {
		if fields := c.fields(entries[i].key); fields != nil {
			entries[i].Kernel, entries[i].Target = string(fields[0]), string(fields[1])
		}
	}
	return entries, err
}

// Clear removes every entry and returns their sizes and times. Running programs are not disturbed.
func (c *Cache) Clear() ([]Entry, error) { return c.shrink(-1) }
