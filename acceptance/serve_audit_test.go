//go:build unix

package acceptance_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/harness"
	"github.com/skrun/skrun/runtime/tool"
)

type auditLine struct {
	ID, Event, Method, URL string
	Error                  tool.Code
}

// auditLines reads the audit lines of a log that may hold other messages too.
func auditLines(log string) (lines []auditLine) {
	GinkgoHelper()
	for text := range strings.Lines(log) {
		if strings.HasPrefix(text, "{") {
			var line auditLine
			Expect(json.Unmarshal([]byte(text), &line)).To(Succeed(), text)
			lines = append(lines, line)
		}
	}
	return lines
}

// pausableLog is a named pipe, whose reader stops while paused is held.
type pausableLog struct {
	pipe   *os.File
	paused sync.Mutex
	taken  *gbytes.Buffer
}

func newPausableLog(path string) *pausableLog {
	GinkgoHelper()
	Expect(syscall.Mkfifo(path, 0o600)).To(Succeed())
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(pipe.Close)
	log := &pausableLog{pipe: pipe, taken: gbytes.NewBuffer()}
	go func() { _, _ = io.Copy(log, pipe) }() // It ends when the pipe is closed.
	return log
}

func (l *pausableLog) Write(text []byte) (int, error) {
	l.paused.Lock()
	defer l.paused.Unlock()
	return l.taken.Write(text)
}

// lines returns all that has been written to the pipe so far.
func (l *pausableLog) lines() []auditLine {
	GinkgoHelper()
	Expect(l.pipe.WriteString("the end\n")).Error().NotTo(HaveOccurred())
	Eventually(l.taken).Should(gbytes.Say("the end"))
	return auditLines(string(l.taken.Contents()))
}

// reconcile requires that each write which the API got came once, and has one "sending" line. Each that
// its client saw succeed must also have one "done" line, of the same id.
func reconcile(got map[string]int, succeeded []string, lines []auditLine) {
	GinkgoHelper()
	sending, done := map[string][]string{}, map[string][]string{}
	for _, line := range lines {
		byNote := map[string]map[string][]string{"sending": sending, "done": done}[line.Event]
		byNote[path.Base(line.URL)] = append(byNote[path.Base(line.URL)], line.ID)
	}
	Expect(succeeded).NotTo(BeEmpty())
	for id, times := range got {
		Expect(times).To(Equal(1), "the note %s was sent more than once", id)
		Expect(sending[id]).To(HaveLen(1), "the note %s", id)
	}
	for _, id := range succeeded {
		Expect(got).To(HaveKey(id))
		Expect(done[id]).To(Equal(sending[id]), "the note %s", id)
	}
}

// writeLoad is clients that write notes, each under an id of its own, and an API that counts them.
type writeLoad struct {
	next      atomic.Int64
	mu        sync.Mutex
	got       map[string]int
	succeeded []string
}

func (l *writeLoad) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet {
		_, _ = io.WriteString(w, strings.Repeat("large ", 700_000))
		return
	}
	l.mu.Lock()
	l.got[path.Base(r.URL.Path)]++
	l.mu.Unlock()
	_, _ = io.Copy(io.Discard, r.Body)
}

func (l *writeLoad) successes() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.succeeded)
}

// run writes notes of one size, and reads a large one after each that is large, until the daemon is gone.
func (l *writeLoad) run(d daemon, size int) {
	text := strings.Repeat("x", size)
	for d.ExitCode() == -1 {
		id := strconv.FormatInt(l.next.Add(1), 10)
		reply, _ := d.try(context.Background(), http.MethodPost, "/v1/tools/api-put", `{"id":"`+id+`","text":"`+text+`"}`)
		if strings.Contains(reply.Body, `"error":null`) {
			l.mu.Lock()
			l.succeeded = append(l.succeeded, id)
			l.mu.Unlock()
		}
		if size > 0 {
			_, _ = d.try(context.Background(), http.MethodPost, "/v1/tools/api-get", note("large"))
			time.Sleep(100 * time.Millisecond)
		}
		time.Sleep(5 * time.Millisecond)
	}
}

var _ = Describe("the audit log of skrun serve", func() {
	It("has each write once, through oversized loads, a stalled log and kill -9", Label("soak"), func() {
		load := &writeLoad{got: map[string]int{}}
		api := httptest.NewServer(load) // A fixture would keep every body.
		DeferCleanup(api.Close)
		p := newNotes(fmt.Sprintf("openapi \"api\" {\nspec = \"notes.json\"\nserver_url = %q\n}\n", api.URL))
		log := newPausableLog(p.path("audit"))
		moreSucceed := func(n int) { Eventually(load.successes).Should(BeNumerically(">", load.successes()+n)) }

		length, _ := time.ParseDuration(os.Getenv("SKRUN_SOAK")) // Without it, there is one round.
		rounds, peak := 0, 0
		for end := time.Now().Add(length); rounds == 0 || time.Now().Before(end); rounds++ {
			d := p.serve("--audit-log", "audit", "--max-memory", "256MiB")
			var clients sync.WaitGroup
			for _, size := range []int{0, 0, 0, 0, 2 << 20, 8 << 20, 8 << 20, 17 << 20} {
				clients.Go(func() { load.run(d, size) })
			}
			moreSucceed(20)
			log.paused.Lock()
			Eventually(d.get).WithArguments("/healthz").Should(ContainSubstring("audit_log"))
			Expect(parseResult(d.post("api-put", note("unsent")).Body).Code()).To(Equal(tool.AuditFailed))
			log.paused.Unlock()
			moreSucceed(20 + rounds%50)
			peak = max(peak, d.peakMemory())
			d.Kill().Wait()
			clients.Wait()
		}
		api.Close()
		reconcile(load.got, load.succeeded, log.lines())
		Expect(load.got).NotTo(HaveKey("unsent"))
		Expect(peak).To(BeNumerically("<", 256<<20))
		if length > 0 {
			fmt.Printf("\nsoak: %d kills and stalls, %d writes reconciled, at most %d MiB\n", rounds, len(load.got), peak>>20)
		}
	})

	It("does not keep SIGTERM from ending a daemon whose standard error is stalled", func() {
		api, port := newNotesAPI(), freePort()
		command := newNotes(notesBlock("api", api)).command("serve", "--listen", "127.0.0.1:"+port)
		unread, err := command.StderrPipe()
		Expect(err).NotTo(HaveOccurred())
		Expect(command.Start()).To(Succeed())
		DeferCleanup(func() { _, _ = command.Process.Kill(), unread.Close() })
		d := daemon{url: "http://127.0.0.1:" + port, web: &http.Client{Transport: new(http.Transport)}}
		DeferCleanup(d.web.CloseIdleConnections)
		Eventually(func() string {
			reply, _ := d.try(context.Background(), http.MethodPost, "/v1/tools/api-put", note(strings.Repeat("n", 3000)))
			return reply.Body
		}).Should(ContainSubstring("AUDIT_FAILED"))
		Expect(command.Process.Signal(syscall.SIGTERM)).To(Succeed())
		Expect(command.Wait()).To(Succeed())
	})
})

var _ = DescribeTable("a signal during a write leaves both of its lines", func(signal syscall.Signal, verb string) {
	api, arrived := newNotesAPI(), make(chan struct{})
	api.RouteFunc("PUT /api/notes/1", func(_ http.ResponseWriter, r *http.Request) {
		close(arrived)
		<-r.Context().Done()
	})
	model := harness.StartServer().Fallback(fixtures.NewChat(fixtures.CallTool("api-put", note("1"))))
	args := map[string][]string{
		"call": {"call", "api-put", note("1")},
		"ask":  {"ask", "Write it.", "--model", "m", "--base-url", model.URL("/v1")},
	}[verb]
	session := newNotes(notesBlock("api", api, `timeout = "5m"`)).start(args...)
	Eventually(arrived).Should(BeClosed())
	Expect(session.Signal(signal).Wait().ExitCode()).To(Equal(128 + int(signal)))
	Expect(auditLines(string(session.Err.Contents()))).To(HaveExactElements(
		HaveField("Event", "sending"), And(HaveField("Event", "done"), HaveField("Error", tool.OutcomeUnknown))))
}, Entry("to call", syscall.SIGTERM, "call"), Entry("to ask", syscall.SIGTERM, "ask"))
