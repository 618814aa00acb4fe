package memprofile_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	_ "net/http/pprof"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/accel/accel"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/memprofile"
)

func TestServedBesideGosProfiles(t *testing.T) {
	dev := Must(accel.OpenDevice("cpu"))
	OK(t, dev.RecordMemoryHistory(accel.HistoryOptions{Mode: accel.HistoryState}))
	for range 3 {
		defer Must(dev.DefaultStream().Alloc(1000)).Free()
		Must(dev.DefaultStream().Alloc(77)).Free()
	}
	server := httptest.NewServer(http.DefaultServeMux)
	defer server.Close()
	get := func(path string) string {
		response, err := server.Client().Get(server.URL + "/debug/pprof/" + path)
		OK(t, err)
		defer func() { OK(t, response.Body.Close()) }()
		return string(Must(io.ReadAll(response.Body)))
	}

	samples := Must(profile.ParseData([]byte(get("device")))).Sample
	if len(samples) != 1 {
		t.Fatal(samples)
	}
	if s := samples[0]; s.Value[2] != 3 || s.Value[3] != 3000 || s.Label["device"][0] != "cpu:0" || !strings.HasSuffix(s.Location[0].Line[0].Function.Name, t.Name()) {
		t.Error(s)
	}
	if !strings.Contains(get(""), "device?debug=1") || !strings.Contains(get("device?debug=1"), t.Name()) {
		t.Error("the index does not lead to the profile as text")
	}
	Fails(t, memprofile.Write(io.Discard, nil), accel.ErrInvalid, "device")
}
