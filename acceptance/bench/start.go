package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
)

// unusedServer is where the imports of the start and verbs tables point. Nothing is sent there.
const unusedServer = "https://api.example.com"

func (b *bench) importing(name, spec, more string) string {
	spec, _ = filepath.Abs(spec)
	return b.write(name+"/tools.hcl", "openapi \"api\" {\nspec = %q\nserver_url = %q\n%s\n}\n", spec, unusedServer, more)
}

// start measures the time from starting a stdio server to having its whole tool list.
func (b *bench) start() {
	if b.specs == "" {
		return
	}
	github, _ := filepath.Abs(filepath.Join(b.specs, "github.json"))
	stripe := filepath.Join(b.specs, "stripe.yaml")
	text := must(os.ReadFile(github))
	tenfold := timesTen(text)
	var twenty []string
	for _, match := range operationID.FindAllSubmatch(text, -1) {
		if id := string(match[1]); strings.HasPrefix(id, "issues/") && len(twenty) < 20 {
			twenty = append(twenty, strconv.Quote(id))
		}
	}
	skrun := func(policy string) []string { return []string{b.skrun, "serve", "--stdio", "-c", policy} }
	rows := map[string][]string{
		"GitHub: skrun":                 skrun(b.importing("all", github, "")),
		"GitHub: skrun, 20 selected":    skrun(b.importing("twenty", github, "include = ["+strings.Join(twenty, ",")+"]")),
		"GitHub, ten times over: skrun": skrun(b.importing("tenfold", b.write("tenfold.json", "%s", tenfold), "")),
		"Stripe: skrun":                 skrun(b.importing("stripe", stripe, "")),
	}
	if b.peers != "" {
		rows["GitHub: ivotoby/openapi-mcp-server"] = b.ivotoby("-t", "stdio", "-u", unusedServer, "-s", github)
	}
	heading("Start to a full `tools/list`", "Tools", "ms", "Peak MB")
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		var last listing
		took := b.time(func() time.Duration {
			last = b.list(rows[name])
			return last.took
		})
		fmt.Printf("| %s | %d | %.0f | %.0f |\n", name, last.tools, took, last.megabytes)
	}
	// The parse alone is timed in a new process like the servers', leaving out its start and exit.
	took := b.time(func() time.Duration {
		printed := must(b.command(must(os.Executable()), "-yaml", must(filepath.Abs(stripe))).Output())
		return must(time.ParseDuration(string(printed)))
	})
	fmt.Printf("| Stripe: the bare YAML parse | | %.0f | |\n", took)
}

// time returns the median of a measure, in milliseconds.
func (b *bench) time(measure func() time.Duration) float64 {
	var times []float64
	for range b.rounds {
		times = append(times, measure().Seconds()*1000)
	}
	return median(times)
}

func parseYAML(path string) {
	start := time.Now()
	check(yaml.Unmarshal(must(os.ReadFile(path)), new(yaml.Node)))
	fmt.Print(time.Since(start))
}

type listing struct {
	tools     int
	took      time.Duration
	megabytes float64
}

func (b *bench) list(args []string) listing {
	command := b.command(args...)
	in, _ := command.StdinPipe()
	out, _ := command.StdoutPipe()
	start := time.Now()
	check(command.Start())
	defer stop(command)
	answers := bufio.NewReaderSize(out, 1<<20)
	var answer []byte
	for _, request := range []string{initialize, initialized + "\n" + `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`} {
		must(io.WriteString(in, request+"\n"))
		answer = must(answers.ReadBytes('\n'))
	}
	took := time.Since(start)
	var listed struct {
		Result struct {
			Tools      []struct{}
			NextCursor string
		}
	}
	check(json.Unmarshal(answer, &listed))
	if len(listed.Result.Tools) == 0 || listed.Result.NextCursor != "" {
		check(fmt.Errorf("%s gave no whole list: %.300s", args[0], answer))
	}
	return listing{tools: len(listed.Result.Tools), took: took, megabytes: peakMegabytes(command)}
}

var operationID = regexp.MustCompile(`"operationId": *"([^"]+)"`)

// timesTen joins ten copies of a description, each with paths, ids and components of its own.
func timesTen(text []byte) []byte {
	type members = map[string]json.RawMessage
	type document struct {
		OpenAPI    string             `json:"openapi"`
		Paths      members            `json:"paths"`
		Components map[string]members `json:"components"`
	}
	joined := document{Paths: members{}, Components: map[string]members{}}
	reference := regexp.MustCompile(`"#/components/\w+/`)
	for i := range 10 {
		prefix := fmt.Sprintf("c%d", i)
		renamed := operationID.ReplaceAll(reference.ReplaceAll(text, []byte("${0}"+prefix)),
			[]byte(`"operationId": "`+prefix+`$1"`))
		var one document
		check(json.Unmarshal(renamed, &one))
		joined.OpenAPI = one.OpenAPI
		for path, item := range one.Paths {
			joined.Paths["/"+prefix+path] = item
		}
		for kind, components := range one.Components {
			if i == 0 {
				joined.Components[kind] = members{}
			}
			for name, component := range components {
				joined.Components[kind][prefix+name] = component
			}
		}
	}
	return must(json.MarshalIndent(joined, "", "  "))
}
