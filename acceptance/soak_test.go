package acceptance_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime/tool"
)

// soakCall is a call, and the code that it must end in.
type soakCall struct {
	tool, id string
	code     tool.Code
}

var soakCalls = []soakCall{
	{"api-get", "1", ""}, {"api-get", "large", ""}, {"api-put", "1", ""}, {"trusted-get", "1", ""},
	{"faulty-get", "reset", tool.Network}, {"faulty-put", "reset", tool.OutcomeUnknown},
	{"hasty-get", "stall", tool.Timeout}, {"hasty-get", "drip", tool.Timeout},
	{"faulty-get", "short", tool.Network}, {"faulty-get", "gzip", tool.Network},
	{"untrusted-get", "1", tool.Network}, {"tokenless-get", "1", tool.AuthFailed}, {"missing", "1", tool.UnknownTool},
}

func addFaults(api *fixtures.Server) {
	reset := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	api.RouteFunc("GET /{block}/notes/reset", reset).RouteFunc("PUT /{block}/notes/reset", reset)
	api.Route("GET /{block}/notes/large", fixtures.JSON("["+strings.Repeat(`{"a":"some text"},`, 2000)+"0]"))
	api.RouteFunc("GET /{block}/notes/stall", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	api.RouteFunc("GET /{block}/notes/drip", func(w http.ResponseWriter, r *http.Request) {
		for ; r.Context().Err() == nil; time.Sleep(50 * time.Millisecond) {
			_, _ = io.WriteString(w, "[")
			w.(http.Flusher).Flush()
		}
	})
	api.RouteFunc("GET /{block}/notes/short", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, "[1]")
	})
	api.RouteFunc("GET /{block}/notes/gzip", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = io.WriteString(w, "this is not gzip")
	})
	api.RouteFunc("POST /token", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusInternalServerError)
	})
}

func soakPolicy(api *fixtures.Server, version int) string {
	overTLS := func(block string) string { return strings.ReplaceAll(block, "http://", "https://") }
	return notesBlock("api", api, fmt.Sprintf(`operation "get" { description = "Version %d" }`, version)) +
		notesBlock("faulty", api) + notesBlock("hasty", api, `timeout = "300ms"`) +
		overTLS(notesBlock("trusted", api, `ca_file = "ca.pem"`)+notesBlock("untrusted", api)) +
		notesBlock("tokenless", api, `auth "oauth2" {`, fmt.Sprintf("token_url = %q", api.URL("/token")),
			`client_id = "soak"`, `client_secret = secret_env("CLIENT_SECRET")`, "}")
}

// soakSeries are what must stay flat, each with how far it may drift.
var soakSeries = map[string]float64{
	"go_memstats_next_gc_bytes": 3 << 20, "process_resident_memory_bytes": 12 << 20, "go_goroutines": 15,
	"process_open_fds": 8,
}

var _ = It("stays flat through a soak of faults, hang-ups and reloads", Label("soak"), func() {
	length, err := time.ParseDuration(os.Getenv("SKRUN_SOAK"))
	if err != nil {
		Skip("set SKRUN_SOAK=10m, and give go test -timeout 30m, to run the soak")
	}
	api := newNotesAPI()
	addFaults(api)
	p := newNotes(soakPolicy(api, 0))
	p.write("ca.pem", string(fixtures.RootPEM()))
	p.env = []string{"CLIENT_SECRET=soak-client-secret"}
	d := p.serve("--audit-log", "audit.jsonl")
	callers := d.callers()

	ctx, cancel := context.WithTimeout(context.Background(), length)
	defer cancel()
	var running sync.WaitGroup
	every := func(interval time.Duration, step func(n int)) (steps *atomic.Int64) {
		steps = new(atomic.Int64)
		running.Go(func() {
			defer GinkgoRecover()
			defer cancel()
			for tick := time.Tick(interval); ctx.Err() == nil; <-tick {
				step(int(steps.Add(1)))
			}
		})
		return steps
	}
	var calls []*atomic.Int64
	for _, call := range slices.Concat(callers, callers) {
		calls = append(calls, every(100*time.Millisecond, func(n int) {
			c := soakCalls[n%len(soakCalls)]
			result := call(c.tool, note(c.id))
			Expect(result.Code()).To(Equal(c.code), "%v: %s", c, result)
		}))
	}
	hangUps := every(250*time.Millisecond, func(n int) {
		client := d.connect(eras[n%2], nil)
		defer client.Close()
		brief, hangUp := context.WithTimeout(context.Background(), 100*time.Millisecond)
		defer hangUp()
		Expect(client.try(brief, "faulty-get", note("stall"))).Error().To(HaveOccurred())
	})
	reloads := every(time.Second, func(n int) {
		if p.write("tools.hcl", soakPolicy(api, n)); n%5 == 0 {
			p.write("tools.hcl", "openapi {")
		}
		d.reload()
	})
	samples := map[string][]float64{}
	every(length/100, func(int) {
		for series := range soakSeries {
			samples[series] = append(samples[series], d.metric(series))
		}
	})
	running.Wait()

	var total int64
	for _, n := range calls {
		total += n.Load()
	}
	fmt.Printf("\nsoak: %s, %d calls, %d hang-ups, %d reloads\n", length, total, hangUps.Load(), reloads.Load())
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
	for series, drift := range soakSeries {
		values, fifth := samples[series], len(samples[series])/5
		early, late := median(values[fifth:2*fifth]), median(values[4*fifth:])
		fmt.Printf("soak: %s: median %.0f in the second fifth, %.0f in the last, at most %.0f\n", series, early, late,
			slices.Max(values))
		Expect(early).To(BeNumerically(">", 0), series)
		Expect(late).To(BeNumerically("<=", early+drift), series)
	}
	Eventually(d.metric).WithArguments("skrun_calls_in_flight").Should(BeZero())
	Expect(strings.Count(p.read("audit.jsonl"), "\n")).To(BeNumerically(">=", total))
	Expect(d.Terminate().Wait().ExitCode()).To(BeZero())
})
