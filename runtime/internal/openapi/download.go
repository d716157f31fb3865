package openapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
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
	redirected := refusal != nil && refusal.Code == tool.RedirectNotAllowed
	switch {
	case redirected && loginAddress.MatchString(refusal.Detail):
		return nil, nil, needsLogin("it redirects to a login page at " + refusal.Detail)
	case redirected:
		return nil, nil, fmt.Errorf("it redirects to %s; if you trust that address, use it instead", refusal.Detail)
	case refusal != nil:
		return nil, nil, refusal
	case response.Status != http.StatusOK:
		response.Close()
		if response.Status == http.StatusUnauthorized || response.Status == http.StatusForbidden {
			return nil, nil, needsLogin(fmt.Sprintf("the server wants a login, and answered with status %d", response.Status))
		}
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
	if err != nil {
		return nil, nil, notASpec(err, u, response.URL, served)
	}
	if len(overview.Operations) == 0 {
		err = errors.New("the download has no operations of its own; a spec that is split over files must be copied by hand")
	}
	return served, overview, err
}

var (
	loginAddress = regexp.MustCompile(
		`(?i)log[-_]?[io]n|sign[-_]?in|\b(?:sso|saml2?|oauth2?|oidc|auth|authorize|authenticate|accounts|sessions?)\b`)
	passwordField = regexp.MustCompile(`(?i)<input[^>]*type=["']?password`)
)

func needsLogin(sign string) error {
	return errors.New(sign + "; no credentials are sent, so download the spec while signed in, and use that file")
}

// notASpec adds to the fault of a download what the way there tells of it.
func notASpec(fault error, asked, reached allow.URL, served []byte) error {
	moved, place := reached.String() != asked.String(), reached.Origin()+reached.Path
	switch {
	case moved && (loginAddress.MatchString(place) || passwordField.Match(served)):
		return needsLogin("it redirects to a login page at " + place)
	case passwordField.Match(served):
		return needsLogin("it is a login page")
	case moved:
		return fmt.Errorf("it redirects to %s, which is no spec and may be a login page: %w", place, fault)
	}
	return fault
}
