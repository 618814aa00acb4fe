// Serve answers requests for a small transformer's logits, on whichever device accel finds. Read model.go for the
// forward pass, and handlers.go for the rest.
//
//	curl -d '{"tokens": [1, 2, 3]}' http://127.0.0.1:8080/forward
//
// The built-in weights are random ones from reference.py, which also has the model in PyTorch.
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/accel/accel"
	_ "github.com/accel/accel/backend/all"
	"github.com/accel/accel/safetensors"
)

//go:embed model.safetensors
var builtIn []byte

type options struct {
	addr, device, weights string
	memoryMiB             uint32
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process
	if command().ExecuteContext(ctx) != nil {
		os.Exit(1)
	}
}

func command() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use: "serve", Short: "Serve a small transformer over HTTP", Args: cobra.NoArgs, SilenceUsage: true,
		RunE: func(cmd *cobra.Command, _ []string) error { return run(cmd.Context(), o, cmd.OutOrStdout()) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.addr, "addr", "127.0.0.1:8080", "the `address` to listen on; port 0 picks one")
	flags.StringVar(&o.device, "device", "", "the `device` to run on (default: the best one)")
	flags.StringVar(&o.weights, "weights", "", "a safetensors `file` with the tensors of reference.py (default: the built-in ones)")
	flags.Uint32Var(&o.memoryMiB, "memory", 2048, "the most device memory to reserve, in `MiB`")
	return cmd
}

func run(ctx context.Context, o options, stdout io.Writer) error {
	dev, err := accel.OpenDevice(o.device)
	if err != nil {
		return err
	}
	m, err := prepare(ctx, dev, o)
	if err != nil {
		return err
	}
	defer m.free()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", o.addr)
	if err != nil {
		return err
	}
	fmt.Fprintf(stdout, "http://%s\n", listener.Addr())

	server := &http.Server{Handler: routes(m), ReadTimeout: 30 * time.Second, WriteTimeout: writeTimeout, IdleTimeout: 2 * time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}

	// The requests in progress get some time to finish.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	return errors.Join(server.Shutdown(ctx), dev.Synchronize(ctx))
}

// prepare caps the device's memory, and loads the model.
func prepare(ctx context.Context, dev *accel.Device, o options) (*model, error) {
	limit := float64(o.memoryMiB)*(1<<20) + 0.5 // the cap is rounded down
	if err := dev.SetMemoryFraction(min(limit/float64(dev.Properties().TotalMemory), 1)); err != nil {
		return nil, err
	}
	f, err := safetensors.Parse(builtIn)
	if o.weights != "" {
		f, err = safetensors.Open(o.weights)
	}
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // it was only read
	return loadModel(ctx, dev, f)
}
