package accel

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"sync"
)

const (
	twisterWords = 624
	twisterShift = 397
)

// HostGenerator is PyTorch's CPU generator, MT19937. From the same seed it gives
// the same draws, and the two can exchange states. The zero value has [DefaultSeed].
type HostGenerator struct {
	mu    sync.Mutex
	state twisterState
}

// twisterState has the layout of PyTorch's saved state.
type twisterState struct {
	Seed   uint64
	Left   int32 // one more than the words left before a refill
	Seeded int32
	Next   uint64
	Words  [twisterWords]uint64
	_      float64
	Spare  float64 // the second normal of a pair
	_      float64

	HasSpare   int32
	_          [4]byte
	Spare32    float32 // of draws that accel does not have; only carried along
	HasSpare32 uint8
	_          [3]byte
}

// NewHostGenerator returns a generator with a seed, of which the low 32 bits count.
func NewHostGenerator(seed uint64) *HostGenerator {
	g := &HostGenerator{}
	g.ManualSeed(seed)
	return g
}

var defaultHostGenerator = sync.OnceValue(func() *HostGenerator { return NewHostGenerator(rand.Uint64()) })

// DefaultHostGenerator returns the process's generator, which [ManualSeed] seeds.
func DefaultHostGenerator() *HostGenerator { return defaultHostGenerator() }

// locked runs f on the state. A nil generator has a new one for each call.
func (g *HostGenerator) locked(f func(*twisterState)) {
	if g == nil {
		g = &HostGenerator{}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.state.Seeded == 0 {
		g.state.reseed(DefaultSeed)
	}
	f(&g.state)
}

// ManualSeed starts the sequence of a seed.
func (g *HostGenerator) ManualSeed(seed uint64) { g.locked(func(s *twisterState) { s.reseed(seed) }) }

// Reseed is ManualSeed with a seed that nobody can predict, which it returns.
func (g *HostGenerator) Reseed() uint64 {
	seed := rand.Uint64()
	g.ManualSeed(seed)
	return seed
}

// InitialSeed returns the seed.
func (g *HostGenerator) InitialSeed() (seed uint64) {
	g.locked(func(s *twisterState) { seed = s.Seed })
	return seed
}

// Uint32 returns the next word.
func (g *HostGenerator) Uint32() (word uint32) {
	g.locked(func(s *twisterState) { word = s.next32() })
	return word
}

// Uint64 returns the next two words, the first as the high half. It makes the
// generator a [rand.Source].
func (g *HostGenerator) Uint64() (words uint64) {
	g.locked(func(s *twisterState) { words = s.next64() })
	return words
}

// State returns the 5056 bytes that torch.get_rng_state would.
func (g *HostGenerator) State() (state []byte) {
	g.locked(func(s *twisterState) { state, _ = binary.Append(nil, binary.LittleEndian, s) }) // it has a fixed size
	return state
}

// SetState restores what State or torch.get_rng_state returned.
func (g *HostGenerator) SetState(state []byte) error {
	return g.with("HostGenerator.SetState", func(current *twisterState) error {
		var s twisterState
		if size := binary.Size(&s); len(state) != size {
			return invalid("RNG state is wrong size: it has %d bytes, not %d", len(state), size)
		}
		if err := binary.Read(bytes.NewReader(state), binary.LittleEndian, &s); err != nil {
			return err
		}
		if s.Seeded == 0 || s.Left < 1 || s.Next > twisterWords || s.Next+uint64(s.Left) > twisterWords+1 {
			return invalid("this is not the state of an MT19937 generator: seeded is %d, left %d and next %d", s.Seeded, s.Left, s.Next)
		}
		*current = s
		return nil
	})
}

// with is locked for a call that can fail.
func (g *HostGenerator) with(op string, f func(*twisterState) error) error {
	if g == nil {
		return failure(op, "", errNil("generator"))
	}
	var err error
	g.locked(func(s *twisterState) { err = f(s) })
	return failure(op, "", err)
}

func (s *twisterState) reseed(seed uint64) {
	*s = twisterState{Seed: seed, Left: 1, Seeded: 1}
	word := uint32(seed)
	for i := range s.Words {
		s.Words[i] = uint64(word)
		word = 1812433253*(word^word>>30) + uint32(i+1)
	}
}

func (s *twisterState) next32() uint32 {
	s.Left--
	if s.Left == 0 {
		for i := range s.Words {
			joined := s.Words[i]&(1<<31) | s.Words[(i+1)%twisterWords]&(1<<31-1)
			s.Words[i] = s.Words[(i+twisterShift)%twisterWords] ^ joined>>1 ^ joined&1*0x9908b0df
		}
		s.Left, s.Next = twisterWords, 0
	}
	word := uint32(s.Words[s.Next])
	s.Next++
	word ^= word >> 11
	word ^= word << 7 & 0x9d2c5680
	word ^= word << 15 & 0xefc60000
	return word ^ word>>18
}

func (s *twisterState) next64() uint64 {
	high := s.next32()
	return uint64(high)<<32 | uint64(s.next32())
}
