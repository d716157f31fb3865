package authority

import (
	"slices"
	"strconv"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/egress"
)

// Reach is where a block's requests may go. Its verdicts are those of a real gate, which is never
// asked to send anything.
type Reach struct {
	Hosts []dsl.Host
	List  allow.List
	Gate  *egress.Gate
}

// ReachOf returns the reach of a block's section.
func ReachOf(block Section) (r Reach) {
	for _, fact := range Hosts.Facts(block) {
		if entry, err := allow.ParseEntry(fact.Label); err == nil { // one that is no longer valid grants nothing
			r.Hosts = append(r.Hosts, dsl.Host{Entry: entry, Range: fact.At})
		}
	}
	r.List = dsl.Allowlist(r.Hosts)
	config := egress.Config{Allow: r.List}
	for _, label := range TokenURLs.Labels(block) {
		if u, err := allow.Parse(label); err == nil {
			config.Endpoints = append(config.Endpoints, u)
		}
	}
	r.Gate = egress.New(config)
	return r
}

func reaches(policy Authority) (all []Reach) {
	for _, block := range policy.Sections(BlockSection) {
		all = append(all, ReachOf(block))
	}
	return all
}

func (r Reach) allows(url string) bool {
	_, refusal := r.Gate.Check(url)
	return refusal == nil
}

// touches reports whether any path on a URL's origin is allowed.
func (r Reach) touches(url string) bool {
	u, err := allow.Parse(url)
	return err == nil && r.List.AllowsOrigin(u)
}

// touchesAnAlias is touches for a token URL, which is shielded under each alias of its origin.
func (r Reach) touchesAnAlias(url string) bool {
	u, err := allow.Parse(url)
	return err == nil && slices.ContainsFunc(u.Aliases(), r.List.AllowsOrigin)
}

// sample returns a URL of an entry that r allows and all the others refuse, if it can find one.
func (r Reach) sample(entry allow.Entry, others []Reach) string {
	const tries = 100
	for try := range tries {
		word := "new"
		if try > 0 {
			word += strconv.Itoa(try + 1)
		}
		for _, u := range entry.Origins() {
			if entry.Wildcard {
				u.Host = word + "." + u.Host
			} else if try > 0 {
				u.Path += word
			}
			allows := func(r Reach) bool { return r.allows(u.String()) }
			if allows(r) && !slices.ContainsFunc(others, allows) {
				return u.String()
			}
		}
	}
	return ""
}
