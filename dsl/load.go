package dsl

import (
	"bytes"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Options says where a policy's files are and what its variables hold. The process's environment
// variables are never consulted.
type Options struct {
	// MorePaths name further files and folders, which make one policy with the first.
	MorePaths []string
	// Environment names the environment block whose values replace the defaults. It may be empty.
	Environment string
	// VarFiles override those. Each holds "name = value" lines or one JSON object, and overrides those before it.
	VarFiles []string
	// Vars override those. Each is text, read as HCL if the variable's type, or else its default, is a collection.
	Vars map[string]string
	// Values override all the rest.
	Values map[string]cty.Value
	// IgnoreUndeclared drops the values of variables that the policy does not declare, so that an
	// older version of a policy can be read with a newer one's values.
	IgnoreUndeclared bool
	// FS holds the policy and the files that it names, but for secrets. Nil means the disk.
	FS fs.FS
}

// Load reads the policy in a file, or in every *.hcl file of a folder but its *.test.hcl files.
// It reports all faults at once. The policy is never nil: its Files can print them.
func Load(path string, options Options) (*Policy, hcl.Diagnostics) {
	policy := &Policy{Dir: filepath.Dir(path), Files: &Files{fsys: options.FS}, Faulty: true}
	paths, diags := policy.findFiles(append([]string{path}, options.MorePaths...))
	if diags.HasErrors() {
		return policy, diags
	}
	var bodies []*hclsyntax.Body
	for _, file := range paths {
		body, faults := policy.Files.parse(file)
		bodies = append(bodies, body)
		diags = append(diags, faults...)
	}
	if diags.HasErrors() {
		return policy, diags
	}
	return policy, policy.decode(path, bodies, options)
}

// findFiles lists, once each, the files that some paths name, and sets the policy's folders.
func (p *Policy) findFiles(paths []string) (files []string, diags hcl.Diagnostics) {
	listed := map[string]bool{}
	for _, path := range paths {
		found, isFolder, err := p.Files.list(path, IsPolicyFile)
		if err != nil {
			diags = append(diags, Errorf(hcl.Range{}, "Cannot read the policy",
				"%s: %v. Name a policy with -c, or write a first one with \"skrun init\".", path, err))
		}
		folder := filepath.Dir(path)
		if isFolder {
			folder = filepath.Clean(path)
		}
		if !slices.Contains(p.Dirs, folder) {
			p.Dirs = append(p.Dirs, folder)
		}
		for _, file := range found {
			if resolved := p.Files.resolve(file); !listed[resolved] {
				listed[resolved] = true
				files = append(files, file)
			}
		}
	}
	p.Dir = p.Dirs[0]
	return files, diags
}

// Parse is Load for a policy that is already in memory. Paths in it are relative to name's folder.
func Parse(name string, source []byte, options Options) (*Policy, hcl.Diagnostics) {
	policy := &Policy{Dir: filepath.Dir(name), Files: &Files{fsys: options.FS}, Faulty: true}
	text, err := ReadText(bytes.NewReader(source), maxPolicyBytes)
	if err != nil {
		return policy, unreadable(name, err)
	}
	body, diags := policy.Files.parseText(name, text)
	if diags.HasErrors() {
		return policy, diags
	}
	return policy, policy.decode(name, []*hclsyntax.Body{body}, options)
}

func (p *Policy) decode(path string, bodies []*hclsyntax.Body, options Options) hcl.Diagnostics {
	rest := &hclsyntax.Body{Attributes: hclsyntax.Attributes{}}
	var declarations, locals hclsyntax.Blocks
	p.syntax = &syntax{files: p.Files}
	for _, body := range bodies {
		maps.Copy(rest.Attributes, body.Attributes)
		for _, block := range body.Blocks {
			switch block.Type {
			case "variable":
				declarations = append(declarations, block)
				p.syntax.blocks = append(p.syntax.blocks, block)
			case "environment":
				declarations = append(declarations, block)
			case "locals":
				locals = append(locals, block)
			default:
				rest.Blocks = append(rest.Blocks, block)
				p.syntax.blocks = append(p.syntax.blocks, block)
			}
		}
	}
	d := &decoder{files: p.Files, scope: &hcl.EvalContext{Functions: functions(), Variables: map[string]cty.Value{}}}
	d.declarations(p, declarations)
	d.variables(p, options)
	p.syntax.variables = slices.Sorted(maps.Keys(p.values))
	p.syntax.locals = d.locals(locals)
	d.body(rest, p)
	if len(rest.Blocks) == 0 && !d.diags.HasErrors() {
		d.fail(hcl.Range{}, "Empty policy", "%s declares no tools. Add a web_reader or an openapi block.", path)
	}
	p.Faulty = d.diags.HasErrors()
	return inSourceOrder(d.diags)
}
