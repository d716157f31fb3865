package dsl

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// environment is a named set of values for the policy's variables.
type environment struct {
	Source
	Name        string               `label:"name"`
	Description string               `hcl:"description"`
	Variables   map[string]cty.Value `hcl:"variables"`
}

// environmentName is safe in the name of a lock file, even where file names ignore case.
var environmentName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)

func (e *environment) check() hcl.Diagnostics {
	if environmentName.MatchString(e.Name) {
		return nil
	}
	return hcl.Diagnostics{Errorf(e.Range, "Invalid name", "%q cannot name an environment, as the name goes into "+
		"that of its lock file. Use up to 64 lower-case letters, digits, hyphens and underscores.", e.Name)}
}

// Values says which values a policy's variables had when it was loaded. It is for reports.
type Values struct {
	// Environment is the one that was selected, or empty.
	Environment string `json:"environment,omitempty"`
	// Variables holds each value as JSON, cut short, or a remark in brackets if it may be a secret.
	Variables map[string]string `json:"variables,omitempty"`
	// Given is set if some values came from outside the policy.
	Given bool `json:"-"`
}

// Name is how a report refers to the values, such as `the environment "prod"`.
func (v Values) Name() string {
	switch {
	case v.Environment != "":
		return fmt.Sprintf("the environment %q", v.Environment)
	case v.Given:
		return "the given values"
	}
	return "the defaults"
}

// String is the name and each value. It is empty for a policy that has nothing to vary.
func (v Values) String() string {
	var settings []string
	for _, name := range slices.Sorted(maps.Keys(v.Variables)) {
		settings = append(settings, name+" = "+v.Variables[name])
	}
	if settings == nil && v.Environment == "" {
		return ""
	}
	return OneLine(strings.TrimSuffix(v.Name()+": "+strings.Join(settings, ", "), ": "))
}

// Environments lists the environments that the policy declares, in order.
func (p *Policy) Environments() (names []string) {
	for _, e := range p.environments {
		names = append(names, e.Name)
	}
	slices.Sort(names)
	return names
}

// Covered lists the Options.Environment of each way in which a review must load the policy at a path. If
// the options choose any values, that is theirs alone. Otherwise it is "" for the defaults, if every
// variable has one, and each environment. The list is never empty.
func Covered(path string, options Options) []string {
	if options.Environment != "" || options.givesValues() || !mentionsEnvironments(path, options) {
		return []string{options.Environment}
	}
	policy, _ := Load(path, options) // the faults are reported when it is loaded again
	lacksDefault := func(v *variable) bool { return v.Default == nil }
	if len(policy.environments) > 0 && slices.ContainsFunc(policy.variables, lacksDefault) {
		return policy.Environments()
	}
	return append([]string{""}, policy.Environments()...)
}

// mentionsEnvironments reports whether a policy could declare an environment. It is far cheaper than loading it.
func mentionsEnvironments(path string, options Options) bool {
	policy := &Policy{Files: &Files{fsys: options.FS}}
	paths, _ := policy.findFiles(append([]string{path}, options.MorePaths...))
	return slices.ContainsFunc(paths, func(file string) bool {
		text, _ := policy.Files.ReadText(Path(file), maxPolicyBytes) // A fault is reported when the policy is loaded.
		return bytes.Contains(text, []byte("environment"))
	})
}

func (o Options) givesValues() bool { return len(o.VarFiles)+len(o.Vars)+len(o.Values) > 0 }

// environment checks every environment against the variables, and returns the values of the selected one.
func (d *decoder) environment(p *Policy, selected string) map[string]hcl.Expression {
	var known []string
	for _, v := range p.variables {
		known = append(known, v.Name)
	}
	given := map[string]hcl.Expression{}
	for _, e := range p.environments {
		for _, name := range slices.Sorted(maps.Keys(e.Variables)) {
			if !slices.Contains(known, name) {
				d.fail(e.At("variables"), "Unknown variable",
					"The policy declares no variable %q.%s", name, Suggest(name, known))
			} else if e.Name == selected {
				given[name] = hcl.StaticExpr(e.Variables[name], e.At("variables"))
			}
		}
	}
	if selected != "" && !slices.Contains(p.Environments(), selected) {
		d.fail(hcl.Range{}, "Unknown environment",
			"The policy declares no environment %q.%s", selected, Suggest(selected, p.Environments()))
	}
	return given
}

// missingValueAdvice says where a variable with no default can get its value.
func (p *Policy) missingValueAdvice(name, selected string) string {
	switch {
	case selected != "":
		return fmt.Sprintf("Give it a value in the environment %q.", selected)
	case len(p.environments) > 0:
		return fmt.Sprintf("Choose an environment with --env: %s.", strings.Join(p.Environments(), ", "))
	}
	return fmt.Sprintf("Give it a value with --var %s=… or --var-file.", name)
}

var secretName = regexp.MustCompile(`(?i)auth|cookie|key|token|secret|passw|credential`)

// Values describes the values that the policy was loaded with. One that came from outside the policy is
// not shown if its name, or its use in headers or a proxy, suggests a secret.
func (p *Policy) Values() Values {
	const maxShown = 80
	values := Values{Environment: p.environment, Variables: map[string]string{}, Given: len(p.given) > 0}
	if len(p.values) == 0 {
		return values
	}
	hidden := map[string]bool{}
	for _, use := range p.syntax.attributes() {
		for _, name := range use.variables {
			hidden[name] = hidden[name] || use.Name == "headers" || use.Name == "proxy"
		}
	}
	for name, value := range p.values {
		text, err := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
		shown := []rune(string(text))
		switch {
		case err != nil || p.given[name] && (hidden[name] || secretName.MatchString(name)):
			values.Variables[name] = "(not shown)"
		case len(shown) > maxShown:
			values.Variables[name] = string(shown[:maxShown]) + "…"
		default:
			values.Variables[name] = string(text)
		}
	}
	return values
}

// declarations reads the variable and environment blocks, which no variable or local may be used in.
func (d *decoder) declarations(p *Policy, blocks hclsyntax.Blocks) {
	var declared struct {
		Variables    []*variable    `block:"variable"`
		Environments []*environment `block:"environment"`
	}
	d.body(&hclsyntax.Body{Blocks: blocks}, &declared)
	p.variables, p.environments = declared.Variables, declared.Environments
}
