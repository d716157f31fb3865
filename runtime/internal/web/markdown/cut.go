package markdown

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A boundary is a kind of place at which a part can end. A later one is better.
type boundary int

const (
	noBoundary boundary = iota
	characterBoundary
	punctuationBoundary
	wordBoundary
	lineBoundary
	blockBoundary
)

// PartEnd returns where to end a part of a text that begins at start and may reach limit. All three are offsets in
// bytes, and the result is past start. It prefers the end of a block, then of a line, then of a word. It ends inside a
// listing, a link or a number only if that alone is longer than a part.
func PartEnd(text string, start, limit int) int {
	if limit >= len(text) {
		return len(text)
	}
	half := start + (limit-start)/2
	listings := listingsAround(text, start, limit)
	if last := len(listings) - 1; last >= 0 && listings[last].end > limit && listings[last].start > start {
		// A listing that no part can hold is cut anyway, so it is not put off for the sake of a short part.
		l := listings[last]
		if l.start >= half || l.end-l.start <= limit-start {
			return l.start
		}
	}
	whole := unbreakableAround(text, start, limit)
	best, end := noBoundary, limit
	for at := limit; at > start && (at > half || best == noBoundary); at-- {
		for len(listings) > 0 && listings[len(listings)-1].start >= at {
			listings = listings[:len(listings)-1]
		}
		for len(whole) > 0 && whole[len(whole)-1].start >= at {
			whole = whole[:len(whole)-1]
		}
		inListing := len(listings) > 0 && at < listings[len(listings)-1].end && listings[len(listings)-1].end <= limit
		if inListing || len(whole) > 0 && at < whole[len(whole)-1].end || !utf8.RuneStart(text[at]) {
			continue
		}
		if kind := boundaryAt(text, at); kind > best {
			best, end = kind, at
		}
	}
	return end
}

type span struct{ start, end int }

// listingsAround returns the listings that lie at least in part between two offsets, in order.
func listingsAround(text string, from, to int) (listings []span) {
	for line := range Lines(text) {
		end := line.Start + len(line.Text)
		switch last := len(listings) - 1; {
		case last >= 0 && listings[last].start == line.Listing:
			listings[last].end = end
		case line.Start >= to:
			return listings
		case line.Listing >= 0 && end > from:
			listings = append(listings, span{line.Listing, end})
		}
	}
	return listings
}

// unbreakableAround returns the links and numbers in the last stretch of a part, in order.
func unbreakableAround(text string, start, limit int) (spans []span) {
	const reach = 4 << 10
	from := max(start, limit-reach)
	restOfBlock, _, _ := strings.Cut(text[limit:min(limit+reach, len(text))], "\n\n")
	for _, match := range unbreakable.FindAllStringIndex(text[from:limit+len(restOfBlock)], -1) {
		spans = append(spans, span{from + match[0], from + match[1]})
	}
	return spans
}

func boundaryAt(text string, at int) boundary {
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	after, _ := utf8.DecodeRuneInString(text[at:])
	const zeroWidthJoiner = '\u200d'
	switch {
	case strings.HasSuffix(text[:at], "\n\n") || strings.HasSuffix(text[:at], "\n\r\n"):
		return blockBoundary
	case before == '\n':
		return lineBoundary
	case unicode.IsSpace(before) || unicode.IsSpace(after):
		return wordBoundary
	case unicode.IsMark(after) || before == zeroWidthJoiner || after == zeroWidthJoiner:
		return noBoundary
	case strings.ContainsRune(",;>}。，、；！？", before):
		return punctuationBoundary
	case unicode.In(before, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.So):
		return characterBoundary
	}
	return noBoundary
}

// WindowEnd is PartEnd within one line, for a part of at most size bytes. Its cost does not grow with the line.
func WindowEnd(line string, start, size int) int {
	rest := line[start:min(start+3*size, len(line))]
	for size < len(rest) && !utf8.RuneStart(rest[size]) {
		size++
	}
	return start + PartEnd(rest, 0, size)
}
