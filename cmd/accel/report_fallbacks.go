package main

import (
	"github.com/accel/accel"
	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/core/fallback"
	"github.com/accel/accel/internal/core/hooks"
	"github.com/accel/accel/internal/dist/fabric"
)

// foreseeFallbacks returns the slower ways that work on a device would take, as far as they show with no work done.
func foreseeFallbacks(dev *accel.Device) []accel.Fallback {
	backend := hooks.DriverOf(dev)
	if keeper, ok := backend.(fallback.Keeper); ok {
		keeper.ForeseeFallbacks(dev.Accelerator().CompileBackend())
	}
	if _, ok := backend.(driver.GraphBuilder); !ok {
		hooks.FallbacksOf(dev).Note(fallback.ReplayByNode, fallback.ErrNoGraphs)
	}
	if library := dev.Accelerator().Traits().Communication; library != "" && !dev.SharesHostMemory() {
		if _, err := fabric.OpenLibrary(library); err != nil {
			hooks.FallbacksOf(dev).Note(fallback.CollectivesThroughHost, err)
		}
	}
	return dev.Fallbacks()
}
