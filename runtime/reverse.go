package runtime

import (
	"cmp"
	"encoding/json"
	"net/url"
	"reflect"

	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/tool"
)

// CallFor looks for a call in which a tool requests a URL, by running the steps of a real call up to the point
// where it would be sent. It returns that call's arguments, or else why the nearest call is refused or goes
// elsewhere. Of a function, which builds its own requests, it returns only what the gate says. It sends nothing.
func (c *Catalog) CallFor(name, rawURL string) (json.RawMessage, *tool.Error) {
	if c.offered.byName[name] == nil {
		return nil, c.unknownTool(name)
	}
	t := c.tools[name]
	target, refusal := c.gates[t.Block].Check(rawURL)
	if refusal != nil || t.block.traits.Unprobed != "" {
		return nil, refusal
	}
	if t.URLArgument != "" {
		arguments, _ := json.Marshal(map[string]string{t.URLArgument: rawURL}) // strings cannot fail
		return arguments, c.Preview(name, arguments).Result.Error
	}
	guesses := []map[string]jsontree.Value{nil}
	if builder, ok := t.block.kind.(extension.URLBuilder); ok {
		guesses = builder.Guesses(t.Tool, target)
	}
	var refused, elsewhere *tool.Error
	for _, guess := range guesses {
		arguments, reached, refusal := c.complete(t, guess)
		switch {
		case refusal != nil:
			refused = cmp.Or(refused, refusal)
		case sameTarget(reached, target):
			return arguments, nil
		case elsewhere == nil:
			elsewhere = tool.Errorf(tool.InvalidArguments, "the nearest that it can request is %s", reached)
		}
	}
	return nil, cmp.Or(elsewhere, refused, tool.Errorf(tool.InvalidArguments, "no arguments give it this path"))
}

// complete makes up the arguments that a guess says nothing of, and returns the URL of the call.
func (c *Catalog) complete(t *compiledTool, guess map[string]jsontree.Value) (json.RawMessage, allow.URL, *tool.Error) {
	var allowed *call
	var first *tool.Error
	_, err := t.block.kind.Sample(c.withOwnChoices(t.Tool), func(_ *tool.Tool, sample json.RawMessage) *tool.Error {
		arguments := jsontree.Read(sample)
		for name, value := range guess {
			arguments = arguments.Without(name)
			if value.Exists() {
				arguments = arguments.With(name, value)
			}
		}
		call := c.newCall(t.Name, arguments.JSON())
		call.Purpose = extension.ToPreview
		_, refusal := call.prepare()
		if refusal == nil {
			refusal = call.previewRules(new(Preview))
		}
		if refusal == nil {
			allowed = call
		}
		first = cmp.Or(first, refusal)
		return refusal
	})
	if allowed == nil {
		return nil, allow.URL{}, cmp.Or(first, tool.Errorf(tool.InvalidArguments, "no call could be made up: %v", err))
	}
	return allowed.ArgumentsText, allowed.URL, nil
}

// sameTarget sees through needless escapes, and the order of a query's names.
func sameTarget(a, b allow.URL) bool {
	x, xErr := url.ParseQuery(a.Query)
	y, yErr := url.ParseQuery(b.Query)
	sameQuery := a.Query == b.Query || xErr == nil && yErr == nil && reflect.DeepEqual(x, y)
	return a.SameOrigin(b) && allow.Readable(a.Path) == allow.Readable(b.Path) && sameQuery
}
