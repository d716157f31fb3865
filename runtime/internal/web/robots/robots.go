// Package robots reads robots.txt as RFC 9309 defines it.
package robots

import (
	"cmp"
	"net/url"
	"strings"
)

// Rules are what a robots.txt tells one crawler. With none, all is allowed.
type Rules []rule

// A rule is kept in two spellings, since a wildcard leaves open whether what follows it is in the path or the query.
type rule struct {
	// Each is the pattern, split at each *. In exact, the escapes of delimiters stay. In loose, those of a query do not.
	exact, loose []string
	anchored     bool // The pattern ends in $.
	allow        bool
	length       int // The longest rule that matches decides.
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
		exact, loose := spellings(part, inQuery)
		r.exact, r.loose = append(r.exact, exact), append(r.loose, loose)
		r.length += len(exact) + 1
		inQuery = inQuery || strings.Contains(part, "?")
	}
	return r
}

// spellings undoes the escapes of a text. The escape of a delimiter differs from the delimiter, and stays in the
// exact spelling. In the loose one it stays only in the path.
func spellings(text string, inQuery bool) (exact, loose string) {
	if !strings.Contains(text, "%") {
		return text, text
	}
	var exactText, looseText strings.Builder
	for i := 0; i < len(text); i++ {
		inQuery = inQuery || text[i] == '?'
		decoded, kept := text[i:i+1], ""
		if text[i] == '%' && i+2 < len(text) {
			if octet, err := url.PathUnescape(text[i : i+3]); err == nil {
				if strings.ContainsAny(octet, "/?#%&=") {
					kept = strings.ToUpper(text[i : i+3])
				}
				decoded, i = octet, i+2
			}
		}
		exactText.WriteString(cmp.Or(kept, decoded))
		if inQuery || decoded == "&" || decoded == "=" {
			kept = ""
		}
		looseText.WriteString(cmp.Or(kept, decoded))
	}
	return exactText.String(), looseText.String()
}

// Allow reports whether the rules let the crawler fetch an escaped path and query.
func (rules Rules) Allow(path, query string) bool {
	if query != "" {
		path += "?" + query
	}
	exact, loose := spellings(path, false)
	allowed, longest := true, 0
	for _, r := range rules {
		wouldDecide := r.length > longest || r.length == longest && r.allow
		if wouldDecide && (r.matches(r.exact, exact) || r.matches(r.loose, loose)) {
			allowed, longest = r.allow, r.length
		}
	}
	return allowed
}

// matches takes the first place where each part fits, which never rules out a match.
func (r rule) matches(parts []string, target string) bool {
	rest, ok := strings.CutPrefix(target, parts[0])
	last := len(parts) - 1
	for i := 1; ok && i <= last; i++ {
		if i == last && r.anchored {
			return strings.HasSuffix(rest, parts[i])
		}
		_, rest, ok = strings.Cut(rest, parts[i])
	}
	return ok && (!r.anchored || rest == "")
}

// Size is about how many bytes the rules take in memory.
func (rules Rules) Size() int {
	size := 0
	for _, r := range rules {
		size += 72 + 32*len(r.exact) + 2*r.length
	}
	return size
}
