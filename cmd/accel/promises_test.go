package main

import (
	"encoding"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/accel/accel/cmd/accel/internal/bench"
	"github.com/accel/accel/internal/dist/launch"
	"github.com/accel/accel/internal/memtools/report"
	. "github.com/accel/accel/internal/testing/testenv"
)

var update = flag.Bool("update", false, "add what is new to the listing of commands")

// printed has the type of each command's JSON.
var printed = map[string]reflect.Type{
	"accel report":      reflect.TypeFor[machineReport](),
	"accel check":       reflect.TypeFor[checkReport](),
	"accel bench":       reflect.TypeFor[[]bench.Result](),
	"accel cache":       reflect.TypeFor[cacheReport](),
	"accel cache list":  reflect.TypeFor[cacheReport](),
	"accel launch":      reflect.TypeFor[[]launch.Rank](),
	"accel mem summary": reflect.TypeFor[deviceRows[report.Summary]](),
	"accel mem diff":    reflect.TypeFor[deviceRows[report.Difference]](),
	"accel mem replay":  reflect.TypeFor[deviceRows[replayed]](),
	"accel mem pprof":   reflect.TypeFor[deviceRows[exported]](),
	"accel mem view":    reflect.TypeFor[deviceRows[exported]](),
}

// jsonKeys returns a line for each value that JSON of a type can have.
func jsonKeys(path string, t reflect.Type) (lines []string) {
	switch kind := t.Kind(); {
	case kind == reflect.String || t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return []string{path + " string"}
	case kind == reflect.Bool:
		return []string{path + " boolean"}
	case kind == reflect.Pointer:
		return jsonKeys(path, t.Elem())
	case kind == reflect.Slice || kind == reflect.Array:
		return jsonKeys(path+"[]", t.Elem())
	case kind == reflect.Map:
		return jsonKeys(path+".*", t.Elem())
	case kind != reflect.Struct:
		return []string{path + " number"}
	}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			lines = append(lines, jsonKeys(path, field.Type)...)
		case name == "" && field.IsExported():
			lines = append(lines, jsonKeys(path+"."+field.Name, field.Type)...)
		case name != "" && name != "-":
			lines = append(lines, jsonKeys(path+"."+name, field.Type)...)
		}
	}
	return lines
}

func promises(t *testing.T, cmd *cobra.Command) []string {
	path := cmd.CommandPath()
	lines := []string{path}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		lines = append(lines, fmt.Sprintf("%s --%s %s", path, f.Name, f.Value.Type()))
		if f.Shorthand != "" {
			lines = append(lines, fmt.Sprintf("%s -%s for --%s", path, f.Shorthand, f.Name))
		}
	})
	if cmd.Flags().Lookup("json") != nil {
		if printed[path] == nil {
			t.Fatalf("the type of the JSON of %s is not known here", path)
		}
		lines = append(lines, jsonKeys(path+" prints $", printed[path])...)
	}
	for _, sub := range cmd.Commands() {
		if !sub.Hidden {
			lines = append(lines, promises(t, sub)...)
		}
	}
	return lines
}

func TestCommandsKeepTheirPromises(t *testing.T) {
	file, now := filepath.Join(Root(), "api", "commands.txt"), promises(t, rootCommand())
	listed := string(Must(os.ReadFile(file)))
	for line := range strings.Lines(listed) {
		if line = strings.TrimSpace(line); !slices.Contains(now, line) {
			t.Errorf("%q has gone, which would break programs", line)
		}
	}
	switch text := strings.Join(now, "\n") + "\n"; {
	case t.Failed():
	case *update:
		OK(t, os.WriteFile(file, []byte(text), 0o666))
	case text != listed:
		t.Errorf("%s lacks what has been added; run this test with -update", file)
	}
}
