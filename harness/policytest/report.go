package policytest

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Report is what a run found.
type Report struct {
	// Passed is true if no check failed, at least one passed, and none was skipped unless that is allowed.
	Passed bool   `json:"passed"`
	Tests  Counts `json:"tests"`
	Probes Counts `json:"probes"`
	// Hosts counts the contact with each host of the written tests.
	Hosts []HostCount `json:"hosts"`
	// ProbeHosts counts the contact that the probes allowed, and that they forbade.
	ProbeHosts []HostCount `json:"probe_hosts"`
	// Unexercised is what no written test of this run reached.
	Unexercised Coverage `json:"unexercised"`
	// Untested lists the parts of the policy that the sealed network cannot show.
	Untested []string      `json:"untested"`
	Outcomes []*Outcome    `json:"checks"`
	Duration time.Duration `json:"-"`
}

// Counts counts checks by verdict.
type Counts struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
}

// Coverage names allowlist entries and tools.
type Coverage struct {
	Hosts []string `json:"hosts"`
	Tools []string `json:"tools"`
}

// Count counts outcomes by their verdict.
func Count(outcomes []*Outcome) (c Counts) {
	for _, o := range outcomes {
		switch o.Status {
		case Passed:
			c.Passed++
		case Failed:
			c.Failed++
		case Skipped:
			c.Skipped++
		}
	}
	return c
}

func newReport(outcomes []*Outcome, allowSkipped bool) *Report {
	of := func(kind Kind) []*Outcome {
		return slices.DeleteFunc(slices.Clone(outcomes), func(o *Outcome) bool { return o.Kind != kind })
	}
	all, hosts := Count(outcomes), sumHosts(outcomes)
	unnamed := func(count HostCount) bool { return count.Host == "" }
	return &Report{
		Passed:     all.Failed == 0 && all.Passed > 0 && (all.Skipped == 0 || allowSkipped),
		Outcomes:   outcomes,
		Tests:      Count(of(Test)),
		Probes:     Count(of(Probe)),
		Hosts:      slices.DeleteFunc(slices.Clone(hosts), unnamed),
		ProbeHosts: slices.DeleteFunc(hosts, func(count HostCount) bool { return !unnamed(count) }),
	}
}

func sumHosts(outcomes []*Outcome) []HostCount {
	sums := map[HostCount]HostCount{}
	for _, o := range outcomes {
		for _, count := range o.tally.hosts {
			key := HostCount{Host: count.Host, Role: count.Role}
			sum := sums[key]
			sums[key] = HostCount{
				count.Host, count.Role, sum.Lookups + count.Lookups, sum.Connections + count.Connections,
				sum.Requests + count.Requests, sum.Control + count.Control, sum.Reachable || count.Reachable,
			}
		}
	}
	rows := slices.AppendSeq([]HostCount{}, maps.Values(sums))
	slices.SortFunc(rows, func(a, b HostCount) int {
		return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Host, b.Host))
	})
	return rows
}
