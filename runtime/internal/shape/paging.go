package shape

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/internal/jsontree"
)

// A link or a cursor leads on from the end of the page that the server sent. Once items have been cut from that
// page, following it would skip them, and nothing would show it. So it is withheld.

var (
	// pagingName matches the names under which APIs give the way to the next page, in lower case with no punctuation.
	pagingName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(x|xms|odata)?(` +
			`next(page|records|results?)?(url|uri|link|href|token|cursor|marker|offset|id|key|number|start|batch|info)?|` +
			`(next|end|after|page|paging|pagination)?cursor(mark)?|(next)?continuation(token|marker)?|continue|` +
			`(page|paging|pagination)token|after|afterurl|marker|bookmark|scrollid|lastevaluatedkey|lastid|deltalink)$`)
	})
	notAlphanumeric = regexp.MustCompile(`[^a-z0-9]`)
	link            = regexp.MustCompile(`<[^>]*>(?:"[^"]*"|[^<"])*`)
	laterPage       = regexp.MustCompile(`(?i);\s*rel\s*=\s*("[^"]*)?\b(next|last)\b`)
)

func isPagingName(name string) bool {
	return pagingName().MatchString(notAlphanumeric.ReplaceAllString(strings.ToLower(name), ""))
}

// withholdPagingHeaders takes out of a reply's headers what leads past its end, and notes that.
func (r *Reply) withholdPagingHeaders() {
	var withheld []string
	for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
		kept := r.Headers[name]
		if isPagingName(name) {
			kept = ""
		} else if strings.EqualFold(name, "Link") && laterPage.MatchString(kept) {
			others := slices.DeleteFunc(link.FindAllString(kept, -1), laterPage.MatchString)
			kept = strings.TrimRight(strings.Join(others, ""), ", ")
		}
		if kept == r.Headers[name] {
			continue
		}
		withheld = append(withheld, "the next page in the header "+name)
		r.Headers[name] = kept
		if kept == "" {
			delete(r.Headers, name)
		}
	}
	if withheld != nil {
		r.noteCut(withheldNote(withheld))
	}
}

// withholdPaging takes out of a value what leads past the end of a list in it, and names what it took. That is
// looked for in the innermost item of another list that holds the list, or else in the whole value.
func withholdPaging(v *jsontree.Value, listPath []string, place string) (withheld []string) {
	inner, innerPlace := v, place
	for i, key := range listPath {
		inList := inner.Kind == jsontree.List
		at := slices.IndexFunc(inner.Members, func(m jsontree.Member) bool { return m.Key == key })
		if inList {
			at, _ = strconv.Atoi(key)
		}
		if at < 0 || at >= len(inner.Members) {
			return nil // a later cut has taken the list
		}
		inner, innerPlace = &inner.Members[at].Value, innerPlace+"/"+key
		if inList {
			return withholdPaging(inner, listPath[i+1:], innerPlace)
		}
	}
	return removePaging(v, inner, place)
}

func removePaging(v, list *jsontree.Value, place string) (withheld []string) {
	if v == list {
		return nil
	}
	var kept []jsontree.Member
	for i := range v.Members {
		m := &v.Members[i]
		switch {
		case leadsOn(*m, v.Kind) && !holds(&m.Value, list):
			withheld = append(withheld, place+"/"+cmp.Or(m.Key, strconv.Itoa(i)))
			continue
		case v.Kind == jsontree.Object:
			withheld = append(withheld, removePaging(&m.Value, list, place+"/"+m.Key)...)
		}
		kept = append(kept, *m)
	}
	v.Members = kept
	return withheld
}

// leadsOn reports whether a member gives the way to a next page: by its name, or as an item in a list of links.
func leadsOn(m jsontree.Member, holder jsontree.Kind) bool {
	if holder == jsontree.List {
		return m.Get("rel").Text == "next" || m.Get("relation").Text == "next"
	}
	isOpaqueOffset := m.Key == "offset" && m.Kind == jsontree.String // a number would be this page's own
	return (isPagingName(m.Key) || isOpaqueOffset) && m.Kind != jsontree.Bool && !m.IsEmpty() && m.String() != ""
}

func holds(v, list *jsontree.Value) bool {
	for i := range v.Members {
		if holds(&v.Members[i].Value, list) {
			return true
		}
	}
	return v == list
}

func withheldNote(withheld []string) string {
	const most = 8
	return "Withheld, as it would skip what is left out: " + dsl.Listed(withheld, most) + "."
}
