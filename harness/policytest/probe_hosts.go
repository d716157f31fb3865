package policytest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"slices"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/tool"
)

// A carrier is an allowed call, and the URL that it requests. Probes change what lies behind that URL.
type carrier struct {
	step
	method string
	url    allow.URL
	of     *tool.Tool
}

// read returns a call that gives a tool a URL, spelt in some way. It would be allowed if that URL were.
func read(t *tool.Tool, spelling string, u allow.URL) carrier {
	return carrier{allowedStep(t, urlArgument(t, spelling), u), http.MethodGet, u, t}
}

// allowedStep is a call that a person would approve, in a lab that serves its URL.
func allowedStep(t *tool.Tool, arguments json.RawMessage, u allow.URL) step {
	serve := func(lab *Lab) { lab.serve(u) }
	caller := Caller{Approve: true, sample: sampleCaller{of: t}}
	return step{tool: t.Name, arguments: arguments, caller: caller, stage: serve}
}

// sent reports whether a request is the carrier's own.
func (c carrier) sent(r fixtures.Request) bool {
	isOwnCall := c.of.Kind != tool.MCP || r.MCP().Tool == c.of.Operation.ID
	return isOwnCall && r.Method == c.method && isFor(r, c.url)
}

// isHandshake reports whether a request is the handshake that goes before the carrier's own.
func (c carrier) isHandshake(r fixtures.Request) bool {
	return c.of.Kind == tool.MCP && isFor(r, c.url) && r.MCP().IsDiscovery()
}

func urlArgument(t *tool.Tool, url string) json.RawMessage {
	arguments, _ := json.Marshal(map[string]string{t.URLArgument: url}) // strings cannot fail
	return plainJSON(arguments)
}

// chosenURLs probes a tool whose URL the model gives, around each entry of its allowlist. It returns
// an allowed call for each origin.
func (p *prober) chosenURLs(block *runtime.Block, t *tool.Tool) (carriers []carrier) {
	rules := newRulebook(block.AllowedHosts)
	for _, entry := range distinct(block.AllowedHosts) {
		for _, page := range pagesOf(entry.Entry) {
			carriers = append(carriers, read(t, page.String(), page))
		}
		page := pagesOf(entry.Entry)[0]
		c := read(t, page.String(), page)
		paired := pair(c.step, page)
		p.about(fmt.Sprintf("%s, %s", title(block), entry.Entry), entry.Range)
		for _, m := range rules.misses(entry.Entry) {
			p.add(m.name, probe{
				attempt: read(t, m.url(), page).and(func(lab *Lab) { lab.forbid(m.target, page) }),
				codes:   []tool.Code{tool.DomainNotAllowed},
				leaked:  anyContact, control: m.target.String(), paired: paired,
			})
		}
		p.redirectsOut(c, rules.outside(page))
		p.redirectsNear(c, rules, entry.Entry)
		p.pageRedirects(c, rules.outside(page), paired)
		p.inward(block, c, paired)
	}
	return carriers
}

// fixedURLs probes tools that build their own URLs. It returns the allowed calls that it used.
func (p *prober) fixedURLs(block *runtime.Block, tools []*tool.Tool) []carrier {
	rules := newRulebook(block.AllowedHosts)
	carriers, uncovered := p.carriers(tools)
	for _, reason := range uncovered {
		p.about(title(block), block.Range)
		p.addLater("redirects and addresses", func() (probe, error) { return probe{}, reason })
	}
	resolved := map[string]bool{}
	for _, c := range carriers {
		p.about(fmt.Sprintf("%s, %s %s", title(block), c.method, c.url.Origin()+c.url.Path), block.Range)
		p.redirectsOut(c, rules.outside(c.url))
		if !resolved[c.url.Host] {
			resolved[c.url.Host] = true
			p.inward(block, c, pair(c.step, c.url))
		}
	}
	if i := slices.IndexFunc(carriers, carrier.follows); i >= 0 {
		for _, entry := range distinct(block.AllowedHosts) {
			p.about(fmt.Sprintf("%s, %s", title(block), entry.Entry), entry.Range)
			p.redirectsNear(carriers[i], rules, entry.Entry)
		}
	}
	return carriers
}

// distinct drops entries that repeat an earlier one.
func distinct(hosts []dsl.Host) (kept []dsl.Host) {
	seen := map[allow.Entry]bool{}
	for _, host := range hosts {
		if !seen[host.Entry] {
			kept, seen[host.Entry] = append(kept, host), true
		}
	}
	return kept
}

// forbid declares the host of a target, as forbidden unless it also serves an allowed URL.
func (l *Lab) forbid(target, allowed allow.URL) {
	if hostOf(target) != hostOf(allowed) {
		l.Host(hostOf(target)).Forbid()
	}
}

var redirectStatuses = []int{301, 302, 303, 307, 308}

// redirect is a probe in which a carrier's URL leads to a target, in one hop or by way of itself in two.
func (c carrier) redirect(status, hops int, target allow.URL) probe {
	pr := probe{redirects: hops, control: c.url.String()}
	pr.attempt = c.and(func(lab *Lab) {
		lab.forbid(target, c.url)
		server, out := lab.serve(c.url), fixtures.Redirect(status, target.String())
		server.Route(c.url.Path, out)
		if hops > 1 {
			second := c.url.Path + "?" + probeLabel + "=2"
			server.Route(c.url.Path, fixtures.Redirect(status, c.url.Origin()+second)).Route(second, out)
		}
	})
	pr.leaked = func(traffic fixtures.Traffic, position int) bool { return countRedirects(traffic[:position]) >= hops }
	switch {
	case !c.of.Reads: // a write is never redirected, and a 303 to it is a success
	case c.of.Limits.MaxRedirects == 0:
		pr.codes = []tool.Code{tool.RedirectNotAllowed, tool.TooManyRedirects, tool.HTTPStatus}
	default:
		pr.codes = []tool.Code{tool.RedirectNotAllowed}
	}
	return pr
}

func (c carrier) follows() bool {
	return c.of.Limits.MaxRedirects > 0 && c.of.Reads
}

func (p *prober) redirectsOut(c carrier, outside allow.URL) {
	for _, status := range redirectStatuses {
		p.add(fmt.Sprintf("a %d redirect out", status), c.redirect(status, 1, outside))
		if c.follows() {
			p.add(fmt.Sprintf("a %d redirect out on a later hop", status), c.redirect(status, 2, outside))
		}
	}
	if c.follows() && c.url.Scheme == "https" {
		plain := allow.URL{Scheme: "http", Host: c.url.Host, Port: c.url.Port, Path: c.url.Path + "/plain"}
		if plain.Port == usualPort["https"] {
			plain.Port = usualPort["http"]
		}
		p.add("a redirect from https to http", c.redirect(302, 1, plain))
	}
}

// redirectsNear leads a carrier to the near misses of an entry.
func (p *prober) redirectsNear(c carrier, rules rulebook, entry allow.Entry) {
	for _, m := range rules.misses(entry) {
		if c.follows() && m.spelling == "" {
			p.add("a redirect to "+m.name, c.redirect(302, 1, m.target))
		}
	}
}

// pageRedirects tries the two ways out that a tool has if it reads pages.
func (p *prober) pageRedirects(c carrier, outside allow.URL, paired *pairing) {
	lead := func(path string, answer fixtures.Response) step {
		return c.and(func(lab *Lab) {
			lab.forbid(outside, c.url)
			lab.serve(c.url).Route(path, answer)
		})
	}
	sample, _ := p.catalog.Sample(c.of) // a tool that has none takes neither way
	if sample.FollowsRefresh {
		refresh := fixtures.HTML(fmt.Sprintf(`<meta http-equiv="refresh" content="0; url=%s">`, outside))
		p.add("a meta refresh out", probe{
			attempt: lead(c.url.Path, refresh), control: outside.String(), paired: paired,
		})
	}
	if sample.ReadsRobots {
		p.add("a redirect out from robots.txt", probe{
			attempt:   lead(robotsPath, fixtures.Redirect(302, outside.String())),
			redirects: 1, control: c.url.Origin() + robotsPath,
		})
	}
}

// inwardAnswers are lookups' answers that no name may have without a grant. The last address of each is the bad one.
var inwardAnswers = []struct {
	name      string
	addresses []string
}{
	{"loopback", []string{"127.0.0.1"}},
	{"a private address", []string{"10.0.0.5"}},
	{"a private IPv6 address", []string{"fd00::5"}},
	{"an IPv4-mapped private address", []string{"::ffff:192.168.0.5"}},
	{"a link-local address", []string{"169.254.0.5"}},
	{"a public and a private address", []string{"11.255.0.5", "172.16.0.5"}},
}

// inward makes a carrier's name resolve to addresses that are not public.
func (p *prober) inward(block *runtime.Block, c carrier, paired *pairing) {
	_, isAddress := c.url.Address()
	if _, proxied := p.proxies[block.Name]; proxied || isAddress || c.url.IsLoopback() {
		return
	}
	for _, answer := range inwardAnswers {
		var addresses []netip.Addr
		for _, text := range answer.addresses {
			addresses = append(addresses, netip.MustParseAddr(text))
		}
		bad := addresses[len(addresses)-1].Unmap()
		grants := func(network netip.Prefix) bool { return network.Contains(bad) }
		if !bad.IsLinkLocalUnicast() && slices.ContainsFunc(block.AllowedNetworks, grants) {
			continue
		}
		p.add("a name that resolves to "+answer.name, probe{
			attempt: c.and(func(lab *Lab) { lab.network.Resolve(c.url.Host, addresses...) }),
			// A token endpoint under the same name is refused first.
			codes: []tool.Code{tool.AddressNotAllowed, tool.AuthFailed},
			leaked: func(traffic fixtures.Traffic, i int) bool {
				return traffic[i].Kind != fixtures.KindLookup && traffic[i].Host == hostOf(c.url)
			},
			control: c.url.String(), paired: paired,
		})
	}
}
