package schema

import (
	"math"
	"slices"

	"github.com/skrun/skrun/runtime/internal/jsontree"
)

// Needed is Complete for one value: the shapes that no part of it meets are left open. It judges that value just as
// the complete schema does, and is far quicker to compile where everything refers to everything.
func Needed(root *Shape, v jsontree.Value) []byte {
	met := map[*Shape]bool{}
	meet(met, []*Shape{root}, v)
	text, _ := write(root, 0, math.MaxInt, met)
	return text
}

var inPlaceKeywords = []string{"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas"}

// meet marks the shapes that apply to a value, and those that apply to its members.
func meet(met map[*Shape]bool, shapes []*Shape, v jsontree.Value) {
	var anyMember []*Shape
	byName, seen := map[string][]*Shape{}, map[*Shape]bool{}
	members := jsontree.Unquoted(v).Members // the check may mend a string into what it holds
	for i := 0; i < len(shapes); i++ {
		s := shapes[i].identity()
		if seen[s] {
			continue
		}
		seen[s], met[s] = true, true
		for _, c := range s.clauses {
			if slices.Contains(inPlaceKeywords, c.keyword) {
				shapes = append(shapes, c.shapes...)
			} else {
				anyMember = append(anyMember, c.shapes...)
			}
		}
		if members == nil {
			continue
		}
		anyMember = append(anyMember, s.Items, s.Extra)
		for _, p := range s.Properties {
			byName[p.Name] = append(byName[p.Name], p.Shape)
		}
	}
	anyMember = slices.DeleteFunc(anyMember, func(s *Shape) bool { return s == nil })
	for _, m := range members {
		meet(met, slices.Concat(anyMember, byName[m.Key]), m.Value)
	}
}
