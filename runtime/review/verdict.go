package review

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agext/levenshtein"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/internal/authority"
	"github.com/skrun/skrun/runtime/tool"
)

// Verdict is what a tool's gate would say of a URL, before any lookup.
type Verdict struct {
	Tool string `json:"tool"`
	// URL is canonical. It is empty if the text is no URL that could be requested.
	URL     string `json:"url,omitempty"`
	Allowed bool   `json:"allowed"`
	// Code is the error that a call would get.
	Code   tool.Code `json:"code,omitempty"`
	Reason string    `json:"reason"`
	// Entry is the allowlist entry that allows the URL, or else the nearest miss. Source is the deciding line.
	Entry  string `json:"entry,omitempty"`
	Source string `json:"source,omitempty"`
	// Notes say what would be sent with the request, and what could still stop it.
	Notes []string `json:"notes"`
}

// Judge explains whether a tool of the authority may request a URL.
func Judge(policy runtime.Authority, toolName, url string) Verdict {
	t := policy.Find(authority.ToolSection, toolName)
	block := policy.Find(authority.BlockSection, authority.Block.Of(t))
	r, v := authority.ReachOf(block), Verdict{Tool: toolName}
	if _, refusal := r.Gate.Check(url); refusal != nil {
		v.Code = refusal.Code
	}
	u, err := allow.Parse(url)
	if err != nil {
		v.Reason = err.Error()
		return v
	}
	v.URL, v.Allowed = u.String(), v.Code == ""
	switch i, listed := r.List.Match(u); {
	case v.Allowed:
		v.Entry, v.Source, v.Notes = r.Hosts[i].String(), authority.Place(r.Hosts[i].Range), notes(block, t, u)
		v.Reason = "the entry " + v.Entry + " allows it"
	case listed:
		v.Reason, v.Source = "it is a token_url, which no tool may reach", authority.Place(authority.TokenURLs.At(block))
	case len(r.Hosts) == 0:
		v.Reason, v.Source = "the block allows no host", authority.Place(block.At)
	default:
		miss := nearestMiss(r.Hosts, u)
		v.Entry, v.Source = miss.host.String(), authority.Place(miss.host.Range)
		v.Reason = "no entry allows it; the nearest is " + v.Entry + ", " + miss.why
	}
	return v
}

type miss struct {
	host     dsl.Host
	why      string
	nearness float64
}

func nearestMiss(hosts []dsl.Host, u allow.URL) miss {
	misses := make([]miss, len(hosts))
	for i, host := range hosts {
		misses[i] = missOf(host, u)
	}
	return slices.MaxFunc(misses, func(a, b miss) int { return cmp.Compare(a.nearness, b.nearness) })
}

// missOf finds the first part of a URL that an entry refuses. The later that part, the nearer the miss.
func missOf(host dsl.Host, u allow.URL) miss {
	anyPath := host.Entry
	anyPath.Path = ""
	anyPort := anyPath
	anyPort.Port = u.Port
	anyScheme := anyPort
	anyScheme.Scheme = ""
	switch {
	case anyPath.Allows(u) && allow.Climbs(u.Path):
		return miss{host, "but a server could read this path as climbing out of " + host.Path + "/", 6}
	case anyPath.Allows(u):
		return miss{host, "which allows only paths under " + host.Path + "/, by whole segments", 6 + levenshtein.Match(u.Path, host.Path, nil)}
	case anyPort.Allows(u):
		return miss{host, fmt.Sprintf("which does not allow port %d", u.Port), 5}
	case anyScheme.Allows(u):
		return miss{host, "which allows only " + host.Scheme, 4}
	case host.Host == u.Host:
		return miss{host, "which allows the subdomains of " + host.Host + " and not that name itself", 3}
	case strings.HasSuffix(u.Host, "."+host.Host):
		return miss{host, "which allows that one host and none of its subdomains", 2}
	}
	return miss{host, "which is another host", levenshtein.Similarity(u.Host, host.Host, nil)}
}

var quotedPlaceholder = regexp.MustCompile(`\\\{[^{}]*\}`)

func notes(block, t authority.Section, u allow.URL) (notes []string) {
	if request := authority.Request.Of(t); request != "" && !canRequest(t, u) {
		note := "The tool itself requests only " + request + ", so only a redirect could lead here."
		if authority.MaxRedirects.Of(t) == 0 {
			note = "The tool requests only " + request + " and follows no redirect, so it cannot get here."
		}
		notes = append(notes, note)
	}
	for use, sent := range authority.Credentials.All(t) {
		origins := sent.Origins
		if slices.Contains(origins, u.Origin()) {
			notes = append(notes, "The request would carry "+use+".")
		}
	}
	for name, header := range authority.Headers.All(block) {
		if slices.Contains(header.Origins, u.Origin()) {
			notes = append(notes, "The request would carry "+header.String()+" in the header "+name+".")
		}
	}
	if authority.Approval.Of(t) {
		notes = append(notes, "The request needs approval.")
	}
	_, isAddress := u.Address()
	if authority.Proxy.In(block) {
		notes = append(notes, "The block has a proxy: "+authority.BehindProxy+".")
	} else if !isAddress && !u.IsLoopback() {
		addresses := strings.Join(append([]string{"public"}, authority.Networks.Labels(block)...), " or in ")
		notes = append(notes, "No lookup was made. A call is refused unless each of the name's addresses is "+addresses+".")
	}
	if authority.PDF.Of(block) {
		notes = append(notes, "A PDF would be returned as its text.")
	}
	if authority.Robots.Of(block) {
		notes = append(notes, "The site's robots.txt may still refuse it.")
	}
	return notes
}

// canRequest reports whether a URL fits an imported tool's path on one of its servers.
func canRequest(t authority.Section, u allow.URL) bool {
	_, template := authority.SplitURL(t)
	template, _, _ = strings.Cut(template, "?")
	pattern := quotedPlaceholder.ReplaceAllString(regexp.QuoteMeta(template), "[^/]+")
	return slices.ContainsFunc(authority.Servers.Labels(t), func(server string) bool {
		rest, under := strings.CutPrefix(u.Origin()+u.Path, server)
		fits, _ := regexp.MatchString("^"+pattern+"$", rest)
		return under && fits
	})
}

// Text lays the verdict out for a terminal.
func (v Verdict) Text() string {
	var out strings.Builder
	line := func(name, text string) {
		if text != "" {
			fmt.Fprintf(&out, "%-8s %s\n", name, oneLine(text))
		}
	}
	line("url", v.URL)
	if v.Allowed {
		line("verdict", "allowed")
	} else {
		line("verdict", "refused with "+string(v.Code))
	}
	line("because", v.Reason)
	line("at", v.Source)
	for _, note := range v.Notes {
		line("note", note)
	}
	return out.String()
}
