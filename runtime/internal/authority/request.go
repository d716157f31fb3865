package authority

import (
	"cmp"
	"slices"
	"strings"

	"github.com/skrun/skrun/runtime/internal/schemadiff"
)

// The keys of a tool whose requests have a fixed form.
var (
	// Request is the method, a space and the URL's template on the default server.
	Request = NewSetting[string](ToolSection, "request", requestComparer{})
	// PinnedRequest is Request with the path's fixed values written in, if there are any. It is only for people.
	PinnedRequest = NewSetting[string](ToolSection, "pinned_request",
		CompareFunc(func(c *Comparison) { c.LeaveTo(Request.Key, Parameters.Key) }))
	// BodyRequired is set if a body is sent even when no argument puts anything in it.
	BodyRequired = NewSetting[bool](ToolSection, "body_required", CompareFunc(compareBodyRequired))
	// Encodings holds, by media type and field, how those fields of a form are written that have no parameter.
	Encodings = NewTable[string](ToolSection, "encoding", CompareFunc(compareEncodings))
	Servers   = NewSet(ToolSection, "server",
		Grants(RiskReach, "can now send to the server %s", "no longer sends to the server %s"))
	// ShadowedOperations are those that no path value may turn the request into.
	ShadowedOperations = NewSet(ToolSection, "cannot_request", Guards(RiskPin,
		"a path value can no longer turn its request into %s", "a path value can now turn its request into %s"))
	// StrictPath is set if no path value may hold ".." between slashes.
	StrictPath = NewSetting[bool](ToolSection, "refuses_dot_dot_in_path", CompareFunc(compareStrictPath))
	// ReservedKeys are those that the model may not add to an object with free keys.
	ReservedKeys    = NewSetting[[]string](ToolSection, "free_keys_except", reservedKeyComparer{})
	MediaType       = NewSetting[string](ToolSection, "media_type", Judged(RiskArgument, narrowerIfRemoved))
	OtherMediaTypes = NewSet(ToolSection, "other_media_type", Grants(RiskArgument,
		"can now also send its body as %s", "no longer offers %s as another type for its body"))
	Accept = NewSetting[string](ToolSection, "accept", Judged(RiskText, Always(Wording)))
)

// ShownRequest is a tool's request as reports give it.
func ShownRequest(t Section) string { return cmp.Or(PinnedRequest.Of(t), Request.Of(t)) }

// compareBodyRequired calls a newly required body narrower only if it cannot be empty, as the old version
// sent no empty one.
func compareBodyRequired(c *Comparison) {
	required := schemadiff.Required(enforcedSchema(c.New).Root)
	neverEmpty := slices.ContainsFunc(Parameters.Facts(c.New), func(fact Fact) bool {
		p := parameterOf(&fact)
		isSent := p.Value != nil || p.Default != nil || slices.Contains(required, p.Argument)
		return isSent && (p.label == "body" || strings.HasPrefix(p.label, "body "))
	})
	_, is := c.Texts()
	switch {
	case !MediaType.In(c.Old) || !MediaType.In(c.New):
		c.LeaveTo(MediaType.Key)
	case neverEmpty:
		c.AllowsTheSame() // but for which arguments are required, which is reported with them
	case is != "":
		c.Report(Wider, RiskArgument, c.At(), "its body is now required, so it can now send an empty one")
	default:
		c.Report(Wider, RiskArgument, c.At(), "its body is no longer required, so it can now send none")
	}
}

func compareEncodings(c *Comparison) {
	for was, is := range c.Changed() {
		old, next := cmp.Or(was, &Fact{}), cmp.Or(is, &Fact{})
		name := "the encoding of " + cmp.Or(next.Label, old.Label)
		c.Report(Wider, RiskArgument, c.At(), "%s", Transition(name, old.text(), next.text()))
	}
}

// Overlays lists a block's overlay files, in order. What they change is compared in its tools.
var Overlays = NewSetting[string](BlockSection, "overlay", Judged(RiskText, Always(Wording)))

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
	c.Report(Wider, RiskWrite, c.At(), "its request moves from %s to %s", ShownRequest(c.Old), ShownRequest(c.New))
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
		`its path values may now hold ".." between slashes, as the tool has no rule left`)(c)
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
		c.Report(Wider, RiskPin, c.At(), "the model can now add a key named %s to the request", name)
	}
	for _, name := range without(next, old) {
		c.Report(Narrower, RiskPin, c.At(), "the model can no longer add a key named %s to the request", name)
	}
}
