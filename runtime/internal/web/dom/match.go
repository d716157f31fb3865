package dom

import (
	"slices"
	"strings"
)

// parseSelector reads tags, classes, ids and attributes and the known pseudo-classes, with any combinator.
// For any other selector it returns nil: most depend on what the visitor is doing.
func parseSelector(text string) (selector []compound, specificity int) {
	if strings.ContainsAny(text, `(\|^$`) || strings.Contains(text, "~=") {
		return nil, 0
	}
	var joint byte
	for field := range strings.FieldsSeq(spaceJoints.Replace(text)) {
		if field == ">" || field == "+" || field == "~" {
			joint = field[0]
			continue
		}
		c := compound{joint: joint}
		for field = strings.TrimPrefix(field, "*"); field != ""; {
			var n name
			if n, field = cutName(field); n.kind == ':' && !isKnownPseudo(n.text) {
				return nil, 0
			}
			c.names = append(c.names, n)
			specificity += weights[n.kind]
		}
		selector, joint = append(selector, c), 0
	}
	if len(selector) > maxCompounds {
		return nil, 0
	}
	return selector, specificity
}

func isKnownPseudo(text string) bool {
	return text == "first-child" || text == "last-child" || text == "checked" || text == "target"
}

var spaceJoints = strings.NewReplacer(">", " > ", "+", " + ", "~", " ~ ")

var weights = [256]int{0: 1, ':': 1 << 8, '.': 1 << 8, '[': 1 << 8, '#': 1 << 16}

func cutName(text string) (n name, rest string) {
	if text[0] == '[' {
		inside, rest, _ := strings.Cut(text[1:], "]")
		return name{'[', inside}, rest
	}
	if text[0] == '.' || text[0] == '#' || text[0] == ':' {
		n.kind, text = text[0], text[1:]
	}
	end := strings.IndexAny(text, ".#[:")
	if end < 0 {
		end = len(text)
	}
	if n.text = text[:end]; n.kind == 0 {
		n.text = strings.ToLower(n.text)
	}
	return n, text[end:]
}

// matches takes the nearest ancestor or sibling that fits each compound, and does not backtrack.
func (s *sheet) matches(selector []compound, node int32) bool {
	joint := byte('>')
	for _, c := range slices.Backward(selector) {
		for node < 0 || !s.has(node, c.names) {
			if joint == '>' || joint == '+' || node < 0 || s.steps <= 0 {
				return false
			}
			node = s.step(node, joint)
		}
		node, joint = s.step(node, c.joint), c.joint
	}
	return true
}

// step returns the element that a combinator leads back to, or -1.
func (s *sheet) step(node int32, joint byte) int32 {
	switch {
	case node == 0:
		return -1
	case joint != '+' && joint != '~':
		return s.doc.Nodes[node].Parent
	case s.earlier == nil:
		s.earlier = make([]int32, len(s.doc.Nodes))
		latest := slices.Repeat([]int32{-1}, len(s.doc.Nodes))
		for i := int32(Body); int(i) < len(s.doc.Nodes); i++ {
			if n := &s.doc.Nodes[i]; !n.Is(Text) {
				s.earlier[i], latest[n.Parent] = latest[n.Parent], i
			}
		}
	}
	return s.earlier[node]
}

// isLast reports whether no element follows this one in its parent.
func (s *sheet) isLast(node int32) bool {
	nodes := s.doc.Nodes
	next, end := nodes[node].End, nodes[nodes[node].Parent].End
	for ; next < end && nodes[next].Is(Text) && s.steps > 0; s.steps-- {
		next++
	}
	return next == end
}

func (s *sheet) has(node int32, names []name) bool {
	d := s.doc
	for _, n := range names {
		s.steps--
		var ok bool
		switch n.kind {
		case '.':
			// Scripts take such a class off the root as soon as they run.
			ok = slices.Contains(d.ClassesOf(node), n.text) && (node > Body || !strings.HasSuffix(n.text, "no-js"))
		case ':':
			ok = (n.text != "first-child" || s.step(node, '+') < 0) && (n.text != "last-child" || s.isLast(node))
		case '#':
			ok = d.Attr(node, "id") == n.text
		case '[':
			key, want, compares := strings.Cut(n.text, "=")
			value, present := d.lookup(node, key)
			ok = present && (!compares || value == strings.Trim(want, `"'`))
		default:
			ok = d.Nodes[node].Data == n.text
		}
		if !ok {
			return false
		}
	}
	return true
}
