package graph

import (
	"fmt"
	"strings"

	"github.com/accel/accel/internal/core/layout"
)

var dotEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "&", "&amp;")

// DOT draws linked nodes in Graphviz's language, with a column for each stream.
func DOT(title string, nodes []Node) string {
	var text strings.Builder
	fmt.Fprintf(&text, "digraph {\n\tlabel=\"%s\"\n\tlabelloc=t\n\tnode [shape=box]\n", dotEscaper.Replace(title))
	for i := range nodes {
		n := &nodes[i]
		fmt.Fprintf(&text, "\tn%d [label=\"%s\", group=stream%d]\n", i, dotEscaper.Replace(n.describe()), n.Stream)
		for _, earlier := range n.After {
			fmt.Fprintf(&text, "\tn%d -> n%d\n", earlier, i)
		}
	}
	return text.String() + "}\n"
}

func (n *Node) describe() string {
	if n.Kernel == nil {
		return fmt.Sprintf("%s\n%d bytes", n.Name, n.Dst.Size)
	}
	size := layout.Format(n.Calls[0].Shape)
	switch {
	case len(n.Calls) > 1:
		size = fmt.Sprint(len(n.Calls), " calls")
	case n.Kernel.GroupSize() > 0:
		size += " groups"
	}
	if len(n.Varying) > 0 {
		size += ", with values that vary"
	}
	return n.Kernel.String() + "\n" + size
}
