package mcp

import (
	"runtime"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools of decoders
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

var _ = DescribeTable("a message of many small items takes little more memory than its text",
	func(member, item string) {
		text := []byte(`{"id":1,"result":{"` + member + `":[` + strings.Repeat(item+",", 200_000) + item + `]}}`)
		before := liveBytes()
		parsed := parseMessage(text)
		Expect(liveBytes() - before).To(BeNumerically("<", 3*len(text)))
		Expect(parsed.answers(1)).To(BeTrue())
		runtime.KeepAlive(text)
	},
	Entry(nil, "content", `{}`), Entry(nil, "tools", `0`), Entry(nil, "supportedVersions", `""`),
)
