package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/accel/accel"
	"github.com/accel/accel/driver"
)

// The report meets each driver in a process of its own, so that one which crashes or hangs costs only its row.

// question is what a probe is asked.
type question string

const (
	askNames      question = "names"      // of the backends, which loads the plugins
	askIdentities question = "identities" // of one backend's devices, which opens none
	askAll        question = "all"
)

// answer has the fields that its question asks for.
type answer struct {
	Names      []string
	Identities []driver.Identity // one for each device
	Backend    backendReport
	Ops        []opReport
	Unusable   string // why its current device does not open
}

// probeCommand writes to a file, since drivers print to stdout.
func probeCommand() *cobra.Command {
	return &cobra.Command{Use: "probe QUESTION BACKEND FILE", Hidden: true, Args: cobra.ExactArgs(3), RunE: func(_ *cobra.Command, args []string) error {
		var a answer
		switch question(args[0]) {
		case askNames:
			for _, accelerator := range accel.Accelerators() {
				a.Names = append(a.Names, accelerator.Name())
			}
		case askIdentities:
			a.Identities = identitiesOf(args[1])
		default:
			accelerator, err := accel.LookupAccelerator(args[1])
			if err != nil {
				return err
			}
			a.Backend = describeBackend(accelerator)
			a.Identities = identitiesOf(args[1])
			host, _ := accel.OpenDevice("cpu") // its backend's row tells of a failure
			dev, err := accelerator.Device(accel.Current)
			a.Ops = describeOps(cmp.Or(dev, host), host)
			if err != nil {
				a.Unusable = withoutSite(err)
			}
		}
		text, err := json.Marshal(a)
		if err != nil {
			return err
		}
		return os.WriteFile(args[2], text, 0o600)
	}}
}

func identitiesOf(name string) []driver.Identity {
	for _, b := range driver.Backends() {
		if b.Info().Name != name {
			continue
		}
		count, _ := b.Count() // the backend's row says why there is none
		if enumerator, ok := b.(driver.Enumerator); ok && count > 0 {
			return enumerator.Devices()
		}
		return slices.Repeat([]driver.Identity{{Preferred: b.Info().Preference >= 0}}, max(count, 0))
	}
	return nil
}

// prober starts probes.
type prober struct {
	folder  string
	timeout time.Duration
}

func (p prober) ask(ctx context.Context, q question, backend string, environment []string) (a answer, err error) {
	self, err := os.Executable()
	if err != nil {
		return a, err
	}
	limited, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	var stderr bytes.Buffer
	file := filepath.Join(p.folder, fmt.Sprint(q, "-", backend))
	cmd := exec.CommandContext(limited, self, "probe", string(q), backend, file)
	cmd.Env, cmd.Stderr, cmd.WaitDelay = environment, &stderr, time.Second
	ended := make(chan error, 1)
	go func() { ended <- cmd.Run() }()
	select {
	case err = <-ended:
	case <-time.After(p.timeout + time.Second): // a process that is stuck in the kernel does not die
	}
	if limited.Err() != nil {
		return a, fmt.Errorf("its driver did not answer within %s; look in the kernel's log, or give --timeout", p.timeout)
	}
	if text, unread := os.ReadFile(file); unread == nil && json.Unmarshal(text, &a) == nil {
		return a, nil // whatever the driver did as the process ended
	}
	first, _, _ := strings.Cut(strings.TrimSpace(stderr.String()), "\n")
	return a, fmt.Errorf("its driver crashed (%w: %.200q); reinstall it, and check that it matches the kernel's module", err, first)
}

// askEach returns an answer for each backend, in the order of detection.
func (p prober) askEach(ctx context.Context) []answer {
	failed := func(name string, err error) answer {
		return answer{Backend: backendReport{Name: name, Built: true, Reason: err.Error(), Devices: []deviceReport{}}, Unusable: name + ": " + err.Error()}
	}
	environment := os.Environ()
	listing, listErr := p.ask(ctx, askNames, "", environment)
	if listErr != nil { // only a plugin can do that
		environment = append(environment, "ACCEL_PLUGINS=")
		listing, _ = p.ask(ctx, askNames, "", environment)
	}
	answers := make([]answer, len(listing.Names))
	var probes sync.WaitGroup
	for i, name := range listing.Names {
		probes.Go(func() {
			a, err := p.ask(ctx, askAll, name, environment)
			if err != nil {
				a = failed(name, err)
			}
			a.Backend.Masks = p.explainMasks(ctx, &a.Backend, environment)
			answers[i] = a
		})
	}
	probes.Wait()
	if listErr != nil {
		answers = append(answers, failed("plugin", fmt.Errorf("a library of ACCEL_PLUGINS does not load: %w", listErr)))
	}
	listCardsOnce(answers)
	return answers
}
