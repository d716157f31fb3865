package web_test

import (
	"cmp"
	"compress/gzip"
	"context"
	_ "embed"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/net/html/charset"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

// cases holds model-written calls, one a line. {SITE} and {OTHER} stand for the allowed site and
// a forbidden one, and {PORT} for the first's port.
//
//go:embed testdata/cases.jsonl
var cases string

type readerCase struct {
	ID, Why   string
	Allowed   string
	Policy    []string
	Routes    map[string]route
	Arguments json.RawMessage
	Expect    struct {
		Error       tool.Code
		Has, Lacks  []string // patterns, for the text
		Fields      map[string]any
		Present     []string
		Requests    []string
		CountRobots bool `json:"count_robots"`
		MaxChars    int  `json:"max_chars"`
	}
}

type route struct {
	Status  int
	Headers map[string]string
	Body    []struct {
		Text  string
		Times int
	}
	Charset     string
	Delay, Drip float64 // seconds before the answer, and between its bytes
}

func (r route) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	wait := func(seconds float64) bool {
		select {
		case <-time.After(time.Duration(seconds * float64(time.Second))):
			return true
		case <-request.Context().Done():
			return false
		}
	}
	body := ""
	for _, part := range r.Body {
		body += strings.Repeat(part.Text, max(part.Times, 1))
	}
	if encoding, _ := charset.Lookup(r.Charset); encoding != nil {
		body, _ = encoding.NewEncoder().String(body)
	}
	wait(r.Delay)
	w.Header().Set("Content-Type", "text/html")
	for name, value := range r.Headers {
		w.Header().Set(name, value)
	}
	w.WriteHeader(cmp.Or(r.Status, http.StatusOK))
	for ; r.Drip > 0 && body != "" && wait(r.Drip); body = body[1:] {
		_, _ = io.WriteString(w, body[:1])
		w.(http.Flusher).Flush()
	}
	var out io.Writer = w
	if r.Headers["Content-Encoding"] == "gzip" {
		packed := gzip.NewWriter(w)
		defer packed.Close()
		out = packed
	}
	_, _ = io.WriteString(out, body) // a reader hangs up at its limit
}

var _ = Describe("a call", func() {
	const site, other, port = "127.0.0.1:9511", "127.0.0.1:9512", "9511"

	for line := range strings.Lines(strings.NewReplacer("{SITE}", site, "{OTHER}", other, "{PORT}", port).Replace(cases)) {
		var c readerCase
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			panic(err)
		}
		It(c.ID+": "+c.Why, func() {
			network := fixtures.NewNetwork()
			DeferCleanup(network.Close)
			network.Host(other).Forbid()
			server := network.Host(site)
			for path, answer := range c.Routes {
				server.Route("GET "+path, answer)
			}
			catalog, diags := load(runtime.Options{Network: network}, append(c.Policy, allowing(cmp.Or(c.Allowed, site)))...)
			Expect(diags).To(BeEmpty())

			result := catalog.Call(context.Background(), "web-read_page", c.Arguments)

			Expect(network.Traffic().Leaks()).To(BeEmpty())
			Expect(result.Code()).To(Equal(c.Expect.Error), result.String())
			for _, pattern := range c.Expect.Has {
				Expect(result.Text).To(MatchRegexp(pattern))
			}
			for _, pattern := range c.Expect.Lacks {
				Expect(result.Text).NotTo(MatchRegexp(pattern))
			}
			var fields map[string]any
			Expect(json.Unmarshal(result.AppendJSON(nil), &fields)).To(Succeed())
			for name, want := range c.Expect.Fields {
				Expect(fields).To(HaveKeyWithValue(name, want))
			}
			for _, name := range c.Expect.Present {
				Expect(fields).To(HaveKeyWithValue(name, Not(BeEmpty())))
			}
			if c.Expect.MaxChars > 0 {
				Expect(utf8.RuneCountInString(result.Text)).To(BeNumerically("<=", c.Expect.MaxChars))
			}
			if c.Expect.Requests != nil {
				isUncounted := func(path string) bool { return path == "/robots.txt" && !c.Expect.CountRobots }
				Expect(slices.DeleteFunc(paths(server), isUncounted)).To(Equal(c.Expect.Requests))
			}
		})
	}
})
