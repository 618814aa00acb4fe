// Package memprofile shows live device memory to "go tool pprof". Importing it adds /debug/pprof/device to
// [http.DefaultServeMux], beside the profiles of net/http/pprof and in its index:
//
//	go tool pprof http://localhost:6060/debug/pprof/device
//
// A buffer has a stack only if history was on when it was made; see [accel.Device.RecordMemoryHistory].
package memprofile

import (
	"bytes"
	"io"
	"net/http"
	runtimepprof "runtime/pprof"

	"github.com/google/pprof/profile"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/memtools/pprof"
	"github.com/accel/accel/snapshot"
)

func init() {
	if runtimepprof.Lookup("device") == nil {
		runtimepprof.NewProfile("device") // only for the index: such a profile can count objects, but not bytes
	}
	http.Handle("GET /debug/pprof/device", Handler())
}

// Write writes a profile of the devices, or with none named of all that are open. It does not wait for them.
func Write(w io.Writer, devices ...*accel.Device) error {
	p, err := take(devices)
	if err != nil {
		return err
	}
	return p.Write(w)
}

func take(devices []*accel.Device) (*profile.Profile, error) {
	if len(devices) == 0 {
		for _, a := range accel.Accelerators() {
			devices = append(devices, a.OpenedDevices()...)
		}
	}
	states := make([]*snapshot.Snapshot, len(devices))
	for i, d := range devices {
		var err error
		if states[i], err = d.MemoryState(); err != nil {
			return nil, err
		}
	}
	return pprof.New(states...), nil
}

// Handler serves what [Write] writes, or with ?debug=1 the same as text, for a mux of one's own.
func Handler(devices ...*accel.Device) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p, err := take(devices)
		var body bytes.Buffer
		switch debug := r.URL.Query().Get("debug"); {
		case err != nil:
		case debug != "" && debug != "0":
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			body.WriteString(p.String())
		default:
			w.Header().Set("Content-Type", "application/octet-stream")
			err = p.Write(&body)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("X-Content-Type-Options", "nosniff")
		_, _ = body.WriteTo(w) // it fails only if the client has gone
	})
}
