package pretrained

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"
)

// patience returns how long the hub may send nothing.
func patience() time.Duration {
	if limit, err := time.ParseDuration(os.Getenv("HF_HUB_DOWNLOAD_TIMEOUT") + "s"); err == nil && limit > 0 {
		return limit
	}
	return time.Minute
}

// doWatched sends a request that fails once the hub has fallen silent, before its answer or in the middle of it.
func doWatched(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	body := &watchedBody{limit: patience(), ctx: ctx, cancel: cancel}
	body.timer = time.AfterFunc(body.limit, func() {
		cancel(fmt.Errorf("the hub has sent nothing for %v; try again, or raise HF_HUB_DOWNLOAD_TIMEOUT", body.limit))
	})
	response, err := http.DefaultClient.Do(request.WithContext(ctx))
	if err != nil {
		defer body.stop()
		return nil, body.explain(err)
	}
	body.ReadCloser, response.Body = response.Body, body
	return response, nil
}

// A watchedBody starts its timer again whenever it is read.
type watchedBody struct {
	io.ReadCloser
	limit  time.Duration
	timer  *time.Timer
	ctx    context.Context
	cancel context.CancelCauseFunc
}

func (b *watchedBody) Read(into []byte) (int, error) {
	b.timer.Reset(b.limit)
	n, err := b.ReadCloser.Read(into)
	return n, b.explain(err)
}

// explain says why a request was cancelled, which HTTP/2 leaves out.
func (b *watchedBody) explain(err error) error {
	if errors.Is(err, context.Canceled) && b.ctx.Err() != nil {
		return context.Cause(b.ctx)
	}
	return err
}

func (b *watchedBody) Close() error {
	defer b.stop()
	return b.ReadCloser.Close()
}

func (b *watchedBody) stop() {
	b.timer.Stop()
	b.cancel(nil)
}
