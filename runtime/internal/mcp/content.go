package mcp

import (
	"cmp"
	"encoding/base64"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/skrun/skrun/runtime/internal/shape"
	"github.com/skrun/skrun/runtime/tool"
)

// content is what a result's items come to. They are gathered as they are read, so that a great many small ones
// take no more memory than their text.
type content struct {
	// text holds the texts, joined by line feeds, and textCount is how many they are.
	text      []byte
	textCount int
	images    []tool.Image
	// leftOut counts the other items, by what a note calls them.
	leftOut map[string]int
}

// contentItem's members may hold anything, as an item that skrun cannot use must not cost the call its answer.
type contentItem struct {
	Type jsontext.Value `json:"type"`
	Text jsontext.Value `json:"text"`
	Data jsontext.Value `json:"data"`
}

var contentNames = map[string]string{
	"image": "image", "audio": "audio clip", "resource": "resource", "resource_link": "resource link",
}

// UnmarshalJSONFrom takes a value that is no list for a list of one item.
func (c *content) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() == 'n' {
		return decoder.SkipValue()
	}
	if decoder.PeekKind() != '[' {
		return c.readItem(decoder)
	}
	_, err := decoder.ReadToken()
	for err == nil && decoder.PeekKind() != ']' {
		err = c.readItem(decoder)
	}
	if err != nil {
		return err
	}
	_, err = decoder.ReadToken()
	return err
}

func (c *content) readItem(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '{' {
		c.leaveOut("", 1)
		return decoder.SkipValue()
	}
	var item contentItem
	if err := json.UnmarshalDecode(decoder, &item); err != nil {
		return err
	}
	switch itemType := string(appendText(nil, item.Type)); itemType {
	case "text":
		c.addText(item.Text)
	case "image":
		c.addImage(item.Data)
	default:
		c.leaveOut(itemType, 1)
	}
	return nil
}

func (c *content) addText(text jsontext.Value) {
	if c.textCount > 0 {
		c.text = append(c.text, '\n')
	}
	c.text = appendText(c.text, text)
	c.textCount++
}

// addImage goes by an image's bytes, and not by what the server calls it.
func (c *content) addImage(encoded jsontext.Value) {
	data, err := base64.StdEncoding.AppendDecode(nil, appendText(nil, encoded))
	contentType := shape.ImageType(data)
	if err != nil || contentType == "" {
		c.leaveOut("image", 1)
		return
	}
	c.images = append(c.images, tool.Image{ContentType: contentType, Data: data})
}

func (c *content) leaveOut(itemType string, count int) {
	if c.leftOut == nil {
		c.leftOut = map[string]int{}
	}
	c.leftOut[cmp.Or(contentNames[itemType], "unknown item")] += count
}

// appendText adds nothing for a value that is no string.
func appendText(text []byte, value jsontext.Value) []byte {
	if value.Kind() == '"' {
		text, _ = jsontext.AppendUnquote(text, value) // it mends invalid UTF-8, and reports that too
	}
	return text
}
