// Package shape turns a reply into what a model is shown: it filters it and cuts it to size.
package shape

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/skrun/skrun/runtime/tool"
)

// maxCuts bounds how many lists are shortened, and with that the work and the note.
const maxCuts = 8

// Fit cuts compact, valid JSON down to maxChars code points by dropping items from the end of its
// largest list. A list keeps its first item for as long as cutting another list can do instead. The
// note says what is gone, and is empty if nothing is.
func Fit(value []byte, maxChars int) (fitted []byte, note string, _ *tool.Error) {
	if len(value) <= maxChars {
		return value, "", nil
	}
	excess := countChars(value) - maxChars
	if excess <= 0 {
		return value, "", nil
	}
	for _, keep := range []int{1, 0} {
		if fitted, notes := cutLists(value, excess, keep); fitted != nil {
			return fitted, fmt.Sprintf("To fit max_chars (%d), %s.", maxChars, strings.Join(notes, "; ")), nil
		}
	}
	return nil, "", tool.Errorf(tool.TooLarge,
		"the reply has %d characters and cannot be cut to max_chars (%d); ask for less", maxChars+excess, maxChars)
}

// cutLists cuts lists, each to no fewer than keep items, until excess characters are gone. If they
// cannot be, it returns nil.
func cutLists(value []byte, excess, keep int) (_ []byte, notes []string) {
	for range maxCuts {
		largest := largestList(value, keep)
		if largest.ends == nil {
			break
		}
		items := len(largest.ends) - 1
		kept := items
		for ; kept > keep && excess > 0; kept-- {
			excess -= countChars(value[largest.ends[kept-1]:largest.ends[kept]])
		}
		const format = "the last %d of the %d items of %s are left out"
		notes = append(notes, fmt.Sprintf(format, items-kept, items, largest.name(value)))
		value = slices.Concat(value[:largest.ends[kept]], value[largest.ends[items]:])
		if excess <= 0 {
			return value, notes
		}
	}
	return nil, nil
}

// list locates a JSON array: ends[0] is just inside its bracket, and ends[i] is the end of its i-th item.
type list struct{ ends []int }

func (l list) size() int {
	if l.ends == nil {
		return -1
	}
	return l.ends[len(l.ends)-1] - l.ends[0]
}

// name is the list's place in the result, such as body/data/0/tags.
func (l list) name(value []byte) string {
	decoder := newDecoder(value)
	for int(decoder.InputOffset()) < l.ends[0] {
		if _, err := decoder.ReadToken(); err != nil {
			break
		}
	}
	name, _ := tool.CutChars("body"+string(decoder.StackPointer()), 200)
	return name
}

func newDecoder(value []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(value), jsontext.AllowDuplicateNames(true))
}

// largestList finds the list that takes the most bytes among those of more than keep items.
func largestList(value []byte, keep int) (largest list) {
	decoder := newDecoder(value)
	var open []list // one for each enclosing value; an object's is empty
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return largest
		}
		at := int(decoder.InputOffset())
		switch token.Kind() {
		case '{':
			open = append(open, list{})
			continue
		case '[':
			open = append(open, list{ends: []int{at}})
			continue
		case '}', ']':
			if closed := open[len(open)-1]; len(closed.ends)-1 > keep && closed.size() > largest.size() {
				largest = closed
			}
			open = open[:len(open)-1]
		}
		if last := len(open) - 1; last >= 0 && open[last].ends != nil {
			open[last].ends = append(open[last].ends, at)
		}
	}
}

// countChars counts the code points of valid UTF-8: all its bytes but those of the form 10xxxxxx.
// utf8.RuneCount would copy and decode the text, which costs a large reply more than checking its JSON.
func countChars(text []byte) int {
	count := len(text)
	for ; len(text) >= 8; text = text[8:] {
		word := binary.LittleEndian.Uint64(text)
		count -= bits.OnesCount64(word &^ (word << 1) & 0x8080808080808080)
	}
	for _, c := range text {
		if !utf8.RuneStart(c) {
			count--
		}
	}
	return count
}
