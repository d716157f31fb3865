package wire

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/gabriel-vasile/mimetype"

	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/openapi/schema"
	"github.com/skrun/skrun/runtime/internal/wording"
)

// An upload is given as a string of base64, or as an object with these keys.
const (
	textKey     = "text"
	base64Key   = "base64"
	fileNameKey = "filename"
)

const (
	anyBytes         = "application/octet-stream"
	maxFileNameBytes = 255
)

// asUpload lets each binary string of a shape be an upload's object too. Only a part of a form has a file name.
func asUpload(shape *schema.Shape, named bool) *schema.Shape {
	property := func(name, description string) schema.Property {
		return schema.Property{Name: name, Shape: &schema.Shape{Types: schema.String, Description: wording.Own(description)}}
	}
	return shape.EditHolders(nil, func(file *schema.Shape) {
		if !file.Binary {
			return
		}
		file.Types |= schema.String | schema.Object
		file.Closed, file.Extra, file.Required = true, nil, nil
		file.Properties = []schema.Property{property(textKey, "The content, if it is text.")}
		if named {
			file.Properties = append(file.Properties, property(base64Key, "Or else its bytes."),
				property(fileNameKey, "The file's name, with its extension."))
		}
	})
}

// withUploads applies asUpload to the fields of a multipart body.
func withUploads(form *schema.Shape) *schema.Shape {
	isFile := func(field schema.Property) bool { return field.Shape.IsBinary() }
	hasFile := func(holder *schema.Shape) bool { return slices.ContainsFunc(holder.Properties, isFile) }
	if !slices.ContainsFunc(form.Holders(), hasFile) {
		return form
	}
	return form.EditHolders(nil, func(holder *schema.Shape) {
		for i, field := range holder.Properties {
			if isFile(field) {
				holder.Properties[i].Shape = asUpload(field.Shape, true)
			}
		}
	})
}

// isUpload reports whether a value that is given for bytes has one of an upload's two forms.
func isUpload(v jsontree.Value) bool {
	return v.Kind == jsontree.String ||
		v.Kind == jsontree.Object && len(v.Without(textKey, base64Key, fileNameKey).Members) == 0
}

type upload struct {
	content     []byte
	contentType string
	name        string // empty if the model gave none
}

// readUpload reads the upload in a field, which may have any of a list of types. An error is a sentence for the model.
func readUpload(field string, v jsontree.Value, types string) (u upload, err error) {
	text, encoded := v.Get(textKey), v.Get(base64Key)
	u.name = v.Get(fileNameKey).Text
	switch {
	case v.Kind != jsontree.Object:
		u.content, err = decodeBytes(field, v)
	case text.Exists() == encoded.Exists():
		return u, fmt.Errorf("%s must have its content in either text or base64: give one of them", field)
	case !isFileName(u.name):
		return u, fmt.Errorf("the filename of %s must be a name of at most %d bytes with no folder or control character",
			field, maxFileNameBytes)
	case text.Exists():
		u.content, types = []byte(text.String()), cmp.Or(types, "text/plain; charset=utf-8")
	default:
		u.content, err = decodeBytes(field, encoded)
	}
	u.contentType = chooseType(types, u.content)
	return u, err
}

// isFileName refuses what a server could take for a path, and what would disguise the name from a person.
func isFileName(name string) bool {
	forbidden := func(r rune) bool { return r == '/' || r == '\\' || unicode.In(r, unicode.Cc, unicode.Bidi_Control) }
	lower := strings.ToLower(name) // some servers decode a name's escapes
	return len(name) <= maxFileNameBytes && name != "." && name != ".." && !strings.ContainsFunc(name, forbidden) &&
		!strings.Contains(lower, "%2f") && !strings.Contains(lower, "%5c")
}

// chooseType picks from a list of types and ranges the one that fits the bytes, or else the first.
func chooseType(list string, data []byte) string {
	if strings.ContainsAny(list, ",*") {
		for detected := mimetype.Detect(data); detected != nil; detected = detected.Parent() {
			for choice := range strings.SplitSeq(list, ",") {
				if fits, _ := path.Match(Essence(choice), Essence(detected.String())); fits {
					return Essence(detected.String())
				}
			}
		}
	}
	if first := firstType(list); first != "" && !strings.Contains(first, "*") {
		return first
	}
	return anyBytes
}

// fileName is the name that the model gave, or else the field's with an extension, which many servers go by.
func (u upload) fileName(field string) string {
	if u.name != "" {
		return u.name
	}
	declared := Essence(u.contentType)
	_, subtype, _ := strings.Cut(declared, "/")
	extension := ""
	if known := mimetype.Lookup(declared); known != nil {
		extension = known.Extension()
	} else if subtype != "" && !strings.ContainsAny(subtype, "-+.") {
		extension = "." + subtype
	}
	if extension == "" {
		extension = cmp.Or(mimetype.Detect(u.content).Extension(), ".bin")
	}
	return cmp.Or(strings.Trim(Escape(strings.TrimSuffix(field, "[]")), "."), "file") + extension
}
