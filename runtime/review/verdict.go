package review

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/agext/levenshtein"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/internal/authority"
	"github.com/skrun/skrun/runtime/tool"
)

// Verdict is what a call would make of a URL, before any lookup.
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
	// Arguments are those of a call that requests it. Any that do not go into the URL are made up.
	Arguments json.RawMessage `json:"arguments,omitempty"`
	// Notes say what would be sent with the request, and what could still stop it.
	Notes []string `json:"notes"`
}

// Judge explains whether a tool may request a URL. The verdict is that of the steps which a call runs.
func Judge(catalog *runtime.Catalog, toolName, url string) Verdict {
	policy := catalog.Authority()
	t := policy.Find(authority.ToolSection, toolName)
	block := policy.Find(authority.BlockSection, authority.Block.Of(t))
	arguments, refusal := catalog.CallFor(toolName, url)
	v := Verdict{Tool: toolName, Allowed: refusal == nil}
	if refusal != nil {
		v.Code = refusal.Code
	}
	u, err := allow.Parse(url)
	if err != nil {
		v.Reason = err.Error()
		return v
	}
	v.URL = u.String()
	var preview runtime.Preview
	if arguments != nil {
		preview = catalog.Preview(toolName, arguments)
	}
	reach := authority.ReachOf(block)
	switch i, listed := reach.List.Match(u); {
	case v.Allowed:
		v.Entry, v.Source = reach.Hosts[i].String(), authority.Place(reach.Hosts[i].Range)
		v.Reason, v.Arguments, v.Notes = "the entry "+v.Entry+" allows it", arguments, notes(block, t, u)
		if note := preview.Note(); note != "" {
			v.Notes = append(v.Notes, note)
		}
	case listed && v.Code == tool.DomainNotAllowed:
		v.Reason, v.Source = "it is a token_url, which no tool may reach", authority.Place(authority.TokenURLs.At(block))
	case listed:
		v.refusedByTool(t, refusal)
		v.Source = cmp.Or(authority.Place(preview.At), v.Source)
	case len(reach.Hosts) == 0:
		v.Reason, v.Source = "the block allows no host", authority.Place(block.At)
	default:
		miss := nearestMiss(reach.Hosts, u)
		v.Entry, v.Source = miss.host.String(), authority.Place(miss.host.Range)
		v.Reason = "no entry allows it; the nearest is " + v.Entry + ", " + miss.why
	}
	return v
}

// refusedByTool explains a URL that the block allows, and that no call of the tool requests.
func (v *Verdict) refusedByTool(t authority.Section, refusal *tool.Error) {
	v.Reason, v.Source = refusal.Detail, authority.Place(t.At)
	if request := authority.ShownRequest(t); request != "" {
		v.Reason = "the tool requests " + request + ", and " + refusal.Detail
		if authority.MaxRedirects.Of(t) > 0 {
			v.Notes = []string{"The block allows the URL, so a server could still redirect the tool there."}
		}
	}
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
		return miss{host, "but a server could read this path as leading out of " + host.Path + "/", 6}
	case anyPath.Allows(u):
		likeness := levenshtein.Match(u.Path, host.Path, nil)
		return miss{host, "which allows only paths under " + host.Path + "/, by whole segments", 6 + likeness}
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

func notes(block, t authority.Section, u allow.URL) (notes []string) {
	for use, sent := range authority.Credentials.All(t) {
		if slices.Contains(sent.Origins, u.Origin()) {
			notes = append(notes, "The request would carry "+use+".")
		}
	}
	for name, header := range authority.Headers.All(block) {
		if slices.Contains(header.Origins, u.Origin()) {
			notes = append(notes, "The request would carry "+header.String()+" in the header "+name+".")
		}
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
	line("call", string(v.Arguments))
	for _, note := range v.Notes {
		line("note", note)
	}
	return out.String()
}
