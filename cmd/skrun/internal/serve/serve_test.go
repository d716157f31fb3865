package serve

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	goruntime "runtime"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/cmd/skrun/internal/serve/direct"
	"github.com/skrun/skrun/cmd/skrun/internal/serve/memory"
	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
)

func TestServe(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(30 * time.Second)
	RunSpecs(t, "Serve")
}

var testFiles = fstest.MapFS{
	"tools.hcl": {Data: []byte(`openapi "api" {
  spec       = "spec.json"
  server_url = "https://api.example.com"
}`)},
	"spec.json": {Data: []byte(
		`{"openapi": "3.1.0", "info": {"title": "T", "version": "1"}, "paths": {"/{id}": {"get": {"operationId": "get",
  "summary": "Say \"<é>\"",
  "parameters": [{"name": "id", "in": "path", "required": true, "schema": {"type": "string"}}]}}}}`)},
}

func loadFrom(files fstest.MapFS) Loader {
	return func(options runtime.Options) (*runtime.Catalog, []string, error) {
		catalog, _, diags := runtime.Load("tools.hcl", dsl.Options{FS: files}, options)
		if diags.HasErrors() {
			return nil, nil, diags
		}
		return catalog, nil, nil
	}
}

// testClient is a caller whose tools reach a sealed network, with one session open.
type testClient struct {
	*caller
	session string
}

func newTestClient(cleanUp func(func())) testClient {
	network := fixtures.NewNetwork()
	cleanUp(network.Close)
	network.Host("api.example.com").
		Route("GET /small", fixtures.JSON(`{"n": 12345678901234567890, "text": "a \"b\" \\ \n <é> \u2028 😀"}`)).
		Route("GET /large", fixtures.JSON("[\n"+
			strings.Repeat(`{"a": "\"\\", "long": "some text without any escape in it"},`, 500)+"0]")).
		RouteFunc("GET /image", func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, "\x89PNG\r\n\x1a\n\x00\xff")
		})
	d, err := Stdio(Options{
		Version: "1", Log: slog.New(slog.DiscardHandler),
		Runtime: runtime.Options{Network: network, RootCAs: fixtures.RootCAs()},
		Load:    loadFrom(testFiles),
	}, nil, nil)
	if err != nil {
		panic(err)
	}
	cleanUp(d.close)
	opened := testClient{caller: d.current.Load().identify("")}
	opened.session = opened.initialize()
	return opened
}

func (d testClient) initialize() string {
	const body = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25",` +
		`"capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`
	return exchange(d.serveMCP, plainHeader(), body).Header.Get(sessionHeader)
}

func plainHeader(more ...string) http.Header {
	header := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	for i := 0; i < len(more); i += 2 {
		header.Set(more[i], more[i+1])
	}
	return header
}

func (d testClient) header(stateless bool, method, name string) http.Header {
	if stateless {
		return plainHeader(revisionHeader, direct.StatelessRevision, "Mcp-Method", method, "Mcp-Name", name)
	}
	return plainHeader(revisionHeader, "2025-11-25", sessionHeader, d.session)
}

// answer is a reply without what may differ between equal ones: the time, and how its JSON is spelled.
type answer struct {
	Status int
	Header http.Header
	Body   string
}

var fetchTime = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:]+Z`)

func newAdmission() admission {
	return admission{Room: memory.NewBudget(DefaultMaxMemory).Account("").NewRoom(), arrived: time.Now()}
}

type mcpRoute func(http.ResponseWriter, *http.Request, admission, []byte)

func exchange(route mcpRoute, header http.Header, body string) answer {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodPost, "/mcp", nil)
	r.Header = header
	a := newAdmission()
	defer a.Release()
	route(w, r, a, []byte(body))
	text := fetchTime.ReplaceAll(w.Body.Bytes(), nil)
	if start, end := bytes.IndexByte(text, '{'), bytes.LastIndexByte(text, '}')+1; start >= 0 && end > start {
		var value any
		if json.Unmarshal(text[start:end], &value) == nil {
			respelled, _ := json.Marshal(value)
			text = fmt.Appendf(nil, "%s%s%s", text[:start], respelled, text[end:])
		}
	}
	return answer{w.Code, w.Header(), string(text)}
}

// compare requires the same answer from both routes, and reports whether the direct one was taken.
func (d testClient) compare(g Gomega, header http.Header, body string) (taken bool) {
	got, want := exchange(d.serveMCP, header, body), exchange(d.serveBySDK, header, body)
	taken = got.Header["Content-Length"] != nil && want.Header["Content-Length"] == nil // The SDK leaves that to net/http.
	want.Header.Del("Content-Length")
	if got.Status == http.StatusNotFound { // The session is looked up before the routes part.
		want.Header.Del(bufferingHeader)
	}
	got.Header.Del("Content-Length")
	g.Expect(got).To(Equal(want), body)
	return taken
}

const statelessMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",` +
	`"io.modelcontextprotocol/clientCapabilities":{"roots":{"listChanged":true}},` +
	`"io.modelcontextprotocol/clientInfo":{"name":"t","version":"1"}}`

func callOf(stateless bool, name, arguments string) string {
	meta := `"_meta":{"progressToken":7}`
	if stateless {
		meta = statelessMeta
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s,%s}}`, name,
		arguments, meta)
}

// plainEdits leave a call plain, and oddEdits leave it to the SDK.
var (
	plainEdits = [][2]string{
		{"small", "small"}, {"small", "large"}, {"small", "image"}, {"small", "missing"}, {`"id":"small"`, `"link":5`},
		{`{"id":"small"}`, "null"},
		{`{"id":"small"}`, "[1]"}, {`"arguments":{"id":"small"},`, ""}, {`"id":1`, `"id":"<é>"`}, {`"id":1`, `"id":""`},
		{`"id":1`, `"id":-0`},
		{`:{"id":"small"},`, "\r\n: {\t\"id\" : \"small\" } ,"},
	}
	oddEdits = [][2]string{
		{`"id":1`, `"id":1.5`}, {`"id":1`, `"id":9007199254740993`}, {`"id":1`, `"id":null`}, {`"id":1,`, ""},
		{`"id":1`, `"id":"\n"`}, {`"id":1`, `"id":1,"id":2`},
		{`"2.0"`, `"1.0"`}, {`"method"`, `"Method"`}, {`"name":"api-get"`, `"name":5`},
		{`"name":"api-get"`, `"name":"api\u002dget"`}, {`"name":"api-get",`, ""},
		{`"small"`, "1e999"}, {`"small"`, "\"\xff\""}, {`"small"`, strings.Repeat("[", 1001) + strings.Repeat("]", 1001)},
		{`"small"}`, `"small"`},
		{`"arguments"`, `"requestState":"x","arguments"`},
		{`"_meta":{`, `"_meta":{"io.modelcontextprotocol/protocolVersion":"2099-01-01",`},
		{`"params"`, `"result":1,"params"`}, {`{"jsonrpc"`, `[{"jsonrpc"`},
	}
)

var _ = Describe("the direct route", func() {
	var d testClient
	BeforeEach(func() { d = newTestClient(func(f func()) { DeferCleanup(f) }) })

	for _, stateless := range []bool{true, false} {
		call := callOf(stateless, "api-get", `{"id":"small"}`)
		It(fmt.Sprint("answers as the SDK does, stateless: ", stateless), func() {
			header := d.header(stateless, direct.CallTool, "api-get")
			for taken, edits := range map[bool][][2]string{true: plainEdits, false: oddEdits} {
				for _, edit := range edits {
					Expect(call).To(ContainSubstring(edit[0]))
					Expect(d.compare(Default, header, strings.Replace(call, edit[0], edit[1], 1))).To(Equal(taken), edit[1])
				}
			}
			Expect(d.compare(Default, d.header(stateless, direct.CallTool, "other"), callOf(stateless, "other", "{}"))).
				To(BeTrue())
			Expect(d.compare(Default, header, callOf(!stateless, "api-get", "{}"))).To(BeFalse())

			list := strings.NewReplacer("tools/call", "tools/list", `"name":"api-get","arguments":{"id":"small"},`,
				"").Replace(call)
			header = d.header(stateless, direct.ListTools, "")
			Expect(d.compare(Default, header, list)).To(BeTrue())
			Expect(d.compare(Default, header, strings.Replace(list, `"_meta"`, `"cursor":"2","_meta"`, 1))).To(BeFalse())
		})

		It(fmt.Sprint("leaves odd headers to the SDK, stateless: ", stateless), func() {
			odd := [][2]string{{"Accept", "text/html"}, {"Content-Type", "text/plain"}, {"Last-Event-ID", "1"},
				{revisionHeader, "2020-01-01"}, {revisionHeader, "2099-01-01"}}
			if odd = append(odd, [2]string{sessionHeader, "unknown"}); stateless {
				odd = append(odd[:len(odd)-1], [2]string{"Mcp-Name", "other"}, [2]string{"Mcp-Method", ""})
			}
			for _, change := range odd {
				header := d.header(stateless, direct.CallTool, "api-get")
				header.Set(change[0], change[1])
				Expect(d.compare(Default, header, call)).To(BeFalse(), change[0])
				Expect(exchange(d.serveMCP, header, call).Status).To(BeNumerically(">=", 400), change[0])
			}
		})
	}

	It("leaves a client that describes itself wrongly to the SDK", func() {
		for _, edit := range [][2]string{{`"listChanged":true`, `"listChanged":1`}, {`"name":"t"`, `"name":[]`},
			{"clientCapabilities", "other"}, {`{"name":"t","version":"1"}`, "null"}} {
			call := strings.Replace(callOf(true, "api-get", "{}"), edit[0], edit[1], 1)
			Expect(d.compare(Default, d.header(true, direct.CallTool, "api-get"), call)).To(BeFalse(), edit[1])
		}
	})

	It("gives an image as image content too", func() {
		reply := exchange(d.serveMCP, d.header(true, direct.CallTool, "api-get"), callOf(true, "api-get", `{"id":"image"}`))
		Expect(reply.Body).To(ContainSubstring(`{"data":"iVBORw0KGgoA/w==","mimeType":"image/png","type":"image"}`))
	})
})

var _ = Describe("a session", func() {
	var d testClient
	BeforeEach(func() { d = newTestClient(func(f func()) { DeferCleanup(f) }) })
	status := func() int {
		return exchange(d.serveMCP, d.header(false, "", ""), callOf(false, "api-get", `{"id":"small"}`)).Status
	}

	It("serves a client that sends neither Accept nor the revision", func() {
		header := http.Header{"Content-Type": {"application/json"}, sessionHeader: {d.session}}
		Expect(exchange(d.serveMCP, header.Clone(), callOf(false, "api-get", `{"id":"small"}`)).Body).
			To(ContainSubstring("12345678901234567890"))
		Expect(exchange(d.serveMCP, header, `{"jsonrpc":"2.0","id":1,"method":"ping"}`).Status).To(Equal(http.StatusOK))
	})

	DescribeTable("ends only on a DELETE that is accepted", func(revision string, deleted, left, after int) {
		w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(GinkgoT().Context(), http.MethodDelete, "/mcp", nil)
		r.Header = plainHeader(revisionHeader, revision, sessionHeader, d.session)
		d.serveMCP(w, r, d.admit(), nil)
		Expect(w.Code).To(Equal(deleted))
		Expect(d.server.sessions.count()).To(Equal(left))
		Eventually(status).Should(Equal(after))
	}, Entry(nil, "2025-11-25", http.StatusNoContent, 0, http.StatusNotFound), Entry(
		nil, "2020-01-01", http.StatusBadRequest, 1, http.StatusOK))

	DescribeTable("is not opened by a call, which is told what header it lacks", func(stateless bool, header string) {
		reply := exchange(d.serveMCP, plainHeader(), callOf(stateless, "api-get", `{"id":"small"}`))
		Expect(reply.Status).To(Equal(http.StatusBadRequest))
		Expect(reply.Body).To(ContainSubstring(header))
	}, Entry(nil, false, sessionHeader), Entry(nil, true, revisionHeader))

	It("belongs to the caller who opened it, on both routes", func() {
		other, err := d.as(runtime.Caller{Issuer: "https://login.example.com", Subject: "other"})
		Expect(err).NotTo(HaveOccurred())
		for _, body := range []string{callOf(false, "api-get", "{}"), `{"jsonrpc":"2.0","id":1,"method":"ping"}`} {
			Expect(exchange(other.serveMCP, d.header(false, "", ""), body).Status).To(Equal(http.StatusNotFound))
			Expect(exchange(d.serveMCP, d.header(false, "", ""), body).Status).To(Equal(http.StatusOK))
		}
	})

	It("lasts while direct calls use it, and then expires", func() {
		opened := time.Now()
		time.Sleep(time.Millisecond)
		Expect(status()).To(Equal(http.StatusOK))
		d.server.sessions.expire(opened.Add(sessionLife))
		Expect(d.server.sessions.count()).To(Equal(1))
		d.server.sessions.expire(time.Now().Add(sessionLife + time.Second))
		Eventually(status).Should(Equal(http.StatusNotFound))
	})

	It("keeps nothing large of what it is told", func() {
		liveBytes := func() uint64 {
			var stats goruntime.MemStats
			goruntime.GC()
			goruntime.GC() // Pools are emptied by the second.
			goruntime.ReadMemStats(&stats)
			return stats.HeapAlloc
		}
		const sessions, size = 8, 256 << 10
		before, large := liveBytes(), `"`+strings.Repeat("x", size)+`"`
		initialize := `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":` + large +
			`,"capabilities":{},"clientInfo":{"name":` + large + `}}}`
		for range sessions {
			header := plainHeader(sessionHeader, exchange(d.serveMCP, plainHeader(), initialize).Header.Get(sessionHeader))
			for _, message := range []string{
				`{"jsonrpc":"2.0","method":"notifications/initialized","params":{"_meta":{"a":` + large + `}}}`,
				"[" + strings.Repeat(`{"jsonrpc":"2.0","method":"notifications/roots/list_changed"},`, 20) +
					`{"jsonrpc":"2.0","id":1,"method":"ping"}]`,
				`{"jsonrpc":"2.0","id":1,"method":"logging/setLevel","params":{"level":` + large + `}}`,
			} {
				Expect(exchange(d.serveMCP, header, message).Status).To(BeNumerically("<", 300))
			}
		}
		Expect(d.server.sessions.count()).To(Equal(sessions + 1))
		Eventually(liveBytes).Should(BeNumerically("<", before+sessions*size*3/4))
	})

	It("is not the one that makes room when it is new, though all the others are in use", func() {
		d.server.sessions.enter(d.session, d.key)
		newest := d.initialize()
		d.server.sessions.mu.Lock()
		defer d.server.sessions.mu.Unlock()
		d.server.sessions.endIdle(time.Time{}, 1)
		Expect(d.server.sessions.byID).To(And(HaveKey(d.session), HaveKey(newest)))
	})

	It("makes room when all profiles' sessions outgrow their memory", func() {
		d.server.daemon.options.MaxMemory = 2 * 96 << 10
		second, third := d.initialize(), d.initialize()
		Expect(status()).To(Equal(http.StatusNotFound))
		for _, d.session = range []string{second, third} {
			Expect(status()).To(Equal(http.StatusOK))
		}
	})

	It("makes room when it is the longest idle, but not while it is in use", func() {
		idle, newest := d.initialize(), d.initialize()
		d.server.sessions.enter(d.session, d.key)
		d.server.sessions.mu.Lock()
		defer d.server.sessions.mu.Unlock()
		d.server.sessions.endIdle(time.Time{}, 2)
		Expect(d.server.sessions.byID).To(And(HaveKey(d.session), HaveKey(newest), Not(HaveKey(idle))))
	})
})

// FuzzDirect checks that whatever the direct route accepts, the SDK answers alike.
func FuzzDirect(f *testing.F) {
	for _, stateless := range []bool{true, false} {
		for _, edit := range append(plainEdits, oddEdits...) {
			f.Add(strings.Replace(callOf(stateless, "api-get", `{"id":"small"}`), edit[0], edit[1], 1))
		}
	}
	f.Add(`{"jsonrpc":"2.0","id":"a","method":"tools/list"}`)
	d := newTestClient(f.Cleanup)
	f.Fuzz(func(t *testing.T, body string) {
		if request, ok := direct.Parse([]byte(body)); ok {
			g := NewWithT(t)
			g.Expect(d.compare(g, d.header(request.Stateless, request.Method, request.Name), body)).To(BeTrue())
		}
	})
}

var _ = DescribeTable("a daemon's names", func(address, host string, known bool) {
	t, err := newHTTPTransport(HTTP{Address: address, Hosts: []string{"https://Tools.example.test/"}})
	Expect(err).NotTo(HaveOccurred())
	Expect(t.knowsHost(new(generation), host)).To(Equal(known))
},
	Entry(nil, ":8750", "192.0.2.1:8750", true), Entry(nil, ":8750", "[2001:db8::1]", true),
	Entry(nil, ":8750", "tools.example.test.", true),
	Entry(nil, ":8750", "other.example.test", false), Entry(nil, ":8750", "", false),
	Entry(nil, "[::1]:8750", "192.0.2.1:8750", false), Entry(nil, "localhost:8750", "192.0.2.1", false),
	Entry(nil, "", "127.0.0.1", true),
)
