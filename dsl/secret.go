package dsl

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// Secret refers to a secret without holding it. At most one of Env and File is set.
type Secret struct {
	Env  string
	File Path
	// Rooted is set if File was written as an absolute path, and so does not move with the policy.
	Rooted bool
}

// secretForms ends the advice to someone who wrote a secret out.
const secretForms = `secret_env("NAME") or secret_file("path")`

// IsZero reports whether the reference is unset.
func (s Secret) IsZero() bool { return s == Secret{} }

// Name is the variable's name or the file's path.
func (s Secret) Name() string { return s.Env + string(s.File) }

// String is the reference as a policy writes it.
func (s Secret) String() string {
	if s.File != "" {
		return fmt.Sprintf("secret_file(%q)", s.File)
	}
	return fmt.Sprintf("secret_env(%q)", s.Env)
}

// Read returns the secret from the environment or the disk, without the line ends that editors and
// shells leave around it. An empty secret is an error.
func (s Secret) Read() (string, error) {
	value := os.Getenv(s.Env)
	if s.File != "" {
		text, err := new(Files).text(string(s.File), maxPolicyBytes)
		if err != nil {
			return "", fmt.Errorf("%s cannot be read: %w", s, err)
		}
		value = string(text)
	}
	if value = strings.Trim(value, "\r\n"); strings.TrimSpace(value) == "" {
		return "", fmt.Errorf("%s is empty or not set", s)
	}
	return value, nil
}

// Value is text that a policy writes out, or refers to as a secret or, in a header, as a caller's value.
type Value struct {
	Text   string
	Secret Secret
	Caller CallerRef
}

// String is the reference, if the value is one, or else the text.
func (v Value) String() string {
	switch {
	case !v.Secret.IsZero():
		return v.Secret.String()
	case v.Caller != "":
		return v.Caller.String()
	}
	return v.Text
}

// A capsule cannot be converted to a string, so no expression can move a secret into a URL or a description.
var secretType = cty.Capsule("secret reference", reflect.TypeFor[Secret]())

func secretFunction(refer func(name string) Secret) function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Name: "name", Type: cty.String}},
		Type:   function.StaticReturnType(secretType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			if args[0].AsString() == "" {
				return cty.NilVal, errors.New("the name is empty")
			}
			return cty.CapsuleVal(secretType, new(refer(args[0].AsString()))), nil
		},
	})
}
