package authority

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/skrun/skrun/dsl"
)

// The keys of every block's section.
var (
	Kind      = NewSetting[string](BlockSection, "kind", Judged(RiskReach, Always(Wider)))
	Hosts     = NewSet(BlockSection, "host", hostComparer{})
	TokenURLs = NewSet(BlockSection, "token_url", tokenURLComparer{})
	Networks  = NewSet(BlockSection, "network", Covering(RiskReach, networkCovered,
		"its hosts may now resolve to addresses in %s", "its hosts may no longer resolve to all of %s"))
	Proxy = NewSetting[string](BlockSection, "proxy", CompareFunc(compareProxy))
	CAs   = NewSet(BlockSection, "ca", Grants(RiskReach,
		"now trusts the certificate authority %s", "no longer trusts the certificate authority %s"))
	ClientCert = NewSetting[string](BlockSection, "client_cert", Judged(RiskSecret, narrowerIfRemoved))
	ClientKey  = NewSetting[string](BlockSection, "client_key", Judged(RiskSecret, narrowerIfRemoved))
	// UserAgent is more than wording, since it also picks the rules of robots.txt.
	UserAgent = NewSetting[string](BlockSection, "user_agent", Judged(RiskLimit, Always(Wider)))
	Headers   = NewTable[Header](BlockSection, "header", headerComparer{})
	BlockRate = NewSetting[string](BlockSection, "rate_limit", RateLimit)
	// TraceHeaders is written only where it is true.
	TraceHeaders = NewSetting[bool](BlockSection, "trace_headers", Toggle(RiskSecret, "",
		"no longer sends trace headers", "now sends trace headers to its servers"))
	Robots = NewSetting[bool](BlockSection, "robots",
		Toggle(RiskRead, "true", "now obeys robots.txt", "no longer obeys robots.txt"))
	// PDF is written only where it is true.
	PDF = NewSetting[bool](BlockSection, "pdf",
		Toggle(RiskLimit, "", "no longer reads PDFs as text", "now reads PDFs as text"))
)

// BehindProxy says what a proxy costs.
const BehindProxy = "behind a proxy, names are checked but not addresses"

// addedBlock reports where a new block reaches and what it sends. Its tools are reported by themselves.
func (c *Comparison) addedBlock() {
	c.Report(Wider, RiskReach, c.subject.At, "is a new %s block", Kind.Of(c.New))
	c.compareIfChanged(Hosts.Key, Networks.Key, Proxy.Key, CAs.Key, ClientCert.Key, ClientKey.Key, Headers.Key)
	c.compareIfChanged(IssuerURL.Key, Audience.Key)
	if TrustEmail.Of(c.New) {
		c.compareIfChanged(TrustEmail.Key)
	}
	if Robots.In(c.New) && !Robots.Of(c.New) {
		c.Report(Wider, RiskRead, Robots.At(c.New), "does not obey robots.txt")
	}
}

type hostComparer struct{}

func (hostComparer) Compare(c *Comparison) {
	old, next := ReachOf(c.Old), ReachOf(c.New)
	refusers := []Reach{old}
	if c.IsNew() { // a new block's sample is new to the whole policy
		refusers = reaches(c.Before)
	}
	for _, host := range next.Hosts {
		if old.List.Covers(host.Entry) {
			continue
		}
		change := c.Report(Wider, RiskReach, host.Range, "can now reach %s", host.Entry)
		change.Sample = next.sample(host.Entry, refusers)
		if Proxy.In(c.New) {
			change.Summary += "; " + BehindProxy
		}
	}
	for _, host := range old.Hosts {
		if !next.List.Covers(host.Entry) {
			c.Report(Narrower, RiskReach, c.At(), "can no longer reach all of %s", host.Entry)
		}
	}
	c.AllowsTheSame() // each entry that was not reported is covered by the other version
}

// tokenURLComparer reports a token endpoint that tools were kept from, and that the allowlist now opens to them.
type tokenURLComparer struct{}

func (tokenURLComparer) Compare(c *Comparison) {
	old, next := ReachOf(c.Old), ReachOf(c.New)
	for was, is := range c.Changed() {
		switch {
		case is != nil && next.touchesAnAlias(is.Label) && !old.touchesAnAlias(is.Label):
			c.LeaveTo(Hosts.Key) // it is shielded because its host is new to the block
		case is != nil:
			c.Report(Narrower, RiskReach, is.At, "keeps its tools from the token URL %s", is.Label)
		case !next.touchesAnAlias(was.Label):
			c.AllowsTheSame()
		default:
			const format = "no longer keeps its tools from %s, which was a token URL"
			change := c.Report(Wider, RiskReach, c.At(), format, was.Label)
			if next.allows(was.Label) {
				change.Sample = was.Label
			}
		}
	}
}

func networkCovered(network string, by []string) bool {
	var prefixes []netip.Prefix
	for _, text := range by {
		prefix, _ := netip.ParsePrefix(text) // an invalid prefix overlaps nothing
		prefixes = append(prefixes, prefix)
	}
	prefix, _ := netip.ParsePrefix(network)
	return covered(prefix, prefixes)
}

// covered reports whether the networks hold every address of p between them.
func covered(p netip.Prefix, networks []netip.Prefix) bool {
	networks = slices.DeleteFunc(slices.Clone(networks), func(n netip.Prefix) bool { return !n.Overlaps(p) })
	if len(networks) == 0 || slices.ContainsFunc(networks, func(n netip.Prefix) bool { return n.Bits() <= p.Bits() }) {
		return len(networks) > 0
	}
	octets := p.Addr().AsSlice()
	octets[p.Bits()/8] |= 0x80 >> (p.Bits() % 8)
	upper, _ := netip.AddrFromSlice(octets)
	lowerHalf, upperHalf := netip.PrefixFrom(p.Addr(), p.Bits()+1), netip.PrefixFrom(upper, p.Bits()+1)
	return covered(lowerHalf, networks) && covered(upperHalf, networks)
}

func compareProxy(c *Comparison) {
	was, is := c.Texts()
	consequence := BehindProxy
	if is == "" {
		consequence = "requests now go around it"
	}
	c.Report(Wider, RiskReach, c.At(), "%s; %s", Transition("proxy", was, is), consequence)
}

// Header is what a block sends under one header's name. Only one of its first four fields is set.
type Header struct {
	Text   string `json:"text,omitempty"`
	Secret string `json:"secret,omitempty"`
	// Caller names a value of whoever makes the call.
	Caller string `json:"caller,omitempty"`
	// Digest stands for text that the header's name suggests is a secret, such as one given with --var.
	Digest  string   `json:"digest,omitempty"`
	Origins []string `json:"to"`
}

// String words the header's value.
func (h Header) String() string {
	if h.Caller != "" {
		return dsl.CallerRef(h.Caller).String()
	}
	if h.Digest != "" {
		return "the text with the digest " + h.Digest
	}
	return cmp.Or(h.Secret, strconv.Quote(h.Text))
}

// headerComparer calls a removed header wider: like a fixed parameter, it may be what limits a request.
type headerComparer struct{}

func (headerComparer) Compare(c *Comparison) {
	for was, is := range c.Changed() {
		old, next := Headers.Value(was), Headers.Value(is)
		risk := RiskPin
		if next.Secret != "" {
			risk = RiskSecret
		}
		if is == nil {
			c.Report(Wider, risk, c.At(), "no longer sends the header %s, which was %s", was.Label, old)
			continue
		}
		if was != nil && old.String() != next.String() {
			c.Report(Wider, risk, is.At, "%s", Transition("the header "+is.Label, old.String(), next.String()))
		}
		if gained := without(next.Origins, old.Origins); len(gained) > 0 {
			c.Report(Wider, risk, is.At, "now sends %s as the header %s to %s", next, is.Label, commas(gained))
		}
		if lost := without(old.Origins, next.Origins); len(lost) > 0 {
			effect := NarrowerIf(!slices.ContainsFunc(lost, ReachOf(c.New).touches))
			c.Report(effect, risk, is.At, "no longer sends the header %s to %s", is.Label, commas(lost))
		}
	}
}

func commas(items []string) string { return strings.Join(items, ", ") }
