//go:build unix

package acceptance_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/harness"
	"github.com/skrun/skrun/runtime/tool"
)

// open starts a request by hand.
func (d daemon) open(text string) net.Conn {
	GinkgoHelper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(d.url, "http://"))
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { conn.Close() })
	Expect(conn.SetDeadline(time.Now().Add(time.Minute))).To(Succeed())
	Expect(io.WriteString(conn, text)).To(Equal(len(text)))
	return conn
}

func heardOn(conn net.Conn) string {
	text, _ := io.ReadAll(conn) // a refusal may end in a reset
	return string(text)
}

func startRedis(port string) *gexec.Session {
	GinkgoHelper()
	command := exec.Command("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--requirepass",
		"redis-password", "--dir", GinkgoT().TempDir())
	server, err := gexec.Start(command, GinkgoWriter, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { server.Kill().Wait() })
	Eventually(server).Should(gbytes.Say("Ready to accept connections"))
	return server
}

func freePort() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Expect(err).NotTo(HaveOccurred())
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

var _ = Describe("skrun serve under faults", func() {
	const postHead = "POST /v1/tools/api-get HTTP/1.1\r\nHost: localhost\r\n"
	var api *fixtures.Server
	BeforeEach(func() { api = newNotesAPI() })

	It("refuses large, stalled and dripping requests, and says why", func() {
		d := newNotes(notesBlock("api", api)).serve("--max-request-bytes", "1000", "--header-timeout", "1s",
			"--body-timeout", "1s")
		dripping := d.open(postHead + "Content-Length: 1000\r\n\r\n")
		go func() {
			for err := error(nil); err == nil; time.Sleep(300 * time.Millisecond) {
				_, err = io.WriteString(dripping, " ")
			}
		}()
		for conn, refusal := range map[net.Conn]string{
			d.open(postHead + "Content-Length: 1001\r\n\r\n"): "413 .*larger than 1000 bytes",
			d.open(postHead + "Transfer-Encoding: chunked\r\n\r\n3e9\r\n" + strings.Repeat(" ", 1001) +
				"\r\n0\r\n\r\n"): "413 .*larger than 1000 bytes",
			d.open(postHead + "X: " + strings.Repeat("x", 70<<10) + "\r\n\r\n"): "431 ",
			d.open(postHead + "Content-Le"):                                     "408 .*headers did not arrive within 1s",
			dripping:                                                            "408 .*request did not arrive within 1s",
		} {
			Expect(heardOn(conn)).To(MatchRegexp("(?s)^HTTP/1.1 " + refusal))
		}
		Expect(api).To(harness.BeUntouched())
	})

	DescribeTable("refuses an MCP message that is small in bytes but would be huge in memory",
		func(message, refusal string) {
			p := newNotes(notesBlock("api", api))
			request := fmt.Sprintf("POST /mcp HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Type: "+
				"application/json\r\nContent-Length: %d\r\n\r\n", len(message))
			Expect(heardOn(p.serve().open(request + message))).To(And(HavePrefix("HTTP/1.1 413"), ContainSubstring(refusal)))
			p.stdin = message
			Expect(p.exits(0, "serve", "--stdio").Stdout).To(ContainSubstring(refusal))
		},
		Entry("a long batch", "["+strings.Repeat(`{"jsonrpc":"2.0","id":1,"method":"ping"},`, 1000)+"{}]",
			"more than 1000 messages"),
		Entry("a long name for a session to keep",
			strings.Replace(initializeRequest, `"t"`, `"`+strings.Repeat("x", 1<<20)+`"`, 1),
			"only a tools/call may be larger"),
		Entry("many values", `{"jsonrpc":"2.0","id":1,"method":"ping","params":{"_meta":{"a":[`+
			strings.Repeat("0,", 1_000_000)+"0]}}}", "more than 1000000 values"),
	)

	It("does not count a call's own time against its client", func() {
		api.Route("GET /api/notes/slow", fixtures.Response{Status: http.StatusNoContent, Delay: 1500 * time.Millisecond})
		d := newNotes(notesBlock("api", api)).serve("--header-timeout", "1s", "--body-timeout", "1s")
		Expect(parseResult(d.post("api-get", note("slow")).Body).Status).To(Equal(http.StatusNoContent))
	})

	It("hangs up on a client that does not take its reply", func() {
		api.Route("GET /api/notes/huge", fixtures.JSON(`"`+strings.Repeat("x", 24<<20)+`"`))
		d := newNotes(notesBlock("api", api, "max_bytes = 30000000", "max_chars = 30000000")).serve("--body-timeout", "1s",
			"--drain-timeout", "5m")
		conn := d.open(postHead + "Content-Length: 13\r\n\r\n" + note("huge"))
		Eventually(d.log).Should(ContainSubstring(`"error":null`))
		Expect(d.Terminate().Wait().ExitCode()).To(BeZero())
		Expect(len(heardOn(conn))).To(BeNumerically("<", 24<<20))
	})

	DescribeTable("drops the upstream read of a client that hangs up", func(path, body string) {
		arrived, dropped, _ := holdNote(api)
		d := newNotes(notesBlock("api", api, `timeout = "5m"`)).serve()
		session := d.send(http.MethodPost, "/mcp", initializeRequest, mcpHeaders...).Header.Get("Mcp-Session-Id")
		ctx, hangUp := context.WithCancel(context.Background())
		go func() { <-arrived; hangUp() }()
		Expect(d.try(ctx, http.MethodPost, path, body,
			append([]string{"Mcp-Session-Id", session}, mcpHeaders...)...)).Error().To(HaveOccurred())
		Eventually(dropped).Should(Receive())
	},
		Entry("on /v1", "/v1/tools/api-get", note("held")),
		Entry("in a session", "/mcp", callRequest(1, "api-get", note("held"))),
		Entry("in a session, through the SDK", "/mcp", "["+callRequest(1, "api-get", note("held"))+"]"),
	)

	It("bounds each profile's calls in flight", func() {
		arrived, _, release := holdNote(api)
		p := newNotes(notesBlock("api", api), profileBlock("a", "*"), profileBlock("b", "*"))
		p.env = []string{"a=" + tokenOf("a"), "b=" + tokenOf("b")}
		d := p.serve("--max-calls", "3").as(tokenOf("a"))
		results := d.startHeldCalls(arrived)
		for _, call := range d.callers() {
			Expect(call("api-get", note("1")).Error).To(MatchError(HavePrefix("RATE_LIMITED: 3 calls are in flight")))
		}
		Expect(d.post("api-get", note("1")).Status).To(Equal(http.StatusServiceUnavailable))
		Eventually(func() int { return strings.Count(d.log(), `"error":"RATE_LIMITED"`) }).Should(Equal(4))
		Expect(d.as(tokenOf("b")).post("api-get", note("1")).Status).To(Equal(http.StatusOK))
		release()
		for range cap(results) {
			<-results
		}
		Expect(d.post("api-get", note("1")).Status).To(Equal(http.StatusOK))
	})

	It("sends nothing while its audit log is full, and opens it anew on SIGHUP", func() {
		if _, err := os.Stat("/dev/full"); err != nil {
			Skip("this system has no /dev/full")
		}
		p := newNotes(notesBlock("api", api))
		Expect(os.Symlink("/dev/full", p.path("audit.jsonl"))).To(Succeed())
		d := p.serve("--audit-log", "audit.jsonl")
		code := func() tool.Code { return parseResult(d.post("api-get", note("1")).Body).Code() }
		Expect([]tool.Code{code(), code(), code()}).To(HaveEach(tool.AuditFailed))
		Expect(api.Requests()).To(HaveLen(1))
		Expect(d.get("/healthz")).To(ContainSubstring("audit_log"))
		d.reload()
		Expect(code()).To(Equal(tool.AuditFailed))
		Expect(api.Requests()).To(HaveLen(1), "a reload does not forget that the log is failing")

		Expect(os.Remove(p.path("audit.jsonl"))).To(Succeed())
		d.reload()
		Eventually(code).Should(BeEmpty())
		Expect(p.read("audit.jsonl")).To(ContainSubstring(`"error":null`))
		Expect(d.get("/healthz")).To(ContainSubstring(`"status":"ok"`))
	})

	Describe("as two replicas", func() {
		var one, two daemon
		var redis *gexec.Session
		var port string
		BeforeEach(func() {
			if _, err := exec.LookPath("redis-server"); err != nil {
				fmt.Println("\nredis-server is not installed, so the specs of two replicas are skipped")
				Skip("redis-server is not installed")
			}
			port = freePort()
			redis = startRedis(port)
			p := newNotes(notesBlock("api", api, `approval = "writes"`), notesBlock("scarce", api, `rate_limit = "5/h"`))
			p.env = []string{"SKRUN_REDIS_PASSWORD=redis-password"}
			one, two = p.serve("--redis", "redis://127.0.0.1:"+port), p.serve("--redis", "redis://127.0.0.1:"+port+"/0")
		})

		It("shares one rate limit", func() {
			statuses, counts := make(chan int), map[int]int{}
			for i := range 12 {
				go func() {
					defer GinkgoRecover()
					statuses <- []daemon{one, two}[i%2].post("scarce-get", note("1")).Status
				}()
			}
			for range 12 {
				counts[<-statuses]++
			}
			Expect(counts).To(Equal(map[int]int{200: 5, 429: 7}))
			Expect(api.Requests()).To(HaveLen(5))
		})

		It("takes the other's approval, once", func() {
			state := one.askAbout(note("1"))
			Expect(two.answerWith(state, "1", true)).To(BeEmpty())
			Expect(one.answerWith(state, "1", true)).To(Equal(tool.ApprovalRequired))
			Expect(api.Requests()).To(HaveLen(1))
		})

		It("refuses only what needs Redis while it is stalled or gone", func() {
			state := one.askAbout(note("1"))
			for _, fault := range []func(){func() { redis.Signal(syscall.SIGSTOP) },
				func() { redis.Signal(syscall.SIGKILL).Wait() }} {
				fault()
				Expect(one.post("scarce-get", note("1")).Body).To(ContainSubstring("cannot be checked"))
				Expect(two.answerWith(state, "1", true)).To(Equal(tool.ApprovalRequired))
				Expect(parseResult(one.post("api-get", note("1")).Body).Code()).To(BeEmpty())
				Expect(one.get("/healthz")).To(ContainSubstring(`["redis"]`))
			}
			Expect(api.Requests()).To(HaveLen(2))
			startRedis(port)
			Eventually(func() int { return one.post("scarce-get", note("1")).Status }).Should(Equal(http.StatusOK))
			Expect(one.get("/healthz")).To(ContainSubstring(`"status":"ok"`))
		})
	})
})
