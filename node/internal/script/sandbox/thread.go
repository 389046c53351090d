package sandbox

import (
	lua "github.com/yuin/gopher-lua"
)

const (
	// maxNesting bounds protected calls and coroutines inside each other, as in Lua.
	maxNesting = 200
	// A call can take Go's stack too, whose overflow is fatal. So only the outermost
	// threads may nest calls as deeply as Lua's.
	deepThreads, deepCalls, shallowCalls = 3, 16000, 800
	// maxRestArguments bounds the values of "...", at twice what unpack gives.
	maxRestArguments = 16000
)

var threadOptions = lua.Options{
	SkipOpenLibs: true, MinimizeStackMemory: true,
	RegistrySize: 128, RegistryGrowStep: 4096, RegistryMaxSize: 1 << 18,
}

// threads gives each protected call a gopher-lua thread of its own, which is dropped after
// an error. gopher-lua's own PCall cannot serve: an error in it detaches the upvalues of
// the functions outside it too, and builds a traceback of unbounded size.
type threads struct {
	idle    [maxNesting]*lua.LState // by depth
	depth   int
	resumed []*lua.LState // the coroutines that are running or have resumed another
}

func (m *Machine) newThread() *lua.LState {
	m.root.Options.CallStackSize = shallowCalls
	if m.depth < deepThreads {
		m.root.Options.CallStackSize = deepCalls
	}
	L, _ := m.root.NewThread()
	L.SetContext(&m.guard)
	L.Panic = func(L *lua.LState) { panic(&lua.ApiError{Object: L.Get(-1)}) }
	return L
}

func (m *Machine) checkNesting(L *lua.LState) {
	if m.depth >= maxNesting {
		Raise(L, lua.LString("C stack overflow"))
	}
}

// checkArgumentCount ends a chain of tail calls that each pass on more than they got. It takes
// no frames, and copies so much that it would need minutes to fill the stack.
func checkArgumentCount(L *lua.LState) int {
	if L.GetTop() > maxRestArguments {
		Raisef(L, "stack overflow")
	}
	return 0
}

// protect calls f with an empty thread, and returns the error that it raised, if any.
func (m *Machine) protect(f func(L *lua.LState)) (err *Error) {
	depth := m.depth
	L := m.idle[depth]
	if L == nil {
		L = m.newThread()
		m.idle[depth] = L
	}
	m.depth++
	defer func() {
		m.depth = depth
		if cause := recover(); cause != nil {
			m.idle[depth], err = nil, m.errorOf(L, cause)
		}
	}()
	f(L)
	L.SetTop(0)
	return nil
}

// callProtected calls the first n values of a thread as a function and its arguments.
// Unless that fails, it leaves true and the results in their place.
func (m *Machine) callProtected(caller *lua.LState, n int) *Error {
	m.checkNesting(caller)
	err := m.protect(func(L *lua.LState) {
		for i := range n {
			L.Push(caller.Get(i + 1))
		}
		L.Call(n-1, lua.MultRet)
		caller.SetTop(0)
		caller.Push(lua.LTrue)
		L.XMoveTo(caller, L.GetTop())
	})
	if m.stopped != nil {
		m.Stop(m.stopped)
	}
	return err
}

// pcall gives the text of an error table, as Redis's does for scripts written before 7.0.
func (m *Machine) pcall(L *lua.LState) int {
	Any(L, 1)
	err := m.callProtected(L, L.GetTop())
	if err == nil {
		return L.GetTop()
	}
	if t, ok := err.Value.(*lua.LTable); ok {
		if text, ok := ToString(t.RawGetString("err")); ok {
			return Return(L, lua.LFalse, lua.LString(text))
		}
	}
	return Return(L, lua.LFalse, err.Value)
}

func (m *Machine) xpcall(L *lua.LState) int {
	handler := Any(L, 2)
	err := m.callProtected(L, 1)
	if err == nil {
		return L.GetTop()
	}
	L.SetTop(0)
	if m.callProtected(L, Return(L, handler, err.Value)) != nil {
		return Return(L, lua.LFalse, lua.LString("error in error handling"))
	}
	return Return(L, lua.LFalse, L.Get(2))
}
