package dom

import (
	"strings"

	"golang.org/x/net/html/atom"
)

// A stream is the state of React's streamed rendering. The server first sends a placeholder,
// <template id="B:1"> or "P:1", and later the content in a hidden element with the id "S:1",
// which a script moves into place. A placeholder's "Loading…" text lies between two comments.
type stream struct {
	open      []int32         // the first node of each boundary whose closing comment is still to come
	fallbacks map[int32]int32 // from a boundary's first node to one past its last
}

func (s *stream) comment(comment string, nextNode int32) {
	switch comment {
	case "<!--$-->", "<!--$?-->", "<!--$!-->", "<!--$~-->":
		s.open = append(s.open, nextNode)
	case "<!--/$-->":
		if last := len(s.open) - 1; last >= 0 {
			if s.fallbacks == nil {
				s.fallbacks = map[int32]int32{}
			}
			s.fallbacks[s.open[last]] = nextNode
			s.open = s.open[:last]
		}
	}
}

// segments returns the segment that belongs at each placeholder.
func segments(d *Document) map[int32]int32 {
	placeholders, found := map[string]int32{}, map[int32]int32{}
	for i := range int32(len(d.Nodes)) {
		n := &d.Nodes[i]
		if n.Tag != atom.Template && len(placeholders) == 0 {
			continue
		}
		id := d.Attr(i, "id")
		colon := strings.LastIndexByte(id, ':')
		if colon < 1 {
			continue
		}
		switch kind, number := id[colon-1], id[colon:]; {
		case n.Tag == atom.Template && (kind == 'B' || kind == 'P'):
			placeholders[number] = i
		case kind == 'S':
			if place, ok := placeholders[number]; ok && i >= d.Nodes[place].End {
				found[place] = i
				delete(placeholders, number)
			}
		}
	}
	return found
}

// splice does what the page's scripts would: it puts each segment in its placeholder's place.
func (s *stream) splice(d *Document) {
	segmentAt := segments(d)
	if len(segmentAt) == 0 {
		return
	}
	// A run is siblings that are still to be copied under parent, a node of the new tree.
	type run struct {
		next, end, parent int32
		flags             Flag
	}
	old := d.Nodes
	nodes := make([]Node, 0, len(old))
	moved := make([]bool, len(old))
	for runs := []run{{end: int32(len(old))}}; len(runs) > 0; {
		r := &runs[len(runs)-1]
		if r.next >= r.end {
			nodes[r.parent].End = int32(len(nodes))
			runs = runs[:len(runs)-1]
			continue
		}
		i, n := r.next, old[r.next]
		r.next = n.End
		if segment, ok := segmentAt[i]; ok && !moved[segment] {
			moved[segment] = true
			r.next = max(r.next, s.fallbacks[i])
			runs = append(runs, run{segment + 1, old[segment].End, r.parent, Streamed})
		} else if !moved[i] {
			moved[i] = true
			n.Parent, n.Flags = r.parent, n.Flags|r.flags
			runs = append(runs, run{i + 1, n.End, int32(len(nodes)), 0})
			nodes = append(nodes, n)
		}
	}
	d.Nodes, d.omitted = nodes, nil
}
