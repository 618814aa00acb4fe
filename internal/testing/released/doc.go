// Package released has only tests: that what each release generated or stored still opens, and means the same.
// The files under testdata are never rewritten.
package released
