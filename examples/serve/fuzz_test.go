package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/accel/accel/internal/testing/testenv"
)

func FuzzRequest(f *testing.F) {
	for _, body := range []string{`{"tokens": [1, 2]}`, `{"tokens": [null]}`, `{"Tokens": [-1, 1e2], "other": {}}`, `{"tokens": [0], "tokens": []}`, `null`} {
		f.Add(body)
	}
	m := newModel(f, newCPU(), 64)
	weights := m.device.MemoryStats().Allocation.All.Current
	f.Fuzz(func(t *testing.T, body string) {
		w := httptest.NewRecorder()
		m.serveForward(w, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/forward", strings.NewReader(body)))
		var a answer
		OK(t, json.Unmarshal(w.Body.Bytes(), &a))
		answered := w.Code == http.StatusOK && len(a.Logits) == m.tokens.Dim(0) && a.Error == ""
		refused := w.Code/100 == 4 && a.Logits == nil && a.Error != ""
		if live := m.device.MemoryStats().Allocation.All.Current; !answered && !refused || live != weights {
			t.Fatalf("the answer is %d %.200s, and %d buffers are left", w.Code, w.Body, live-weights)
		}
	})
}
