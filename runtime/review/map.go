package review

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/skrun/skrun/runtime"
)

// Map shows who can reach what: the profiles, their tools, the tools' origins, and the secrets that go there.
type Map struct {
	Digest   string       `json:"digest"`
	Profiles []MapProfile `json:"profiles"`
	Blocks   []MapBlock   `json:"blocks"`
}

// MapProfile is one kind of client.
type MapProfile struct {
	Name       string   `json:"name"`
	Token      string   `json:"token,omitempty"`
	ApprovedBy string   `json:"approved_by"`
	Tools      []string `json:"tools"`
	Source     string   `json:"source,omitempty"`
}

// MapBlock is a group of tools with one allowlist.
type MapBlock struct {
	Name     string    `json:"name"`
	Kind     string    `json:"kind"`
	Hosts    []string  `json:"hosts"`
	Networks []string  `json:"networks"`
	Proxy    string    `json:"proxy,omitempty"`
	Secrets  []Secret  `json:"secrets"`
	Tools    []MapTool `json:"tools"`
	Source   string    `json:"source,omitempty"`
}

// Secret says how a secret is used, and with which origins.
type Secret struct {
	Use     string   `json:"use"`
	Origins []string `json:"origins"`
}

// MapTool is one tool.
type MapTool struct {
	Name     string   `json:"name"`
	Request  string   `json:"request,omitempty"`
	ReadOnly bool     `json:"read_only"`
	Approval bool     `json:"approval"`
	Profiles []string `json:"profiles"`
	// Reaches lists an import's servers, or else the block's hosts.
	Reaches []string `json:"reaches"`
	// Facts is all that a lock records of the tool. Only the map of one tool has it.
	Facts []MapFact `json:"facts,omitempty"`

	section runtime.Section
}

// MapFact is a runtime.Fact with its line.
type MapFact struct {
	Key    string          `json:"key"`
	Label  string          `json:"label,omitempty"`
	Value  json.RawMessage `json:"value,omitzero"`
	Source string          `json:"source,omitempty"`
}

// NewMap maps a whole policy or, given a tool's name, what concerns that tool.
func NewMap(authority runtime.Authority, only string) Map {
	m := Map{Digest: authority.Digest()}
	offeredTo := map[string][]string{}
	for _, s := range sections(authority, runtime.ProfileSection) {
		tools := slices.DeleteFunc(s.Labels("tool"), func(name string) bool { return only != "" && name != only })
		for _, name := range tools {
			offeredTo[name] = append(offeredTo[name], s.Name)
		}
		if only == "" || len(tools) > 0 {
			m.Profiles = append(m.Profiles, MapProfile{s.Name, s.Get("token").Text(), s.Get("approved_by").Text(), tools, place(s.At)})
		}
	}
	byBlock := map[string][]runtime.Section{}
	for _, s := range sections(authority, runtime.ToolSection) {
		if block := s.Get("block").Text(); only == "" || s.Name == only {
			byBlock[block] = append(byBlock[block], s)
		}
	}
	for _, s := range sections(authority, runtime.BlockSection) {
		block := mapBlock(s)
		for _, t := range byBlock[s.Name] {
			block.add(t, offeredTo[t.Name], only != "")
		}
		if only == "" || block.Tools != nil {
			m.Blocks = append(m.Blocks, block)
		}
	}
	return m
}

func mapBlock(s runtime.Section) MapBlock {
	block := MapBlock{
		Name: s.Name, Kind: s.Get("kind").Text(), Hosts: s.Labels("host"), Networks: s.Labels("network"), Proxy: s.Get("proxy").Text(), Source: place(s.At),
	}
	for _, fact := range s.All("header") {
		if header := decoded[runtime.Header](&fact); header.Secret != "" {
			block.Secrets = append(block.Secrets, Secret{header.Secret + " in the header " + fact.Label, header.Origins})
		}
	}
	if key := s.Get("client_key").Text(); key != "" {
		block.Secrets = append(block.Secrets, Secret{"a client certificate, with the key " + key + ",", block.Hosts})
	}
	return block
}

func (b *MapBlock) add(s runtime.Section, profiles []string, detailed bool) {
	t := MapTool{
		Name: s.Name, Request: s.Get("request").Text(), ReadOnly: isReadOnly(s), Approval: needsApproval(s),
		Profiles: profiles, Reaches: s.Labels("server"), section: s,
	}
	if t.Request == "" {
		t.Reaches = b.Hosts
	}
	for _, fact := range s.All("credential") {
		secret := Secret{fact.Label, decoded[[]string](&fact)}
		if !slices.ContainsFunc(b.Secrets, func(other Secret) bool { return other.Use == secret.Use && slices.Equal(other.Origins, secret.Origins) }) {
			b.Secrets = append(b.Secrets, secret)
		}
	}
	for _, fact := range s.Facts {
		if detailed {
			t.Facts = append(t.Facts, MapFact{fact.Key, fact.Label, fact.Value, place(fact.At)})
		}
	}
	b.Tools = append(b.Tools, t)
}

func (t MapTool) access() string {
	access := "writes"
	if t.ReadOnly {
		access = "reads"
	}
	if t.Approval {
		access += ", with approval"
	}
	return access
}

// Text lays the map out for a terminal.
func (m Map) Text() string {
	var text bytes.Buffer
	for _, p := range m.Profiles {
		fmt.Fprintf(&text, "profile %s (%s)\n  offers   %s\n", p.Name, oneLine(p.Source), some(p.Tools, namesShown))
		if p.Token != "" {
			fmt.Fprintf(&text, "  to       whoever holds %s\n", oneLine(p.Token))
		}
		if p.ApprovedBy == "client" {
			fmt.Fprintln(&text, "  leaves   approvals to the client")
		}
		text.WriteByte('\n')
	}
	for _, block := range m.Blocks {
		block.writeText(&text)
	}
	return text.String() + "digest " + m.Digest + "\n"
}

func (b MapBlock) writeText(out *bytes.Buffer) {
	fmt.Fprintf(out, "%s %s (%s)\n", b.Kind, b.Name, oneLine(b.Source))
	for _, host := range b.Hosts {
		fmt.Fprintf(out, "  reaches  %s\n", host)
	}
	if b.Networks != nil {
		fmt.Fprintf(out, "  also at  addresses in %s\n", strings.Join(b.Networks, ", "))
	}
	if b.Proxy != "" {
		fmt.Fprintf(out, "  proxy    %s; %s\n", oneLine(b.Proxy), behindProxy)
	}
	for _, secret := range b.Secrets {
		fmt.Fprintf(out, "  sends    %s to %s\n", oneLine(secret.Use), strings.Join(secret.Origins, ", "))
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, t := range b.Tools {
		fmt.Fprintf(table, "  tool     %s\t%s", t.Name, t.access())
		if t.Request != "" {
			fmt.Fprintf(table, "\t%s", oneLine(t.Request))
		}
		if t.Profiles != nil {
			fmt.Fprintf(table, "  (in %s)", strings.Join(t.Profiles, ", "))
		}
		fmt.Fprintln(table)
	}
	table.Flush()
	out.WriteByte('\n')
	for _, t := range b.Tools {
		if t.Facts != nil {
			out.Write(append(visibleJSON(appendSection(nil, t.section)), '\n'))
		}
	}
}
