package memprofile_test

import (
	"bytes"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"path"

	"github.com/google/pprof/profile"

	"github.com/accel/accel"
	"github.com/accel/accel/memprofile"
)

// A program usually writes the profile to a file for "go tool pprof". This one reads it back, to show what it holds.
func ExampleWrite() {
	dev, err := accel.OpenDevice("cpu")
	if err != nil {
		log.Panic(err)
	}
	// Without history, a buffer has no stack.
	if err := dev.RecordMemoryHistory(accel.HistoryOptions{Mode: accel.HistoryState}); err != nil {
		log.Panic(err)
	}
	b, err := dev.DefaultStream().Alloc(4096)
	if err != nil {
		log.Panic(err)
	}
	defer b.Free()

	var file bytes.Buffer
	if err := memprofile.Write(&file, dev); err != nil {
		log.Panic(err)
	}
	p, err := profile.Parse(&file)
	if err != nil {
		log.Panic(err)
	}
	inUse, err := p.SampleIndexByName("inuse_space")
	if err != nil {
		log.Panic(err)
	}
	for _, sample := range p.Sample {
		caller := sample.Location[0].Line[0].Function.Name
		fmt.Println(sample.Value[inUse], "bytes from", path.Base(caller))
	}
	// Output: 4096 bytes from memprofile_test.ExampleWrite
}

// Importing the package is enough for [http.DefaultServeMux]. A server with a mux of its own adds the handler.
func ExampleHandler() {
	mux := http.NewServeMux()
	mux.Handle("GET /debug/pprof/device", memprofile.Handler())

	answer := httptest.NewRecorder()
	mux.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/debug/pprof/device", nil))
	fmt.Println(answer.Code, answer.Header().Get("Content-Type"))
	// Output: 200 application/octet-stream
}
