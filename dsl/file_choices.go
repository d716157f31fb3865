package dsl

import (
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// VariableFile is a spec or an overlay whose path depends on variables.
type VariableFile struct {
	VariableAttribute
	prefixes []string
	files    *Files
}

// VariableFiles lists the policy's spec and overlay attributes that depend on variables.
func (p *Policy) VariableFiles() (all []VariableFile) {
	for _, a := range p.syntax.attributes() {
		if len(a.variables) > 0 && (a.Name == "spec" || a.Name == "overlay") {
			all = append(all, VariableFile{a.dependingOn(nil), p.syntax.pathPrefixes(a.Expr, 0), p.Files})
		}
	}
	return all
}

// Candidates lists the files whose paths start as the attribute's may. It leaves out absolute paths, which
// name the same file in every version of the policy.
func (f VariableFile) Candidates() (paths []string) {
	for _, prefix := range sortedUnique(f.prefixes) {
		if !filepath.IsAbs(prefix) {
			folder, name := filepath.Split(prefix)
			paths = append(paths, f.files.walk(filepath.Join(filepath.Dir(f.At.Filename), folder), name)...)
		}
	}
	return sortedUnique(paths)
}

// pathPrefixes lists the written texts with which a path, or each path of a collection, may start. An empty one
// means that the path may be anything.
func (s *syntax) pathPrefixes(expr hcl.Expression, depth int) (texts []string) {
	if depth == maxListDepth {
		return []string{""}
	}
	var parts []hclsyntax.Expression
	switch e := s.unwrap(expr).(type) {
	case *hclsyntax.LiteralValueExpr:
		if e.Val.Type() == cty.String {
			return []string{e.Val.AsString()}
		}
	case *hclsyntax.TemplateExpr:
		parts = e.Parts[:min(1, len(e.Parts))]
	case *hclsyntax.ConditionalExpr:
		parts = []hclsyntax.Expression{e.TrueResult, e.FalseResult}
	case *hclsyntax.TupleConsExpr:
		parts = e.Exprs
	case *hclsyntax.IndexExpr:
		parts = []hclsyntax.Expression{e.Collection}
	case *hclsyntax.ObjectConsExpr:
		for _, item := range e.Items {
			parts = append(parts, item.ValueExpr)
		}
	case *hclsyntax.FunctionCallExpr:
		texts, parts = []string{""}, e.Args
	default:
		return []string{""}
	}
	for _, part := range parts {
		texts = append(texts, s.pathPrefixes(part, depth+1)...)
	}
	return texts
}

// walk lists the files of a folder whose names have a prefix, and all that lie under its folders that do. It
// passes over hidden ones.
func (f *Files) walk(folder, prefix string) (paths []string) {
	file, err := f.open(folder)
	if err != nil {
		return nil
	}
	defer file.Close()
	listing, isFolder := file.(fs.ReadDirFile)
	if !isFolder {
		return nil
	}
	entries, _ := listing.ReadDir(-1) // a policy cannot use what cannot be read
	for _, entry := range entries {
		switch name := entry.Name(); {
		case name[0] == '.' || !strings.HasPrefix(name, prefix):
		case entry.IsDir():
			paths = append(paths, f.walk(filepath.Join(folder, name), "")...)
		default:
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	return paths
}
