package main

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/go-jose/go-jose/v4"
)

func (b scaleBench) jobs() []job {
	jobs := []job{{"A budget on disk", "calls", 100, b.budgetOnDisk}}
	if _, err := exec.LookPath("redis-server"); err == nil {
		jobs = append(jobs, job{"A budget in Redis", "calls", 100, b.budgetInRedis})
	}
	jobs = append(jobs, []job{
		{"Fixed known values: start and a call", "values", 10_000, func(size int) cost {
			return b.commandCost(accepted, "call", "shop-pay", payment(size-1), "-c", b.fixedValues(size))
		}},
		{"Fixed known values: `lock`", "values", 10_000, func(size int) cost {
			return b.commandCost("", "lock", "-c", b.fixedValues(size))
		}},
		{"Fixed known values: `diff`", "values", 10_000, func(size int) cost {
			return b.commandCost("payees", "diff", b.fixedValues(size), b.fixedValues(size*9/10))
		}},
		{"Fixed known values: 1,000 calls", "values", 10_000, func(size int) cost {
			d := b.serve(b.fixedValues(size))
			defer stop(d.process)
			return d.costOf(func() { d.pay(1000) })
		}},
		{"Known values: a lookup and 100 calls", "values", 10_000, b.lookedUpValues},
		{"Known values: a remembered reply and 100 calls", "values", 10_000, b.rememberedValues},
		{"Signing in: a session and a call each", "callers", 1000, b.callers},
		{"An `mcp` block: start and a call", "tools", 100, func(size int) cost {
			return b.commandCost("n1x", "call", "api-item", arguments("n1x", small), "-c", b.fronting(size))
		}},
		{"An `mcp` block: `lock`", "tools", 100, func(size int) cost {
			return b.commandCost("", "lock", "-c", b.fronting(size))
		}},
		{"An `mcp` block: `test`", "tools", 100, func(size int) cost {
			return b.commandCost("passed", "test", "-c", b.fronting(size))
		}},
		{"A JSON body: 100 calls", "rows", 100, b.bodies},
		{"Reading a PDF", "pages", 50, b.pdf},
		{"`replay`", "lines", 100_000, b.replay},
	}...)
	if b.specs != "" {
		jobs = append(jobs,
			job{"An overlay on GitHub's description: `list`", "actions", 100, b.overlaid},
			job{"Environments of GitHub's description: `lock`", "environment", 1, b.environments})
	}
	return jobs
}

// shop writes a policy for the shop, with some top-level blocks and some rules for a payment.
func (b scaleBench) shop(blocks, rules string) string {
	return b.policy(fmt.Sprintf("%s\nopenapi \"shop\" {\nspec = %q\nserver_url = %q\nmax_bytes = 16000000\n"+
		"operation \"pay\" {\n%s\n}\n}\n", blocks, b.write("shop.json", "%s", shopSpec), b.api, rules))
}

func (d *daemon) pay(calls int) {
	for i := range calls {
		d.call("shop-pay", payment(i), accepted)
	}
}

func (b scaleBench) budgeted() string {
	return b.shop(`budget "spending" { limit = "1000000/d" }`, `parameter "body" "amount" { budget = "spending" }`)
}

func (b scaleBench) budgetOnDisk(calls int) cost {
	d := b.serve(b.budgeted(), "--state-dir", must(os.MkdirTemp(b.dir, "state")))
	defer stop(d.process)
	return d.costOf(func() { d.pay(calls) })
}

func (b scaleBench) budgetInRedis(calls int) cost {
	address := freeAddress()
	host, port, _ := net.SplitHostPort(address)
	redis := must(b.listen(address, "redis-server", "--bind", host, "--port", port, "--save", ""))
	defer stop(redis)
	d := b.serve(b.budgeted(), "--redis", "redis://"+address)
	defer stop(d.process)
	d.store = redis
	return d.costOf(func() { d.pay(calls) })
}

// knownPayees writes a policy that allows payments only to those whom a source gives.
func (b scaleBench) knownPayees(source string) string {
	return b.shop("known \"payees\" {\n"+source+"\n}", `parameter "body" "to" { known = "payees" }`)
}

func (b scaleBench) fixedValues(count int) string {
	return b.knownPayees("values = " + list(count, func(i int) string { return strconv.Quote(payee(i)) }))
}

func (b scaleBench) lookedUpValues(count int) cost {
	const source = "lookup \"shop-payees\" {\nselect = \".[].email\"\narguments = { count = %d }\n}"
	d := b.serve(b.knownPayees(fmt.Sprintf(source, count)))
	defer stop(d.process)
	return d.costOf(func() { d.pay(100) })
}

func (b scaleBench) rememberedValues(count int) cost {
	d := b.serve(b.knownPayees(`remember "shop-payees" { select = ".[].email" }`))
	defer stop(d.process)
	return d.costOf(func() {
		d.call("shop-payees", fmt.Sprintf(`{"count":%d}`, count), payee(0))
		d.pay(100)
	})
}

// callers signs its tokens with ES256, since RSA signatures would take longer than the calls.
func (b scaleBench) callers(count int) cost {
	issuer, tokenOf := startIssuerWith(jose.ES256, must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)))
	defer issuer.Close()
	d := b.serve(b.policy(fmt.Sprintf(guardedPolicy, issuer.URL, audience, b.write("items.json", "%s", apiSpec), b.api)))
	defer stop(d.process)
	return d.costOf(func() {
		for i := range count {
			d.header = newConnection().header
			d.header.Set("Authorization", "Bearer "+tokenOf(payee(i)))
			check(d.handshake(d.url + "/mcp"))
			d.call("api-item", arguments("n1x", small), `last`)
		}
	})
}

func (b scaleBench) fronting(tools int) string {
	const block = "mcp \"api\" {\nspec = %q\nserver_url = %q\nauth \"bearer\" { token = secret_env(\"TOKEN\") }\n}\n"
	return b.policy(fmt.Sprintf(block, b.write("many.tools.json", "%s", serverTools(tools)), b.api+"/mcp"))
}

func (b scaleBench) bodies(rows int) cost {
	d := b.serve(b.shop("", ""))
	defer stop(d.process)
	body := order(rows)
	return d.costOf(func() {
		for range 100 {
			d.call("shop-order", body, accepted)
		}
	})
}

func (b scaleBench) pdf(pages int) cost {
	policy := b.policy(fmt.Sprintf("web_reader \"web\" {\nallowed_hosts = [%q]\npdf = true\ntimeout = \"5m\"\n}\n", b.api))
	lastPage := func(pages int) string {
		return fmt.Sprintf(`{"url":"%s/manual.pdf?count=%d#page=%[2]d"}`, b.api, pages)
	}
	// The first PDF compiles the parser, and caches it.
	b.commandCost("## Page 1", "call", "web-read_page", lastPage(1), "-c", policy)
	d := b.serve(policy)
	defer stop(d.process)
	d.call("web-read_page", lastPage(1), "## Page 1")
	return d.costOf(func() { d.call("web-read_page", lastPage(pages), fmt.Sprintf("## Page %d", pages)) })
}

// replay repeats a daemon's own log of 500 writes, which have two lines each.
func (b scaleBench) replay(lines int) cost {
	const writes = 500
	policy := b.fixedValues(writes)
	path := filepath.Join(filepath.Dir(policy), "audit.jsonl")
	d := b.serve(policy, "--audit-log", path, "--audit-arguments")
	defer stop(d.process)
	d.pay(writes)
	check(d.process.Process.Signal(os.Interrupt))
	check(d.process.Wait())
	logged := must(os.ReadFile(path))
	repeats := lines / bytes.Count(logged, []byte("\n"))
	log := must(os.Create(path))
	defer os.Remove(path)
	for range repeats {
		must(log.Write(logged))
	}
	check(log.Close())
	return b.commandCost(" 0 would differ.", "replay", path, "-c", policy)
}

func (b scaleBench) overlaid(actions int) cost {
	github := filepath.Join(b.specs, "github.json")
	path := b.write("overlay.json", "%s", overlay(must(os.ReadFile(github)), actions))
	return b.commandCost("Mended: ", "list", "-c", b.importing("overlaid", github, fmt.Sprintf("overlay = %q", path)))
}

func (b scaleBench) environments(count int) cost {
	text := fmt.Appendf(nil, "variable \"server\" {}\nopenapi \"api\" {\nspec = %q\nserver_url = var.server\n}\n",
		must(filepath.Abs(filepath.Join(b.specs, "github.json"))))
	for i := range count {
		const environment = "environment \"e%d\" { variables = { server = \"https://e%[1]d.example.com\" } }\n"
		text = fmt.Appendf(text, environment, i)
	}
	return b.commandCost(fmt.Sprintf("tools.e%d.lock", count-1), "lock", "-c", b.policy(string(text)))
}
