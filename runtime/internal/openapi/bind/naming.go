package bind

import (
	"slices"
	"strings"

	"github.com/skrun/skrun/runtime/internal/openapi/names"
)

// nameArguments gives each argument a name of its own. Renames come first; then the first to want a name has it,
// and a later one is prefixed with its location.
func (s *binder) nameArguments() {
	taken := make(map[string]bool, len(s.arguments))
	leaves := map[string]int{}
	for _, a := range s.arguments {
		switch {
		case a.renamed != nil:
			a.name = a.renamed.Name
			if taken[a.name] {
				s.errorf(a.renamed.At("name"), "Duplicate name", "two parameters are renamed to %q. Give each its own name.",
					a.name)
			} else if names.Clean(a.name, ".") != a.name || len(a.name) > s.MaxName {
				s.errorf(a.renamed.At("name"), "Invalid name",
					"%q cannot name an argument. Use at most %d letters, digits, _, - and dots.", a.name, s.MaxName)
			}
			taken[a.name] = true
		case a.path != nil:
			leaves[s.clean(a.leaf())]++
		}
	}
	var later []*argument
	for _, a := range s.arguments {
		if a.renamed != nil {
			continue
		}
		wanted := s.wantedName(a, leaves)
		a.name = names.Fit(wanted, a.In+" "+a.Name.Name, s.MaxName)
		if s.KeepShape {
			a.name = a.leaf()
		}
		if taken[a.name] {
			a.name = wanted
			later = append(later, a)
		} else {
			taken[a.name] = true
		}
	}
	for _, a := range later {
		wanted, identity := a.In+"_"+a.name, a.In+" "+a.Name.Name
		for a.name = names.Fit(wanted, identity, s.MaxName); taken[a.name]; identity += " " {
			a.name = names.Hashed(wanted, identity, s.MaxName)
		}
		taken[a.name] = true
	}
}

func (a *argument) leaf() string { return a.path[len(a.path)-1] }

func (s *binder) wantedName(a *argument, leaves map[string]int) string {
	switch {
	case a.path == nil && a.In == inBody && a.Name.Name == "":
		return payloadName
	case a.path == nil:
		return s.clean(a.Name.Name)
	case s.Namespacing || leaves[s.clean(a.leaf())] > 1:
		return s.clean(strings.Join(a.path, s.Separator))
	}
	return s.clean(a.leaf())
}

// clean keeps dots only if the separator has one, since a client that needs another separator takes no dots.
func (s *binder) clean(name string) string {
	if strings.Contains(s.Separator, ".") {
		return names.Clean(name, ".")
	}
	return names.Clean(name, "")
}

// addAliases lets a namespaced leaf go by its plain name, where that can mean nothing else.
func (s *binder) addAliases() {
	if !s.Namespacing || s.body == nil {
		return
	}
	uses := map[string]int{}
	for _, param := range s.parameters {
		if param.argument == nil {
			uses[s.clean(param.Name.Name)]++
		}
	}
	s.body.root.walk(func(n *node) {
		if !n.split && (n.argument == nil || n.argument.renamed == nil) {
			uses[s.clean(n.key)]++
		}
	})
	s.aliases = map[string]string{}
	for _, a := range s.arguments {
		if len(a.path) < 2 || a.renamed != nil {
			continue
		}
		plain := s.clean(a.leaf())
		if uses[plain] == 1 && !slices.ContainsFunc(s.arguments, func(other *argument) bool { return other.name == plain }) {
			s.aliases[plain] = a.name
		}
	}
}
