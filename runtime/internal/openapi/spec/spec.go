// Package spec loads Swagger 2.0 and OpenAPI 3.0 to 3.2 into kin-openapi's model.
//
// Open only lists the operations. Each is then loaded on request, with what it reaches and nothing else,
// so a fault touches only the operations that depend on it. Faults are repaired by general rules and
// recorded as warnings. Every reference in the model is resolved, and 2.0 is converted to 3.
package spec

import (
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/openapi/tree"
)

// ReadFunc returns a file's text as UTF-8. It is the whole access policy: the loader reads nothing by itself.
type ReadFunc func(path string) ([]byte, error)

// Spec is an opened document. It is not safe for concurrent use.
type Spec struct {
	// Doc has the title, servers, security requirements and security schemes, and no paths.
	Doc *openapi3.T
	// Entries are the operations, in the document's order.
	Entries []*Entry
	// Warnings grows as operations are loaded.
	Warnings []Warning
	// WithResponses makes the model one for checking and answering requests with kin-openapi: it has
	// responses and examples, which a tool does not need, and no Notes.
	WithResponses bool

	swagger     bool // 2.0
	refSiblings bool // 3.1 and later, where keywords beside a schema's $ref count
	reservedAll bool // 3.2 and later, where allowReserved applies outside the query too
	root        *tree.Node
	read        ReadFunc
	files       map[string]parsed
	lazy        []*tree.File // the files that were parsed
	targets     map[reference]*tree.Node
	identified  map[*tree.File]identifiers
	warned      map[Warning]bool
	schemas     map[*tree.Node]*openapi3.Schema
	parameters  map[*tree.Node]*openapi3.Parameter
	patterns    map[string]bool
	children    map[*tree.Node][]*tree.Node
	refNames    map[*openapi3.Schema]string
	depth       int
	fatal       error
}

// Warning is a fault in a document, and what was done about it.
type Warning struct {
	Place   string // the file and a JSON pointer
	Message string
}

func (w Warning) String() string { return w.Place + ": " + w.Message }

// Entry is an operation that has not been loaded.
type Entry struct {
	Method  string
	Path    string // as the document writes it
	ID      string
	Summary string
	Tags    []string

	node, item *tree.Node
	// Once the operation has been loaded, slashed holds what MarkedSlashes returns.
	loaded  bool
	slashed []string
}

// Open reads the document at name and lists its operations. An error names the file and the cause.
func Open(name string, read ReadFunc) (*Spec, error) {
	s := &Spec{
		read:       read,
		files:      map[string]parsed{},
		targets:    map[reference]*tree.Node{},
		identified: map[*tree.File]identifiers{},
		warned:     map[Warning]bool{},
		schemas:    map[*tree.Node]*openapi3.Schema{},
		parameters: map[*tree.Node]*openapi3.Parameter{},
		patterns:   map[string]bool{},
	}
	file, err := s.file(filepath.Clean(name))
	if err != nil {
		return nil, err
	}
	s.root = file.Root
	version, err := s.readVersion()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	info := s.object(s.root.Get("info"))
	s.Doc = &openapi3.T{
		OpenAPI: version,
		Info: &openapi3.Info{
			Title: s.text(info.Get("title")), Version: s.text(info.Get("version")), Description: info.Get("description").Text(),
		},
		Servers:    s.servers(s.root),
		Security:   s.security(s.root.Get("security")),
		Components: &openapi3.Components{SecuritySchemes: s.securitySchemes()},
		Paths:      openapi3.NewPaths(),
	}
	for _, key := range []string{"paths", "x-ms-paths"} {
		for _, m := range s.object(s.root.Get(key)).Members() {
			if !strings.HasPrefix(m.Key, "x-") {
				s.listPath(m.Key, m.Node)
			}
		}
	}
	return s, s.err()
}

// err reports a limit that has been passed.
func (s *Spec) err() error {
	for _, file := range s.lazy {
		if file.Err != nil {
			return fmt.Errorf("%s: %w", file.Name, file.Err)
		}
	}
	return s.fatal
}

func (s *Spec) readVersion() (string, error) {
	version := strings.TrimPrefix(strings.TrimSpace(s.root.Get("openapi").Text()), "v")
	if version == "" {
		version = s.root.Get("swagger").Text()
	}
	major, _, _ := strings.Cut(version, ".")
	switch {
	case major == "2":
		s.swagger = true
		return "3.0.4", nil
	case major == "3":
		s.refSiblings = version != "3" && !strings.HasPrefix(version, "3.0")
		s.reservedAll = s.refSiblings && !strings.HasPrefix(version, "3.1")
		return version, nil
	case version != "":
		return "", fmt.Errorf("version %q is not supported; use Swagger 2.0 or OpenAPI 3.0 to 3.2", version)
	}
	return "", errors.New(`the file is not an OpenAPI document: it has no "openapi" or "swagger" version at its top level`)
}

var methods = []string{
	http.MethodGet, http.MethodPut, http.MethodPost, http.MethodDelete, http.MethodOptions,
	http.MethodHead, http.MethodPatch, http.MethodTrace, "QUERY",
}

func (s *Spec) listPath(path string, written *tree.Node) {
	item := s.object(written)
	for _, m := range membersWithTarget(written, item) {
		if method := strings.ToUpper(m.Key); slices.Contains(methods, method) {
			s.list(method, path, m.Node, written)
		} else if m.Key == "additionalOperations" {
			for _, other := range s.object(m.Node).Members() {
				s.list(other.Key, path, other.Node, written)
			}
		}
	}
}

func (s *Spec) list(method, path string, written, item *tree.Node) {
	e := &Entry{Method: method, Path: path, node: written, item: item}
	e.ID, e.Summary = s.text(s.field(written, "operationId")), s.text(s.field(written, "summary"))
	e.Tags = s.texts(s.field(written, "tags"))
	s.Entries = append(s.Entries, e)
}

// membersWithTarget returns the members written beside a reference, then the other members of its target.
func membersWithTarget(written, target *tree.Node) []tree.Member {
	if written == target || written.Kind() != jsontree.Object {
		return target.Members()
	}
	members := slices.Clone(written.Members())
	for _, m := range target.Members() {
		if written.Get(m.Key) == nil {
			members = append(members, m)
		}
	}
	return members
}

func (s *Spec) warn(at *tree.Node, format string, args ...any) {
	if w := (Warning{at.Place(), fmt.Sprintf(format, args...)}); !s.warned[w] {
		s.warned[w] = true
		s.Warnings = append(s.Warnings, w)
	}
}
