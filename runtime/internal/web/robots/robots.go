// Package robots reads robots.txt as RFC 9309 defines it.
package robots

import (
	"strconv"
	"strings"
)

// Rules are what a robots.txt tells one crawler. With none, all is allowed.
type Rules []rule

type rule struct {
	parts    []string // the pattern, split at each *
	anchored bool     // it ends in $
	allow    bool
	length   int // the longest rule that matches decides
}

// Parse returns the rules of the groups that name the product in a User-Agent header, or, if none
// does, of those for "*". Lines that it cannot read are skipped.
func Parse(file, userAgent string) Rules {
	product := productOf(userAgent)
	var own, general Rules
	var named, forOwn, forAll, inRules bool
	for line := range strings.FieldsFuncSeq(file, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line, _, _ = strings.Cut(line, "#")
		key, value, ok := strings.Cut(line, ":")
		key, value = strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value)
		switch {
		case !ok:
		case key == "user-agent":
			if inRules {
				forOwn, forAll, inRules = false, false, false
			}
			forOwn = forOwn || product != "" && strings.EqualFold(productOf(value), product)
			forAll = forAll || value == "*" || strings.HasPrefix(value, "* ")
			named = named || forOwn
		case key == "allow" || key == "disallow":
			inRules = true
			switch {
			case value == "":
			case forOwn:
				own = append(own, parseRule(value, key == "allow"))
			case forAll:
				general = append(general, parseRule(value, key == "allow"))
			}
		}
	}
	if named {
		return own
	}
	return general
}

// productOf returns the name that a User-Agent starts with: "skrun" for "skrun/1.0 (...)".
func productOf(userAgent string) string {
	return userAgent[:len(userAgent)-len(strings.TrimLeft(userAgent, alphanumerics+"_-"))]
}

const alphanumerics = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

func parseRule(pattern string, allow bool) rule {
	r := rule{allow: allow}
	pattern, r.anchored = strings.CutSuffix(pattern, "$")
	if r.anchored {
		r.length++
	}
	inQuery := false
	for part := range strings.SplitSeq(pattern, "*") {
		r.parts = append(r.parts, normalise(part, inQuery))
		r.length += len(r.parts[len(r.parts)-1]) + 1
		inQuery = inQuery || strings.Contains(part, "?")
	}
	return r
}

// normalise gives one spelling to each octet, by undoing escapes. In a path, the escape of a
// delimiter differs from the delimiter, and stays.
func normalise(text string, inQuery bool) string {
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		c := text[i]
		inQuery = inQuery || c == '?'
		if c == '%' && i+2 < len(text) {
			if octet, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
				c, i = byte(octet), i+2
				if !inQuery && strings.IndexByte("/?#%", c) >= 0 {
					out.WriteString(strings.ToUpper(text[i-2 : i+1]))
					continue
				}
			}
		}
		out.WriteByte(c)
	}
	return out.String()
}

// Allow reports whether the rules let the crawler fetch an escaped path and query.
func (rules Rules) Allow(path, query string) bool {
	if query != "" {
		path += "?" + query
	}
	target := normalise(path, false)
	allowed, longest := true, 0
	for _, r := range rules {
		if (r.length > longest || r.length == longest && r.allow) && r.matches(target) {
			allowed, longest = r.allow, r.length
		}
	}
	return allowed
}

// matches takes the first place where each part fits, which never rules out a match.
func (r rule) matches(target string) bool {
	rest, ok := strings.CutPrefix(target, r.parts[0])
	last := len(r.parts) - 1
	for i := 1; ok && i <= last; i++ {
		if i == last && r.anchored {
			return strings.HasSuffix(rest, r.parts[i])
		}
		_, rest, ok = strings.Cut(rest, r.parts[i])
	}
	return ok && (!r.anchored || rest == "")
}

// Size is about how many bytes the rules take in memory.
func (rules Rules) Size() int {
	size := 0
	for _, r := range rules {
		size += 48 + 16*len(r.parts) + r.length
	}
	return size
}
