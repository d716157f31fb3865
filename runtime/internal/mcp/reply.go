package mcp

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/internal/shape"
	"github.com/skrun/skrun/runtime/tool"
)

// maxQuotedChars bounds the server's words in an error's detail.
const maxQuotedChars = 1000

// needsInput gives none of the server's question, which nobody has reviewed.
const needsInput = "the server asks for more input (input_required), " +
	"and skrun grants it no sampling, roots or elicitation"

// replyOf turns the answer to a call into what the pipeline filters, cuts and redacts.
func replyOf(a answer, t *extension.Tool, secrets shape.Redactor) shape.Reply {
	reply := shape.Reply{Result: a.Result}
	// A detail is not searched for hidden fields, so with those it holds none of the server's words.
	fail := func(summary, words string) {
		if t.Hider == nil && words != "" {
			summary += ": " + quoted(words, secrets)
		}
		reply.Error = &tool.Error{Code: tool.ToolError, Detail: summary}
	}
	switch found := a.result(); {
	case a.message == nil:
		if utf8.Valid(a.other) {
			reply.Body, reply.Form = a.other, formOf(a.other)
		}
	case found == nil:
		fail("the server answered with the error "+quoted(string(a.message.Error.Code), secrets), a.message.Error.Message)
	case found.ResultType == "input_required":
		fail(needsInput, "")
	case found.ResultType != "" && found.ResultType != "complete":
		fail("the server's result is not complete, and skrun does not wait for it", "")
	default:
		text := fill(&reply, found, t, secrets)
		if found.IsError {
			fail("the tool reports an error", text)
		}
	}
	return reply
}

// quoted redacts before it cuts, which could leave a part of a secret.
func quoted(words string, secrets shape.Redactor) string {
	return tool.Shorten(secrets.Redact(words), maxQuotedChars)
}

func formOf(text []byte) shape.Form {
	if jsontext.Value(text).IsValid(lenient) {
		return shape.JSON
	}
	return shape.Text
}

// fill gives a reply its body and its images, and returns the texts joined.
func fill(reply *shape.Reply, found *result, t *extension.Tool, secrets shape.Redactor) string {
	var texts, leftOut []string
	for _, item := range found.Content {
		if item.Type == "text" {
			texts = append(texts, textOf(item.Text))
			continue
		}
		// What hide_fields or a filter would take out may show in an image too.
		image, isImage := imageOf(item, secrets)
		if isImage && t.Hider == nil && t.Filter == nil && !found.IsError {
			reply.Images = append(reply.Images, image)
		} else {
			leftOut = append(leftOut, cmp.Or(contentNames[item.Type], "unknown item"))
		}
	}
	text := strings.Join(texts, "\n")
	switch {
	case !isAbsent(found.StructuredContent):
		reply.Body = []byte(found.StructuredContent)
	case text == "" && len(reply.Images) == 1:
		reply.Body, reply.Form, reply.Images = reply.Images[0].Data, shape.Bytes, nil
	default:
		reply.Body = []byte(text)
		reply.Form = formOf(reply.Body)
	}
	reply.Note = noteOf(leftOut)
	return text
}

var contentNames = map[string]string{
	"image": "image", "audio": "audio clip", "resource": "resource", "resource_link": "resource link",
}

// imageOf goes by an image's bytes, and not by what the server calls it.
func imageOf(item content, secrets shape.Redactor) (_ tool.Image, isImage bool) {
	if item.Type != "image" {
		return tool.Image{}, false
	}
	data, err := base64.StdEncoding.DecodeString(textOf(item.Data))
	image := tool.Image{ContentType: shape.ImageType(data), Data: secrets.RedactBytes(data)}
	return image, err == nil && image.ContentType != ""
}

func noteOf(leftOut []string) string {
	if leftOut == nil {
		return ""
	}
	counts := map[string]int{}
	for _, name := range leftOut {
		counts[name]++
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, dsl.Counted(counts[name], name))
	}
	return "Left out of the server's reply: " + strings.Join(parts, ", ") + "."
}
