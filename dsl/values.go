package dsl

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/runtime/allow"
)

// Path is a file's path, already joined to the folder of the file that names it.
type Path string

// Host is one allowlist entry and the place where it was written.
type Host struct {
	allow.Entry
	Range hcl.Range
}

// Example is a URL that the entry allows.
func (h Host) Example() string {
	origins := h.Origins()
	page := origins[max(0, slices.IndexFunc(origins, func(u allow.URL) bool { return u.Scheme == "https" }))]
	if h.Wildcard {
		page.Host = "www." + h.Host
	}
	return page.String()
}

// ParseHosts makes allowlist entries, for a program that edits a policy.
func ParseHosts(entries ...string) ([]Host, error) {
	hosts := make([]Host, len(entries))
	for i, text := range entries {
		entry, err := allow.ParseEntry(text)
		if err != nil {
			return nil, fmt.Errorf("%q cannot be allowed: %w", text, err)
		}
		hosts[i].Entry = entry
	}
	return hosts, nil
}

// Allowlist indexes hosts; a match's position is an index into them.
func Allowlist(hosts []Host) allow.List {
	entries := make([]allow.Entry, len(hosts))
	for i, host := range hosts {
		entries[i] = host.Entry
	}
	return allow.NewList(entries...)
}

// Rate is a number of calls in any period of a given length; the zero Rate is no limit. It converts to a tool.Rate.
type Rate struct {
	Calls int
	Per   time.Duration
}

var periods = map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour}

// ParseRate reads a rate as a policy writes it.
func ParseRate(text string) (Rate, error) {
	count, period, _ := strings.Cut(strings.ReplaceAll(text, " ", ""), "/")
	calls, _ := strconv.Atoi(count)
	per := parsePeriod(period)
	if calls <= 0 || per < time.Millisecond {
		return Rate{}, errors.New(`a rate is a number of calls per s, m, h, d or other period, such as "60/m" or "5/10s"`)
	}
	return Rate{Calls: calls, Per: per}, nil
}

// String is the rate as a policy writes it.
func (r Rate) String() string { return fmt.Sprintf("%d/%s", r.Calls, formatPeriod(r.Per)) }

// parsePeriod reads a unit or a duration. It returns zero for any other text.
func parsePeriod(text string) time.Duration {
	period, ok := periods[text]
	if !ok {
		period, _ = time.ParseDuration(text)
	}
	return period
}

func formatPeriod(period time.Duration) string {
	for unit, length := range periods {
		if period == length {
			return unit
		}
	}
	return period.String()
}

func parseDuration(text string) (time.Duration, error) {
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 0 {
		return 0, errors.New(`a duration is a number with a unit, such as "500ms", "10s" or "2m"`)
	}
	return duration, nil
}

func parseNetwork(text string) (netip.Prefix, error) {
	network, err := netip.ParsePrefix(text)
	if address, notAddress := netip.ParseAddr(text); notAddress == nil {
		network, err = address.Prefix(address.BitLen())
	}
	if err != nil || network.Addr().Is4In6() {
		return network, errors.New(`a network is an address or a CIDR range, such as "10.20.0.0/16"`)
	}
	if network = network.Masked(); allow.Classify(network.Addr()) == allow.LinkLocal {
		return network, errors.New("link-local addresses are never granted, as clouds serve instance credentials there")
	}
	return network, nil
}
