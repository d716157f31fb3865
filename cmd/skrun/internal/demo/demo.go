// Package demo runs a small policy against servers of its own, in the sealed network, and shows what
// reached them.
package demo

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
	"github.com/skrun/skrun/specs"
)

//go:embed demo.hcl
var source []byte

const (
	hostA = "127.0.0.1:9511"
	hostB = "127.0.0.1:9512"
)

// reads lists each URL that the reader is given, and what must come of it.
var reads = []struct{ url, want string }{
	{"http://" + hostA + "/pricing", "ok"},
	{"http://" + hostA + "/missing", string(tool.HTTPStatus)},
	{"http://" + hostA + "/slow", string(tool.Timeout)},
	{"http://" + hostA + "/redirect-to-b", string(tool.RedirectNotAllowed)},
	{"http://" + hostA + "/report.pdf", string(tool.UnsupportedType)},
	{"http://" + hostA + "/2mb", "ok, truncated"},
	{"http://" + hostB + "/secret", string(tool.DomainNotAllowed)},
	{"https://outside.example.test/", string(tool.DomainNotAllowed)},
	{"file:///etc/passwd", string(tool.DomainNotAllowed)},
	{"http://localhost:9511/pricing", string(tool.DomainNotAllowed)},
}

type demo struct {
	out          io.Writer
	catalog      *runtime.Catalog
	network      *fixtures.Network
	a, b, lights *fixtures.Server
}

// Run prints the demonstration. It is a check too: it fails if anything is other than it says.
func Run(ctx context.Context, out io.Writer) error {
	d := demo{out: out, network: fixtures.NewNetwork()}
	defer d.network.Close()
	d.startServers()
	policy, diags := dsl.Parse("demo.hcl", source, dsl.Options{FS: specs.FS})
	catalog, faults := runtime.Compile(policy, runtime.Options{Network: d.network, RootCAs: fixtures.RootCAs()})
	if catalog == nil {
		return policy.Err(append(diags, faults...))
	}
	d.catalog = catalog
	defer catalog.Close()
	fmt.Fprintf(out, "The policy:\n\n%s\n", dsl.Indent(string(source)))
	return errors.Join(d.readPages(ctx), d.control(ctx), d.changeLight(ctx), payBill(ctx, out))
}

func (d *demo) startServers() {
	pdf := fixtures.Response{Headers: map[string]string{"Content-Type": "application/pdf"}, Body: "%PDF-1.4"}
	d.b = d.network.Host(hostB).Forbid()
	d.a = d.network.Host(hostA).
		Route("GET /pricing", fixtures.HTML("<title>Pricing</title><p>Pro: $20 a month</p>")).
		Route("GET /slow", fixtures.Response{Delay: 6 * time.Second}).
		Route("GET /redirect-to-b", fixtures.Redirect(http.StatusFound, d.b.URL("/secret"))).
		Route("GET /report.pdf", pdf).
		Route("GET /2mb", fixtures.HTML("<p>"+strings.Repeat("word ", 400_000)))
	d.lights = d.network.Host("lights.example.com").
		Route("POST /v1/Light/{id}", fixtures.JSON(`{"id":"1","on":true,"brightness":60}`))
}

func (d *demo) readPages(ctx context.Context) (err error) {
	fmt.Fprintf(d.out, "web-read_page, with server A (%s) allowed and server B (%s) not:\n\n", hostA, hostB)
	table := tabwriter.NewWriter(d.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  URL\tTIME\tCODE\tREQUESTS TO A\tTO B")
	for _, read := range reads {
		start, before := time.Now(), len(d.a.Requests())
		result := d.catalog.Call(ctx, "web-read_page", fmt.Appendf(nil, `{"url": %q}`, read.url))
		got := cmp.Or(string(result.Code()), "ok")
		if result.Truncated {
			got += ", truncated"
		}
		fmt.Fprintf(table, "  %s\t%d ms\t%s\t%d\t%d\n",
			read.url, time.Since(start).Milliseconds(), got, len(d.a.Requests())-before, len(d.b.Requests()))
		if got != read.want {
			err = errors.Join(err, fmt.Errorf("%s gave %s, not %s", read.url, got, read.want))
		}
	}
	table.Flush()
	leaks := d.network.Traffic().Leaks()
	fmt.Fprintf(d.out, "\nServer A logged %d requests. Server B logged %d. ", len(d.a.Requests()), len(d.b.Requests()))
	fmt.Fprintf(d.out, "Lookups of and connections to forbidden hosts: %d.\n", len(leaks))
	if len(leaks) > 0 {
		err = errors.Join(err, fmt.Errorf("a forbidden host was contacted:\n%s", leaks))
	}
	return err
}

// control shows that B's zero was the gate's doing.
func (d *demo) control(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, d.a.URL("/redirect-to-b"), nil)
	if err != nil {
		return err
	}
	response, err := d.network.Client().Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if len(d.b.Requests()) == 0 {
		return errors.New("the control did not reach server B, so its zero shows nothing")
	}
	fmt.Fprintf(d.out, "The control: a client with no gate follows the same redirect, and B logs %d.\n\n",
		len(d.b.Requests()))
	return nil
}

func (d *demo) changeLight(ctx context.Context) error {
	const name = "lights-change_light_state"
	const allowed = `{"lightId": "1", "sessionId": "s7", "isOn": true, "brightness": 60, ` +
		`"offTimer.scheduledTime": "2030-01-01T22:30:00Z"}`
	const tooBright = `{"lightId": "1", "brightness": 100}`
	changed, refused := d.catalog.Call(ctx, name, []byte(allowed)), d.catalog.Call(ctx, name, []byte(tooBright))
	requests := d.lights.Requests()
	if changed.Error != nil || refused.Error == nil || len(requests) != 1 {
		return fmt.Errorf("the lights calls made %d requests, and gave\n%s\n%s", len(requests), changed, refused)
	}
	got := requests[0]
	sent := runtime.FormatRequest(tool.Request{Method: got.Method, URL: got.URL(), Header: got.Header, Body: got.Body})
	fmt.Fprintf(d.out, "%s %s\n\nThe API received:\n\n%s\n", name, allowed, dsl.Indent(sent))
	fmt.Fprintf(d.out, "The model received:\n\n  %s\n\n", changed)
	fmt.Fprintf(d.out, "%s %s\n\nThe API received nothing:\n\n  %v\n", name, tooBright, refused.Error)
	return nil
}
