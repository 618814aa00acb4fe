package frontend

import (
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxGroupSize is the largest group that every supported device can run.
const maxGroupSize = 256

// directive is the //accel: comment that marks a kernel.
type directive struct {
	groupSize int      // 0 for an elementwise kernel
	uniform   []string // parameters that are the same for every element
	wide      []string // type parameters that follow from the first one
}

var directivePattern = regexp.MustCompile(`^//(accel:|[ \t]+accel:(elementwise|group)\b)`)

// directiveOf returns nil for a function that is not a kernel.
func (l *lowerer) directiveOf(decl *ast.FuncDecl) *directive {
	if decl.Doc == nil {
		return nil
	}
	i := slices.IndexFunc(decl.Doc.List, func(c *ast.Comment) bool { return directivePattern.MatchString(c.Text) })
	if i < 0 {
		return nil
	}
	comment := decl.Doc.List[i]
	words := strings.Fields(comment.Text)
	if words[0] == "//" {
		l.refuse(comment, "a directive has no space after its slashes; write //%s", words[1])
	}
	isGroup := words[0] == "//accel:group"
	if !isGroup && words[0] != "//accel:elementwise" {
		l.refuse(comment, "unknown directive %s; write //accel:elementwise or //accel:group size=N", words[0])
	}
	d := &directive{}
	for _, word := range words[1:] {
		switch key, value, _ := strings.Cut(word, "="); {
		case key == "size" && isGroup:
			if named, ok := l.own.pkg.Scope().Lookup(value).(*types.Const); ok {
				value = named.Val().ExactString()
			}
			d.groupSize, _ = strconv.Atoi(value) // the range check below covers a bad number
		case key == "uniform" && !isGroup:
			d.uniform = append(d.uniform, strings.Split(value, ",")...)
		case key == "wide":
			d.wide = append(d.wide, strings.Split(value, ",")...)
		default:
			l.refuse(comment, "unknown option %q; an elementwise kernel takes uniform=a,b, a group kernel size=N, and both wide=T", word)
		}
	}
	if isGroup && (d.groupSize < 1 || d.groupSize > maxGroupSize) {
		l.refuse(comment, "a group kernel needs size=N, with N a number or a constant from 1 to %d", maxGroupSize)
	}
	return d
}
