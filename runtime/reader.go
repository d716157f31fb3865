package runtime

import (
	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/internal/web"
	"github.com/skrun/skrun/runtime/tool"
)

func (c *compiler) reader(block *dsl.WebReader) {
	reader, diags := web.Compile(block)
	c.diags = append(c.diags, diags...)
	bind := func(gate *egress.Gate, _ Options) tool.Preparer { return reader.Bind(gate) }
	c.add(&Block{Block: block.Block, Kind: tool.WebReader, Tools: []*tool.Tool{reader.Tool}, bind: bind}, "")
}
