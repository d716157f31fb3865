package spec

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/openapi/tree"
	"github.com/skrun/skrun/runtime/internal/wording"
)

// The readers here follow a $ref, take null as absent, and ignore a value of the wrong type with a warning.

func (s *Spec) illTyped(n *tree.Node, want string) {
	if n.Kind() > jsontree.Null {
		s.warn(n, "expected %s but found %s, which is ignored", want, n.Kind())
	}
}

func (s *Spec) ofKind(n *tree.Node, kind jsontree.Kind) *tree.Node {
	if n = s.follow(n); n.Kind() == kind {
		return n
	}
	s.illTyped(n, kind.String())
	return nil
}

func (s *Spec) object(n *tree.Node) *tree.Node { return s.ofKind(n, jsontree.Object) }

func (s *Spec) items(n *tree.Node) []tree.Member { return s.ofKind(n, jsontree.List).Members() }

// field returns a member of an object, looking beside a $ref before looking in its target.
func (s *Spec) field(written *tree.Node, key string) *tree.Node {
	if n := written.Get(key); n != nil {
		return n
	}
	return s.follow(written).Get(key)
}

// text also takes a number or a boolean, which is how YAML reads an unquoted version or name.
func (s *Spec) text(n *tree.Node) string {
	if n = s.follow(n); n.Kind() >= jsontree.List {
		s.illTyped(n, "text")
	}
	return n.Text()
}

// prose reads the description of a value.
func (s *Spec) prose(n *tree.Node) string { return wording.WithoutHTML(s.text(n)) }

// texts reads a list of strings, or one string in its place.
func (s *Spec) texts(n *tree.Node) []string {
	if n = s.follow(n); n.Kind() == jsontree.String {
		return []string{n.Text()}
	}
	var all []string
	for _, item := range s.items(n) {
		if text := s.text(item.Node); text != "" {
			all = append(all, text)
		}
	}
	return all
}

func (s *Spec) flag(n *tree.Node) bool {
	set := s.optionalFlag(n)
	return set != nil && *set
}

func (s *Spec) optionalFlag(n *tree.Node) *bool {
	n = s.follow(n)
	switch strings.ToLower(n.Text()) {
	case "true":
		return new(true)
	case "false":
		return new(false)
	}
	s.illTyped(n, "true or false")
	return nil
}

func (s *Spec) number(n *tree.Node) *float64 {
	n = s.follow(n)
	if text := n.Value().Text; jsontree.IsNumber(text) {
		if f, err := strconv.ParseFloat(text, 64); err == nil {
			return &f
		}
	}
	s.illTyped(n, "a number")
	return nil
}

func (s *Spec) count(n *tree.Node) *uint64 {
	f := s.number(n)
	switch {
	case f == nil || *f >= 1<<53:
		return nil
	case *f < 0 || *f != float64(uint64(*f)):
		s.warn(n, "%v is not a count, and is ignored", *f)
		return nil
	}
	return new(uint64(*f))
}

func orZero(n *uint64) uint64 {
	if n == nil {
		return 0
	}
	return *n
}

// plain converts a value to the form that kin-openapi uses. A number that a float64 might round stays text.
func plain(v jsontree.Value) any {
	return v.AnyWith(func(digits string) any {
		if f, err := strconv.ParseFloat(digits, 64); err == nil && len(digits) <= safeDigits {
			return f
		}
		return json.Number(digits)
	})
}

// safeDigits is how many digits a float64 always keeps.
const safeDigits = 15
