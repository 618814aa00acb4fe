package api

import (
	"fmt"
	"go/types"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// unmet returns what apidiff overlooks: a change to the types that a constraint takes, and JSON keys that have gone.
func unmet(old, now []*types.Package) (messages []string) {
	holding := facts(now)
	for _, fact := range facts(old) {
		if !slices.Contains(holding, fact) {
			messages = append(messages, "no longer true: "+fact)
		}
	}
	return messages
}

var genericChange = regexp.MustCompile(`: changed from (\w+)\[(.*?)\](.*) to (\w+)\[(.*?)\](.*)$`)

// changesOnlyConstraints reports whether apidiff's message is of a generic function or type that is as it was, but for
// the constraints of its type parameters. Apidiff refuses even a wider one, so [unmet] judges those.
func changesOnlyConstraints(message string) bool {
	parts := genericChange.FindStringSubmatch(message)
	if parts == nil {
		return false
	}
	was, is := parts[1:4], parts[4:7]
	return was[0] == is[0] && was[1] != is[1] && strings.Count(was[1], ",") == strings.Count(is[1], ",") && was[2] == is[2]
}

func facts(pkgs []*types.Package) (all []string) {
	for _, pkg := range pkgs {
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				all = append(all, factsOf(pkg.Path()+"."+name, object.Type())...)
			}
		}
	}
	return all
}

func factsOf(name string, t types.Type) (all []string) {
	if generic, ok := t.(interface{ TypeParams() *types.TypeParamList }); ok {
		for p := range generic.TypeParams().TypeParams() {
			taken := terms(p.Constraint())
			for _, term := range taken {
				all = append(all, fmt.Sprintf("%s takes %s as type %d", name, term, p.Index()))
			}
			if isOneType(taken) {
				all = append(all, fmt.Sprintf("%s takes exactly one type as type %d, which a call can infer", name, p.Index()))
			}
		}
	}
	switch u := t.Underlying().(type) {
	case *types.Interface:
		// A named constraint may not even grow: a user's generic function under it must compile for each of its types.
		// One that is written in a list of type parameters may, since no user can name it, unless inference rests on it.
		taken := terms(u)
		slices.Sort(taken)
		all = append(all, name+" takes exactly "+strings.Join(slices.Compact(taken), " | "))
	case *types.Struct:
		for i := range u.NumFields() {
			if key, _, _ := strings.Cut(reflect.StructTag(u.Tag(i)).Get("json"), ","); key != "" {
				all = append(all, fmt.Sprintf("%s.%s has the key %q", name, u.Field(i).Name(), key))
			}
		}
	}
	return all
}

func isOneType(terms []string) bool {
	isOther := func(term string) bool { return strings.TrimPrefix(term, "~") != terms[0] }
	return terms[0] != "anything" && !slices.ContainsFunc(terms, isOther)
}

// terms returns the types of a constraint, or "anything" for one that lists none.
func terms(t types.Type) (all []string) {
	switch u := t.Underlying().(type) {
	case *types.Interface:
		if u.IsMethodSet() {
			return []string{"anything"}
		}
		for embedded := range u.EmbeddedTypes() {
			all = append(all, terms(embedded)...)
		}
	case *types.Union:
		for term := range u.Terms() {
			all = append(all, terms(term.Type())...)
			if term.Tilde() {
				all = append(all, term.String())
			}
		}
	default:
		return []string{t.String()}
	}
	return all
}
