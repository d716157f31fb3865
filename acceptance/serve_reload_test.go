package acceptance_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime/tool"
)

// startHeldCalls starts a call for the held note on each route, and waits for them to arrive.
func (d daemon) startHeldCalls(arrived <-chan struct{}) <-chan tool.Result {
	results := make(chan tool.Result, 3)
	for _, call := range d.callers() {
		go func() {
			var result tool.Result
			defer func() { results <- result }()
			defer GinkgoRecover()
			result = call("api-get", note("held"))
		}()
		Eventually(arrived).Should(Receive())
	}
	return results
}

var _ = Describe("reloading skrun serve", func() {
	var api *fixtures.Server
	BeforeEach(func() { api = newNotesAPI() })

	It("loses and misroutes no call across 100 reloads under load", func() {
		policy := func(version int) string { // the order changes, so that a position cannot stand in for a name
			blocks := []string{notesBlock("a", api), notesBlock("b", api), profileBlock("a", "a-*"), profileBlock("b", "b-*")}
			if version%2 == 1 {
				blocks = []string{blocks[1], blocks[0], blocks[3], blocks[2]}
			}
			return strings.ReplaceAll(strings.Join(blocks, ""), api.URL("/"), api.URL(fmt.Sprintf("/%d/", version)))
		}
		p := newNotes(policy(0))
		p.env = []string{"a=" + tokenOf("a"), "b=" + tokenOf("b")}
		d := p.serve("--audit-log", "audit.jsonl")
		var calls, loaded atomic.Int64
		var running sync.WaitGroup
		ctx, stop := context.WithCancel(context.Background())
		defer running.Wait()
		defer stop()
		for _, profile := range []string{"a", "b"} {
			for _, call := range d.as(tokenOf(profile)).callers() {
				running.Go(func() {
					defer GinkgoRecover()
					defer stop()
					for ; ctx.Err() == nil; time.Sleep(2 * time.Millisecond) {
						id, atLeast := strconv.FormatInt(calls.Add(1), 10), loaded.Load()
						result := call(profile+"-get", note(id))
						version := captured(`"/(\d+)/`+profile+"/notes/"+id+`"`, string(result.Body))
						Expect(version).To(HaveLen(1), result.String())
						Expect(strconv.Atoi(version[0])).To(BeNumerically(">=", atLeast))
					}
				})
			}
		}
		for version := 1; version <= 100; version++ {
			p.write("tools.hcl", policy(version))
			d.reload()
			loaded.Store(int64(version))
		}
		stop()
		running.Wait()
		Expect(d.metric(`skrun_reloads_total{result="success"}`)).To(Equal(100.0))
		Expect(calls.Load()).To(BeNumerically(">", 100))
		Expect(api.Requests()).To(HaveLen(int(calls.Load())))
		Expect(strings.Count(p.read("audit.jsonl"), "\n")).To(BeEquivalentTo(calls.Load()))
	})

	It("lets calls in flight finish, though their tool is gone", func() {
		arrived, _, release := holdNote(api)
		p := newNotes(notesBlock("api", api))
		d := p.serve()
		results := d.startHeldCalls(arrived)
		p.write("tools.hcl", notesBlock("other", api))
		d.reload()
		Expect(d.post("api-get", note("1")).Status).To(Equal(http.StatusNotFound))
		release()
		for range cap(results) {
			Expect((<-results).Body).To(MatchJSON(`"released"`))
		}
	})

	DescribeTable("keeps the old policy serving, and says so",
		func(message string, spoil func(p *project), args ...string) {
			good := notesBlock("api", api) + profileBlock("a", "*")
			p := newNotes(good)
			p.env = []string{"a=" + tokenOf("a")}
			p.exits(0, "lock")
			d := p.serve(args...).as(tokenOf("a"))
			spoil(p)
			d.reload()
			Expect(d.log()).To(And(ContainSubstring("the old policy is still serving"), ContainSubstring(message)))
			Expect(d.get("/healthz")).To(ContainSubstring(`"status":"degraded","failing":["reload"]`))
			Expect(d.metric(`skrun_failing{part="reload"}`)).To(Equal(1.0))
			Expect(d.post("api-get", note("1")).Body).To(ContainSubstring(`"path":"/api/notes/1"`))
			Expect(d.as("").post("api-get", note("1")).Status).To(Equal(http.StatusUnauthorized))
			p.write("tools.hcl", good)
			d.reload()
			Expect(d.get("/healthz")).To(ContainSubstring(`"status":"ok"`))
		},
		Entry("after a bad file", "tools.hcl", func(p *project) { p.edit("tools.hcl", "spec =", "speck =") }),
		Entry("when the last token goes", "open every tool", func(p *project) {
			p.edit("tools.hcl", `token = secret_env("a")`, "")
		}),
		Entry("when the lock is stale", "tools.lock", func(p *project) {
			p.edit("tools.hcl", `/api"`, `/wider"`)
			Expect(p.exits(1, "serve", "--stdio", "--locked").Stderr).To(ContainSubstring("tools.lock"))
		}, "--locked"),
	)

	It("watches specs and tokens, through a swap of links as Kubernetes makes it", func() {
		p := newProject(nil)
		for version, operation := range map[string]string{"1": "get", "2": "see"} {
			p.write("..v"+version+"/notes.json", strings.Replace(notesSpec, `: "get"`, `: "`+operation+`"`, 1))
			Expect(os.Chtimes(p.path("..v"+version+"/notes.json"), time.Unix(1, 0), time.Unix(1, 0))).To(Succeed())
		}
		p.write("tools.hcl", notesBlock("api", api)+"profile \"a\" {\ntools = [\"*\"]\ntoken = secret_file(\"token\")\n}\n")
		p.write("token", tokenOf("first")+"\n")
		for link, target := range map[string]string{"..data": "..v1", "..next": "..v2", "notes.json": "..data/notes.json"} {
			Expect(os.Symlink(target, p.path(link))).To(Succeed())
		}
		d := p.serve("--watch").as(tokenOf("first"))
		Expect(os.Rename(p.path("..next"), p.path("..data"))).To(Succeed())
		Eventually(d.get).WithArguments("/v1/tools").Should(ContainSubstring("api-see"))

		Expect(os.Remove(p.path("token"))).To(Succeed())
		Eventually(d.get).WithArguments("/healthz").Should(ContainSubstring("degraded"))
		p.write("token~", tokenOf("second")+"\r\n")
		Expect(os.Rename(p.path("token~"), p.path("token"))).To(Succeed())
		Eventually(d.as(tokenOf("second")).get).WithArguments("/v1/tools").Should(ContainSubstring("api-see"))
		Expect(d.get("/v1/tools")).To(ContainSubstring("UNAUTHORIZED"))
	})

	It("drains on SIGTERM, and exits 0", func() {
		arrived, _, release := holdNote(api)
		d := newNotes(notesBlock("api", api)).serve("--drain-timeout", "5m")
		results := d.startHeldCalls(arrived)
		d.Terminate()
		Eventually(d.log).Should(ContainSubstring("draining calls=3"))
		release()
		for range cap(results) {
			Expect((<-results).Body).To(MatchJSON(`"released"`))
		}
		Expect(d.Wait().ExitCode()).To(BeZero())
	})

	It("cuts off a call that outlasts the drain, with its result and its audit line", func() {
		arrived, _, _ := holdNote(api)
		d := newNotes(notesBlock("api", api, `timeout = "5m"`)).serve("--drain-timeout", "10ms")
		go func() { <-arrived; d.Terminate() }()
		Expect(parseResult(d.post("api-get", note("held")).Body).Code()).NotTo(BeEmpty())
		Expect(d.Wait().ExitCode()).To(BeZero())
		Expect(d.log()).To(ContainSubstring(`"tool":"api-get"`))
	})
})
