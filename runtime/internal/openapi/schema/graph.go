package schema

// graph finds which shapes are recursive, by Tarjan's algorithm, and how large each is.
type graph struct {
	order map[*Shape]int // when each unfinished shape was reached
	stack []*Shape
}

// huge is the size of a shape that is recursive, or too large for its size to matter.
const huge = 1 << 20

// measure returns the earliest unfinished shape that s leads to, as a position in the stack.
func (g *graph) measure(s *Shape) (earliest int) {
	if at, unfinished := g.order[s]; unfinished {
		s.recursive = true
		return at
	}
	if s.size > 0 {
		return len(g.stack)
	}
	if g.order == nil {
		g.order = map[*Shape]int{}
	}
	at := len(g.stack)
	g.order[s] = at
	g.stack = append(g.stack, s)
	earliest = at
	size := s.ownSize() + len(s.Description)
	for child := range s.children() {
		earliest = min(earliest, g.measure(child.identity()))
		size += child.identity().size
	}
	s.size = min(size, huge)
	if earliest < at {
		s.recursive = true
		return earliest
	}
	for _, member := range g.stack[at:] {
		delete(g.order, member)
		if member.recursive {
			member.size = huge
		}
	}
	g.stack = g.stack[:at]
	return at
}

// ownSize estimates the bytes that s takes without its description and the shapes inside it.
func (s *Shape) ownSize() int {
	const braces, punctuation = 18, 4
	size := braces + len(s.Format)
	for _, v := range s.Enum {
		size += len(v.Text) + punctuation
	}
	for _, p := range s.Properties {
		size += len(p.Name) + punctuation
	}
	for _, name := range s.Required {
		size += len(name) + punctuation
	}
	for _, c := range s.clauses {
		size += len(c.keyword) + len(c.text) + punctuation
	}
	return size
}
