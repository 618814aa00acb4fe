//go:build !linux

package mpi

func yieldThread() {}
