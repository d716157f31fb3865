package authority

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/schemadiff"
	"github.com/skrun/skrun/runtime/internal/wording"
	"github.com/skrun/skrun/runtime/tool"
)

// A lock of version 1 differs from today's in these ways. It holds skrun's own wording, a spec's HTML, and a reader's
// schema. It has a credential's scopes only in its label. It calls OPTIONS, TRACE and QUERY reads. And it
// lacks some keys and two ways to give a body, and has other names for three keys.
// This file is all that knows so.
//
// Only a change of form is smoothed over. What an agent could not send before, such as a null, is left to show.

// unrecordedInVersion1 lists the keys that version 1 lacks, though a policy of its time can have them. It
// says nothing of them, so they are taken to be unchanged.
var unrecordedInVersion1 = []string{"spec_url", "pinned_request", "body_required", "encoding"}

// guardsSinceVersion1 lists the sets of guards to which skrun itself has added since. A member that version 1
// lacks is no edit of the policy's.
var guardsSinceVersion1 = []string{"cannot_request", "cannot_request_with_slashes", "token_url"}

// renamedSinceVersion1 gives today's name for each key that version 1 calls something else.
var renamedSinceVersion1 = map[string]string{
	"never_spells": "cannot_request",
	"never_climbs": "refuses_dot_dot_in_path",
	"any_key_but":  "free_keys_except",
}

// IsVersion1 reports whether the authority was read from a lock of that version.
func (a Authority) IsVersion1() bool { return len(a) > 0 && a[0].version1 }

// upgraded returns an authority as today's format would have it, for a comparison with another.
func (a Authority) upgraded(other Authority) Authority {
	switch {
	case !a.IsVersion1() && other.IsVersion1():
		return a.withPlainUploads()
	case !a.IsVersion1():
		return a
	}
	upgraded := slices.Clone(a)
	for i, s := range upgraded {
		theirs := other.Find(s.Kind, s.Name)
		isReader := s.Kind == ToolSection && Kind.Of(a.Find(BlockSection, Block.Of(s))) == string(tool.WebReader)
		var facts []Fact
		for _, fact := range s.Facts {
			// What a spec wrote can look like skrun's wording. If the other side has the very text, it was the spec's.
			isFromSpec := !other.IsVersion1() && fact.Key == Description.name && sameFact(fact, theirs.first(fact.Key))
			if !isFromSpec {
				fact = upgradeFact(fact, s, isReader)
			}
			if fact.Key != "" {
				facts = append(facts, fact)
			}
		}
		upgraded[i].Facts = facts
		if !other.IsVersion1() {
			upgraded[i].adopt(theirs)
		}
	}
	return upgraded
}

// withPlainUploads describes bytes as version 1 does: as a string, without the object that may now stand for one.
func (a Authority) withPlainUploads() Authority {
	plain, w := slices.Clone(a), NewWriter("")
	schemaKeys := []string{InputSchema.name, CheckedSchema.name, Payloads.name, Groups.name}
	for i, s := range plain {
		plain[i].Facts = slices.Clone(s.Facts)
		for j, fact := range s.Facts {
			if slices.Contains(schemaKeys, fact.Key) && bytes.Contains(fact.Value, []byte(`"text":`)) {
				plain[i].Facts[j].Value = encode(w, Schema(fact.Value).withObjects(plainUnion).withObjects(plainUpload))
			}
		}
	}
	return plain
}

// plainUnion merges the alternatives that differ only by an upload's object, as a form's and a JSON body's may.
func plainUnion(schema jsontree.Value) jsontree.Value {
	alternatives := schema.Get("anyOf")
	plain := alternatives.Map(func(alternative jsontree.Value) jsontree.Value {
		return jsontree.Read(Schema(alternative.JSON()).withObjects(plainUpload))
	})
	merged := jsontree.Distinct(plain.Items())
	switch {
	case len(merged) == len(jsontree.Distinct(alternatives.Items())):
		return schema
	case len(merged) == 1 && len(schema.Members) == 1:
		return merged[0]
	}
	return schema.With("anyOf", jsontree.NewList(merged...))
}

func plainUpload(schema jsontree.Value) jsontree.Value {
	types, properties := schema.Get("type").Texts(), schema.Get("properties")
	isUpload := slices.Contains(types, "string") && schema.Get("additionalProperties").IsFalse() &&
		properties.Get("text").Exists() && properties.Without("text", "base64", "filename").IsEmpty()
	if !isUpload {
		return schema
	}
	rest := jsontree.Texts(slices.DeleteFunc(types, func(name string) bool { return name == "object" }))
	if len(rest.Members) == 1 {
		rest = rest.Members[0].Value
	}
	return schema.Without("properties", "additionalProperties").With("type", rest)
}

// adopt takes from today's version of a section what version 1 could not have said.
func (s *Section) adopt(today Section) {
	for _, key := range slices.Concat(unrecordedInVersion1, guardsSinceVersion1) {
		isLost := func(fact Fact) bool {
			return !slices.ContainsFunc(today.all(key), func(other Fact) bool { return sameFact(fact, other) })
		}
		if !slices.ContainsFunc(s.all(key), isLost) {
			s.Facts = slices.DeleteFunc(s.Facts, func(fact Fact) bool { return fact.Key == key })
			s.Facts = append(s.Facts, today.all(key)...)
		}
	}
	if s.Kind == ToolSection && Request.In(today) {
		s.adoptEmptyBody(today)
	}
}

// adoptEmptyBody lets a required body be left out where it then is {}, which the model could always give.
func (s *Section) adoptEmptyBody(today Section) {
	payload := maps.Collect(Parameters.All(*s))["body"].Argument
	isStillRequired := slices.Contains(schemadiff.Required(enforcedSchema(today).Root), payload)
	if !BodyRequired.In(today) || isStillRequired || !enforcedSchema(*s).Accepts([]string{payload}, []byte("{}")) {
		return
	}
	s.editSchemas(func(schema jsontree.Value) jsontree.Value {
		required := slices.DeleteFunc(schemadiff.Required(schema), func(name string) bool { return name == payload })
		return schema.With("required", jsontree.Texts(required))
	})
}

func (s *Section) editSchemas(edit func(jsontree.Value) jsontree.Value) {
	for i, fact := range s.Facts {
		if fact.Key == InputSchema.name || fact.Key == CheckedSchema.name {
			s.Facts[i].Value = encode(NewWriter(""), Schema(edit(jsontree.Read(fact.Value)).JSON()))
		}
	}
}

// The wording of version 1.
var (
	readerWording = regexp.MustCompile(`^Read a web page\.\n\nAllowed hosts: .*$|\n\nAllowed hosts: .*$`)
	importWording = regexp.MustCompile(`(?:(?:^|\n\n)[A-Z]+ /[^\n]*)?(?:\n\nDeprecated\.)?$`)
	textHint      = regexp.MustCompile(`^The body, as \S+ text\. ?(?:Root element: (\S+ ?))?(?:Fields: )?`)
	schemaWording = regexp.MustCompile(`(?:^The request's body\.|^The media type in which the body is sent\.)?` +
		`(?: ?\(Part of [^\n]*?\.\))?(?: ?\(Give the bytes in base64\.\))?$`)
	scopesInLabel = regexp.MustCompile(` with the scopes ([^"]*)$`)
)

// upgradeFact returns the zero Fact for one that is no longer recorded.
func upgradeFact(fact Fact, s Section, isReader bool) Fact {
	method, _ := splitRequest(s)
	w := NewWriter("")
	switch {
	case renamedSinceVersion1[fact.Key] != "":
		fact.Key = renamedSinceVersion1[fact.Key]
	case fact.Key == Description.name && (isReader || method != ""):
		own := importWording
		if isReader {
			own = readerWording
		}
		text := own.ReplaceAllString(fact.text(), "")
		if !isReader {
			text = wording.WithoutHTML(text)
		}
		if text == "" {
			return Fact{}
		}
		fact.Value = encode(w, text)
	case fact.Key == InputSchema.name && isReader:
		return Fact{}
	case fact.Key == InputSchema.name:
		fact.Value = encode(w, Schema(fact.Value).WithDescriptions(func(text string) string {
			return wording.WithoutHTML(schemaWording.ReplaceAllString(textHint.ReplaceAllString(text, "$1"), ""))
		}))
	case fact.Key == Credentials.name:
		sent := Sent{Origins: decode[[]string](fact.Value)}
		if found := scopesInLabel.FindStringSubmatch(fact.Label); found != nil {
			sent.Scopes = strings.Fields(found[1])
		}
		fact.Value = encode(w, sent)
	case fact.Key == ReadOnly.name && method != "":
		fact.Value = encode(w, tool.IsRead(method))
	}
	return fact
}
