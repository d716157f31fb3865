package dsl

import (
	"bytes"
	"io/fs"
	"maps"
	"path/filepath"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Options says where a policy's files are and what its variables hold. The environment is never consulted.
type Options struct {
	// VarFiles name files of "name = value" lines, or of one JSON object. A later file overrides an earlier one.
	VarFiles []string
	// Vars override those. Each is text, read as HCL if the variable's type, or else its default, is a collection.
	Vars map[string]string
	// Values override both.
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
	paths, folder, err := policy.Files.list(path, IsPolicyFile)
	if err != nil {
		return policy, hcl.Diagnostics{Errorf(hcl.Range{}, "Cannot read the policy",
			"%s: %v. Name a policy with -c, or write a first one with \"skrun init\".", path, err)}
	}
	if folder {
		policy.Dir = filepath.Clean(path)
	}
	var bodies []*hclsyntax.Body
	var diags hcl.Diagnostics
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
	var variables, locals hclsyntax.Blocks
	for _, body := range bodies {
		maps.Copy(rest.Attributes, body.Attributes)
		for _, block := range body.Blocks {
			switch block.Type {
			case "variable":
				variables = append(variables, block)
			case "locals":
				locals = append(locals, block)
			default:
				rest.Blocks = append(rest.Blocks, block)
			}
		}
	}
	d := &decoder{files: p.Files, scope: &hcl.EvalContext{Functions: functions(), Variables: map[string]cty.Value{}}}
	d.variables(variables, options)
	d.locals(locals)
	d.body(rest, p)
	if len(rest.Blocks) == 0 && !d.diags.HasErrors() {
		d.fail(hcl.Range{}, "Empty policy", "%s declares no tools. Add a web_reader or an openapi block.", path)
	}
	p.Faulty = d.diags.HasErrors()
	return inSourceOrder(d.diags)
}
