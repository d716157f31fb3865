package egress

import (
	"context"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/tool"
)

const (
	firstBackoff = 100 * time.Millisecond
	maxDoublings = 6
)

// sendWithRetries repeats a read that failed in passing, for as long as the call's deadline allows.
func (x *exchange) sendWithRetries(ctx context.Context, u allow.URL) (*Response, *tool.Error) {
	response, err := x.sendTraced(ctx, u)
	if err == nil && response.Status == http.StatusUnauthorized && x.renewRefused() && x.request.Reads() {
		response.Discard()
		response, err = x.sendTraced(ctx, u)
	}
	for x.request.Reads() && x.retries < x.limits.Retries {
		wait, passing := backoff(response, err, x.retries)
		if deadline, bounded := ctx.Deadline(); !passing || bounded && time.Until(deadline) <= wait {
			break
		}
		if response != nil {
			response.Discard()
		}
		select {
		case <-ctx.Done():
			return nil, x.code(ctx, ctx.Err())
		case <-time.After(wait):
		}
		x.retries++
		response, err = x.sendTraced(ctx, u)
	}
	return response, err
}

// backoff says whether a failure may pass, and how long to leave it.
func backoff(response *Response, err *tool.Error, attempt int) (wait time.Duration, passing bool) {
	wait = firstBackoff << min(attempt, maxDoublings)
	wait += rand.N(wait / 2)
	if err != nil {
		return wait, err.Code == tool.Network
	}
	switch response.Status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
	default:
		return 0, false
	}
	after := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(after, 10, 64); err == nil {
		return time.Duration(min(seconds, 1<<30)) * time.Second, true
	}
	if date, err := http.ParseTime(after); err == nil {
		return time.Until(date), true
	}
	return wait, true
}
