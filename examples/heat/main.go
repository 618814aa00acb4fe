// Heat simulates a cooling plate with kernels of its own, on any device, and draws it at several times side by side.
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"os"
	"time"

	"github.com/accel/accel"
	_ "github.com/accel/accel/backend/all"
)

func main() {
	if err := run(context.Background(), os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "heat:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, stdout io.Writer) error {
	flags := flag.NewFlagSet("heat", flag.ExitOnError)
	device := flags.String("device", "", "the device, such as cpu or opencl:1 (default: the best one)")
	size := flags.Int("size", 256, "cells along each side, up to 4096")
	frames := flags.Int("frames", 4, "pictures to draw, up to 16")
	steps := flags.Int("steps", 400, "steps between two pictures")
	output := flags.String("o", "heat.png", "the `file` to write")
	if err := flags.Parse(args); err != nil {
		return err
	}
	switch {
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case *size < 1 || *size > 4096 || *frames < 1 || *frames > 16 || *steps < 0:
		return errors.New("the size must be from 1 to 4096, the frames from 1 to 16, and the steps at least 0")
	}

	dev, err := accel.OpenDevice(*device)
	if err != nil {
		return err
	}
	start := time.Now()
	history, err := simulate(ctx, dev, *size, *frames, *steps)
	if err != nil {
		return err
	}
	fmt.Fprintf(stdout, "%d steps on %s in %v; writing %s\n", (*frames-1)**steps, dev, time.Since(start).Round(time.Millisecond), *output)
	var file bytes.Buffer
	if err := png.Encode(&file, draw(history, *size)); err != nil {
		return err
	}
	return os.WriteFile(*output, file.Bytes(), 0o666)
}

// draw goes from black through red and yellow to white.
func draw(history [][]float32, size int) image.Image {
	picture := image.NewRGBA(image.Rect(0, 0, len(history)*size, size))
	for frame, cells := range history {
		for i, heat := range cells {
			channel := func(from float32) uint8 { return uint8(255 * min(max(3*heat-from, 0), 1)) }
			picture.SetRGBA(frame*size+i%size, i/size, color.RGBA{channel(0), channel(1), channel(2), 255})
		}
	}
	return picture
}
