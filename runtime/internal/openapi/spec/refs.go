package spec

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/openapi/tree"
)

// Limits on references.
const (
	maxFiles    = 50_000
	MaxRefChain = 100     // references that lead straight to another reference
	maxRefDepth = 100_000 // schemas within schemas, through references
)

type parsed struct {
	file *tree.File
	err  error
}

type reference struct {
	from *tree.Node // the resource that it is written in
	text string
}

func (s *Spec) file(name string) (*tree.File, error) {
	p, known := s.files[name]
	if known {
		return p.file, p.err
	}
	if len(s.files) >= maxFiles {
		s.fatal = fmt.Errorf("the spec refers to more than the limit of %d files", maxFiles)
		return nil, s.fatal
	}
	data, err := s.read(name)
	p.err = err
	if err == nil {
		if p.file, err = tree.Parse(name, data); err != nil {
			p.err = fmt.Errorf("%s: %w", name, err)
		} else {
			s.lazy = append(s.lazy, p.file)
		}
	}
	s.files[name] = p
	return p.file, p.err
}

// refOf returns the $ref of an object that has one.
func refOf(n *tree.Node) *tree.Node {
	if n.Kind() == jsontree.Object {
		if ref := n.Get("$ref"); ref.Kind() == jsontree.String {
			return ref
		}
	}
	return nil
}

// follow returns what n refers to in the end, n itself if it is no reference, or nil if it leads nowhere.
func (s *Spec) follow(n *tree.Node) *tree.Node {
	start := n
	for range MaxRefChain {
		ref := refOf(n)
		if ref == nil {
			return n
		}
		n = s.target(ref)
	}
	s.warn(start, "$ref leads in a circle, or through more than %d references; it is left open", MaxRefChain)
	return nil
}

// target takes one step along a reference.
func (s *Spec) target(ref *tree.Node) *tree.Node {
	key := reference{s.resourceOf(ref), ref.Text()}
	if n, known := s.targets[key]; known {
		return n
	}
	s.targets[key] = nil // a pointer that passes through itself ends here
	n, err := s.resolve(ref)
	if err != nil {
		delete(s.targets, key)
		if n = s.nearby(ref); n != nil {
			return n
		}
		s.warn(ref.Parent, "$ref %q is left open: %v", ref.Text(), err)
		if strings.HasPrefix(ref.Text(), "#/$defs/") {
			return nil // another schema may hold its own definition of that name
		}
	}
	s.targets[key] = n
	return n
}

var errNoTarget = errors.New("nothing is there")

func (s *Spec) resolve(ref *tree.Node) (*tree.Node, error) {
	address, fragment, _ := strings.Cut(strings.TrimSpace(ref.Text()), "#")
	base := s.resourceOf(ref)
	if address != "" {
		var err error
		if base, err = s.document(ref, address); err != nil {
			return nil, err
		}
	}
	var n *tree.Node
	if fragment != "" && fragment[0] != '/' {
		n = s.identifiers(base.File).exact[uriOf(base, "")+"#"+fragment]
	}
	if n == nil {
		n = s.point(base, fragment)
	}
	if n == nil && base != base.File.Root { // specs with an $id still write #/components/…
		n = s.point(base.File.Root, fragment)
	}
	if n == nil {
		n = s.identifiers(base.File).loose["#"+fragment]
	}
	if n == nil {
		return nil, errNoTarget
	}
	return n, nil
}

// document returns the schema that has an address as its $id, or the root of the file at a relative address.
func (s *Spec) document(ref *tree.Node, address string) (*tree.Node, error) {
	from := ref.File
	if s.resourceOf(ref).Get("$id") != nil {
		if n := s.identifiers(from).exact[uriOf(ref, address)]; n != nil {
			return n, nil
		}
	}
	err := errors.New("a URL is never fetched; save the file beside the spec and refer to it there")
	if !strings.Contains(address, ":") && !strings.HasPrefix(address, "//") {
		name := filepath.FromSlash(strings.ReplaceAll(unescaped(address), `\`, "/"))
		var file *tree.File
		if file, err = s.file(filepath.Join(filepath.Dir(from.Name), name)); err == nil {
			return file.Root, nil
		}
	}
	if n := s.identifiers(from).loose[address]; n != nil {
		return n, nil
	}
	return nil, err
}

// nearby finds what a reference that leads nowhere was meant for: a place in an enclosing schema, as when
// a JSON Schema was pasted in whole, a place in the main file, or a named schema.
func (s *Spec) nearby(ref *tree.Node) *tree.Node {
	fragment, local := strings.CutPrefix(ref.Text(), "#")
	if !local {
		return s.namedSchemas().Get(fragment)
	}
	key := reference{s.resourceOf(ref), ref.Text()}
	s.targets[key] = nil
	defer delete(s.targets, key)
	if strings.HasPrefix(fragment, "/$defs/") || strings.HasPrefix(fragment, "/definitions/") {
		for scope := ref.Parent; scope != nil; scope = scope.Parent {
			if n := s.point(scope, fragment); n != nil {
				return n
			}
		}
	}
	return s.point(s.root, fragment)
}

func (s *Spec) namedSchemas() *tree.Node {
	if s.swagger {
		return s.follow(s.root.Get("definitions"))
	}
	return s.follow(s.follow(s.root.Get("components")).Get("schemas"))
}

var pointerUnescapes = strings.NewReplacer("~1", "/", "~0", "~")

// point follows a JSON pointer, through any references on its way.
func (s *Spec) point(n *tree.Node, pointer string) *tree.Node {
	if pointer == "" || pointer == "/" {
		return n
	}
	s.depth++
	if s.depth > maxRefDepth {
		n = nil
	}
	defer func() { s.depth-- }()
	for token := range strings.SplitSeq(strings.TrimPrefix(pointer, "/"), "/") {
		next := s.field(n, pointerUnescapes.Replace(unescaped(token)))
		if next == nil {
			next = n.Get(token)
		}
		n = next
	}
	return n
}

func unescaped(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil {
		return decoded
	}
	return text
}
