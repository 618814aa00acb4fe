package accel

import (
	"encoding/binary"
	"math/rand/v2"
	"sync"

	"github.com/accel/accel/internal/base/philox"
	"github.com/accel/accel/kernel"
)

// DefaultSeed is the seed of a new generator in PyTorch.
const DefaultSeed = 67280421310721

// Generator is the state of a Philox4x32-10 stream of random words: a seed, and
// an offset into the stream. A value depends only on those and on its index in the
// draw, never on the device or the number of threads. Package tensor has the draws.
//
// The state changes when a draw is queued, not when it runs. The zero value has
// seed 0.
type Generator struct {
	mu           sync.Mutex
	seed, offset uint64
}

// NewGenerator returns a generator for use on any device.
func NewGenerator(seed uint64) *Generator { return &Generator{seed: seed} }

// orSpare lets the methods that return no error take a nil generator, to no effect.
func (g *Generator) orSpare() *Generator {
	if g == nil {
		return &Generator{}
	}
	return g
}

func (g *Generator) get() (seed, offset uint64) {
	g = g.orSpare()
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.seed, g.offset
}

func (g *Generator) set(seed, offset uint64) {
	g = g.orSpare()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.seed, g.offset = seed, offset
}

// ManualSeed sets the seed, and the offset to 0.
func (g *Generator) ManualSeed(seed uint64) { g.set(seed, 0) }

// Reseed is ManualSeed with a seed that nobody can predict, which it returns.
func (g *Generator) Reseed() uint64 {
	seed := rand.Uint64()
	g.ManualSeed(seed)
	return seed
}

// InitialSeed returns the seed.
func (g *Generator) InitialSeed() uint64 {
	seed, _ := g.get()
	return seed
}

// Offset returns how many 32-bit words have been drawn.
func (g *Generator) Offset() uint64 {
	_, offset := g.get()
	return offset
}

// SetOffset moves to an offset, which must be a multiple of 4.
func (g *Generator) SetOffset(offset uint64) error {
	if err := g.check(checkOffset(offset)); err != nil {
		return failure("Generator.SetOffset", "", err)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.offset = offset
	return nil
}

// Advance claims the next blocks of four words for a draw of one's own. It returns
// the Philox key, and the counter of the first block.
func (g *Generator) Advance(blocks uint64) (seed, first uint64) {
	g = g.orSpare()
	g.mu.Lock()
	defer g.mu.Unlock()
	first = g.offset / 4
	g.offset += 4 * blocks
	return g.seed, first
}

// Random draws the key that the next launch with a [kernel.Random] would have had, from one block.
func (g *Generator) Random() kernel.Random {
	seed, first := g.Advance(1)
	high, low, _, _ := philox.Block(seed, first, 0)
	return kernel.Random{Key: int64(high)<<32 | int64(low)}
}

// State returns 16 bytes, in PyTorch's layout: the seed and the offset, little-endian.
func (g *Generator) State() []byte {
	seed, offset := g.get()
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, seed), offset)
}

// SetState restores what State returned. Eight bytes are a seed alone.
func (g *Generator) SetState(state []byte) error {
	seed, offset, err := parseGeneratorState(state)
	if err := g.check(err); err != nil {
		return failure("Generator.SetState", "", err)
	}
	g.set(seed, offset)
	return nil
}

func (g *Generator) check(otherwise error) error {
	if g == nil {
		return errNil("generator")
	}
	return otherwise
}

func parseGeneratorState(state []byte) (seed, offset uint64, err error) {
	switch len(state) {
	case 16:
		offset = binary.LittleEndian.Uint64(state[8:])
	case 8:
	default:
		return 0, 0, invalid("RNG state is wrong size: it has %d bytes, not 16 or 8", len(state))
	}
	return binary.LittleEndian.Uint64(state), offset, checkOffset(offset)
}

func checkOffset(offset uint64) error {
	if offset%4 != 0 {
		return invalid("RNG offset %d is not a multiple of 4", offset)
	}
	return nil
}
