//go:build unix

package acceptance_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime/tool"
)

// peakMemory is the most bytes that the daemon has had resident, or zero where the system does not say.
func (d daemon) peakMemory() int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", d.Command.Process.Pid))
	kilobytes, _ := strconv.Atoi(strings.Join(captured(`VmHWM:\s*(\d+) kB`, string(status)), ""))
	return kilobytes << 10
}

func atOnce(count int, work func(i int)) {
	var running sync.WaitGroup
	for i := range count {
		running.Go(func() {
			defer GinkgoRecover()
			work(i)
		})
	}
	running.Wait()
}

func largeNote(size int) string { return `{"id":"1","text":"` + strings.Repeat("x", size) + `"}` }

var _ = Describe("skrun serve within its bounds", func() {
	// Of the least bound that there is, the daemon's own process may take five eighths.
	const bound, ownPart = "128MiB", 80 << 20
	var api *fixtures.Server
	BeforeEach(func() { api = newNotesAPI() })

	serveTwo := func(timeout string, args ...string) (a, b daemon) {
		p := newNotes(notesBlock("api", api, "timeout = "+strconv.Quote(timeout)),
			profileBlock("a", "*"), profileBlock("b", "*"))
		p.env = []string{"a=" + tokenOf("a"), "b=" + tokenOf("b")}
		d := p.serve(append(args, "--max-memory", bound)...)
		return d.as(tokenOf("a")), d.as(tokenOf("b"))
	}
	// startUpload sends the start of a request, and no more.
	startUpload := func(d daemon, length, sent int) net.Conn {
		return d.open(fmt.Sprintf("POST /v1/tools/api-put HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n"+
			"Content-Length: %d\r\n\r\n%s", d.token, length, strings.Repeat(" ", sent)))
	}
	fillUploads := func(d daemon) net.Conn {
		conn := startUpload(d, 8<<20, 40<<10)
		Eventually(d.metric).WithArguments("skrun_memory_held_bytes").Should(BeNumerically(">", 0))
		return conn
	}

	It("has large requests and replies take turns, on every route", func() {
		api.Route("PUT /api/notes/1", fixtures.JSON(`[`+strings.Repeat(`"an item of a long list",`, 160_000)+`0]`))
		d, _ := serveTwo("5m")
		callers, arguments := d.callers(), largeNote(2<<20)
		atOnce(36, func(i int) {
			result := callers[i%len(callers)]("api-put", arguments)
			Expect(result.Code()).To(BeEmpty())
			Expect(string(result.Body)).To(HavePrefix(`["an item`))
		})
		Expect(api.Requests()).To(HaveEach(HaveField("Body", WithTransform(func(body []byte) int { return len(body) },
			Equal(2<<20+len(`{"text":""}`))))))
		Expect(d.peakMemory()).To(BeNumerically("<", ownPart))
		Eventually(d.metric).WithArguments("skrun_memory_held_bytes").Should(BeZero())
	})

	It("refuses a call that gets no room within its timeout, but serves small calls and other profiles", func() {
		a, b := serveTwo("3s", "--body-timeout", "5m")
		fillUploads(a)
		atOnce(2, func(i int) {
			path := []string{"/v1/tools/api-put", "/mcp"}[i]
			reply := a.send(http.MethodPost, path, callRequest(1, "api-put", largeNote(4<<20)), mcpHeaders...)
			Expect(reply.Status).To(Equal(http.StatusServiceUnavailable))
			Expect(reply.Body).To(ContainSubstring("RATE_LIMITED"))
		})
		Expect(api.Requests()).To(BeEmpty())
		Eventually(func() []auditLine { return auditLines(a.log()) }).
			Should(And(HaveLen(2), HaveEach(HaveField("Error", tool.RateLimited))))
		Expect(a.post("api-get", note("1")).Status).To(Equal(http.StatusOK))
		Expect(b.post("api-put", largeNote(2<<20)).Status).To(Equal(http.StatusOK))
	})

	It("refuses a read whose reply gets no room, but keeps the status of such a write", func() {
		large := fixtures.JSON(`"` + strings.Repeat("x", 4<<20) + `"`)
		api.Route("GET /api/notes/1", large).Route("PUT /api/notes/1", large)
		api.RouteFunc("GET /slow/notes/1", func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", "4900000")
			_, _ = io.WriteString(w, strings.Repeat(" ", 40<<10))
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		})
		d := newNotes(notesBlock("api", api, `timeout = "3s"`), notesBlock("slow", api, `timeout = "5m"`)).
			serve("--max-memory", bound)
		d.open("POST /v1/tools/slow-get HTTP/1.1\r\nHost: localhost\r\nContent-Length: 10\r\n\r\n" + note("1"))
		Eventually(d.metric).WithArguments("skrun_memory_held_bytes").Should(BeNumerically(">", 0))
		atOnce(2, func(i int) {
			Expect(parseResult(d.post([]string{"api-get", "api-put"}[i], note("1")).Body)).To([]OmegaMatcher{
				HaveField("Code()", tool.RateLimited),
				And(HaveField("Error", BeNil()), HaveField("Status", 200), HaveField("Note", ContainSubstring("memory"))),
			}[i])
		})
	})

	It("does not count a wait for room as the client's slowness", func() {
		d, _ := serveTwo("5m", "--body-timeout", "2s")
		fillUploads(d)
		startUpload(d, 8<<20, 40<<10) // Each of the two holds the room until it has timed out.
		Eventually(d.metric).WithArguments("skrun_memory_waiting").Should(Equal(1.0))
		Expect(parseResult(d.post("api-put", largeNote(5<<20)).Body).Code()).To(BeEmpty())
	})

	It("closes idle strangers to let a client in, and leaves its call alone", func() {
		arrived, _, release := holdNote(api)
		a, b := serveTwo("5m", "--header-timeout", "5m")
		results := a.startHeldCalls(arrived)
		first := a.open("")
		for range 600 {
			a.open("")
		}
		Expect(io.ReadAll(first)).To(BeEmpty())
		Expect(b.post("api-get", note("1")).Status).To(Equal(http.StatusOK))
		Expect(a.metric("skrun_connections")).To(BeNumerically("<=", 512))
		release()
		for range cap(results) {
			Expect((<-results).Body).To(MatchJSON(`"released"`))
		}
	})

	It("lets no profile keep all the connections busy", func() {
		a, b := serveTwo("5m", "--body-timeout", "5m")
		for i := range 384 {
			startUpload(a, 10, 0)
			if i%64 == 0 { // Until they have been read, they are strangers.
				time.Sleep(50 * time.Millisecond)
			}
		}
		Eventually(func() int {
			startUpload(a, 10, 0)
			return a.post("api-get", note("1")).Status
		}).Should(Equal(http.StatusServiceUnavailable))
		Expect(b.post("api-get", note("1")).Status).To(Equal(http.StatusOK))
	})

	It("gives the slot of a call that waits for a person to another", func() {
		d := newNotes(notesBlock("api", api, `approval = "writes"`)).serve("--max-calls", "1")
		client := d.connect(sessionEra, approving(func(string) *mcp.ElicitResult {
			defer GinkgoRecover()
			Expect(d.metric("skrun_approvals_waiting")).To(Equal(1.0))
			return accept(d.post("api-get", note("1")).Status == http.StatusOK)
		}))
		Expect(resultIn(client.try(context.Background(), "api-put", note("1"))).Code()).To(BeEmpty())
		Expect(d.metric("skrun_calls_in_flight")).To(BeZero())
	})

	It("names profiles and tools only on the metrics' own port, which has no tools", func() {
		d, _ := serveTwo("5m", "--metrics-listen", "127.0.0.1:0")
		d.post("api-get", note("1"))
		Expect(d.get("/metrics")).To(And(ContainSubstring("skrun_errors_total"), Not(MatchRegexp(`profile=|api-get`))))
		private := d
		private.url = "http://" + captured(`serving metrics address=(\S+)`, d.log())[0]
		Expect(private.metric(`skrun_calls_total{code="OK",profile="a",tool="api-get"}`)).To(Equal(1.0))
		Expect(private.get("/healthz")).To(ContainSubstring(`"ok"`))
		Expect(private.post("api-get", note("1")).Status).To(Equal(http.StatusNotFound))
		Expect(private.send(http.MethodGet, "/metrics", "", "Host", "other.example.test").Status).
			To(Equal(http.StatusForbidden))
	})
})
