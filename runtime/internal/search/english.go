package search

import (
	"net/http"
	"strings"
	"sync"
)

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var filler = setOf(
	`a about am an and any are as at be been between by can could did do does for from has have how i if in into
	is it its of on or our please s so some that the their them there these this those
	to under up us want was we were what when
	where which whose will with would you your`)

// abbreviations are written out in tools and queries alike.
var abbreviations = map[string]string{
	"repo": "repository", "repos": "repository", "org": "organization", "orgs": "organization",
	"organisation": "organization", "organisations": "organization", "pr": "pull request", "prs": "pull request",
	"mr": "merge request", "ref": "reference", "refs": "reference", "config": "configuration", "env": "environment",
	"info": "information", "stats": "statistics", "db": "database", "msg": "message", "app": "application",
	"apps": "application", "doc": "document", "docs": "document", "dir": "directory", "rerun": "re run", "webhook": "hook",
	"webhooks": "hook", "my": "me", "mine": "me", "myself": "me", "logged": "me",
}

// synonyms leads from the words of people, before the colon, to the words of APIs.
const synonyms = `
new make open start file submit post publish write register issue raise send give put set: create add
add attach: create upload
create: add
edit change modify rename close reopen set alter adjust move: update
update: set edit
remove erase destroy drop revoke kick: delete remove
delete: remove
show see view read check look fetch retrieve display get download browse: get list retrieve
list all: list get
find look lookup query: search list
stop abort halt kill end: cancel
retry restart redo: rerun
trigger launch run execute: dispatch run start
enable activate: enable
disable deactivate: disable
reply respond answer note: comment
bug ticket: issue
who person people someone somebody teammate colleague profile account: user member
me: authenticated current
newest recent last: latest
diff difference: compare
access: collaborator permission
approve: review
assign: assignee
branch tag: reference
ci pipeline build: workflow
project: repository
file folder directory: content
binary attachment: asset
picture photo: image
emoji thumbs react upvote like: reaction
quota: limit
client buyer: customer
pay: payment charge
bill: invoice
`

// related returns the terms that a query's term may also stand for.
var related = sync.OnceValue(func() map[string][]string {
	stems, table := stemmer{}, map[string][]string{}
	for line := range strings.Lines(synonyms) {
		from, to, _ := strings.Cut(line, ":")
		for _, term := range stems.terms(from) {
			table[term] = append(table[term], stems.terms(to)...)
		}
	}
	return table
})

// methodVerbs says what an operation does, for a spec whose words do not.
var methodVerbs = map[string]string{
	http.MethodGet: "get", http.MethodPost: "create", http.MethodPut: "update", http.MethodPatch: "update",
	http.MethodDelete: "delete",
}

// asking holds the words with which a query opens when it wants to read and not to change.
var asking = setOf("what which who whose when where how is are did does has have show see view read list get find " +
	"look check fetch download search")
