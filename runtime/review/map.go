package review

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/internal/authority"
)

// Map shows who can reach what: the profiles, their tools, the tools' origins, and the secrets that go there.
type Map struct {
	Digest   string       `json:"digest"`
	Profiles []MapProfile `json:"profiles"`
	Blocks   []MapBlock   `json:"blocks"`
	// Definitions lists the sets of known values, and the budgets.
	Definitions []MapDefinition `json:"definitions,omitempty"`
}

// MapProfile is one kind of client.
type MapProfile struct {
	Name       string   `json:"name"`
	Token      string   `json:"token,omitempty"`
	ApprovedBy string   `json:"approved_by"`
	Tools      []string `json:"tools"`
	Source     string   `json:"source,omitempty"`
	// Users words who has it by signing in, and Values is what it gives caller().
	Users  string                     `json:"users,omitempty"`
	Values map[string]json.RawMessage `json:"values,omitempty"`
	// Fits says whether a user with the claims that were given has it. It is nil if none were.
	Fits *bool `json:"fits,omitempty"`
}

// MapBlock is a group of tools with one allowlist.
type MapBlock struct {
	Name         string    `json:"name"`
	Kind         string    `json:"kind"`
	Hosts        []string  `json:"hosts"`
	Networks     []string  `json:"networks"`
	Proxy        string    `json:"proxy,omitempty"`
	Overlays     string    `json:"overlays,omitempty"`
	Secrets      []Secret  `json:"secrets"`
	Tools        []MapTool `json:"tools"`
	Source       string    `json:"source,omitempty"`
	TraceHeaders bool      `json:"trace_headers,omitempty"`
	// Accepts words the tokens that an issuer lets in, and CallerHeaders the headers that say who calls.
	Accepts       string   `json:"accepts,omitempty"`
	CallerHeaders []string `json:"caller_headers,omitempty"`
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
	// Rules words what holds for its values beyond their schema, and Hides is its hide_fields.
	Rules []string `json:"rules,omitempty"`
	Hides []string `json:"hides,omitempty"`
	// Unbound lists the arguments that no rule binds, if the tool can write with nobody asked.
	Unbound []string `json:"unbound,omitempty"`
	// Facts is all that a lock records of the tool. Only the map of one tool has it.
	Facts []MapFact `json:"facts,omitempty"`

	section authority.Section
}

// MapFact is a authority.Fact with its line.
type MapFact struct {
	Key    string          `json:"key"`
	Label  string          `json:"label,omitempty"`
	Value  json.RawMessage `json:"value,omitzero"`
	Source string          `json:"source,omitempty"`
}

// NewMap maps a whole policy or, given a tool's name, what concerns that tool.
func NewMap(policy runtime.Authority, only string) Map {
	m := Map{Digest: policy.Digest(), Definitions: mapDefinitions(policy, only)}
	offeredTo := map[string][]string{}
	for _, s := range policy.Sections(authority.ProfileSection) {
		isOther := func(name string) bool { return only != "" && name != only }
		tools := slices.DeleteFunc(authority.ProfileTools.Labels(s), isOther)
		for _, name := range tools {
			offeredTo[name] = append(offeredTo[name], s.Name)
		}
		if only == "" || len(tools) > 0 {
			m.Profiles = append(m.Profiles, MapProfile{
				Name: s.Name, Token: authority.Token.Of(s), ApprovedBy: authority.ApprovedBy.Of(s),
				Tools: tools, Source: authority.Place(s.At),
				Users: authority.Users(s), Values: maps.Collect(authority.ProfileValues.All(s)),
			})
		}
	}
	byBlock := map[string][]authority.Section{}
	for _, s := range policy.Sections(authority.ToolSection) {
		if block := authority.Block.Of(s); only == "" || s.Name == only {
			byBlock[block] = append(byBlock[block], s)
		}
	}
	for _, s := range policy.Sections(authority.BlockSection) {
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

func mapBlock(s authority.Section) MapBlock {
	block := MapBlock{
		Name: s.Name, Kind: authority.Kind.Of(s), Hosts: authority.Hosts.Labels(s),
		Networks: authority.Networks.Labels(s), Proxy: authority.Proxy.Of(s), Source: authority.Place(s.At),
	}
	block.TraceHeaders = authority.TraceHeaders.Of(s)
	block.Overlays, block.Accepts = authority.Overlays.Of(s), acceptedTokens(s)
	for name, header := range authority.Headers.All(s) {
		if header.Caller != "" {
			block.CallerHeaders = append(block.CallerHeaders, dsl.CallerRef(header.Caller).String()+" in the header "+name)
		}
		if header.Secret != "" {
			block.Secrets = append(block.Secrets, Secret{header.Secret + " in the header " + name, header.Origins})
		}
	}
	if key := authority.ClientKey.Of(s); key != "" {
		block.Secrets = append(block.Secrets, Secret{"a client certificate, with the key " + key + ",", block.Hosts})
	}
	return block
}

func (b *MapBlock) add(s authority.Section, profiles []string, detailed bool) {
	t := MapTool{
		Name: s.Name, Request: authority.ShownRequest(s),
		ReadOnly: authority.ReadOnly.Of(s), Approval: authority.Approval.Of(s),
		Profiles: profiles, Reaches: authority.Servers.Labels(s), section: s,
	}
	t.Rules, t.Hides, t.Unbound = valueRules(s), authority.HiddenFields.Labels(s), unboundArguments(s)
	t.Rules = append(t.Rules, callerRules(s)...)
	if t.Request == "" {
		t.Reaches = b.Hosts
	}
	for use, sent := range authority.Credentials.All(s) {
		isSame := func(other Secret) bool { return other.Use == use && slices.Equal(other.Origins, sent.Origins) }
		if !slices.ContainsFunc(b.Secrets, isSame) {
			b.Secrets = append(b.Secrets, Secret{use, sent.Origins})
		}
	}
	for _, fact := range s.Facts {
		if detailed {
			t.Facts = append(t.Facts, MapFact{fact.Key, fact.Label, fact.Value, authority.Place(fact.At)})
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
		fmt.Fprintf(&text, "profile %s (%s)\n  offers   %s\n",
			p.Name, oneLine(p.Source), authority.Some(p.Tools, authority.NamesShown))
		if p.Token != "" {
			fmt.Fprintf(&text, "  to       whoever holds %s\n", oneLine(p.Token))
		}
		p.writeUsers(&text)
		if p.ApprovedBy == "client" {
			fmt.Fprintln(&text, "  leaves   approvals to the client")
		}
		text.WriteByte('\n')
	}
	for _, definition := range m.Definitions {
		definition.writeText(&text)
	}
	for _, block := range m.Blocks {
		block.writeText(&text)
	}
	return text.String() + "digest " + m.Digest + "\n"
}

func (b MapBlock) writeText(out *bytes.Buffer) {
	name := strings.TrimPrefix(b.Name, b.Kind+":") // An issuer's name starts with its kind.
	fmt.Fprintf(out, "%s %s (%s)\n", b.Kind, name, oneLine(b.Source))
	for _, host := range b.Hosts {
		fmt.Fprintf(out, "  reaches  %s\n", host)
	}
	if b.Networks != nil {
		fmt.Fprintf(out, "  also at  addresses in %s\n", strings.Join(b.Networks, ", "))
	}
	if b.Overlays != "" {
		fmt.Fprintf(out, "  overlay  %s\n", oneLine(b.Overlays))
	}
	if b.Proxy != "" {
		fmt.Fprintf(out, "  proxy    %s; %s\n", oneLine(b.Proxy), authority.BehindProxy)
	}
	if b.Accepts != "" {
		fmt.Fprintf(out, "  accepts  %s\n", oneLine(b.Accepts))
	}
	if b.TraceHeaders {
		fmt.Fprintln(out, "  sends    trace headers")
	}
	for _, header := range b.CallerHeaders {
		fmt.Fprintf(out, "  sends    %s\n", oneLine(header))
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
	for _, t := range b.Tools {
		t.writeRules(out)
	}
	out.WriteByte('\n')
	for _, t := range b.Tools {
		if t.Facts != nil {
			fmt.Fprintln(out, t.section)
		}
	}
}
