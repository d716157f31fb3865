package shape

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/internal/jsontree"
)

// A link or a cursor leads on from the end of the page that the server sent. Once items have been cut from that
// page, following it would skip them, and nothing would show it. So it is withheld.
//
// A cursor may have any name. An envelope, which is an object that only wraps a page, therefore keeps just the
// values that are known to be something else. A record has data of its own, and loses only what is named as a cursor.

var (
	link      = regexp.MustCompile(`<[^>]*>(?:"[^"]*"|[^<"])*`)
	laterPage = regexp.MustCompile(`(?i);\s*rel\s*=\s*("[^"]*)?\b(next|last)\b`)
)

// withholdPagingHeaders takes out of a reply's headers what leads past its end, and notes that. Only the reply to
// a read is taken for an envelope: a write's headers may be all that tells what it made.
func (r *Reply) withholdPagingHeaders() {
	var withheld []string
	for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
		kept := r.Headers[name]
		if pagingName(name) || r.isRead && couldBeCursorHeader(name, kept) {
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

// withholdPaging takes out of a body what leads past the end of a list in it, and names what it took. That is
// looked for in the innermost item of another list that holds the list, or else in the whole body.
func withholdPaging(body *jsontree.Value, listPath []string) (withheld []string) {
	var around []*jsontree.Value // from the item or the body, down to the list
	place, inner, innerPlace := "body", body, "body"
	for _, key := range listPath {
		at := position(*inner, key)
		if at < 0 {
			return nil // a later cut has taken the list
		}
		around, innerPlace = append(around, inner), innerPlace+"/"+key
		if holdsItems(*inner) {
			around, place = nil, innerPlace
		}
		inner = &inner.Members[at].Value
	}
	if around == nil {
		return nil
	}
	remover := cursorRemover{list: inner, around: around}
	remover.remove(around[0], place, place == "body" && !isRecord(*body))
	return remover.withheld
}

// isNested reports whether the list at a path lies within an item of another.
func isNested(v jsontree.Value, path []string) bool {
	for _, key := range path {
		at := position(v, key)
		if at < 0 || holdsItems(v) {
			return true
		}
		v = v.Members[at].Value
	}
	return false
}

// position finds the member that a step of a path names, or returns -1.
func position(v jsontree.Value, key string) int {
	if v.Kind != jsontree.List {
		return slices.IndexFunc(v.Members, func(m jsontree.Member) bool { return m.Key == key })
	}
	at, err := strconv.Atoi(key)
	if err != nil || at >= len(v.Members) {
		return -1
	}
	return at
}

// holdsItems reports whether a value is a list, and not an envelope that is written as one: an object about a page,
// and then the page.
func holdsItems(v jsontree.Value) bool {
	isEnvelope := len(v.Members) == 2 && v.Members[0].Kind == jsontree.Object && v.Members[1].Kind == jsontree.List
	return v.Kind == jsontree.List && !isEnvelope
}

// cursorRemover takes cursors out of what surrounds a list that has been cut.
type cursorRemover struct {
	list     *jsontree.Value
	around   []*jsontree.Value // the values that hold the list
	withheld []string
}

func (c *cursorRemover) remove(v *jsontree.Value, place string, inEnvelope bool) {
	var kept []jsontree.Member
	for i := range v.Members {
		m := &v.Members[i]
		at := place + "/" + cmp.Or(m.Key, strconv.Itoa(i))
		switch {
		case &m.Value == c.list:
		case slices.Contains(c.around, &m.Value):
			c.remove(&m.Value, at, !isRecord(m.Value))
		case isNamedCursor(*m, v.Kind), inEnvelope && v.Kind == jsontree.Object && couldBeCursor(*m):
			c.withheld = append(c.withheld, at)
			continue
		case v.Kind == jsontree.Object || slices.Contains(c.around, v): // the items of other lists are data
			c.remove(&m.Value, at, inEnvelope && !isSideData(*m))
		}
		kept = append(kept, *m)
	}
	v.Members = kept
}

func withheldNote(withheld []string) string {
	const most = 8
	return "Withheld, as it could lead past what is left out: " + dsl.Listed(withheld, most) + "."
}
