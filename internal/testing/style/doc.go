// Package style tests that the module's hand-written Go avoids two idioms that linters let through: a statement
// tucked into an if or a switch that does not test it, and kernel.Select as a ternary outside kernels.
package style
