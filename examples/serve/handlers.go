package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	_ "net/http/pprof" // serves /debug/pprof
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/accel/accel"
	_ "github.com/accel/accel/memprofile" // adds /debug/pprof/device
	"github.com/accel/accel/metrics"
)

const maxBody = 1 << 20

// writeTimeout is how long a client has to take its answer.
var writeTimeout = 10 * time.Second

func routes(m *model) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics.NewCollector(m.device), collectors.NewGoCollector())

	mux := http.NewServeMux()
	mux.HandleFunc("POST /forward", m.serveForward)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.Handle("/debug/pprof/", http.DefaultServeMux)
	return mux
}

type answer struct {
	Logits []float32 `json:"logits,omitempty"`
	Error  string    `json:"error,omitempty"`
}

func (m *model) serveForward(w http.ResponseWriter, r *http.Request) {
	setWriteDeadline(w, time.Time{}) // the time that it takes to compute is not the client's
	tokens, err := readTokens(http.MaxBytesReader(w, r.Body, maxBody))
	if err == nil {
		err = m.check(tokens)
	}
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		reply(w, http.StatusRequestEntityTooLarge, answer{Error: fmt.Sprintf("the request is over %d bytes", maxBody)})
		return
	} else if err != nil {
		reply(w, http.StatusBadRequest, answer{Error: err.Error()})
		return
	}

	switch logits, err := m.forward(r.Context(), tokens); { // the context ends if the client goes away
	case errors.Is(err, accel.ErrOutOfMemory):
		w.Header().Set("Retry-After", "1")
		reply(w, http.StatusServiceUnavailable, answer{Error: "the device is out of memory; try again later, or with fewer tokens"})
	case err != nil:
		reply(w, http.StatusInternalServerError, answer{Error: err.Error()})
	default:
		reply(w, http.StatusOK, answer{Logits: logits})
	}
}

func readTokens(body io.Reader) ([]int64, error) {
	text, err := io.ReadAll(body)
	if err != nil {
		return nil, err
	}
	var request struct {
		Tokens []*int64 `json:"tokens"` // pointers, or a null would pass for token 0
	}
	if err := json.Unmarshal(text, &request); err != nil {
		return nil, fmt.Errorf(`the request must be JSON such as {"tokens": [1, 2, 3]}: %w`, err)
	}
	tokens := make([]int64, len(request.Tokens))
	for i, token := range request.Tokens {
		if token == nil {
			return nil, fmt.Errorf("token %d is null", i)
		}
		tokens[i] = *token
	}
	return tokens, nil
}

func reply(w http.ResponseWriter, status int, a answer) {
	text, err := json.Marshal(a)
	if err != nil {
		reply(w, http.StatusInternalServerError, answer{Error: "the logits are not all finite; check the weights"})
		return
	}
	setWriteDeadline(w, time.Now().Add(writeTimeout))
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(text, '\n')) // it fails only if the client has gone
}

func setWriteDeadline(w http.ResponseWriter, deadline time.Time) {
	_ = http.NewResponseController(w).SetWriteDeadline(deadline) // it fails only if the client has gone
}
