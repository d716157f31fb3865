package probe

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/sample"
	"github.com/skrun/skrun/runtime/tool"
)

// Draft makes up an allowed call that has one of a tool's ruled values. Try says whether the tool allows some
// arguments, and fits whether they make a request.
func Draft(
	t *tool.Tool, value *extension.RuledValue, try extension.Trial, fits func(json.RawMessage) bool,
) (extension.Draft, error) {
	var parameters []tool.Parameter
	if t.Operation != nil {
		parameters = t.Operation.Parameters
	}
	i := slices.IndexFunc(parameters, func(p tool.Parameter) bool {
		isNamed := strings.TrimSpace(p.In+" "+p.Name) == value.Label || strings.Join(pathTo(&p), ".") == value.Name
		return p.Argument != "" && isNamed
	})
	if i < 0 {
		return extension.Draft{}, errors.New("no call with this value could be made up, so write a test for this")
	}
	p, d := &parameters[i], newDrafter(t, try)
	allowed, err := d.draft(p)
	if err != nil {
		return extension.Draft{}, err
	}
	made := extension.Draft{Rest: string(allowed.with(pathTo(p), nil).Refused)}
	for variant := range variants {
		example := jsontree.FromAny(d.valueFor(p, variant), jsontree.Value{})
		if example.Kind == jsontree.List {
			example = jsontree.FromAny(d.itemFor(p, variant), jsontree.Value{})
		}
		if example.IsScalar() {
			made.Examples = append(made.Examples, example.Text)
		}
	}
	made.With = func(text string) (json.RawMessage, bool) {
		arguments := allowed.with(pathTo(p), d.shaped(p, text)).Refused
		return arguments, fits(arguments)
	}
	return made, nil
}

// itemFor makes up an item of a parameter that is a list.
func (d *drafter) itemFor(p *tool.Parameter, variant int) any {
	list := sample.Flatten(d.schema(), d.schemaAt(pathTo(p)))
	return sample.Smallest(d.schema(), list.Items, variant)
}
