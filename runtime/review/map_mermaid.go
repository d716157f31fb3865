package review

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/skrun/skrun/runtime/allow"
)

// toolsDrawn is the most tools of one block that each get a node. Past it, those that are alike share one.
const toolsDrawn = 20

// Mermaid draws the map as a Mermaid flowchart.
func (m Map) Mermaid() string {
	chart := flowchart{out: bytes.NewBufferString("flowchart LR\n"), nodes: map[string]string{}, edges: map[string]bool{}}
	profile := func(name string) string { return chart.node(`(["%s"])`, "profile "+name) }
	origin := func(name string) string { return chart.node(`[("%s")]`, originOf(name)) }
	secret := func(use string) string { return chart.node(`{{"%s"}}`, strings.TrimSuffix(use, ",")) }
	for _, p := range m.Profiles {
		if p.Users != "" {
			chart.edge(chart.node(`["%s"]`, p.Users), "-. signs in .->", profile(p.Name))
		}
		if id := profile(p.Name); p.Token != "" {
			chart.edge(secret(p.Token), "-. selects .->", id)
		}
	}
	for _, block := range m.Blocks {
		for _, group := range block.drawnTools() {
			t, label := group[0], group[0].Name
			if len(group) > 1 {
				label = fmt.Sprintf("%s and %d more", t.Name, len(group)-1)
			}
			id := chart.node(`["%s"]`, label)
			for _, name := range t.Profiles {
				chart.edge(profile(name), "-->", id)
			}
			for _, name := range t.Reaches {
				chart.edge(id, "-- "+t.access()+" -->", origin(name))
			}
		}
		for _, s := range block.Secrets {
			for _, name := range s.Origins {
				chart.edge(secret(s.Use), "-.->", origin(block.drawnAs(name)))
			}
		}
	}
	return chart.out.String()
}

func (b MapBlock) drawnTools() (groups [][]MapTool) {
	positions := map[string]int{}
	for _, t := range b.Tools {
		likeness := fmt.Sprintf("%q %q %s", t.Profiles, t.Reaches, t.access())
		if i, seen := positions[likeness]; seen && len(b.Tools) > toolsDrawn {
			groups[i] = append(groups[i], t)
		} else {
			positions[likeness], groups = len(groups), append(groups, []MapTool{t})
		}
	}
	return groups
}

// drawnAs is the node that a secret's origin has: a tool with no server of its own points at its block's entries.
func (b MapBlock) drawnAs(origin string) string {
	if _, authority, _ := strings.Cut(origin, "://"); len(b.Tools) > 0 && b.Tools[0].Request == "" {
		for _, host := range b.Hosts {
			if originOf(host) == authority {
				return host
			}
		}
	}
	return origin
}

// originOf drops the path of an allowlist entry or a server.
func originOf(text string) string {
	entry, err := allow.ParseEntry(text)
	if err != nil {
		return text
	}
	entry.Path = ""
	return entry.String()
}

type flowchart struct {
	out   *bytes.Buffer
	nodes map[string]string // the id of each that has been written
	edges map[string]bool
}

func (f flowchart) node(shape, label string) string {
	text := fmt.Sprintf(shape, mermaidText(label))
	if f.nodes[text] == "" {
		f.nodes[text] = fmt.Sprintf("n%d", len(f.nodes)+1)
		fmt.Fprintf(f.out, "  %s%s\n", f.nodes[text], text)
	}
	return f.nodes[text]
}

func (f flowchart) edge(from, arrow, to string) {
	if text := from + " " + arrow + " " + to; !f.edges[text] {
		f.edges[text] = true
		fmt.Fprintf(f.out, "  %s\n", text)
	}
}

// mermaidText writes as an entity each character that could end a label, or mean something in one.
func mermaidText(text string) string {
	var out strings.Builder
	for _, r := range oneLine(text) {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune(" -_./:,()*", r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}
