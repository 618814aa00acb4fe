package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/accel/accel"
	"github.com/accel/accel/op"
)

type opReport struct {
	Name       string `json:"name"`
	Device     string `json:"device"`
	Installed  bool   `json:"installed"` // it would load with nothing to compile
	Compatible bool   `json:"compatible"`
	Reason     string `json:"reason"` // why it is not compatible
}

// describeOps tells of each op on the first of the devices that it suits, or else on the first.
func describeOps(devices ...*accel.Device) []opReport {
	ops := []opReport{}
	for _, b := range op.Builders() {
		dev := devices[0]
		for _, other := range devices[1:] {
			if b.Compatible(dev) != nil && b.Compatible(other) == nil {
				dev = other
			}
		}
		r := opReport{Name: b.Name(), Device: dev.String(), Installed: b.IsCompiled(dev), Compatible: true}
		if err := b.Compatible(dev); err != nil {
			r.Compatible = false
			r.Reason = strings.TrimPrefix(cause(err), op.ErrIncompatible.Error()+": "+b.Name()+": ")
		}
		ops = append(ops, r)
	}
	return ops
}

func printOps(table io.Writer, ops []opReport) {
	fmt.Fprintln(table, "OP NAME\tDEVICE\tINSTALLED\tCOMPATIBLE")
	for _, r := range ops {
		installed, compatible := "[NO]", "[NO] "+r.Reason
		if r.Installed {
			installed = "[YES]"
		}
		if r.Compatible {
			compatible = "[OKAY]"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", r.Name, r.Device, installed, compatible)
	}
}
