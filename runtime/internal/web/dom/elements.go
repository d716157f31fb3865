package dom

import "strings"

// A trait is how the HTML standard's tree construction treats an element.
type trait uint16

const (
	void       trait = 1 << iota // has no content and no end tag
	block                        // laid out on lines of its own
	closesP                      // ends an open paragraph
	special                      // the end tag of an inline element cannot close it
	scope                        // no end tag from outside can close it
	formatting                   // its end tag counts even across a block
	tablePart                    // means nothing outside a table
	unseen                       // its content is not shown as text
	leavesSVG                    // ends an svg element that was left open
)

var traits = func() map[string]trait {
	all := map[string]trait{}
	for _, group := range []struct {
		traits trait
		names  string
	}{
		{void, "area base basefont bgsound br col embed frame hr img input keygen link meta param source track wbr"},
		{block | closesP | special | leavesSVG, `address article aside blockquote center dd details dialog dir div dl dt
			fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr li listing main menu nav ol p
			plaintext pre search section summary table ul xmp`},
		{block | special | tablePart, "caption colgroup tbody td tfoot th thead tr"},
		{block, "html body legend"},
		{special, "button noembed noframes select"},
		{special | scope, "html body applet caption marquee noscript object table td template th foreignobject"},
		{formatting, "a b big code em font i nobr s small strike strong tt u"},
		{unseen, `annotation annotation-xml applet audio canvas datalist defs desc metadata noembed noframes object rp
			symbol template title video`},
		{leavesSVG, "b br code em i img small span strong"},
	} {
		for name := range strings.FieldsSeq(group.names) {
			all[name] |= group.traits
		}
	}
	return all
}()

// isRaw reports whether an element's content is not markup.
func isRaw(name string) bool {
	switch name {
	case "iframe", "script", "style", "textarea", "title":
		return true
	}
	return false
}
