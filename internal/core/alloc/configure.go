package alloc

import "errors"

// Settings returns what the allocator was last given.
func (a *Allocator) Settings() Settings {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.settings.clone()
}

// Policy returns the policy in force.
func (a *Allocator) Policy() Policy { return a.policyFor(a.Settings()) }

// CanPage reports whether the paged policy could be put in force.
func (a *Allocator) CanPage() bool { return a.policyFor(Settings{Policy: Paged}) == Paged }

// PagesByDefault reports whether the paged policy is in force unless another is asked for.
func (a *Allocator) PagesByDefault() bool { return a.policyFor(Settings{}) == Paged }

// Configure applies settings to later allocations, or changes nothing if they are wrong.
func (a *Allocator) Configure(s Settings) error {
	if err := s.check(); err != nil {
		return err
	}
	if s.Policy == Paged && a.page == 0 {
		return errors.New("policy:paged needs virtual memory, which this device's driver lacks; use policy:pytorch")
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.settings = s.clone()
	a.rules = a.rulesFor(s)
	return nil
}
