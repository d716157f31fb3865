package main

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skrun/skrun/runtime"
)

// claimFlags stand in for the token of a user who has signed in.
type claimFlags struct {
	claims runtime.Claims
}

func (f *claimFlags) register(cmd *cobra.Command) {
	cmd.Flags().Func("claim",
		"give the caller a claim, as `name=value`; for a list, repeat the name or give JSON", f.add)
}

func (f *claimFlags) add(setting string) error {
	name, text, found := strings.Cut(setting, "=")
	if !found || name == "" {
		return errors.New("write it as NAME=VALUE")
	}
	if f.claims == nil {
		f.claims = runtime.Claims{}
	}
	switch earlier := f.claims[name].(type) {
	case string:
		f.claims[name] = []string{earlier, text}
	case []string:
		f.claims[name] = append(earlier, text)
	case json.RawMessage:
		return errors.New("that claim is already a JSON list")
	default:
		f.claims[name] = text
		if strings.HasPrefix(text, "[") && json.Valid([]byte(text)) {
			f.claims[name] = json.RawMessage(text)
		}
	}
	return nil
}

// apply returns the view of the caller who has the claims.
func (f *claimFlags) apply(catalog *runtime.Catalog) (*runtime.Catalog, error) {
	if f.claims == nil {
		return catalog, nil
	}
	return catalog.As(catalog.CallerWith(f.claims))
}
