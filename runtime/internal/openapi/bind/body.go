package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/skrun/skrun/runtime/internal/openapi/schema"
	"github.com/skrun/skrun/runtime/internal/openapi/spec"
	"github.com/skrun/skrun/runtime/internal/openapi/wire"
)

// The arguments for a body that stays whole.
const (
	payloadName     = "payload"
	contentTypeName = "content_type"
)

// maxLeaves is the most arguments that a body is split into before its top-level properties stay whole.
const maxLeaves = 64

type body struct {
	media       []wire.Media // the preferred one first
	description string
	required    bool
	// emptyByDefault is set for a required body with no properties, which is {} unless the model gives one.
	emptyByDefault bool
	rules          []*rule
	keyLists       []keyList
	withheld       [][]string // the paths of declared properties that would undo the policy
	root           *node
	contentType    *argument       // nil if there is no choice
	payloads       []*schema.Shape // for a body that stays whole, what the model gives for each media type
	checker        checker
}

// node is an object that is split into its properties, or a leaf.
type node struct {
	key      string
	path     []string
	shape    *schema.Shape
	required bool // by the object that holds it
	split    bool
	children []*node
	argument *argument // a leaf's, unless the model has no say
	clear    *argument // a split object's, if the model may set it to null
}

// step is one key of a path into a body.
type step struct {
	key    string
	holder *schema.Shape // what the spec says of the value that has the key
	// passesNull is set if the holder may be null, as the path's rule asks nothing of an absent value.
	passesNull bool
}

func keysOf(path []step) []string {
	keys := make([]string, len(path))
	for i, s := range path {
		keys[i] = s.key
	}
	return keys
}

func hasPrefix(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}

func newBody(declared *openapi3.RequestBody, shapes *schema.Builder) *body {
	b := &body{description: declared.Description, required: declared.Required}
	for _, name := range spec.MediaTypes(declared) {
		media := wire.NewMedia(name, declared.Content[name], shapes)
		if !slices.ContainsFunc(b.media, func(m wire.Media) bool { return m.Type == media.Type }) {
			b.media = append(b.media, media)
		}
	}
	if b.media == nil {
		return nil
	}
	// Of the JSON types, the plain one is the surest to be understood, and a patch the least.
	rank := func(m wire.Media) int {
		return -slices.Index([]string{"application/merge-patch+json", "application/json"}, wire.Essence(m.Type))
	}
	slices.SortStableFunc(b.media, func(x, y wire.Media) int {
		return cmp.Or(cmp.Compare(x.Format, y.Format), cmp.Compare(rank(x), rank(y)))
	})
	return b
}

// locate resolves a dotted path, in which a key may itself hold dots. The shape is nil if the body has no such path.
func (b *body) locate(dotted string, undeclared bool) ([]step, *schema.Shape) {
	root := b.media[0].Shape
	if path, shape := locate(root, dotted, false); shape != nil {
		return path, shape
	}
	if dotted == "" || dotted == payloadName {
		return nil, root
	}
	if undeclared && b.media[0].Format <= wire.Lines {
		return locate(root, dotted, true)
	}
	return nil, nil
}

func locate(holder *schema.Shape, dotted string, undeclared bool) ([]step, *schema.Shape) {
	for end := len(dotted); end > 0; end = strings.LastIndexByte(dotted[:end], '.') {
		declared := holder.Members(dotted[:end])
		if declared == nil {
			continue
		}
		path, shape := descend(step{key: dotted[:end], holder: holder}, schema.AnyOf(declared...), dotted[end:], undeclared)
		if shape != nil {
			return path, shape
		}
	}
	key, _, _ := strings.Cut(dotted, ".")
	if !undeclared || key == "" || holder.Members(key) != nil {
		return nil, nil
	}
	for _, h := range holder.Holders() {
		if h.FreeForm() {
			first := step{key: key, holder: holder}
			return descend(first, cmp.Or(h.Extra, new(schema.Shape)), dotted[len(key):], true)
		}
	}
	return nil, nil
}

func descend(first step, shape *schema.Shape, rest string, undeclared bool) ([]step, *schema.Shape) {
	if rest == "" {
		return []step{first}, shape
	}
	path, shape := locate(shape, rest[1:], undeclared)
	return append([]step{first}, path...), shape
}

// split builds the tree of a value. It stops at a depth, at what must stay whole, and when it has made too many nodes.
func (b *body) split(n *node, depth int, budget *int) {
	ruled := slices.ContainsFunc(b.rules, func(r *rule) bool { return slices.Equal(keysOf(r.path), n.path) })
	n.split = depth > 0 && !ruled && n.shape.Splits()
	if !n.split {
		*budget--
		return
	}
	add := func(key string, shape *schema.Shape) {
		child := &node{key: key, path: append(slices.Clip(n.path), key), shape: shape, required: n.shape.Requires(key)}
		n.children = append(n.children, child)
		if depth == 1 || *budget >= 0 {
			b.split(child, depth-1, budget)
		}
	}
	for _, p := range n.shape.Properties {
		add(p.Name, p.Shape)
	}
	for _, key := range n.shape.Required {
		if n.shape.Property(key) == nil {
			add(key, new(schema.Shape))
		}
	}
	if n.children == nil {
		*budget--
	}
}

// tree splits the body if it is dynamic, or if it is declared with no room for anything.
func (b *body) tree(dynamic bool) *node {
	const deepest = 64
	root := &node{shape: b.media[0].Shape, required: b.required}
	empty := root.shape.Splits() && root.shape.Closed && len(root.shape.Properties) == 0
	if b.media[0].Format > wire.Multipart || !dynamic && (!empty || b.required) {
		return root
	}
	budget := maxLeaves
	b.split(root, deepest, &budget)
	if budget < 0 {
		root.children = nil
		b.split(root, 1, &budget)
	}
	return root
}

func (n *node) walk(visit func(*node)) {
	visit(n)
	for _, child := range n.children {
		child.walk(visit)
	}
}

// declaredLeaves lists the paths that a dynamic payload would be split into.
func (b *body) declaredLeaves() (paths [][]string) {
	b.tree(true).walk(func(n *node) {
		if !n.split && n.path != nil {
			paths = append(paths, n.path)
		}
	})
	return paths
}

func (s step) inList() bool { return s.holder.Kinds()&schema.Array != 0 }
