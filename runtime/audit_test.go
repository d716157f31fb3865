package runtime_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

type auditLine struct {
	ID, Event, Tool, URL                  string
	Method, Caller, Approval, Rule, Error *string
}

func auditLines(text []byte) (lines []auditLine) {
	GinkgoHelper()
	for text := range bytes.Lines(text) {
		var line auditLine
		Expect(json.Unmarshal(text, &line)).To(Succeed(), string(text))
		lines = append(lines, line)
	}
	return lines
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(line []byte) (int, error) { return f(line) }

func switchLight(catalog *runtime.Catalog) tool.Result {
	return catalog.Call(context.Background(), "lights-change_light_state", []byte(`{"id": "1", "isOn": true}`))
}

func approveAll(context.Context, runtime.Approval) (bool, error) { return true, nil }

var _ = Describe("the audit log", func() {
	It("has a write's first line before the API has the write, and its last under the same id", func() {
		log, seen, before := gbytes.NewBuffer(), make(chan []byte, 1), time.Now()
		catalog, api := inSealedNetwork(lightsBlock(lightsServer), runtime.Options{Audit: log})
		api.RouteFunc("POST /v1/Light/1", func(http.ResponseWriter, *http.Request) { seen <- log.Contents() })
		alice, err := catalog.As(runtime.Caller{Issuer: "https://login.example.com", Subject: "alice"})
		Expect(err).NotTo(HaveOccurred())
		Expect(switchLight(alice).Code()).To(BeEmpty())
		Expect(listLights(catalog).Code()).To(BeEmpty())

		var stamp struct{ Time time.Time }
		Expect(json.NewDecoder(bytes.NewReader(log.Contents())).Decode(&stamp)).To(Succeed())
		Expect(stamp.Time).To(BeTemporally(">=", before.Truncate(time.Millisecond)))
		Expect(stamp.Time).To(BeTemporally("<=", time.Now()))
		lines := auditLines(log.Contents())
		Expect(auditLines(<-seen)).To(Equal(lines[:1]))
		write := auditLine{ID: lines[0].ID, Event: "sending", Tool: "lights-change_light_state",
			URL: "https://lights.example.com/v1/Light/1", Method: new("POST"), Caller: new("alice")}
		Expect(lines[0]).To(Equal(write))
		write.Event = "done"
		Expect(lines[1]).To(Equal(write))
		Expect(lines[2:]).To(HaveExactElements(And(HaveField("Event", "done"), HaveField("Method", new("GET")),
			HaveField("Caller", BeNil()), HaveField("ID", And(HaveLen(32), Not(Equal(write.ID)))))))
	})

	const policy = `web_reader "web" {
	allowed_hosts = ["www.example.com"]
	}
	profile "client" {
	tools = ["lights-*"]
	approval = "client"
	}
	`
	guarded := policy + lightsBlock(lightsServer, `approval = "writes"`, `rate_limit = "9/h"`,
		`operation "get_all_lights" { rate_limit = "1/h" }`, `operation "change_light_state" {`,
		`parameter "path" "id" { pattern = "^[0-9]$" }`, `parameter "body" "brightness" { maximum = 80 }`, `}`)

	DescribeTable("says who approved a call, and which line decided it",
		func(profile, name, arguments string, approval *string, decidingText string) {
			log := gbytes.NewBuffer()
			catalog, _ := inSealedNetwork(guarded, runtime.Options{Audit: log, Approve: approveAll})
			listLights(catalog)
			view, err := catalog.As(runtime.Caller{Profile: profile})
			Expect(err).NotTo(HaveOccurred())
			view.Call(context.Background(), name, []byte(arguments))
			var rule *string
			if decidingText != "" {
				before, _, found := strings.Cut(guarded, decidingText)
				Expect(found).To(BeTrue())
				rule = new(fmt.Sprint("tools.hcl:", 1+strings.Count(before, "\n")))
			}
			Expect(auditLines(log.Contents())[1:]).To(HaveEach(And(HaveField("Approval", approval), HaveField("Rule", rule))))
		},
		Entry("a person", "", "lights-change_light_state", `{"id": "1"}`, new("person"), `approval = "writes"`),
		Entry("the client", "client", "lights-change_light_state", `{"id": "1"}`, new("client"), ""),
		Entry("the allowlist", "", "web-read_page", `{"url": "https://other.example.com/"}`, nil, "allowed_hosts"),
		Entry("the profile", "client", "web-read_page", `{}`, nil, `tools = [`),
		Entry("the limit that is used up", "", "lights-get_all_lights", `{}`, nil, `"1/h"`),
		Entry("a pattern", "", "lights-change_light_state", `{"id": "12"}`, nil, "pattern"),
		Entry("a maximum", "", "lights-change_light_state", `{"id": "1", "brightness": 81}`, nil, "maximum"),
		Entry("only the spec", "", "lights-change_light_state", `{"id": "1", "isOn": 7}`, nil, ""),
		Entry("no such tool", "client", "made-up", `{}`, nil, ""),
	)

	DescribeTable("lets no write out that it could not announce", func(sink writerFunc) {
		catalog, api := inSealedNetwork(lightsBlock(lightsServer), runtime.Options{Audit: sink})
		Expect(switchLight(catalog).Error).To(MatchError(And(HavePrefix("AUDIT_FAILED"), HaveSuffix("nothing was sent"))))
		Expect(api.Traffic()).To(BeEmpty())
	},
		Entry("on an error", writerFunc(func([]byte) (int, error) { return 0, errors.New("full") })),
		Entry("on a short write", writerFunc(func([]byte) (int, error) { return 3, nil })),
		Entry("on a panic", writerFunc(func([]byte) (int, error) { panic("broken") })),
	)

	It("keeps a last line for a sink that recovers, but no line of a write that was not sent", func() {
		log := &disk{}
		catalog, api := inSealedNetwork(lightsBlock(lightsServer), runtime.Options{Audit: log})
		Expect(switchLight(catalog).Code()).To(Equal(tool.AuditFailed))
		Expect(api.Traffic()).To(BeEmpty())
		log.room = 1 << 20
		api.Fallback(fixtures.JSON("{}"))
		Expect(switchLight(catalog).Code()).To(BeEmpty())
		Expect(auditLines(log.Bytes())).To(HaveExactElements(
			HaveField("Error", new("AUDIT_FAILED")), HaveField("Event", "sending"), HaveField("Event", "done")))
	})

	It("stops failing once its sink works again, with no call in between", func() {
		sink := &disk{}
		log := runtime.NewAuditLog(sink)
		catalog, _ := inSealedNetwork(lightsBlock(lightsServer), runtime.Options{Audit: log})
		switchLight(catalog)
		Expect(log.Failing()).To(BeTrue())
		sink.room = 1 << 20
		Expect(log.Failing()).To(BeFalse())
		Expect(auditLines(sink.Bytes())).To(HaveLen(1))
	})

	Describe("in a file", func() {
		var path string
		var catalog *runtime.Catalog
		var log *runtime.AuditLog
		read := func(path string) []byte {
			text, err := os.ReadFile(path)
			Expect(err).NotTo(HaveOccurred())
			return text
		}
		BeforeEach(func() {
			path = filepath.Join(GinkgoT().TempDir(), "logs", "audit.jsonl")
			Expect(os.Mkdir(filepath.Dir(path), 0o700)).To(Succeed())
			var err error
			log, err = runtime.OpenAuditLog(path)
			Expect(err).NotTo(HaveOccurred())
			DeferCleanup(log.Close)
			var api *fixtures.Server
			catalog, api = inSealedNetwork(lightsBlock(lightsServer), runtime.Options{Audit: log})
			api.Fallback(fixtures.JSON("{}"))
		})

		It("starts a new line after one that anyone tore", func() {
			for range 2 {
				Expect(os.WriteFile(path, []byte(`{"torn`), 0o600)).To(Succeed())
				listLights(catalog)
				torn, rest, _ := bytes.Cut(read(path), []byte("\n"))
				Expect(string(torn)).To(Equal(`{"torn`))
				Expect(auditLines(rest)).To(HaveLen(1))
			}
		})

		It("is made anew once deleted, and refuses calls while it cannot be", func() {
			Expect(os.Remove(path)).To(Succeed())
			Expect(switchLight(catalog).Code()).To(BeEmpty())
			Expect(auditLines(read(path))).To(HaveLen(2))

			Expect(os.RemoveAll(filepath.Dir(path))).To(Succeed())
			Expect(switchLight(catalog).Code()).To(Equal(tool.AuditFailed))
			Expect(os.Mkdir(filepath.Dir(path), 0o700)).To(Succeed())
			Expect(switchLight(catalog).Code()).To(BeEmpty())
		})

		It("has each line of many writers, once and whole, by the time that its write returns", func() {
			var writers sync.WaitGroup
			for i := range 100 {
				writers.Go(func() {
					defer GinkgoRecover()
					line := fmt.Appendf(nil, "{\"id\":\"%d\",\"url\":%q}\n", i, strings.Repeat("x", i*i/2))
					Expect(log.Write(line)).To(Equal(len(line)))
					Expect(bytes.Count(read(path), line)).To(Equal(1))
				})
			}
			writers.Wait()
			Expect(auditLines(read(path))).To(HaveLen(100))
		})

		It("stays with a renamed file until it is reopened", func() {
			Expect(os.Rename(path, path+".1")).To(Succeed())
			switchLight(catalog)
			Expect(log.Reopen()).To(Succeed())
			listLights(catalog)
			Expect(auditLines(read(path + ".1"))).To(HaveLen(2))
			Expect(auditLines(read(path))).To(HaveLen(1))
		})
	})
})

// The clock of this test is synctest's, which needs a testing.T of its own.
func TestStalledAuditLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, taken, resume := NewWithT(t), new(bytes.Buffer), make(chan struct{})
		log := runtime.NewAuditLog(writerFunc(func(line []byte) (int, error) {
			<-resume
			return taken.Write(line)
		}))
		start := time.Now()
		var writers sync.WaitGroup
		for range 10 {
			writers.Go(func() { g.Expect(log.Write([]byte("early\n"))).Error().To(HaveOccurred()) })
		}
		writers.Wait()
		g.Expect(log.Write([]byte("late\n"))).Error().To(HaveOccurred())
		g.Expect(time.Since(start)).To(Equal(2*time.Second), "only the first lines wait")
		g.Expect(log.Failing()).To(BeTrue())

		close(resume)
		synctest.Wait()
		g.Expect(log.Failing()).To(BeFalse())
		g.Expect(log.Write([]byte("next\n"))).To(Equal(5))
		g.Expect(taken.String()).To(Equal("early\nnext\n"))
	})
}
