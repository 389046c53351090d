package tests

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

var (
	image   = runName + ":latest"
	builder = runName + "-builder:latest"
	// The build stage inherits this label from the builder, which lets the run find its leftovers.
	builderLabel = "grapevine-test=" + runName

	buildStarted bool
)

func TestMain(m *testing.M) {
	m.Run()
	if buildStarted {
		// Either image is missing if the build failed.
		_, _ = run(nil, "docker", "image", "rm", image)
		_, _ = run(nil, "docker", "image", "prune", "--force", "--filter", "label="+builderLabel)
		_, _ = run(nil, "docker", "image", "rm", builder)
	}
}

// composeCommand is the installed Compose: Docker's plugin, or else the older program.
var composeCommand = sync.OnceValue(func() []string {
	if _, err := run(nil, "docker", "compose", "version"); err == nil {
		return []string{"docker", "compose"}
	}
	return []string{"docker-compose"}
})

// compose runs Compose on the real file, as this run's project and with its images. The variables may name others.
func compose(env []string, args ...string) (string, error) {
	// The empty password overrides any in a .env file.
	env = append([]string{
		"COMPOSE_FILE=docker-compose.yml", "COMPOSE_PROJECT_NAME=" + runName,
		"GRAPEVINE_IMAGE=" + image, "GRAPEVINE_BUILDER=" + builder, "GRAPEVINE_REQUIREPASS=",
	}, env...)
	return run(env, slices.Concat(composeCommand(), args)...)
}

var buildImage = sync.OnceValue(func() error {
	buildStarted = true
	if err := importBuilder(); err != nil {
		return fmt.Errorf("making the builder image: %w", err)
	}
	_, err := compose(nil, "build", "--force-rm")
	return err
})

// needImage builds the real Dockerfile, once for all tests.
func needImage(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the local Go toolchain can serve as the builder image only on Linux")
	}
	if _, err := run(nil, "docker", "version"); err != nil {
		redistest.Missing(t, "a running Docker engine")
	}
	redistest.Tool(t, composeCommand()[0])
	if err := buildImage(); err != nil {
		t.Fatal(err)
	}
}

// importBuilder makes an image of the local Go toolchain and the modules in the
// local cache, so that the build pulls nothing and needs no network.
func importBuilder() error {
	paths, err := run(nil, "go", "env", "GOROOT", "GOMODCACHE")
	if err != nil {
		return err
	}
	goroot, moduleCache, _ := strings.Cut(paths, "\n")
	downloaded, err := run(nil, "go", "mod", "download", "-json")
	if err != nil {
		return err
	}
	// The cache's download folder has the layout of a module proxy.
	proxy := filepath.Join(moduleCache, "cache", "download")

	archive, sink := io.Pipe()
	defer archive.Close()
	go func() {
		w := tar.NewWriter(sink)
		sink.CloseWithError(errors.Join(
			w.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "tmp/", Mode: 0o1777}),
			addFiles(w, "toolchain", goroot, func(name string) bool {
				return !strings.HasPrefix(name, "test/") && !strings.HasPrefix(name, "src/cmd/") &&
					!strings.Contains(name, "/testdata/") && !strings.HasSuffix(name, "_test.go")
			}),
			addFiles(w, "modules", proxy, func(name string) bool {
				return strings.HasSuffix(name, ".mod") || strings.Contains(downloaded, filepath.Join(proxy, name))
			}),
			w.Close()))
	}()
	cmd := exec.Command("docker", "import", "--change", "LABEL "+builderLabel,
		"--change", "ENV PATH=/toolchain/bin HOME=/tmp GOPROXY=file:///modules GOTOOLCHAIN=local GOGC=400", "-", builder)
	cmd.Stdin = archive
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

// addFiles archives, under a prefix, the files of a folder that are wanted.
func addFiles(w *tar.Writer, prefix, folder string, wanted func(name string) bool) error {
	files := os.DirFS(folder)
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !wanted(name) {
			return err
		}
		content, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		if err := w.WriteHeader(&tar.Header{Name: prefix + "/" + name, Mode: 0o755, Size: int64(len(content))}); err != nil {
			return err
		}
		_, err = w.Write(content)
		return err
	})
}

func TestImageIsUnprivilegedAndProtected(t *testing.T) {
	needImage(t)
	if user := inspect(t, image, "{{.Config.User}}"); user != "65532:65532" {
		t.Errorf("the image runs as %q", user)
	}
	_, err := run(nil, "docker", "run", "--rm", "--network", "none", image)
	if err == nil || !strings.Contains(err.Error(), "protected mode") {
		t.Errorf("without a password and a key: got %v, want protected mode's refusal", err)
	}
	_, err = run(nil, "docker", "run", "--rm", "--network", "none", image, "health")
	if err == nil || !strings.Contains(err.Error(), "no node answers") {
		t.Errorf("the health check without a node: got %v", err)
	}
}
