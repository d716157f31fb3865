package review

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime"
)

// Side is one version of a policy, in a comparison with another.
type Side struct {
	// Path names a policy or a lock file. It is empty for an old version that does not exist.
	Path    string
	Options dsl.Options
	// MissingVarFiles are those of Options.VarFiles that this version did not have.
	MissingVarFiles []string

	isOld bool
}

// PolicyError holds the faults of a version that cannot be compiled.
type PolicyError struct {
	Policy      *dsl.Policy
	Diagnostics hcl.Diagnostics
	InOld       bool
}

func (e *PolicyError) Error() string { return e.Policy.Err(e.Diagnostics).Error() }

// A version is a side under one set of values.
type version struct {
	authority runtime.Authority
	// policy is nil for a lock.
	policy *dsl.Policy
}

func (s Side) isLock() bool   { return strings.EqualFold(filepath.Ext(s.Path), ".lock") }
func (s Side) isPolicy() bool { return s.Path != "" && !s.isLock() }

// load compiles or reads the side under an environment, and any further values.
func (s Side) load(environment string, values map[string]cty.Value) (version, error) {
	if s.Path == "" {
		return version{}, nil
	}
	if s.isLock() {
		locked, err := ReadLock(new(dsl.Files), s.lockOf(environment))
		return version{authority: locked}, err
	}
	options := s.Options
	options.Environment, options.IgnoreUndeclared = environment, s.isOld || values != nil
	if values != nil {
		options.Values = values
	}
	catalog, policy, diags := runtime.Load(s.Path, options, runtime.Options{WithoutNative: true})
	if catalog == nil {
		isWarning := func(diag *hcl.Diagnostic) bool { return diag.Severity == hcl.DiagWarning }
		return version{}, &PolicyError{policy, slices.DeleteFunc(diags, isWarning), s.isOld}
	}
	return version{catalog.Authority(), policy}, nil
}

// refuses reports whether the policy rules some values out, whatever its open variables hold and whatever
// files are there. Otherwise values that fail to compile here may well be in use somewhere else.
func (s Side) refuses(environment string, values combination, open []string) bool {
	options := s.Options
	options.Environment, options.IgnoreUndeclared, options.Values = environment, true, maps.Clone(values)
	for _, name := range open {
		options.Values[name] = cty.DynamicVal
	}
	_, diags := dsl.Load(s.Path, options)
	return diags.HasErrors()
}

// lockOf is the lock that was named or, for another environment than the selected one, that one's lock beside it.
func (s Side) lockOf(environment string) string {
	if environment == s.Options.Environment {
		return s.Path
	}
	return strings.TrimSuffix(s.Path, filepath.Ext(s.Path)) + "." + environment + ".lock"
}

// declared lists the environments of a side that is a policy.
func (s Side) declared() []string {
	if !s.isPolicy() {
		return nil
	}
	policy, _ := dsl.Load(s.Path, s.Options) // the faults are reported when it is compiled
	return policy.Environments()
}

// environmentInName is the NAME of a side that is a lock such as tools.NAME.lock, if the other side declares it.
func (s Side) environmentInName(other Side) string {
	name := strings.TrimPrefix(filepath.Ext(strings.TrimSuffix(s.Path, filepath.Ext(s.Path))), ".")
	if s.isLock() && slices.Contains(other.declared(), name) {
		return name
	}
	return ""
}

// covered lists the environments under which the side is compared, with "" for none.
func (s Side) covered(other Side) []string {
	selected := s.Options.Environment
	switch {
	case s.isPolicy() && s.isOld && selected != "" && !slices.Contains(s.declared(), selected):
		return nil
	case s.isPolicy():
		return dsl.Covered(s.Path, s.Options)
	case !other.isPolicy():
		return []string{selected}
	}
	names := dsl.Covered(other.Path, other.Options)
	if s.Path == "" {
		return names
	}
	isLeftOut := func(name string) bool {
		_, err := os.Stat(s.lockOf(name))
		return name == selected || err != nil
	}
	return append([]string{selected}, slices.DeleteFunc(names, isLeftOut)...)
}
