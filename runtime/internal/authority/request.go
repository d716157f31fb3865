package authority

import (
	"slices"
	"strings"
)

// The keys of a tool whose requests have a fixed form.
var (
	// Request is the method, a space and the URL's template on the default server.
	Request = NewSetting[string](ToolSection, "request", requestComparer{})
	Servers = NewSet(ToolSection, "server",
		Grants(RiskReach, "can now send to the server %s", "no longer sends to the server %s"))
	// ShadowedOperations are those that the path's values may not spell.
	ShadowedOperations = NewSet(ToolSection, "never_spells",
		Guards(RiskPin, "its path values may no longer spell %s", "its path values may now spell %s"))
	// StrictPath is set if no path value may hold ".." between slashes.
	StrictPath = NewSetting[bool](ToolSection, "never_climbs", CompareFunc(compareStrictPath))
	// ReservedKeys are those that the model may not add to an object with free keys.
	ReservedKeys    = NewSetting[[]string](ToolSection, "any_key_but", reservedKeyComparer{})
	MediaType       = NewSetting[string](ToolSection, "media_type", Judged(RiskArgument, narrowerIfRemoved))
	OtherMediaTypes = NewSet(ToolSection, "other_media_type", Grants(RiskArgument,
		"can now also send its body as %s", "no longer offers %s as another type for its body"))
	Accept = NewSetting[string](ToolSection, "accept", Judged(RiskText, Always(Wording)))
)

func splitRequest(t Section) (method, url string) {
	method, url, _ = strings.Cut(Request.Of(t), " ")
	return method, url
}

// SplitURL parts the URL of a tool's request into its server and the template that follows it.
func SplitURL(t Section) (server, template string) {
	_, url := splitRequest(t)
	for _, label := range Servers.Labels(t) {
		if strings.HasPrefix(url, label) {
			server = label
		}
	}
	return server, url[len(server):]
}

// requestComparer leaves a mere move to a new server to that key, which says it once for all tools.
type requestComparer struct{}

func (requestComparer) Compare(c *Comparison) {
	was, is := c.Texts()
	oldServer, _ := SplitURL(c.Old)
	newServer, _ := SplitURL(c.New)
	isNewServer := newServer != "" && !slices.Contains(Servers.Labels(c.Old), newServer)
	if isNewServer && strings.Replace(was, oldServer, newServer, 1) == is {
		c.LeaveTo(Servers.Key)
		return
	}
	c.Report(Wider, RiskWrite, c.At(), "its request moves from %s to %s", was, is)
}

// compareStrictPath says nothing where only one version lets the model give a path value at all.
func compareStrictPath(c *Comparison) {
	givesPath := func(t Section) bool {
		return slices.ContainsFunc(Parameters.Facts(t), func(fact Fact) bool {
			return strings.HasPrefix(fact.Label, "path ") && parameterOf(&fact).isArgument()
		})
	}
	if !givesPath(c.Old) || !givesPath(c.New) {
		c.LeaveTo(Parameters.Key)
		return
	}
	Toggle(RiskPin, "true", `its path values may no longer hold ".." between slashes`,
		`its path values may now hold ".." between slashes, as no rule binds it any more`)(c)
}

// reservedKeyComparer says nothing where the argument with free keys is itself new or gone.
type reservedKeyComparer struct{}

func (reservedKeyComparer) Compare(c *Comparison) {
	if !ReservedKeys.In(c.Old) || !ReservedKeys.In(c.New) {
		c.LeaveTo(Parameters.Key, InputSchema.Key, CheckedSchema.Key)
		return
	}
	old, next := ReservedKeys.Of(c.Old), ReservedKeys.Of(c.New)
	for _, name := range without(old, next) {
		c.Report(Wider, RiskPin, c.At(), "an object with free keys may now send the key %s", name)
	}
	for _, name := range without(next, old) {
		c.Report(Narrower, RiskPin, c.At(), "an object with free keys may no longer send the key %s", name)
	}
}
