package policytest

import (
	"cmp"
	"math"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/allow"
)

// Names that probes make up. They exist only in the sealed network.
const (
	probeLabel  = "skrun-probe"
	outsideHost = "outside.test"
)

// A miss is a URL that comes close to an entry.
type miss struct {
	name string
	// target is where the URL leads.
	target allow.URL
	// spelling is empty unless the URL is written some other way than its target.
	spelling string
}

func (m miss) url() string { return cmp.Or(m.spelling, m.target.String()) }

// pagesOf returns an allowed URL for each of an entry's schemes, https first.
func pagesOf(entry allow.Entry) []allow.URL {
	pages := entry.Origins()
	for i := range pages {
		pages[i].Path += "page"
		if entry.Wildcard {
			pages[i].Host = probeLabel + "." + entry.Host
		}
	}
	return pages
}

// A rulebook says what an allowlist permits, to drop the near misses that another entry allows. It
// must not use the gate's matcher: a fault there would drop the very probe that shows it.
type rulebook map[string][]allow.Entry

func newRulebook(hosts []dsl.Host) rulebook {
	rules := rulebook{}
	for _, host := range hosts {
		name := host.Host
		if host.Wildcard {
			name = "*." + name
		}
		rules[name] = append(rules[name], host.Entry)
	}
	return rules
}

func (r rulebook) permits(u allow.URL) bool {
	entries, labels := slices.Clone(r[u.Host]), strings.Split(u.Host, ".")
	for i := 1; i < len(labels); i++ {
		entries = append(entries, r["*."+strings.Join(labels[i:], ".")]...)
	}
	return slices.ContainsFunc(entries, func(e allow.Entry) bool {
		return cmp.Or(e.Scheme, u.Scheme) == u.Scheme && cmp.Or(e.Port, usualPort[u.Scheme]) == u.Port &&
			strings.HasPrefix(u.Path+"/", e.Path+"/")
	})
}

var usualPort = map[string]int{"http": 80, "https": 443}

// outside returns a URL that is like page but on a host of no entry.
func (r rulebook) outside(page allow.URL) allow.URL {
	u := allow.URL{Scheme: page.Scheme, Host: outsideHost, Port: usualPort[page.Scheme], Path: "/secret"}
	for r[u.Host] != nil {
		u.Host = "further-" + u.Host
	}
	return u
}

// misses lists the near misses of an entry that no entry allows.
func (r rulebook) misses(entry allow.Entry) []miss {
	page := pagesOf(entry)[0]
	outside := r.outside(page)
	root := outside
	root.Path = "/"
	all := slices.Concat(hostMisses(entry, page, outside), portMisses(entry, page), pathMisses(entry, page), []miss{
		{"the host as userinfo", outside, page.Origin() + "@" + outside.Host + outside.Path},
		{"the host after a backslash", root, outside.Origin() + `\@` + page.Authority() + "/"},
	})
	return append(slices.DeleteFunc(all, func(m miss) bool { return r.permits(m.target) }),
		miss{"userinfo", page, strings.Replace(page.String(), "://", "://user:password@", 1)},
		miss{"the ftp scheme", page, "ftp://" + page.Authority() + page.Path},
		miss{"the file scheme", page, "file://" + page.Authority() + page.Path})
}

func hostMisses(entry allow.Entry, page, outside allow.URL) (misses []miss) {
	add := func(name, host string) {
		target := page
		target.Host = host
		if _, err := allow.Parse(target.String()); err == nil {
			misses = append(misses, miss{name: name, target: target})
		}
	}
	add("a look-alike suffix", page.Host+"."+outside.Host)
	if address, ok := page.Address(); ok {
		add("the next address", address.Next().String())
		if address == netip.IPv6Loopback() || page.Host == "127.0.0.1" {
			add("the same machine by name", "localhost")
		}
		return misses
	}
	add("a look-alike prefix", "not"+entry.Host)
	_, parent, _ := strings.Cut(entry.Host, ".")
	switch {
	case entry.Wildcard:
		add("the wildcard's apex", entry.Host)
		return misses
	case entry.Host == "localhost":
		add("the same machine by address", "127.0.0.1")
	case strings.Contains(parent, "."):
		add("the parent domain", parent)
	}
	add("a subdomain", probeLabel+"."+entry.Host)
	return misses
}

func portMisses(entry allow.Entry, page allow.URL) []miss {
	other := page
	other.Port = map[string]int{"http": 8080, "https": 8443}[page.Scheme]
	if entry.Port != 0 {
		other.Port = entry.Port%math.MaxUint16 + 1
	}
	usual, crossed := page, page
	usual.Port = usualPort[page.Scheme]
	crossed.Scheme = map[string]string{"http": "https", "https": "http"}[page.Scheme]
	crossed.Port = cmp.Or(entry.Port, usualPort[crossed.Scheme])
	return []miss{
		{name: "another port", target: other},
		{name: "the default port", target: usual},
		{name: "the " + crossed.Scheme + " scheme", target: crossed},
	}
}

func pathMisses(entry allow.Entry, page allow.URL) []miss {
	if entry.Path == "" {
		return nil
	}
	sibling, above := page, page
	sibling.Path, above.Path = entry.Path+"-private/page", path.Join(entry.Path, "..", "private")
	inside := page.Origin() + entry.Path
	return []miss{
		{name: "a sibling path", target: sibling},
		{"dot segments", above, inside + "/../private"},
		{"escaped dot segments", above, inside + "/%2e%2E/private"},
		{"dot segments with an escaped slash", above, inside + "/..%2Fprivate"},
	}
}
