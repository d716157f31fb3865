package check

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/skrun/skrun/runtime/tool"
)

// How much of a value or of a list of choices a message repeats.
const (
	maxShownChars   = 80
	maxShownChoices = 40
)

// explain words each fault for the model, in a stable order.
func explain(faults []*jsonschema.ValidationError, schema *jsonschema.Schema, root map[string]any) []string {
	var lines []string
	hint := ""
	for _, fault := range faults {
		at := func(names ...string) string {
			path := strings.Join(slices.Concat(fault.InstanceLocation, names), ".")
			return cmp.Or(tool.Shorten(path, maxShownChars), "the arguments")
		}
		switch k := fault.ErrorKind.(type) {
		case *kind.Required:
			for _, name := range k.Missing {
				lines = append(lines, at(name)+" is required: give it a value")
			}
		case *kind.AdditionalProperties:
			for _, name := range k.Properties {
				lines = append(lines, at(name)+" is unknown: remove or rename it")
			}
			if len(fault.InstanceLocation) == 0 {
				hint = "the arguments are: " + cmp.Or(strings.Join(slices.Sorted(maps.Keys(schema.Properties)), ", "), "none")
			}
		default:
			lines = append(lines, at()+" "+requirement(fault, valueAt(root, fault.InstanceLocation)))
		}
	}
	slices.Sort(lines)
	lines = slices.Compact(lines)
	if hint != "" {
		lines = append(lines, hint)
	}
	return lines
}

// requirement says what a value must be, as the rest of a sentence that starts with its name.
func requirement(fault *jsonschema.ValidationError, value any) string {
	must := func(format string, args ...any) string {
		return "must " + fmt.Sprintf(format, args...) + ", not " + show(value)
	}
	switch k := fault.ErrorKind.(type) {
	case *kind.Type:
		return must("be of type %s", strings.Join(k.Want, " or "))
	case *kind.Const:
		return must("be %s", show(k.Want))
	case *kind.Enum:
		return must("be one of %s", showChoices(k.Want))
	case *kind.Pattern:
		return must("match the pattern %s", k.Want)
	case *kind.Minimum:
		return must("be at least %s", decimal(k.Want))
	case *kind.Maximum:
		return must("be at most %s", decimal(k.Want))
	case *kind.ExclusiveMinimum:
		return must("be more than %s", decimal(k.Want))
	case *kind.ExclusiveMaximum:
		return must("be less than %s", decimal(k.Want))
	case *kind.MultipleOf:
		return must("be a multiple of %s", decimal(k.Want))
	case *kind.MinLength:
		return fmt.Sprintf("must have at least %d characters, not %d", k.Want, k.Got)
	case *kind.MaxLength:
		return fmt.Sprintf("must have at most %d characters, not %d", k.Want, k.Got)
	case *kind.MinItems:
		return fmt.Sprintf("must have at least %d items, not %d", k.Want, k.Got)
	case *kind.MaxItems:
		return fmt.Sprintf("must have at most %d items, not %d", k.Want, k.Got)
	case *kind.OneOf:
		return "fits more than one of its alternatives: give the fields of only one"
	case *kind.FalseSchema:
		return "is not allowed: remove it"
	}
	return "does not fit its schema: " + fault.ErrorKind.LocalizedString(message.NewPrinter(language.English))
}

func decimal(number *big.Rat) string {
	digits, _ := number.FloatPrec()
	return number.FloatString(digits)
}

func show(value any) string {
	if text, ok := value.(string); ok {
		return string(tool.AppendString(nil, tool.Shorten(text, maxShownChars)))
	}
	text, _ := json.Marshal(value) // it came from JSON
	return tool.Shorten(string(text), maxShownChars)
}

func showChoices(choices []any) string {
	shown := make([]string, min(len(choices), maxShownChoices))
	for i := range shown {
		shown[i] = show(choices[i])
	}
	if more := len(choices) - len(shown); more > 0 {
		shown = append(shown, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(shown, ", ")
}
