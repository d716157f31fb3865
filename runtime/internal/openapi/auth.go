package openapi

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/internal/openapi/bind"
)

// completeAuth checks each auth block's scheme, and takes the place of an api_key from the spec.
func (c *compiler) completeAuth() {
	schemes := c.spec.Doc.Components.SecuritySchemes
	for _, declared := range c.Auth {
		auth := *declared
		c.auth = append(c.auth, &auth)
		if auth.Scheme != "" && schemes[auth.Scheme] == nil {
			c.fail(auth.At("scheme"), "Unknown security scheme", "The spec has no security scheme %q.%s",
				auth.Scheme, dsl.Suggest(auth.Scheme, slices.Sorted(maps.Keys(schemes))))
		}
		if auth.Kind != "api_key" {
			continue
		}
		var places []bind.Name
		for name, scheme := range schemes {
			place := bind.Name{In: scheme.Value.In, Name: scheme.Value.Name}
			if isKey(scheme.Value) && cmp.Or(auth.Scheme, name) == name && !slices.Contains(places, place) {
				places = append(places, place)
			}
		}
		if len(places) > 1 {
			places = slices.DeleteFunc(places, func(p bind.Name) bool {
				return cmp.Or(auth.In, p.In) != p.In || !strings.EqualFold(cmp.Or(auth.Name, p.Name), p.Name)
			})
		}
		if len(places) == 1 {
			auth.In, auth.Name = cmp.Or(auth.In, places[0].In), cmp.Or(auth.Name, places[0].Name)
		}
	}
}

func isKey(scheme *openapi3.SecurityScheme) bool {
	return scheme.Type == "apiKey" && slices.Contains([]string{"header", "query", "cookie"}, scheme.In)
}

// authFor returns the positions of the auth blocks that an operation sends: each that has no scheme, and those that
// meet the first of the operation's alternatives that can be met in full.
func (c *compiler) authFor(alternatives openapi3.SecurityRequirements) (positions []int) {
	var met openapi3.SecurityRequirement
	for _, together := range alternatives {
		names := slices.Collect(maps.Keys(together))
		if slices.ContainsFunc(names, c.bindsScheme) && !slices.ContainsFunc(names, c.lacksScheme) {
			met = together
			break
		}
	}
	for i, auth := range c.auth {
		if _, needed := met[auth.Scheme]; needed || auth.Scheme == "" {
			positions = append(positions, i)
		}
	}
	return positions
}

func (c *compiler) bindsScheme(name string) bool {
	return slices.ContainsFunc(c.auth, func(auth *dsl.Auth) bool { return auth.Scheme == name })
}

// lacksScheme reports whether nothing in the block meets a scheme: no auth block for it, nor anything that is
// always sent and goes where the scheme's credential does.
func (c *compiler) lacksScheme(name string) bool {
	declared := c.spec.Doc.Components.SecuritySchemes[name]
	if c.bindsScheme(name) || declared == nil {
		return !c.bindsScheme(name)
	}
	if declared.Value.Type == "mutualTLS" {
		return c.ClientCert == ""
	}
	place := bind.Name{In: openapi3.ParameterInHeader, Name: "Authorization"}
	if isKey(declared.Value) {
		place = bind.Name{In: declared.Value.In, Name: declared.Value.Name}
	}
	return !slices.ContainsFunc(c.supplied(c.authFor(nil)), func(n bind.Name) bool {
		return n.In == place.In && strings.EqualFold(n.Name, place.Name)
	})
}

// supplied lists what the block's headers and some of its auth blocks put in a request.
func (c *compiler) supplied(auth []int) (names []bind.Name) {
	for name := range c.Headers {
		names = append(names, bind.Name{In: openapi3.ParameterInHeader, Name: name})
	}
	for _, i := range auth {
		names = append(names, bind.Name{
			In: cmp.Or(c.auth[i].In, openapi3.ParameterInHeader), Name: cmp.Or(c.auth[i].Name, "Authorization"),
		})
	}
	return names
}

// reportAuth warns of an auth block that is never sent.
func (c *compiler) reportAuth(operations []*operation) {
	for i, auth := range c.auth {
		sent := slices.ContainsFunc(operations, func(op *operation) bool { return slices.Contains(op.tool.Auth, i) })
		if !sent && len(operations) > 0 && c.spec.Doc.Components.SecuritySchemes[auth.Scheme] != nil {
			c.warn(auth.At("scheme"), "Credential never sent",
				"No selected operation asks for %q, or each needs another scheme beside it or lists an earlier one that is met. "+
					"Remove scheme to send it with every operation.", auth.Scheme)
		}
	}
}
