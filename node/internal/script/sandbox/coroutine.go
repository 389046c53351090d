package sandbox

import (
	"slices"

	lua "github.com/yuin/gopher-lua"
)

// coroutines wraps gopher-lua's, to put them under the guard and bound their nesting.
type coroutines struct {
	*Machine
	libraryCreate, libraryResume lua.LGFunction
}

func (m *Machine) openCoroutines() {
	donor := lua.NewState(threadOptions)
	lua.OpenCoroutine(donor)
	library := func(name string) lua.LGFunction {
		return donor.GetField(donor.Get(-1), name).(*lua.LFunction).GFunction
	}
	c := coroutines{m, library("create"), library("resume")}
	functions := m.Table(Functions{"create": c.create, "resume": c.resume, "wrap": c.wrap, "running": c.running, "status": c.status})
	functions.RawSetString("yield", m.paddedResults(c.yield))
	m.SetLibrary("coroutine", functions)
}

// paddedResults wraps yield, after which gopher-lua leaves unset the results that resume did not give.
func (m *Machine) paddedResults(yield lua.LGFunction) lua.LValue {
	wrapper, err := m.root.LoadString("local yield, pass = ... return function(...) return pass(yield(...)) end")
	if err != nil {
		panic(err)
	}
	return call(m.root, wrapper, m.root.NewFunction(yield), m.root.NewFunction((*lua.LState).GetTop))
}

func (c coroutines) create(L *lua.LState) int {
	if f, ok := L.Get(1).(*lua.LFunction); !ok || f.IsG {
		ArgError(L, 1, "Lua function expected")
	}
	L.RemoveContext() // or the new thread would get a context derived from it
	L.Options.CallStackSize = shallowCalls
	c.libraryCreate(L)
	L.SetContext(&c.guard)
	L.Get(-1).(*lua.LState).SetContext(&c.guard)
	return 1
}

func coroutineArg(L *lua.LState) *lua.LState {
	co, ok := L.Get(1).(*lua.LState)
	if !ok {
		ArgError(L, 1, "coroutine expected")
	}
	return co
}

func (c coroutines) resume(L *lua.LState) int {
	co := coroutineArg(L)
	if status := c.statusOf(co); status != "suspended" {
		return Return(L, lua.LFalse, "cannot resume "+status+" coroutine")
	}
	c.checkNesting(L)
	c.depth, c.resumed = c.depth+1, append(c.resumed, co)
	defer func() { c.depth, c.resumed = c.depth-1, slices.Delete(c.resumed, len(c.resumed)-1, len(c.resumed)) }()
	n := c.libraryResume(L)
	if c.stopped != nil {
		c.Stop(c.stopped)
	}
	if L.Get(-n) == lua.LFalse {
		L.Replace(-1, reworded(L.Get(-1)))
	}
	return n
}

func (c coroutines) wrap(L *lua.LState) int {
	c.create(L)
	co := L.Get(-1)
	return Return(L, L.NewFunction(func(L *lua.LState) int {
		L.Insert(co, 1)
		n := c.resume(L)
		if L.Get(-n) == lua.LFalse {
			raiseAt(L, 1, L.Get(-1))
		}
		return n - 1
	}))
}

func (c coroutines) yield(L *lua.LState) int {
	if L.Parent == nil {
		Raise(L, lua.LString("attempt to yield across metamethod/C-call boundary"))
	}
	return -1
}

func (c coroutines) running(L *lua.LState) int {
	if len(c.resumed) == 0 {
		return Return(L, lua.LNil)
	}
	return Return(L, c.resumed[len(c.resumed)-1])
}

func (c coroutines) status(L *lua.LState) int { return Return(L, c.statusOf(coroutineArg(L))) }

func (c coroutines) statusOf(co *lua.LState) lua.LString {
	switch place := slices.Index(c.resumed, co); {
	case co.Dead:
		return "dead"
	case place < 0:
		return "suspended"
	case place == len(c.resumed)-1:
		return "running"
	}
	return "normal"
}
