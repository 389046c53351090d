// Package proctest builds the grapevine program and runs it as tests' own processes.
package proctest

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

const (
	module  = "github.com/grapevine-pubsub/grapevine"
	program = module + "/cmd/grapevine"
)

var (
	folder string
	build  = sync.OnceValues(func() (string, error) {
		// A test in a module of its own must get the program that the product's go.mod describes.
		out, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module).Output()
		if err != nil {
			return "", fmt.Errorf("finding grapevine's source: %w", err)
		}
		root := strings.TrimSpace(string(out))
		// The ending is needed on Windows and harmless elsewhere.
		path := filepath.Join(folder, "grapevine.exe")
		if out, err := exec.Command("go", "build", "-C", root, "-o", path, program).CombinedOutput(); err != nil {
			return "", fmt.Errorf("building grapevine: %w\n%s", err, out)
		}
		return path, readSourceFolders(root)
	})
)

// readSourceFolders tells Go's test cache, which watches what a test opens but not
// what it runs, that a result depends on the program's source.
func readSourceFolders(root string) error {
	out, err := exec.Command("go", "list", "-C", root, "-deps", "-f", "{{if and .Module .Module.Main}}{{.Dir}}{{end}}", program).Output()
	for dir := range strings.Lines(string(out)) {
		if err == nil {
			_, err = os.ReadDir(strings.TrimSpace(dir))
		}
	}
	return err
}

// Main runs a package's tests with a folder to build the program in. Call it from TestMain.
func Main(m *testing.M) {
	var err error
	if folder, err = os.MkdirTemp("", "grapevine-test"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(folder)
	m.Run()
}

// Parallel sets how many tests run at once, unless -parallel is given. Of tests that
// mostly wait, more fit than there are cores. It is called first in TestMain.
func Parallel(tests int) {
	if err := flag.Set("test.parallel", strconv.Itoa(tests)); err != nil {
		panic(err)
	}
}

// Folder returns a folder that lasts as long as the package's tests.
func Folder() string { return folder }

// Binary returns the path of the program, which is built once and lies outside the checkout.
func Binary(t testing.TB) string {
	t.Helper()
	if folder == "" {
		t.Fatal("TestMain must call proctest.Main")
	}
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Process is a running program and all that it has printed.
type Process struct {
	*os.Process
	t      testing.TB
	exited chan struct{}
	code   int // set before exited is closed

	mu     sync.Mutex
	output bytes.Buffer
}

// Start runs a command in an empty folder, with the given variables in place of
// any GRAPEVINE_ ones of the test. It is killed when the test ends, and its
// output shown if the test has failed.
func Start(t testing.TB, env []string, command ...string) *Process {
	t.Helper()
	return StartWritingTo(t, nil, env, command...)
}

// StartWritingTo is Start with the process's output going to a file, unless that is nil.
func StartWritingTo(t testing.TB, output *os.File, env []string, command ...string) *Process {
	t.Helper()
	return start(t, output, env, exec.Command(command[0], command[1:]...))
}

func start(t testing.TB, output *os.File, env []string, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, exited: make(chan struct{})}
	cmd.Dir, cmd.Stdout, cmd.Stderr = t.TempDir(), p, p
	if output != nil {
		cmd.Stdout, cmd.Stderr = output, output
	}
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "GRAPEVINE_") && !strings.HasPrefix(v, "GRAPEVINE_EVENT_LOOP=") // that one picks the transport under test
	}), env...)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	p.Process = cmd.Process
	go func() {
		_ = cmd.Wait() // its error only repeats the exit code
		p.code = cmd.ProcessState.ExitCode()
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Crash()
		if output := p.Output(); t.Failed() {
			t.Logf("%q printed:\n%s", cmd.Args, output[max(0, len(output)-16<<10):])
		}
	})
	return p
}

// Write collects the process's output.
func (p *Process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(data)
}

// Output returns what the process has printed so far.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// AwaitOutput waits until the process has printed some text.
func (p *Process) AwaitOutput(text string) {
	p.t.Helper()
	redistest.Eventually(p.t, fmt.Sprintf("the output %q", text), func() bool { return strings.Contains(p.Output(), text) })
}

// Wait returns the exit code once the process has ended.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(redistest.Patience):
		p.t.Fatal("the process did not exit")
	}
	return p.code
}

// Crash kills the process and waits until it is gone.
func (p *Process) Crash() {
	_ = p.Kill() // fails only if it has ended
	<-p.exited
}
