package tree

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"github.com/skrun/skrun/runtime/internal/jsontree"
)

func (f *File) parseYAML(data []byte) error {
	if len(data) > maxYAMLBytes {
		return fmt.Errorf("the file is larger than the limit of %d MiB for YAML; convert it to JSON", maxYAMLBytes>>20)
	}
	// The parser builds everything at once, so its values are estimated first, from what separates them.
	if bytes.Count(data, []byte("\n"))+bytes.Count(data, []byte(",")) > maxValues {
		return errTooMany
	}
	var document yaml.Node
	err := yaml.Unmarshal(data, &document)
	if err != nil && yaml.Unmarshal(respell(data), &document) != nil {
		cause := strings.TrimPrefix(err.Error(), "yaml: ")
		switch {
		case strings.Contains(cause, "max depth"):
			return errTooDeep
		case strings.Contains(cause, "end of stream"):
			cause += ", as if its download was cut off"
		case bytes.HasPrefix(bytes.TrimSpace(data), []byte("```")):
			cause = "it starts with a Markdown fence; remove the ``` lines"
		case strings.Contains(cause, "cannot start any token") && bytes.Contains(data, []byte("\n\t")):
			cause += "; indent with spaces, not tabs"
		case bytes.Contains(data, []byte(":\u00a0")) || bytes.Contains(data, []byte("\n\u00a0")):
			cause += "; replace its no-break spaces with plain ones"
		}
		return errors.New("the file is not valid YAML: " + cause)
	}
	if len(document.Content) == 0 {
		return errors.New("the file is empty but for comments")
	}
	m := limitChecker{sizes: map[*yaml.Node]int{}}
	if _, err := m.size(document.Content[0], 0); err != nil {
		return err
	}
	f.anchored = map[*yaml.Node]*Node{}
	f.Root = f.wrap(document.Content[0], nil, "")
	return nil
}

// respell rewrites the few things that real specs hold and the parser refuses: the YAML 1.2 directive, control
// characters, and JSON's surrogate pairs.
func respell(data []byte) []byte {
	data = bytes.Map(func(r rune) rune {
		if unicode.IsControl(r) && !strings.ContainsRune("\t\n\r", r) || strings.ContainsRune("\u2028\u2029\ufffe\uffff", r) {
			return ' '
		}
		return r
	}, data)
	data = regexp.MustCompile(`(?m)^%YAML 1\.2`).ReplaceAll(data, []byte("%YAML 1.1"))
	pairs := regexp.MustCompile(`(?i)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}`)
	return pairs.ReplaceAllFunc(data, func(escape []byte) []byte {
		if string(escape) == `\\` {
			return escape
		}
		return []byte(jsontree.Read([]byte(`"` + string(escape) + `"`)).Text)
	})
}

// limitChecker checks a document against the limits on nesting and aliases, in time linear in its text.
type limitChecker struct {
	sizes map[*yaml.Node]int // of anchored nodes, written out
	added int
}

func (m *limitChecker) size(n *yaml.Node, depth int) (int, error) {
	if depth > maxDepth {
		return 0, errTooDeep
	}
	if n.Kind == yaml.AliasNode {
		m.added += m.sizes[n.Alias]
		if m.added > maxAliasValues {
			return 0, fmt.Errorf("the file's YAML aliases expand to more than the limit of %d values (line %d)", maxAliasValues,
				n.Line)
		}
		return m.sizes[n.Alias], nil
	}
	total := 1
	for _, child := range n.Content {
		size, err := m.size(child, depth+1)
		if err != nil {
			return 0, err
		}
		total += size
	}
	if n.Anchor != "" {
		m.sizes[n] = total
	}
	return total, nil
}

// wrap returns the node for y. An anchor and its aliases share one.
func (f *File) wrap(y *yaml.Node, parent *Node, key string) *Node {
	if y.Kind == yaml.AliasNode {
		y = y.Alias
	}
	if y.Anchor != "" && f.anchored[y] != nil {
		return f.anchored[y]
	}
	n := f.newNode(parent, key)
	switch y.Kind {
	case yaml.MappingNode:
		n.kind, n.rawYAML = jsontree.Object, y
	case yaml.SequenceNode:
		n.kind, n.rawYAML = jsontree.List, y
	default:
		n.kind = scalarKind(y)
		if n.kind != jsontree.Null {
			n.text = y.Value
		}
	}
	if y.Anchor != "" {
		f.anchored[y] = n
	}
	return n
}

func (n *Node) expandYAML() {
	content := n.rawYAML.Content
	n.rawYAML = nil
	if n.kind == jsontree.List {
		n.members = make([]Member, 0, len(content))
		for i, item := range content {
			key := strconv.Itoa(i)
			n.add(key, n.File.wrap(item, n, key))
		}
		return
	}
	n.members = make([]Member, 0, len(content)/2)
	for i := 0; i+1 < len(content); i += 2 {
		key := content[i]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		if child := n.File.wrap(content[i+1], n, key.Value); key.Tag == "!!merge" {
			n.merge(child)
		} else {
			n.add(key.Value, child)
		}
	}
}

// merge applies a "<<" key, which YAML 1.2 dropped and specs still use.
func (n *Node) merge(from *Node) {
	sources := []Member{{Node: from}}
	if from.kind == jsontree.List {
		sources = from.Members()
	}
	for _, source := range sources {
		for _, m := range source.Members() {
			if n.Get(m.Key) == nil {
				n.add(m.Key, m.Node)
			}
		}
	}
}

var (
	yamlDecimal = regexp.MustCompile(`^([-+]?)0*([0-9]*)(?:\.([0-9]*))?([eE][-+]?[0-9]+)?$`)
	yamlNumber  = regexp.MustCompile(
		`^([-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?|0o[0-7]{1,64}|0x[0-9a-fA-F]{1,64})$`)
)

// scalarKind follows the core schema of YAML 1.2, where a date, "on" and "1_000" are strings.
func scalarKind(y *yaml.Node) jsontree.Kind {
	if tagged := y.Style&yaml.TaggedStyle != 0; tagged && y.Tag == "!!str" || !tagged && y.Style != 0 {
		return jsontree.String
	}
	switch y.Value {
	case "", "~", "null", "Null", "NULL":
		return jsontree.Null
	case "true", "True", "TRUE", "false", "False", "FALSE":
		return jsontree.Bool
	}
	if y.Value[0] <= '9' && yamlNumber.MatchString(y.Value) {
		return jsontree.Number
	}
	return jsontree.String
}

// jsonNumber respells a YAML number as JSON.
func jsonNumber(s string) string {
	if jsontree.IsNumber(s) {
		return s
	}
	parts := yamlDecimal.FindStringSubmatch(s)
	if parts == nil {
		n, _ := new(big.Int).SetString(s, 0)
		return n.String()
	}
	sign, whole, fraction, exponent := strings.TrimPrefix(parts[1], "+"), parts[2], parts[3], parts[4]
	if whole == "" {
		whole = "0"
	}
	if fraction != "" {
		fraction = "." + fraction
	}
	return sign + whole + fraction + exponent
}
