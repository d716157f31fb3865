package serve

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/skrun/skrun/runtime/allow"
)

// hostName is a Host header without its port, its brackets or a final dot, in lower case.
func hostName(host string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: host}).Hostname(), "."))
}

// hostNames reads the names that an operator gave, as hosts or as URLs.
func hostNames(given []string) (names []string, _ error) {
	for _, host := range given {
		entry, err := allow.ParseEntry(host)
		if err != nil || entry.Wildcard {
			return nil, fmt.Errorf("%q is not a host's name; write one such as tools.example.com", host)
		}
		names = append(names, strings.Trim(entry.Host, "[]"))
	}
	return names, nil
}

func isLoopback(name string) bool {
	address, err := netip.ParseAddr(name)
	return name == "localhost" || err == nil && address.Unmap().IsLoopback()
}

// knowsHost keeps out a web page whose own name has been pointed at the daemon. An address cannot be
// such a name, so a daemon on the network answers to any.
func (t *httpTransport) knowsHost(current *generation, host string) bool {
	name := hostName(host)
	if address, err := netip.ParseAddr(name); err == nil && (!t.loopback || address.Unmap().IsLoopback()) {
		return true
	}
	return name == "localhost" || slices.Contains(t.Hosts, name) ||
		slices.ContainsFunc(current.resources, func(r resource) bool { return r.host == name }) ||
		current.certificate != nil && current.certificate.Leaf.VerifyHostname(name) == nil
}

// isCrossOrigin reports whether a browser sent the request for a page that is not the daemon's.
func isCrossOrigin(r *http.Request) bool {
	origins := r.Header["Origin"]
	if origins == nil {
		return false
	}
	origin, err := url.Parse(origins[0])
	return err != nil || !strings.EqualFold(origin.Host, r.Host)
}
