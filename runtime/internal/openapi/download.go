package openapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/tool"
)

const (
	downloadTimeout   = 5 * time.Minute
	downloadRedirects = 5
)

// Download fetches the spec at a URL through a gate and returns its bytes, as they were served, once they have
// been read as a spec with operations.
func Download(ctx context.Context, gate *egress.Gate, u allow.URL) ([]byte, *Overview, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	limits := tool.Limits{Timeout: downloadTimeout, MaxBytes: MaxSpecBytes, MaxRedirects: downloadRedirects}
	response, refusal := gate.Open(egress.Use{Limits: limits}).Do(ctx, egress.Request{
		Method: http.MethodGet, URL: u,
		Header: http.Header{"Accept": {"application/json, application/yaml, */*;q=0.5"}},
	})
	if refusal != nil && refusal.Code == tool.RedirectNotAllowed {
		return nil, nil, fmt.Errorf("it redirects to %s; if you trust that address, use it instead", refusal.Detail)
	} else if refusal != nil {
		return nil, nil, refusal
	}
	if response.Status != http.StatusOK {
		response.Close()
		return nil, nil, fmt.Errorf("the server answered with status %d", response.Status)
	}
	served, more, refusal := response.Read()
	if refusal != nil {
		return nil, nil, refusal
	} else if more {
		return nil, nil, fmt.Errorf("it is larger than the limit of %d MiB", MaxSpecBytes>>20)
	}
	const name = "the download"
	overview, err := Inspect(name, func(path string) ([]byte, error) {
		if path != name {
			return nil, errors.New("only the main file is downloaded")
		}
		return dsl.ReadText(bytes.NewReader(served), MaxSpecBytes)
	})
	if err == nil && len(overview.Operations) == 0 {
		err = errors.New("the download has no operations of its own; a spec that is split over files must be copied by hand")
	}
	return served, overview, err
}
