package review

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/internal/schemadiff"
	"github.com/skrun/skrun/runtime/tool"
)

// This file holds the warnings about rules that do less than they seem to.

// parameterRules gives each of its warnings the line of the first parameter block that it is about.
func (w *warner) parameterRules(block *runtime.Block) {
	warn := func(summary, fault, fix string, applies func(*tool.Tool, tool.Parameter) bool) {
		var subjects []string
		at := block.Range
		for _, t := range block.Tools {
			if t.Operation == nil {
				continue
			}
			for _, p := range t.Operation.Parameters {
				if !applies(t, p) {
					continue
				}
				if subjects == nil {
					at = w.lineOf(t, p)
				}
				subjects = append(subjects, fmt.Sprintf("%s(%s)", t.Name, strings.TrimSpace(p.In+" "+p.Name)))
			}
		}
		w.warn(at, summary, subjects, "value", fault, fix)
	}
	warn("Bound on an optional value", "that the model can free of its bounds by leaving it out",
		"The server then picks the value. Set required = true or a default, or accept it with required = false.",
		escapesByOmission)
	warn("Unanchored pattern", "whose pattern need match only a part",
		`Anything may come before or after that part. Write "^…$", with any alternatives in brackets.`,
		func(_ *tool.Tool, p tool.Parameter) bool { return p.Rule.Pattern != "" && !isAnchored(p.Rule.Pattern) })
	warn("Pin beside open values", "fixed inside an object whose other parts are open",
		"Another part, such as an operator or a second filter, may undo it. List the operation's arguments.",
		w.hasOpenSiblings)
}

// settingsOf returns a tool's operation block, which may be empty, and its import.
func (w *warner) settingsOf(t *tool.Tool) (*dsl.Operation, *dsl.OpenAPI) {
	var block *dsl.OpenAPI
	if t.Kind == tool.MCP {
		block = blockNamed(w.policy.Servers, t.Block).AsImport()
	} else {
		block = blockNamed(w.policy.Imports, t.Block)
	}
	for _, op := range block.Operations {
		if op.ID == t.Operation.Settings && (op.Name == "" || t.Name == t.Block+"-"+op.Name) {
			return op, block
		}
	}
	return new(dsl.Operation), block
}

// blockNamed returns a block that is known to be among some.
func blockNamed[B dsl.ToolBlock](blocks []B, name string) B {
	return blocks[slices.IndexFunc(blocks, func(b B) bool { return b.Shared().Name == name })]
}

func (w *warner) lineOf(t *tool.Tool, p tool.Parameter) hcl.Range {
	op, block := w.settingsOf(t)
	for _, rule := range slices.Concat(op.Parameters, block.Parameters) {
		if rule.In == p.In && strings.EqualFold(rule.WireName, p.Name) {
			return rule.Range
		}
	}
	return block.Range
}

func escapesByOmission(t *tool.Tool, p tool.Parameter) bool {
	r := p.Rule
	isBound := r.Enum != nil || r.EnumCaller != "" || r.Pattern != "" || r.Minimum != "" || r.Maximum != ""
	if !isBound || p.Argument == "" || p.Required || r.Default != nil || r.Optional {
		return false
	}
	document := schemadiff.NewDocument(t.InputSchema)
	holder := document.Root
	for _, name := range append([]string{p.Argument}, p.Within...) {
		holder = document.Resolve(holder)
		if items := holder.Get("items"); items.Exists() {
			holder = document.Resolve(items)
		}
		if !slices.Contains(schemadiff.Required(holder), name) {
			return true
		}
		holder = schemadiff.Properties(holder)[name]
	}
	return false
}

// lookAround starts a group that Go's parser lacks. For where a match starts and ends, any group will do.
var lookAround = regexp.MustCompile(`\(\?<?[=!]`)

// isAnchored reports whether each way through a pattern starts with ^ and ends with $.
func isAnchored(pattern string) bool {
	parsed, err := syntax.Parse(lookAround.ReplaceAllString(pattern, "(?:"), syntax.Perl)
	if err != nil {
		return strings.HasPrefix(pattern, "^") && strings.HasSuffix(pattern, "$")
	}
	return holdsAnchor(parsed, syntax.OpBeginText) && holdsAnchor(parsed, syntax.OpEndText)
}

func holdsAnchor(re *syntax.Regexp, anchor syntax.Op) bool {
	holds := func(sub *syntax.Regexp) bool { return holdsAnchor(sub, anchor) }
	switch re.Op {
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return slices.ContainsFunc(re.Sub, holds)
	case syntax.OpAlternate:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !holds(sub) })
	}
	return re.Op == anchor
}

// hasOpenSiblings reports whether a value is pinned inside an object of the body, where the model gives more.
func (w *warner) hasOpenSiblings(t *tool.Tool, pin tool.Parameter) bool {
	end := strings.LastIndexByte(pin.Name, '.')
	if pin.In != "body" || pin.Rule.Value == nil && pin.Rule.ValueCaller == "" || end < 0 {
		return false
	}
	if op, _ := w.settingsOf(t); op.Arguments != nil {
		return false
	}
	object := pin.Name[:end+1]
	return slices.ContainsFunc(t.Operation.Parameters, func(p tool.Parameter) bool {
		isWholeBody := p.Name == ""
		isAround := isWholeBody || strings.HasPrefix(object, p.Name+".")
		return p.In == "body" && p.Argument != "" && p.Rule.Enum == nil && (isAround || strings.HasPrefix(p.Name, object))
	})
}

// readerOnServers finds the imports whose rules a reader can go around, by asking their servers itself.
func (w *warner) readerOnServers(reader *runtime.Block, catalog *runtime.Catalog) {
	if reader.Kind != tool.WebReader {
		return
	}
	var servers []string
	at := reader.Range
	for _, t := range catalog.Tools() {
		if t.Operation == nil {
			continue
		}
		for _, server := range t.Operation.Servers {
			subject := fmt.Sprintf("%s (%s)", server, t.Block)
			i := slices.IndexFunc(reader.AllowedHosts, func(host dsl.Host) bool { return leadsInto(host.Entry, server, t) })
			if i >= 0 && !slices.Contains(servers, subject) {
				servers, at = append(servers, subject), reader.AllowedHosts[i].Range
			}
		}
	}
	w.warn(at, "Reader reaches an API", servers, "server", "of an import that this reader can reach too",
		"It can read what the import excludes, pins or filters. Narrow its allowed_hosts.")
}

// leadsInto reports whether an entry allows a server, or a path on it that starts as an operation's does.
func leadsInto(entry allow.Entry, server string, t *tool.Tool) bool {
	base, err := allow.Parse(server + "/")
	if err != nil || entry.Allows(base) {
		return err == nil
	}
	below, isBelow := strings.CutPrefix(entry.Path, base.Path)
	theirs, _, _ := strings.Cut(below, "/")
	own, _, _ := strings.Cut(strings.TrimPrefix(t.Operation.Path, "/"), "/")
	base.Path = entry.Path + "/"
	return isBelow && entry.Allows(base) && (own == theirs || strings.Contains(own, "{"))
}

// spanningGlobs finds the globs that start with one block's name, and take in another's tools as well.
func (w *warner) spanningGlobs(profile *dsl.Profile, blocks []*runtime.Block) {
	var strays []string
	for _, glob := range profile.Tools {
		var matched []string
		for _, block := range blocks {
			if slices.ContainsFunc(block.Tools, func(t *tool.Tool) bool { return matchesGlob(glob, t.Name) }) {
				matched = append(matched, block.Name)
			}
		}
		if !slices.ContainsFunc(matched, func(name string) bool { return strings.HasPrefix(glob, name) }) {
			continue
		}
		for _, name := range matched {
			isMeant := func(other string) bool { return strings.HasPrefix(other, name+"-") }
			if !strings.HasPrefix(glob, name) && !slices.ContainsFunc(profile.Tools, isMeant) {
				strays = append(strays, fmt.Sprintf("%s (by %q)", name, glob))
			}
		}
	}
	w.warn(profile.At("tools"), "Glob spans blocks", strays, "block", "taken in because its name starts as another's does",
		"Rename a block or name the tools. If it is meant, add a glob that names that block.")
}

func matchesGlob(glob, name string) bool {
	matched, _ := path.Match(glob, name) // a policy with a malformed glob does not compile
	return matched
}

// unreviewedValues finds the values that a policy tests its variables for, and that no lock or test would cover.
func (w *warner) unreviewedValues() {
	if w.policy.Values().Given {
		return
	}
	all := w.policy.Choices()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		var settings []string
		for _, value := range all[name].Undeclared {
			settings = append(settings, name+" = "+spellValue(value))
		}
		w.warn(all[name].At, "Unreviewed branch", slices.Compact(slices.Sorted(slices.Values(settings))), "value",
			"that the policy tests for, and that neither a default nor an environment gives",
			"No lock, test or warning covers that branch. Declare an environment with the value.")
	}
}
