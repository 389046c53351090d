// Command release builds the archives of a release and their checksums. Run it in the repository's root:
//
//	go run ./deploy/release -version v1.2.3
//
// The same source, version and Go toolchain give the same bytes.
package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const stamp = "github.com/grapevine-pubsub/grapevine/internal/version.stamp"

var allTargets = []string{"darwin/amd64", "darwin/arm64", "linux/amd64", "linux/arm64"}

// The version becomes part of file names and of the linker's flags.
var validVersion = regexp.MustCompile(`^\w[\w.+-]*$`)

func main() {
	log.SetFlags(0)
	log.SetPrefix("release: ")
	version := flag.String("version", "", "the version that the programs report, such as v1.2.3")
	targets := flag.String("targets", strings.Join(allTargets, ","), "the systems to build for")
	folder := flag.String("out", "dist", "the folder for the archives")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q; see -help", flag.Arg(0))
	}
	if err := release(*version, strings.Split(*targets, ","), *folder); err != nil {
		log.Fatal(err)
	}
}

func release(version string, targets []string, folder string) error {
	if !validVersion.MatchString(version) {
		return fmt.Errorf("-version is %q, but must be like v1.2.3: letters, digits and . + - _", version)
	}
	for _, target := range targets {
		if !slices.Contains(allTargets, target) {
			return fmt.Errorf("the target %q is not one of %s", target, strings.Join(allTargets, ", "))
		}
	}
	companions, err := readCompanions()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	var checksums []byte
	for _, target := range targets {
		system, arch, _ := strings.Cut(target, "/")
		program, err := compile(version, system, arch)
		if err != nil {
			return fmt.Errorf("building for %s: %w", target, err)
		}
		name := strings.Join([]string{"grapevine", version, system, arch}, "_")
		archive, err := pack(name, append([]file{{"grapevine", 0o755, program}}, companions...))
		if err != nil {
			return err
		}
		if err := write(folder, name+".tar.gz", archive); err != nil {
			return err
		}
		checksums = fmt.Appendf(checksums, "%x  %s.tar.gz\n", sha256.Sum256(archive), name)
	}
	return write(folder, "grapevine_"+version+"_checksums.txt", checksums)
}

func write(folder, name string, content []byte) error {
	path := filepath.Join(folder, name)
	if err := os.WriteFile(path, content, 0o644); err != nil {
		return err
	}
	_, err := fmt.Println(path)
	return err
}

// compile returns a static program that holds nothing of this machine's paths or Go settings.
func compile(version, system, arch string) ([]byte, error) {
	folder, err := os.MkdirTemp("", "grapevine-release")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	program := filepath.Join(folder, "grapevine")
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w -X "+stamp+"="+version, "-o", program, "./cmd/grapevine")
	// None is empty, since an empty variable yields to what `go env -w` has stored.
	build.Env = append(os.Environ(), "GOOS="+system, "GOARCH="+arch, "CGO_ENABLED=0",
		"GOAMD64=v1", "GOARM64=v8.0", "GOFLAGS=-mod=readonly", "GOWORK=off", "GOFIPS140=off")
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return nil, err
	}
	return os.ReadFile(program)
}
