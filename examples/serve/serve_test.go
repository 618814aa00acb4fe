package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/cpu"
	. "github.com/accel/accel/internal/testing/testenv"
)

func newModel(t testing.TB, dev *accel.Device, memoryMiB uint32) *model {
	m := Must(prepare(t.Context(), dev, options{memoryMiB: memoryMiB}))
	t.Cleanup(m.free)
	return m
}

func newCPU() *accel.Device { return Must(accel.NewAccelerator(cpu.New("")).Device(0)) }

func serve(t testing.TB, m *model) *httptest.Server {
	server := httptest.NewServer(routes(m))
	t.Cleanup(server.Close)
	server.Client().Transport.(*http.Transport).MaxIdleConnsPerHost = 100
	return server
}

func someTokens(count int) (tokens []int64) {
	for i := range count {
		tokens = append(tokens, int64(37*i+count)%256)
	}
	return tokens
}

func bodyOf(tokens []int64) string { return fmt.Sprintf(`{"tokens": %s}`, Must(json.Marshal(tokens))) }

// ask sends a body, or with none does a GET.
func ask(ctx context.Context, client *http.Client, url, body string) (status int, text string, err error) {
	method := map[bool]string{true: http.MethodGet, false: http.MethodPost}[body == ""]
	response, err := client.Do(Must(http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))))
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close() //nolint:errcheck // it is only read
	all, err := io.ReadAll(response.Body)
	return response.StatusCode, string(all), err
}

func wantAnswer(t *testing.T, url, body string, status int, part string) {
	t.Helper()
	if got, text, err := ask(t.Context(), http.DefaultClient, url, body); err != nil || got != status || !strings.Contains(text, part) {
		t.Errorf("%s with %.40s gives %d, %.200s, %v; want %d with %q", url, body, got, text, err, status, part)
	}
}

func TestLogitsMatchPyTorch(t *testing.T) {
	var cases []struct {
		Tokens []int64
		Logits []float32
	}
	OK(t, json.Unmarshal(Must(os.ReadFile("testdata/logits.json")), &cases))
	for _, name := range []string{"cpu", "opencl"} {
		t.Run(name, func(t *testing.T) {
			if name != "cpu" {
				Sweep(t, "it compiles every kernel of the model")
			}
			dev, err := accel.OpenDevice(name)
			Need(t, err)
			server := serve(t, newModel(t, dev, 256))
			for _, c := range cases {
				_, text, err := ask(t.Context(), server.Client(), server.URL+"/forward", bodyOf(c.Tokens))
				var got answer
				OK(t, err)
				OK(t, json.Unmarshal([]byte(text), &got))
				if diff := cmp.Diff(c.Logits, got.Logits, cmpopts.EquateApprox(0, 1e-4)); diff != "" {
					t.Errorf("over %d tokens: %s\n%.500s", len(c.Tokens), got.Error, diff)
				}
			}
		})
	}
}

func TestBadRequestsAndExhaustion(t *testing.T) {
	url := serve(t, newModel(t, newCPU(), 2)).URL + "/forward"
	for body, cause := range map[string]string{
		"{": "must be JSON", `{"tokens": [1]} x`: "must be JSON", `{"tokens": [1.5]}`: "1.5", `{"tokens": "a"}`: "string", `{}`: "0 tokens",
		`{"tokens": [1, null]}`: "token 1 is null", `{"tokens": [0, 256]}`: "token 1 is 256", `{"tokens": [-1]}`: "token 0 is -1", bodyOf(someTokens(513)): "from 1 to 512",
	} {
		wantAnswer(t, url, body, http.StatusBadRequest, cause)
	}
	wantAnswer(t, url, strings.Repeat(" ", maxBody+1), http.StatusRequestEntityTooLarge, "over 1048576 bytes")
	wantAnswer(t, url, "", http.StatusMethodNotAllowed, "")
	wantAnswer(t, url, bodyOf(someTokens(512)), http.StatusServiceUnavailable, "out of memory")
	wantAnswer(t, url, bodyOf(someTokens(3)), http.StatusOK, "logits")
}

func TestAClientThatNeverReadsIsDropped(t *testing.T) {
	defer func(old time.Duration) { writeTimeout = old }(writeTimeout)
	writeTimeout = 50 * time.Millisecond
	server, dropped := httptest.NewUnstartedServer(routes(newModel(t, newCPU(), 64))), make(chan struct{})
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateClosed {
			close(dropped)
		}
	}
	server.Start()
	defer server.Close()

	client := Must(new(net.Dialer).DialContext(t.Context(), "tcp", server.Listener.Addr().String()))
	defer client.Close() //nolint:errcheck // the server has closed it
	body := bodyOf(someTokens(1))
	for err := error(nil); err == nil; {
		_, err = fmt.Fprintf(client, "POST /forward HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	}
	<-dropped
}

func TestTheProgram(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	output, stdout := io.Pipe()
	ended := make(chan error)
	go func() { ended <- run(ctx, options{addr: "127.0.0.1:0", device: "cpu", memoryMiB: 64}, stdout) }()
	url := strings.TrimSpace(Must(bufio.NewReader(output).ReadString('\n')))
	wantAnswer(t, url+"/forward", `{"tokens": [1, 2, 3]}`, http.StatusOK, `{"logits":[`)
	wantAnswer(t, url+"/metrics", "", http.StatusOK, `device="cpu:0"`)
	wantAnswer(t, url+"/debug/pprof/", "", http.StatusOK, "device")
	wantAnswer(t, url+"/debug/pprof/device?debug=1", "", http.StatusOK, "bytes")
	stop()
	OK(t, <-ended)
	if Must(accel.OpenDevice("cpu")).MemoryStats().AllocatedBytes.All.Current != 0 {
		t.Error("it has left memory allocated")
	}

	file := filepath.Join(t.TempDir(), "other.safetensors")
	for cause, weights := range map[string][]byte{
		`"0.out"`:         bytes.Replace(builtIn, []byte(`"0.out"`), []byte(`"0.our"`), 1),
		"shape [128 384]": bytes.Replace(builtIn, []byte("[128, 384]"), []byte("[384, 128]"), 1),
		`heads are "3"`:   bytes.Replace(builtIn, []byte(`"heads": "4"`), []byte(`"heads": "3"`), 1),
	} {
		OK(t, os.WriteFile(file, weights, 0o600))
		Fails(t, run(t.Context(), options{device: "cpu", weights: file, memoryMiB: 64}, io.Discard), nil, cause)
	}
}
