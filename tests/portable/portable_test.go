//go:build !race

// Package portable checks that the programs' source is valid on systems that the tests do not run on.
package portable

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// source is a package as go list describes it.
type source struct {
	ImportPath string
	Dir        string
	GoFiles    []string
	ImportMap  map[string]string
	Module     struct{ Main bool }
}

// listSources returns the programs' packages for a system, each after those that it imports.
func listSources(t *testing.T, system, arch string) (sources []source) {
	var stderr bytes.Buffer
	list := exec.Command("go", "list", "-C", "../..", "-deps", "-json=ImportPath,Dir,GoFiles,ImportMap,Module", "./cmd/...")
	list.Env, list.Stderr = append(os.Environ(), "GOOS="+system, "GOARCH="+arch, "CGO_ENABLED=0"), &stderr
	out, err := list.Output()
	if err != nil {
		t.Fatalf("go list: %v\n%s", err, &stderr)
	}
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var s source
		if err := decoder.Decode(&s); err != nil {
			t.Fatal(err)
		}
		sources = append(sources, s)
	}
	return sources
}

// importer gives a package those that were checked before it.
type importer struct {
	checked map[string]*types.Package
	renamed map[string]string
}

func (i importer) Import(path string) (*types.Package, error) {
	if renamed, ok := i.renamed[path]; ok {
		path = renamed
	}
	return i.checked[path], nil
}

// Checking types takes seconds, where a build compiles the standard library and every dependency anew.
func TestTheProgramsTypeCheckOnOtherSystems(t *testing.T) {
	for system, arch := range map[string]string{"darwin": "arm64", "windows": "amd64", "linux": "arm64"} {
		t.Run(system, func(t *testing.T) {
			positions, checked := token.NewFileSet(), map[string]*types.Package{"unsafe": types.Unsafe}
			for _, s := range listSources(t, system, arch) {
				if s.ImportPath == "unsafe" {
					continue
				}
				var files []*ast.File
				for _, name := range s.GoFiles {
					file, err := parser.ParseFile(positions, filepath.Join(s.Dir, name), nil, parser.SkipObjectResolution)
					if err != nil {
						t.Fatal(err)
					}
					files = append(files, file)
				}
				config := types.Config{
					Importer:         importer{checked, s.ImportMap},
					Sizes:            types.SizesFor("gc", arch),
					IgnoreFuncBodies: !s.Module.Main,
				}
				var err error
				if checked[s.ImportPath], err = config.Check(s.ImportPath, positions, files, nil); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}
