package egress

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// maxKeepAliveHosts bounds what a wildcard's hosts can make a gate remember.
const maxKeepAliveHosts = 4096

var keepAliveTimeout = regexp.MustCompile(`(?i)(?:^|[,;\s])timeout\s*=\s*"?(\d{1,6})`)

// keepAlives holds each host's latest Keep-Alive header. The zero value is empty.
type keepAlives struct {
	mu     sync.RWMutex
	byHost map[string]keepAlive
}

type keepAlive struct {
	header  string
	maxIdle time.Duration
}

func (k *keepAlives) get(host string) keepAlive {
	k.mu.RLock()
	defer k.mu.RUnlock()
	return k.byHost[host]
}

// maxIdle is how long a connection to a host can be idle and still safely take a write, or zero if the
// host has not said. It is a little under what the host says, whose clock starts sooner and runs on
// while the request travels.
func (k *keepAlives) maxIdle(host string) time.Duration { return k.get(host).maxIdle }

func (k *keepAlives) note(host string, response http.Header) {
	values := response["Keep-Alive"]
	if len(values) == 0 || values[0] == k.get(host).header {
		return
	}
	match := keepAliveTimeout.FindStringSubmatch(values[0])
	if match == nil {
		return
	}
	seconds, _ := strconv.Atoi(match[1]) // it is six digits at most
	timeout := time.Duration(seconds) * time.Second
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.byHost == nil || len(k.byHost) >= maxKeepAliveHosts {
		k.byHost = map[string]keepAlive{}
	}
	const maxKeptBytes = 64
	header := strings.Clone(values[0][:min(len(values[0]), maxKeptBytes)])
	k.byHost[host] = keepAlive{header, max(timeout-min(timeout/2, time.Second), time.Nanosecond)}
}
