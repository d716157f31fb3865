package allow

import (
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
)

// normalPath gives one spelling to paths that RFC 3986 calls equivalent: escapes are upper-case,
// and those of unreserved characters are undone.
func normalPath(escaped string) string {
	if !strings.Contains(escaped, "%") {
		return escaped
	}
	var out strings.Builder
	for i := 0; i < len(escaped); i++ {
		if escaped[i] != '%' || !isEscape(escaped[i:]) {
			out.WriteByte(escaped[i])
			continue
		}
		c, _ := strconv.ParseUint(escaped[i+1:i+3], 16, 8)
		if plain := string(rune(c)); consistsOf(plain, "-._~") {
			out.WriteString(plain)
		} else {
			out.WriteString(strings.ToUpper(escaped[i : i+3]))
		}
		i += 2
	}
	return out.String()
}

var asParsedAgain = strings.NewReplacer(`\`, "/", "\t", "", "\r", "", "\n", "")

// LenientPath is a path as the most forgiving server reads it: unescaped up to three times, with
// backslashes as slashes, and with each segment trimmed and ended where a second parser would end it.
func LenientPath(escaped string) string {
	for range 3 {
		plain, err := url.PathUnescape(escapeStrays(escaped))
		if err != nil || plain == escaped {
			break
		}
		escaped = plain
	}
	segments := strings.Split(asParsedAgain.Replace(escaped), "/")
	for i, segment := range segments {
		if end := strings.IndexAny(segment, ";?#\x00"); end >= 0 {
			segment = segment[:end]
		}
		segments[i] = strings.TrimSpace(segment)
	}
	return strings.Join(segments, "/")
}

// Climbs reports whether some server could read an escaped path as having a ".." segment, as many
// do with "..%2F" and "..;/".
func Climbs(escaped string) bool {
	if !strings.Contains(escaped, "%") && !strings.Contains(escaped, "..") {
		return false
	}
	return strings.Contains("/"+LenientPath(escaped)+"/", "/../")
}

// SameResource reports whether a server could take both URLs for one resource, whatever their queries.
func (u URL) SameResource(other URL) bool {
	if !u.SameOrigin(other) {
		return false
	}
	return strings.EqualFold(path.Clean(LenientPath(u.Path)), path.Clean(LenientPath(other.Path)))
}

// Aliases lists a URL under each origin that is likely to be the same server: its own, that of the other
// scheme and, on this machine, those of localhost's other names.
func (u URL) Aliases() []URL {
	aliases := []URL{u, u.otherScheme()}
	if !slices.Contains(localhostNames, u.Host) {
		return aliases
	}
	var local []URL
	for _, alias := range aliases {
		for _, alias.Host = range localhostNames {
			local = append(local, alias)
		}
	}
	return local
}

var localhostNames = []string{"localhost", "127.0.0.1", "::1"}

// otherScheme returns the http URL of an https one, or the reverse. A port that is not the usual one stays.
func (u URL) otherScheme() URL {
	other := u
	other.Scheme = "https"
	if u.Scheme == "https" {
		other.Scheme = "http"
	}
	if u.Port == defaultPort(u.Scheme) {
		other.Port = defaultPort(other.Scheme)
	}
	return other
}

// under reports whether a normal path is scope or lies below it, by whole segments.
func under(normal, scope string) bool {
	rest, ok := strings.CutPrefix(normal, scope)
	return ok && (rest == "" || rest[0] == '/')
}

// Readable undoes the escapes of a path, but for those of "/" and "%", without which it would be another path.
func Readable(path string) string {
	decoded, err := url.PathUnescape(keepEscaped.Replace(path))
	if err != nil {
		return path
	}
	return decoded
}

var keepEscaped = strings.NewReplacer("%2F", "%252F", "%2f", "%252F", "%25", "%2525")
