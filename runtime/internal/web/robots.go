package web

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/internal/charsets"
	"github.com/skrun/skrun/runtime/internal/web/robots"
	"github.com/skrun/skrun/runtime/tool"
)

// RFC 9309 asks for at least 500 KiB and five redirects, and for at most a day in the cache.
const (
	maxRobotsBytes     = 512 << 10
	maxRobotsRedirects = 5
	robotsLifetime     = time.Hour
	maxCachedRuleBytes = 8 << 20
)

// robotsRules fetches each origin's robots.txt and remembers it. A failure is not remembered.
type robotsRules struct {
	byOrigin *cache[string, robots.Rules]
	fetching sync.Map // by origin: a channel that is closed when the fetch ends
}

func newRobotsRules(now func() time.Time) *robotsRules {
	return &robotsRules{byOrigin: newCache[string, robots.Rules](maxCachedRuleBytes, robotsLifetime, now)}
}

// check refuses a URL that its origin's robots.txt disallows.
func (r *robotsRules) check(ctx context.Context, session *egress.Session, u allow.URL) *tool.Error {
	if u.Path == "/robots.txt" && u.Query == "" {
		return nil
	}
	rules, err := r.rulesOf(ctx, session, u)
	if err == nil && !rules.Allow(u.Path, u.Query) {
		return tool.Errorf(tool.RobotsDisallowed, "%s/robots.txt disallows %s", u.Origin(), u.Path)
	}
	return err
}

// rulesOf lets calls that arrive together share one fetch. If that fails, each tries for itself.
func (r *robotsRules) rulesOf(ctx context.Context, session *egress.Session, u allow.URL) (robots.Rules, *tool.Error) {
	origin := u.Origin()
	if rules, ok := r.byOrigin.get(origin); ok {
		return rules, nil
	}
	done := make(chan struct{})
	if other, busy := r.fetching.LoadOrStore(origin, done); busy {
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
		}
	} else {
		defer close(done)
		defer r.fetching.Delete(origin)
	}
	if rules, ok := r.byOrigin.get(origin); ok {
		return rules, nil
	}
	rules, err := r.fetch(ctx, session, u)
	if err == nil {
		r.byOrigin.put(origin, rules, rules.Size())
	}
	return rules, err
}

func (r *robotsRules) fetch(ctx context.Context, session *egress.Session, u allow.URL) (robots.Rules, *tool.Error) {
	limits := session.Use().Limits
	limits.MaxBytes, limits.MaxRedirects = maxRobotsBytes, maxRobotsRedirects
	response, err := session.Robots(ctx, u, limits)
	if err != nil {
		if err.Code == tool.RedirectNotAllowed || err.Code == tool.TooManyRedirects {
			return nil, nil
		}
		return nil, err
	}
	defer response.Close()
	if response.Status >= http.StatusInternalServerError {
		return nil, tool.Errorf(tool.RobotsDisallowed,
			"%s/robots.txt answered %d, so what it allows is unknown", u.Origin(), response.Status)
	}
	if response.Status >= http.StatusMultipleChoices {
		response.Discard()
		return nil, nil
	}
	body, more, err := response.Read()
	if err != nil {
		return nil, err
	}
	file := string(charsets.Decode(body, "text/plain; charset=utf-8", "text/plain", more))
	if more { // a part of a rule would be another rule
		file = file[:strings.LastIndexAny(file, "\r\n")+1]
	}
	return robots.Parse(file, session.UserAgent()), nil
}
