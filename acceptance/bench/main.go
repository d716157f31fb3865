// Command bench measures skrun beside a bare reverse proxy and, optionally, other MCP servers, in one
// run on loopback. It prints the tables of docs/performance.md. It reads /proc, so it needs Linux.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// bench is one run's settings and scratch folder.
type bench struct {
	skrun    string
	beside   string
	rows     string
	dir      string
	specs    string
	peers    string
	rounds   int
	duration time.Duration
}

func main() {
	var b bench
	flag.StringVar(&b.specs, "specs", "",
		"a `folder` that holds GitHub's description as github.json and Stripe's as stripe.yaml")
	flag.StringVar(&b.peers, "peers", "", "a `folder` in which npm has installed the peers")
	flag.StringVar(&b.skrun, "skrun", "", "the `binary` to measure, in place of one built from this tree")
	flag.StringVar(&b.beside, "beside", "", "another skrun `binary`, to add to the table of calls")
	flag.StringVar(&b.rows, "rows", "", "a `pattern` for the rows to keep in the table of calls, beside the floor")
	flag.IntVar(&b.rounds, "rounds", 15, "how often to repeat each measure; the median is shown")
	flag.DurationVar(&b.duration, "duration", 700*time.Millisecond, "the length of one round of calls")
	only := flag.String("only", "calls,start,verbs", "the tables to print")
	scale := flag.String("scale", "", "print only the table of growth, with the rows that match this `pattern`")
	floor := flag.String("floor", "",
		"be the reverse proxy for this `URL`, listening on the address that follows the flags")
	bare := flag.String("yaml", "", "only parse this YAML `file`")
	flag.Parse()
	switch {
	case *bare != "":
		parseYAML(*bare)
	case *floor != "":
		check(serveFloor(*floor, flag.Arg(0)))
	case *scale != "":
		b.rows = *scale
		b.run([]string{"scale"})
	default:
		b.run(strings.Split(*only, ","))
	}
}

// check ends the run at a failure. It panics, so that the deferred calls stop the servers.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func (b *bench) run(tables []string) {
	b.dir = must(os.MkdirTemp("", "skrun-bench"))
	defer os.RemoveAll(b.dir)
	if b.skrun == "" {
		b.skrun = b.build()
	}
	b.skrun = must(filepath.Abs(b.skrun))
	for _, name := range tables {
		measure := map[string]func(){"calls": b.calls, "start": b.start, "verbs": b.verbs, "scale": b.scale}[name]
		if measure == nil {
			check(fmt.Errorf("there is no table %q", name))
		}
		measure()
	}
}

func (b *bench) build() (path string) {
	path = filepath.Join(b.dir, "skrun")
	build := exec.Command("go", "build", "-o", path, "github.com/skrun/skrun/cmd/skrun")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr // as released
	check(build.Run())
	return path
}

// write puts a file in the scratch folder and returns its path.
func (b *bench) write(name, format string, args ...any) string {
	path := filepath.Join(b.dir, name)
	check(os.MkdirAll(filepath.Dir(path), 0o700))
	check(os.WriteFile(path, fmt.Appendf(nil, format, args...), 0o600))
	return path
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func heading(columns ...string) {
	fmt.Printf("\n| %s |\n|%s\n", strings.Join(columns, " | "), strings.Repeat(" --- |", len(columns)))
}
