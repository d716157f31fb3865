package spec

import (
	"net/url"
	"slices"
	"strings"

	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/openapi/tree"
)

// From 3.1 on, a schema with an $id is a resource: the references inside it are relative to that URI, and its
// anchors are its own. Few specs have any, so a file is searched for them only when a reference needs it.

// identifiers is what a file declares with $id, $self, $anchor and $dynamicAnchor.
type identifiers struct {
	// exact holds resources by their URIs, and anchors by those and "#name".
	exact map[string]*tree.Node
	// loose holds them as they were written, and by the last step of a URI, for references that get the base wrong.
	loose map[string]*tree.Node
	// dynamic lists the schemas that have each $dynamicAnchor.
	dynamic map[string][]*tree.Node
}

// resourceOf returns the innermost schema with an $id that holds n, or else the file's root.
func (s *Spec) resourceOf(n *tree.Node) *tree.Node {
	if s.refSiblings && n.File.MayHaveIDs {
		for at := n; at != nil; at = at.Parent {
			if at.Get("$id").Kind() == jsontree.String {
				return at
			}
		}
	}
	return n.File.Root
}

// uriOf returns the URI, without a fragment, that an address written at n stands for.
func uriOf(n *tree.Node, address string) string {
	uri := &url.URL{Scheme: "file", Path: "/"}
	if n != nil {
		uri, _ = url.Parse(uriOf(n.Parent, n.Get("$id").Text())) // this function wrote it
	}
	if next, err := uri.Parse(address); err == nil && address != "" {
		uri = next
	}
	uri.Fragment, uri.RawFragment = "", ""
	return uri.String()
}

func (s *Spec) identifiers(file *tree.File) identifiers {
	if found, known := s.identified[file]; known || !s.refSiblings {
		return found
	}
	found := identifiers{map[string]*tree.Node{}, map[string]*tree.Node{}, map[string][]*tree.Node{}}
	found.add(file.Root)
	s.identified[file] = found
	return found
}

func (found identifiers) add(n *tree.Node) {
	for _, m := range n.Members() {
		switch id := m.Text(); {
		case id != "" && (m.Key == "$anchor" || m.Key == "$dynamicAnchor"):
			found.exact[uriOf(n, "")+"#"+id], found.loose["#"+id] = n, n
			if m.Key == "$dynamicAnchor" {
				found.dynamic[id] = append(found.dynamic[id], n)
			}
		case id != "" && (m.Key == "$id" || m.Key == "$self"):
			found.exact[uriOf(n.Parent, id)] = n
			found.loose[id], found.loose[id[strings.LastIndex(id, "/")+1:]] = n, n
		case m.Parent == n:
			found.add(m.Node)
		}
	}
}

// dynamicTargets lists the schemas that a $dynamicRef may stand for. Which one it does depends on how it was reached,
// so a value may fit any of them.
func (s *Spec) dynamicTargets(ref *tree.Node) []*tree.Node {
	target := s.target(ref)
	_, anchor, _ := strings.Cut(ref.Text(), "#")
	if anchor == "" || target.Get("$dynamicAnchor").Text() != anchor {
		return []*tree.Node{target}
	}
	all := s.identifiers(target.File).dynamic[anchor]
	if target.File != s.root.File {
		all = slices.Concat(all, s.identifiers(s.root.File).dynamic[anchor])
	}
	return all
}
