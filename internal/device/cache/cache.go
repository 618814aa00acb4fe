// Package cache keeps compiled kernels on disk, for all of one user's processes.
//
// An entry is written whole under another name and then renamed, and is checked against its own
// digest whenever it is read. Builders of one entry take turns through a lock that the system
// releases if its holder dies. A cache that cannot be read or written is passed over, never an error.
package cache

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/accel/accel/internal/base/setting"
)

const (
	defaultLimit = 1 << 30

	// A builder that has been stopped, not killed, keeps its lock. Others then build without it.
	defaultPatience = time.Minute
)

// Cache is a folder of entries.
type Cache struct {
	Dir      string // "" if the user has none
	Limit    int64  // in bytes; the entries used longest ago make way
	Unusable error  // why nothing is read or kept

	patience time.Duration
	verbose  bool
}

// Open returns the cache that the environment describes, making its folder. It fails only for a bad setting.
func Open() (*Cache, error) {
	limit, err := setting.Size("ACCEL_CACHE_SIZE", defaultLimit)
	if err != nil {
		return nil, err
	}
	verbose, err := setting.Bool("ACCEL_CACHE_LOG")
	if err != nil {
		return nil, err
	}
	c := &Cache{Limit: limit, patience: defaultPatience, verbose: verbose}
	c.Dir, c.Unusable = makeDir()
	return c, nil
}

func makeDir() (string, error) {
	parent := os.Getenv("ACCEL_CACHE_DIR")
	if parent == "" {
		home, err := os.UserCacheDir()
		if err != nil {
			return "", err
		}
		parent = filepath.Join(home, "accel")
	}
	dir := filepath.Join(parent, "kernels")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return dir, err
	}
	return dir, makePrivate(dir)
}

// Build is one compilation: everything that its result depends on, with the headers that it includes.
type Build struct {
	Kernel string // for listings alone
	Target string // the compiler and the device, with their versions
	Source string
	Flags  []string
}

func (b *Build) key() string {
	digest := sha256.New()
	for _, part := range append([]string{b.Target, b.Source}, b.Flags...) {
		fmt.Fprintf(digest, "%d:%s", len(part), part)
	}
	for _, header := range b.headers() {
		fmt.Fprintf(digest, "header %d:%s", len(header), header)
	}
	return hex.EncodeToString(digest.Sum(nil))
}

var compilations atomic.Int64

// Compilations returns how often this process has had to compile.
func Compilations() int64 { return compilations.Load() }

// IsCached reports whether the user's cache has a sound result.
func (b *Build) IsCached() bool {
	c, err := Open()
	return err == nil && c.read(b.key()) != nil
}

// Obtain passes the cached result to load. If there is none, or load refuses it, it calls compile, which must
// leave its result loaded, and keeps the bytes that it returns, if any. It blocks while another process is at
// the same work.
func (b *Build) Obtain(load func([]byte) error, compile func() ([]byte, error)) error {
	c, err := Open()
	if err != nil {
		return err
	}
	return c.obtain(b, load, compile)
}

func (c *Cache) obtain(b *Build, load func([]byte) error, compile func() ([]byte, error)) error {
	key := b.key()
	hit := func() bool {
		binary := c.read(key)
		if binary == nil || load(binary) != nil {
			return false
		}
		c.touch(key)
		c.log("hit", b, nil)
		return true
	}
	if hit() {
		return nil
	}
	defer c.lock(key)()
	if hit() {
		return nil
	}
	compilations.Add(1)
	binary, err := compile()
	if err == nil {
		c.log("miss", b, c.write(key, b, binary))
	}
	return err
}

// lock shares 256 files among all keys, so that none ever has to be removed.
func (c *Cache) lock(key string) (unlock func()) {
	if c.Unusable != nil {
		return func() {}
	}
	ctx, cancel := context.WithTimeout(context.Background(), c.patience)
	defer cancel()
	file := flock.New(filepath.Join(c.Dir, key[:2]+".lock"))
	_, _ = file.TryLockContext(ctx, 5*time.Millisecond) // without it, work is repeated and no more
	return func() { _ = file.Close() }
}

func (c *Cache) log(outcome string, b *Build, notKept error) {
	switch {
	case !c.verbose:
	case notKept != nil:
		fmt.Fprintf(os.Stderr, "accel: cache %s: %s; not kept: %v\n", outcome, b.Kernel, notKept)
	default:
		fmt.Fprintf(os.Stderr, "accel: cache %s: %s\n", outcome, b.Kernel)
	}
}
