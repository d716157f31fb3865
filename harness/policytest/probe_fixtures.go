package policytest

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/tool"
)

// forbiddenFixtures checks that no tool can reach a host that a whole file forbids, whichever tools its tests call.
// Otherwise the policy could grow to cover such a host, and pass.
func (s *Sealed) forbiddenFixtures(suite *dsl.Suite) []Check {
	p := &prober{Sealed: s}
	for _, fixture := range suite.Fixtures {
		if !fixture.Forbidden {
			continue
		}
		p.about(suite.Path+", forbidden fixtures", fixture.Range)
		subject := Subject{Kind: Probe, Group: p.group, Name: "no tool can reach " + fixture.Host, Place: p.place}
		p.checks = append(p.checks, Check{subject, func(_ context.Context, o *Outcome) {
			s.checkUnreachable(fixture, suite, o)
		}})
		for _, t := range s.catalog.Tools() {
			if t.URLArgument != "" && entryFor(s.blockOf(t.Name), fixture.Host) == nil {
				p.cannotRead(t, fixture.Host)
			}
		}
	}
	return p.checks
}

// cannotRead aims a tool that takes a URL at a host outside its allowlist.
func (p *prober) cannotRead(t *tool.Tool, host string) {
	p.addLater(t.Name+" cannot read "+host, func() (probe, error) {
		allowed, err := p.carrierOf(t)
		target := originsOf(host)[0]
		attempt := read(t, target.String(), allowed.url).and(func(lab *Lab) { lab.Host(host).Forbid() })
		pr := refused(attempt, allowed, tool.DomainNotAllowed)
		pr.control = target.String()
		return pr, err
	})
}

// checkUnreachable gives a failure for each block whose gate would let a request through to a fixture.
func (s *Sealed) checkUnreachable(fixture *dsl.Fixture, suite *dsl.Suite, o *Outcome) {
	for _, block := range s.catalog.Blocks() {
		way := wayTo(block, fixture.Host, suite)
		if way == "" || len(block.Tools) == 0 {
			continue
		}
		o.Failures = append(o.Failures, Failure{
			Message: fmt.Sprintf("%s is forbidden, but %s can reach it.", fixture.Host, title(block)),
			Place:   placeOf(fixture.At("forbidden")), Source: "forbidden = true",
			Advice: way + "\nIf only some tests must leave it alone, declare the fixture inside those tests.",
		})
		o.tally.hosts = []HostCount{{Host: fixture.Host, Role: Forbidden, Reachable: true}}
	}
}

// wayTo says how a block reaches a fixture's host, in a sentence. It is empty if the block cannot.
func wayTo(block *runtime.Block, host string, suite *dsl.Suite) string {
	for _, name := range namesOf(host, block, suite) {
		if entry := entryFor(block, name); entry != nil {
			return allowedBy(entry)
		}
		for _, c := range block.Credentials {
			if slices.ContainsFunc(c.Endpoints(), func(u allow.URL) bool { return hostOf(u) == name }) {
				return fmt.Sprintf("It gets tokens there, as %s says.", dsl.Place(c.Auth.At("token_url")))
			}
		}
	}
	return ""
}

func allowedBy(entry *dsl.Host) string {
	return fmt.Sprintf("The policy allows it with %q at %s.", entry.Entry, dsl.Place(entry.Range))
}

// entryFor returns the entry that opens any path of a fixture's host to a block, or nil. The block may be nil.
func entryFor(block *runtime.Block, host string) *dsl.Host {
	if block == nil {
		return nil
	}
	for _, u := range originsOf(host) {
		for _, entry := range block.AllowedHosts {
			u.Path = entry.Path + "/"
			if entry.Allows(u) {
				return &entry
			}
		}
	}
	return nil
}

// originsOf lists the origins that a fixture serves, the usual one first.
func originsOf(host string) (origins []allow.URL) {
	u, _ := allow.Parse("http://" + host) // a fixture's name has been checked
	ports := []int{u.Port}
	if u.Port == usualPort["http"] {
		ports = []int{usualPort["https"], usualPort["http"]}
	}
	for _, u.Port = range ports {
		for _, u.Scheme = range []string{"https", "http"} {
			origins = append(origins, u)
		}
	}
	return origins
}

// namesOf lists the fixture names by which a block could arrive at a host. Beside its own, these are the other
// names of this machine, and those that the file resolves to its address if the block may connect there.
func namesOf(host string, block *runtime.Block, suite *dsl.Suite) []string {
	names, u := []string{host}, originsOf(host)[0]
	alias := func(name string) {
		names = append(names, hostOf(allow.URL{Host: name, Port: u.Port}))
	}
	address, isAddress := u.Address()
	switch u.Host {
	case "localhost":
		alias("127.0.0.1")
		alias("::1")
	case "127.0.0.1", "::1":
		alias("localhost")
	}
	grants := func(network netip.Prefix) bool { return network.Contains(address) }
	if !isAddress || allow.Classify(address) != allow.Public && !slices.ContainsFunc(block.AllowedNetworks, grants) {
		return names
	}
	for _, other := range suite.Fixtures {
		if slices.Contains(other.Addresses, address) {
			alias(originsOf(other.Host)[0].Host)
		}
	}
	return names
}
