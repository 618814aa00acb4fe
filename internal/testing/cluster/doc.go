// Package cluster has the tests of jobs on several machines, under the real Slurm, mpirun and torchrun. A machine is a
// set of Linux namespaces, and its GPUs are the stand-in's. The tests need root, and nothing that they start can reach
// the host's network or outlive them.
package cluster
