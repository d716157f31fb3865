package blocks

import (
	"slices"

	"golang.org/x/net/html/atom"

	"github.com/skrun/skrun/runtime/internal/web/dom"
)

// tabs says which tab opens which panel. Every panel is read, so each is put under its tab's name.
type tabs struct {
	labels map[int32]string // by panel
	moved  map[int32]bool   // the tabs whose names are in labels
}

// pairTabs pairs each row of tabs, in order, with the panels that follow it.
func pairTabs(d *dom.Document) tabs {
	t := tabs{labels: map[int32]string{}, moved: map[int32]bool{}}
	var rows [][]int32 // the tabs that still lack a panel; the last row is the innermost
	inRow := false
	for i := int32(dom.Body); int(i) < len(d.Nodes); i++ {
		n := &d.Nodes[i]
		switch {
		case n.Is(dom.Hidden | dom.Spoken):
			i = n.End - 1
		case n.Is(dom.Text):
		case isTab(d, i):
			// Tabs of one row are siblings, or the only children of siblings.
			if !inRow || !inOneRow(d, rows[len(rows)-1][0], i) {
				rows = append(rows, nil)
			}
			rows[len(rows)-1], inRow = append(rows[len(rows)-1], i), true
		case len(rows) > 0 && n.Is(dom.Panel) && isTabPanel(d, i):
			row := &rows[len(rows)-1]
			tab := (*row)[0]
			opens := d.Attr(tab, "aria-controls")
			if name := d.Label(tab); name != "" && n.End > i+1 && (opens == "" || opens == d.Attr(i, "id")) {
				t.labels[i], t.moved[tab] = name, true
			}
			*row, inRow = (*row)[1:], false
			if len(*row) == 0 {
				rows = rows[:len(rows)-1]
			}
		}
	}
	return t
}

func inOneRow(d *dom.Document, a, b int32) bool {
	a, b = d.Nodes[a].Parent, d.Nodes[b].Parent
	return a == b || d.Nodes[a].Parent == d.Nodes[b].Parent
}

func isTab(d *dom.Document, i int32) bool {
	if n := &d.Nodes[i]; n.Tag == atom.Label {
		return slices.Contains(d.ClassesOf(n.Parent), "tabbed-labels") || slices.Contains(d.ClassesOf(i), "sd-tab-label")
	}
	return d.Attr(i, "role") == "tab"
}

func isTabPanel(d *dom.Document, i int32) bool {
	return d.Attr(i, "role") == "tabpanel" || slices.ContainsFunc(d.ClassesOf(i), func(class string) bool {
		return class == "tab-pane" || class == "tabbed-block" || class == "sd-tab-content"
	})
}
