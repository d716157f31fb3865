package egress

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// The parts of a request that can hold a credential.
const (
	InHeader = "header"
	InQuery  = "query"
	InCookie = "cookie"
)

// Place is where in a request a secret goes.
type Place struct {
	// In is InHeader, InQuery or InCookie.
	In   string
	Name string
	// Prefix goes before a header's value, as in "Bearer ".
	Prefix string
}

// String names the place, as in "header X-Api-Key". Two secrets whose places have one name replace each other.
func (p Place) String() string {
	if p.In == InHeader {
		return p.In + " " + http.CanonicalHeaderKey(p.Name)
	}
	return p.In + " " + p.Name
}

// Put puts a value in a request, instead of any other of its name.
func (p Place) Put(request *http.Request, value string) error {
	if !httpguts.ValidHeaderFieldValue(value) || p.In == InCookie && strings.Contains(value, ";") {
		return fmt.Errorf("the value for %s holds a character that cannot be sent there", p.Name)
	}
	switch p.In {
	case InQuery:
		own := url.QueryEscape(p.Name) + "=" + strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
		others := pairsWithout(request.URL.RawQuery, "&", p.names)
		request.URL.RawQuery = strings.Join(append(others, own), "&")
	case InCookie:
		others := pairsWithout(strings.Join(request.Header["Cookie"], ";"), ";", p.names)
		request.Header.Set("Cookie", strings.Join(append(others, p.Name+"="+value), "; "))
	default:
		request.Header.Set(p.Name, p.Prefix+value)
	}
	return nil
}

// valueIn is the value that a request has in the place, or empty.
func (p Place) valueIn(request *http.Request) string {
	switch p.In {
	case InQuery:
		return request.URL.Query().Get(p.Name)
	case InCookie:
		cookies := splitPairs(request.Header.Get("Cookie"), ";")
		if i := slices.IndexFunc(cookies, p.names); i >= 0 {
			return cookies[i].value
		}
		return ""
	}
	return strings.TrimPrefix(request.Header.Get(p.Name), p.Prefix)
}

func (p Place) names(candidate pair) bool { return candidate.name == p.Name }

// pair is one name=value of a query or a Cookie header. The name is unescaped, and the rest is as written.
type pair struct{ text, name, value string }

func (p pair) unescapedValue() string {
	value, _ := url.QueryUnescape(p.value) // a value with a broken escape equals no secret
	return value
}

func splitPairs(text, separator string) (pairs []pair) {
	for written := range strings.SplitSeq(text, separator) {
		written = strings.TrimSpace(written)
		if written == "" {
			continue
		}
		escaped, value, _ := strings.Cut(written, "=")
		name, _ := url.QueryUnescape(escaped) // a name with a broken escape equals no place's
		pairs = append(pairs, pair{text: written, name: name, value: value})
	}
	return pairs
}

// pairsWithout lists, as they were written, the pairs that drop does not select.
func pairsWithout(text, separator string, drop func(pair) bool) (kept []string) {
	for _, p := range splitPairs(text, separator) {
		if !drop(p) {
			kept = append(kept, p.text)
		}
	}
	return kept
}
