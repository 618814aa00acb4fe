// Package stress has only tests: of the runtime under many goroutines at once, and under a driver that fails.
package stress
