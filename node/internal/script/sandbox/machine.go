// Package sandbox is a Lua 5.1 machine that reaches nothing outside itself, keeps
// nothing from one run to the next, and can be stopped.
//
// gopher-lua parses and runs the code. The standard library is this package's own, since
// gopher-lua's has no bounds on time or memory and differs from Lua's in many results.
package sandbox

import (
	"errors"
	"runtime"

	lua "github.com/yuin/gopher-lua"
)

// Machine runs one program at a time. It is not safe for concurrent use.
type Machine struct {
	guard
	threads
	// root makes the threads and functions, and runs no program.
	root *lua.LState
	// globals is what programs read through env.
	globals, env *lua.LTable
	// contents maps each read-only table, which is empty, to what it shows.
	contents map[*lua.LTable]*lua.LTable
	// operators are the functions that compiled code calls, in the order of operatorNames.
	operators []lua.LValue
	random    rand48
}

// Functions are those of a library, by name.
type Functions map[string]lua.LGFunction

// New returns a machine with Lua's base, string, table, math and coroutine libraries.
func New() *Machine {
	m := &Machine{contents: map[*lua.LTable]*lua.LTable{}}
	m.init()
	m.root = lua.NewState(threadOptions)
	m.root.G.MainThread = m.root
	m.globals = m.root.NewTable()
	m.globals.Metatable = m.Table(Functions{"__index": missingGlobal})
	m.env = m.ReadOnly(m.globals)
	m.root.Env, m.root.G.Global = m.env, m.env
	m.operators = []lua.LValue{
		m.root.NewFunction(m.concatOperator), m.root.NewFunction(lengthOperator), m.root.NewFunction(moduloOperator),
		m.root.NewFunction((*lua.LState).GetTop), m.root.NewFunction(checkArgumentCount),
	}
	m.openBase()
	m.openStrings()
	m.openTables()
	m.openMath()
	m.openCoroutines()
	return m
}

func missingGlobal(L *lua.LState) int {
	return Raisef(L, "Script attempted to access nonexistent global variable '%s'", String(L, 2))
}

// Table returns a table of functions.
func (m *Machine) Table(functions Functions) *lua.LTable {
	t := m.root.CreateTable(0, len(functions))
	for name, f := range functions {
		t.RawSetString(name, m.root.NewFunction(f))
	}
	return t
}

// NewUserData returns a value that equals no other.
func (m *Machine) NewUserData() lua.LValue { return m.root.NewUserData() }

// SetGlobal sets a variable that programs can read.
func (m *Machine) SetGlobal(name string, value lua.LValue) { m.globals.RawSetString(name, value) }

// SetLibrary makes a table a read-only global.
func (m *Machine) SetLibrary(name string, t *lua.LTable) { m.SetGlobal(name, m.ReadOnly(t)) }

const errReadOnly = "Attempt to modify a readonly table"

// ReadOnly returns a table through which programs can read t and not change it.
func (m *Machine) ReadOnly(t *lua.LTable) *lua.LTable {
	meta := m.Table(Functions{"__newindex": func(L *lua.LState) int { return Raisef(L, errReadOnly) }})
	meta.RawSetString("__index", t)
	view := NewTable(0)
	view.Metatable, m.contents[view] = meta, t
	return view
}

// Contents returns the table that a read-only table shows, and any other table itself.
func (m *Machine) Contents(t *lua.LTable) *lua.LTable {
	if t.Metatable != lua.LNil {
		if shown := m.contents[t]; shown != nil {
			return shown
		}
	}
	return t
}

// writable returns an argument that is a table which may be changed.
func (m *Machine) writable(L *lua.LState, n int) *lua.LTable {
	t := Table(L, n)
	if m.Contents(t) != t {
		Raise(L, lua.LString(errReadOnly))
	}
	return t
}

// Run runs a program within limits, and passes its first result to use, which may
// call Step, Reserve and Stop too.
func (m *Machine) Run(p *Program, limits Limits, use func(result lua.LValue)) *Error {
	m.begin(limits)
	defer m.end()
	m.random.seeded = false
	return m.protect(func(L *lua.LState) {
		L.Push(p.function)
		L.Call(0, 1)
		use(L.Get(-1))
	})
}

// end frees what a large run has left, or the next could take that much beyond its limit.
func (m *Machine) end() {
	m.root.G.CurrentThread = nil // the last to resume a coroutine
	if m.grown > m.limits.Memory/2 {
		clear(m.idle[:])
		runtime.GC()
	}
}

// ErrMemory stops a program that takes more memory than its limit.
var ErrMemory = errors.New("not enough memory")
