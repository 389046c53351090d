package upgrade_test

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

const module = "github.com/grapevine-pubsub/grapevine/"

// exports holds exported objects under names such as node.Config.
type exports map[string]types.Object

func (e exports) add(p *types.Package) {
	for _, name := range p.Scope().Names() {
		if token.IsExported(name) {
			e[p.Name()+"."+name] = p.Scope().Lookup(name)
		}
	}
}

// loadExports reads what the compiler recorded of the public packages of a source tree.
func loadExports(t *testing.T, dir string) exports {
	public := []string{module + "node", module + "gossip", module + "resp"}
	out, err := exec.Command("go", append([]string{"list", "-C", dir, "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}"}, public...)...).Output()
	must(t, err)
	files := map[string]string{}
	for line := range strings.Lines(string(out)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		files[path] = file
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(files[path]) })
	found := exports{}
	for _, path := range public {
		p, err := compiled.Import(path)
		must(t, err)
		found.add(p)
	}
	return found
}

// describer spells each type by the name that the release has for it, so that a type
// which has moved or been renamed, and left an alias, is described as before.
type describer map[*types.TypeName]string

// facts lists what a program can rely on about the objects of the given names.
func (e exports) facts(names []string) (facts []string) {
	d := describer{}
	for _, name := range names {
		if object, isType := e[name].(*types.TypeName); isType {
			if named, ok := types.Unalias(object.Type()).(*types.Named); ok && d[named.Obj()] == "" {
				d[named.Obj()] = name
			}
		}
	}
	for _, name := range names {
		switch object := e[name].(type) {
		case *types.Const:
			facts = append(facts, fmt.Sprintf("const %s %s = %s", name, d.spell(object.Type()), object.Val().ExactString()))
		case *types.Var:
			facts = append(facts, "var "+name+" "+d.spell(object.Type()))
		case *types.Func:
			facts = append(facts, name+" "+d.spell(object.Type()))
		case *types.TypeName:
			for _, fact := range d.factsOfType(object.Type()) {
				facts = append(facts, "type "+name+" "+fact)
			}
		}
	}
	return facts
}

func (d describer) factsOfType(t types.Type) []string {
	facts := []string{"is " + d.spell(t)}
	if fields, isStruct := t.Underlying().(*types.Struct); isStruct {
		for field := range fields.Fields() {
			if field.Exported() {
				facts = append(facts, "has the field "+field.Name()+" "+d.spell(field.Type()))
			}
		}
	} else {
		// For an interface this is all its methods, since a new one breaks those who implement it.
		facts = append(facts, "is made of "+d.spell(t.Underlying()))
	}
	if types.Comparable(t) {
		facts = append(facts, "is comparable")
	}
	for kind, receiver := range map[string]types.Type{"value": t, "pointer": types.NewPointer(t)} {
		for method := range types.NewMethodSet(receiver).Methods() {
			if method.Obj().Exported() {
				facts = append(facts, "has the "+kind+" method "+method.Obj().Name()+" "+d.spell(method.Type()))
			}
		}
	}
	return facts
}

func (d describer) spell(t types.Type) string {
	var parts []string
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		for argument := range t.TypeArgs().Types() {
			parts = append(parts, "["+d.spell(argument)+"]")
		}
		name := d[t.Obj()]
		if name == "" {
			name, _, _ = strings.Cut(t.String(), "[")
		}
		return name + strings.Join(parts, "")
	case *types.Pointer:
		return "*" + d.spell(t.Elem())
	case *types.Slice:
		return "[]" + d.spell(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), d.spell(t.Elem()))
	case *types.Map:
		return "map[" + d.spell(t.Key()) + "]" + d.spell(t.Elem())
	case *types.Chan:
		return [...]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}[t.Dir()] + d.spell(t.Elem())
	case *types.Tuple:
		for v := range t.Variables() {
			parts = append(parts, d.spell(v.Type()))
		}
		return "(" + strings.Join(parts, ", ") + ")"
	case *types.Signature:
		if t.Variadic() {
			return "variadic func" + d.spell(t.Params()) + d.spell(t.Results())
		}
		return "func" + d.spell(t.Params()) + d.spell(t.Results())
	case *types.Interface:
		for method := range t.Methods() {
			parts = append(parts, method.Name()+" "+d.spell(method.Type()))
		}
		return "interface{" + strings.Join(parts, "; ") + "}"
	default:
		return t.String()
	}
}

// broken lists the facts of an earlier version that a later one lacks.
func broken(earlier, later exports) []string {
	names := slices.Sorted(maps.Keys(earlier))
	kept := later.facts(names)
	return slices.DeleteFunc(earlier.facts(names), func(fact string) bool { return slices.Contains(kept, fact) })
}

func TestProgramsWrittenForTheReleaseStillCompile(t *testing.T) {
	redistest.Long(t)
	t.Parallel()
	released.binary(t)
	earlier := loadExports(t, releasedSource())
	if earlier["node.Start"] == nil || earlier["gossip.Mesh"] == nil || earlier["resp.Parser"] == nil {
		t.Fatalf("found only %s", slices.Sorted(maps.Keys(earlier)))
	}
	for _, fact := range broken(earlier, loadExports(t, repository)) {
		t.Errorf("true of the release only: %s", fact)
	}
}

func TestTheComparisonAllowsAliasesAndAdditionsOnly(t *testing.T) {
	parse := func(source string) exports {
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, "", "package p;"+source, 0)
		must(t, err)
		p, err := new(types.Config).Check("p", files, []*ast.File{file}, nil)
		must(t, err)
		found := exports{}
		found.add(p)
		return found
	}
	const earlier = `const Max = 1; type Config struct{ Port int }; func (Config) Check() {}; type Host interface{ Up(*Config) }; func Start(c Config) {}`
	for _, c := range []struct {
		from, to   string
		compatible bool
	}{
		{"type Config struct", "type Config = moved; type moved struct", true},
		{"Port int", "Port, Other int", true},
		{"c Config", "renamed Config", true},
		{"Port int", "Port int64", false},
		{"Port int", "Port int; list []int", false},
		{"Max = 1", "Max = 2", false},
		{"(Config) Check", "(*Config) Check", false},
		{"Up(*Config)", "Up(*Config); Down()", false},
		{"c Config", "c *Config", false},
		{"func Start", "func start", false},
	} {
		if facts := broken(parse(earlier), parse(strings.Replace(earlier, c.from, c.to, 1))); (len(facts) == 0) != c.compatible {
			t.Errorf("%s in place of %s breaks %q", c.to, c.from, facts)
		}
	}
}
