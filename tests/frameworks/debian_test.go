//go:build unix

package frameworks

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// Debian's packages are for these interpreters, which need not be the first on the path.
const (
	python = "/usr/bin/python3"
	ruby   = "/usr/bin/ruby"
)

// checkLimit is longer than the waits of any file in testdata, so that the file says what it waited for.
const checkLimit = 3 * time.Minute

func TestCelery(t *testing.T) {
	app := pythonApp(t, "celery", "python3-celery")
	app.start(python, "-m", "celery", "--app", "celery_tasks", "worker")
	app.check(python, "celery_checks.py")
}

func TestRQ(t *testing.T) {
	app := pythonApp(t, "rq", "python3-rq")
	app.start(python, "-m", "rq.cli", "worker", "--with-scheduler", "--url", app.url)
	app.check(python, "rq_checks.py")
}

func TestChannels(t *testing.T) {
	pythonApp(t, "channels_redis", "python3-channels-redis").check(python, "channels_checks.py")
}

func TestRedisPyLock(t *testing.T) {
	pythonApp(t, "redis", "python3-redis").check(python, "lock_checks.py")
}

func TestLimits(t *testing.T) {
	pythonApp(t, "limits", "python3-limits").check(python, "limits_checks.py")
}

func TestSidekiq(t *testing.T) {
	t.Parallel()
	redistest.Tool(t, ruby)
	sidekiq := redistest.Tool(t, "/usr/bin/sidekiq")
	app := newApp(t, startServer(t))
	app.start(sidekiq, "--require", filepath.Join(app.folder, "sidekiq_jobs.rb"))
	app.check(ruby, "sidekiq_checks.rb")
}

// app runs the programs in testdata against one server.
type app struct {
	t           *testing.T
	url, folder string
	env         []string
}

func newApp(t *testing.T, server string) app {
	t.Helper()
	return newAppAt(t, "redis://"+server+"/0")
}

func newAppAt(t *testing.T, url string) app {
	t.Helper()
	folder, err := filepath.Abs("testdata")
	must(t, err)
	// Each variable that a framework prefers to its configuration is set, so that none leads to another server.
	return app{t: t, url: url, folder: folder, env: []string{
		"REDIS_URL=" + url, "REDIS_PROVIDER=REDIS_URL", "CELERY_RESULT_BACKEND=" + url,
		"CELERY_BROKER_URL=" + url, "CELERY_BROKER_READ_URL=" + url, "CELERY_BROKER_WRITE_URL=" + url,
		"PYTHONPATH=" + folder, "PYTHONDONTWRITEBYTECODE=1", "PYTHONUNBUFFERED=1",
	}}
}

func pythonApp(t *testing.T, module, debianPackage string) app {
	t.Helper()
	needPython(t, module, debianPackage)
	return newApp(t, startServer(t))
}

// needPython begins a parallel test that needs a Python module.
func needPython(t *testing.T, module, debianPackage string) {
	t.Helper()
	t.Parallel()
	const find = "import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))"
	if exec.Command(redistest.Tool(t, python), "-c", find, module, "redis").Run() != nil {
		redistest.Missing(t, debianPackage+" with python3-redis")
	}
}

// start runs a worker until the test ends.
func (a app) start(command ...string) {
	a.t.Helper()
	proctest.StartGroup(a.t, a.env, command...)
}

// check runs a file of checks, which must all pass.
func (a app) check(interpreter, file string) {
	a.t.Helper()
	ctx, cancel := context.WithTimeout(a.t.Context(), checkLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, interpreter, filepath.Join(a.folder, file))
	cmd.Env = append(os.Environ(), a.env...)
	output, err := cmd.CombinedOutput()
	a.t.Logf("%s printed:\n%s", file, output)
	must(a.t, err)
}
