package main

import (
	"bytes"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const connections = 32

// contender is one server, reached through one of its interfaces.
type contender struct {
	name, tool string
	connect    func(base, tool string) (caller, error) // nil for stdio
	args       func(address, port string) []string

	process *exec.Cmd
	callers []caller
	costs   map[int][]float64 // microseconds of CPU a call, by size of reply and then by round
}

func (b *bench) ivotoby(args ...string) []string {
	return append([]string{filepath.Join(b.peers, "node_modules/.bin/openapi-mcp-server"), "--verbose", "false"}, args...)
}

func serving(skrun, policy string) func(address, port string) []string {
	return func(address, _ string) []string { return []string{skrun, "serve", "-c", policy, "--listen", address} }
}

// contenders lists the floor first.
func (b *bench) contenders(api, issuer, token string) []*contender {
	spec := b.write("items.json", "%s", apiSpec)
	policy := b.write("items.hcl",
		"openapi \"api\" {\nspec = %q\nserver_url = %q\nauth \"bearer\" { token = secret_env(\"TOKEN\") }\n}\n", spec, api)
	fronting := b.write("fronting.hcl",
		"mcp \"api\" {\nspec = %q\nserver_url = %q\nauth \"bearer\" { token = secret_env(\"TOKEN\") }\n}\n",
		b.write("items.tools.json", "%s", toolList), api+"/mcp")
	self, _ := os.Executable()
	floor := func(address, _ string) []string { return []string{self, "-floor", api, address} }
	skrun := serving(b.skrun, policy)
	guarded := serving(b.skrun, b.write("guarded.hcl", guardedPolicy, issuer, audience, spec, api))
	all := []*contender{
		{name: "the floor: `httputil.ReverseProxy`", connect: plainClient, args: floor},
		{name: "skrun, MCP 2025", tool: "api-item", connect: mcp2025Client, args: skrun},
		{name: "skrun, MCP 2026", tool: "api-item", connect: mcp2026Client, args: skrun},
		{name: "skrun, MCP 2026, through an `mcp` block", tool: "api-item", connect: mcp2026Client,
			args: func(address, _ string) []string {
				return []string{b.skrun, "serve", "-c", fronting, "--listen", address}
			}},
		{name: "skrun, `POST /v1/tools/{name}`", tool: "api-item", connect: v1Client, args: skrun},
		{name: "skrun, MCP on stdio", tool: "api-item",
			args: func(_, _ string) []string { return []string{b.skrun, "serve", "-c", policy, "--stdio"} }},
		{name: "skrun, MCP 2025, a write", tool: "api-touch", connect: mcp2025Client, args: skrun},
		{name: "skrun, MCP 2025, signed in and guarded", tool: "api-item", connect: signedInClient(token), args: guarded},
	}
	if b.beside != "" {
		name, other := filepath.Base(b.beside), serving(must(filepath.Abs(b.beside)), policy)
		all = append(all,
			&contender{name: name + ", MCP 2025", tool: "api-item", connect: mcp2025Client, args: other},
			&contender{name: name + ", MCP 2025, a write", tool: "api-touch", connect: mcp2025Client, args: other})
	}
	if b.peers == "" {
		return all
	}
	toolbox := b.write("toolbox.yaml", toolboxConfig, api, apiToken)
	return append(all,
		&contender{name: "ivotoby/openapi-mcp-server", tool: "item", connect: streamClient,
			args: func(_, port string) []string {
				return b.ivotoby("-t", "http", "--host", "127.0.0.1", "-p", port, "-u", api, "-s", spec, "-H",
					"Authorization:Bearer "+apiToken)
			}},
		&contender{name: "Google's MCP Toolbox", tool: "item", connect: mcp2025Client, args: func(_, port string) []string {
			return []string{
				filepath.Join(b.peers, "node_modules/@toolbox-sdk/server-linux-x64/bin/toolbox"),
				"--disable-version-check", "--log-level", "ERROR", "--config", toolbox, "-a", "127.0.0.1", "-p", port,
			}
		}})
}

const toolboxConfig = `kind: source
name: api
type: http
baseUrl: %s
allowPrivateNetworks: true
headers: {Authorization: Bearer %s}
---
kind: tool
name: item
type: http
source: api
description: Get an item.
method: GET
path: /items/{{.id}}
pathParams: [{name: id, type: string, description: The item.}]
queryParams: [{name: size, type: integer, description: The size.}]
`

// calls measures each server's CPU per call. The servers take turns within each round, so that a
// change in the machine's speed touches all alike.
func (b *bench) calls() {
	api := httptest.NewServer(apiHandler())
	defer api.Close()
	issuer, token := startIssuer()
	defer issuer.Close()
	all, wanted := b.contenders(api.URL, issuer.URL, token), regexp.MustCompile(b.rows)
	contenders := slices.DeleteFunc(slices.Clone(all), func(c *contender) bool {
		return c != all[0] && !wanted.MatchString(c.name)
	})
	for _, c := range contenders {
		address := b.launch(c)
		defer stop(c.process)
		c.warm("http://"+address, b.duration)
	}
	for range b.rounds {
		for _, size := range []int{small, large} {
			for _, c := range contenders {
				c.costs[size] = append(c.costs[size], c.load(size, b.duration))
			}
		}
	}
	heading("Server", "µs, 200 B reply", "× floor", "µs, 50 kB reply", "× floor", "Peak MB")
	floor := contenders[0].costs
	for _, c := range contenders {
		fmt.Printf("| %s |", c.name)
		for _, size := range []int{small, large} {
			ratios := slices.Clone(c.costs[size])
			for round := range ratios {
				ratios[round] /= floor[size][round]
			}
			fmt.Printf(" %.0f | %.2f |", median(c.costs[size]), median(ratios))
		}
		fmt.Printf(" %.0f |\n", peakMegabytes(c.process))
	}
}

func (b *bench) launch(c *contender) (address string) {
	if c.connect == nil {
		var session *pipeline
		c.process, session = b.pipe(c.args("", "")...)
		c.connect = session.connector()
		return ""
	}
	address = freeAddress()
	_, port, _ := net.SplitHostPort(address)
	c.process = must(b.listen(address, c.args(address, port)...))
	return address
}

func (c *contender) warm(base string, duration time.Duration) {
	c.costs = map[int][]float64{}
	for range connections {
		c.callers = append(c.callers, must(c.connect(base, c.tool)))
	}
	c.load(small, duration)
}

// load keeps every connection busy for a time, checks each answer, and returns the microseconds of CPU a call.
func (c *contender) load(size int, duration time.Duration) float64 {
	var calls atomic.Int64
	var clients errgroup.Group
	before, end := cpuTime(c.process), time.Now().Add(duration)
	for _, call := range c.callers {
		clients.Go(func() error {
			for time.Now().Before(end) {
				id := fmt.Sprintf("n%dx", calls.Add(1))
				answer, err := call(id, size)
				if err != nil {
					return err
				}
				if bytes.Count(answer, []byte(id)) < 2 || len(answer) < size*3/4 {
					return fmt.Errorf("a wrong answer for %s: %.300s", id, answer)
				}
			}
			return nil
		})
	}
	if err := clients.Wait(); err != nil {
		check(fmt.Errorf("%s: %w", c.name, err))
	}
	return float64((cpuTime(c.process) - before).Microseconds()) / float64(calls.Load())
}
