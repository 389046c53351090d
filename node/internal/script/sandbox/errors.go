package sandbox

import (
	"fmt"
	"regexp"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// Error is the end of a run that failed.
type Error struct {
	// Stopped is why the run was stopped. If it is nil, the program raised Value.
	Stopped error
	Value   lua.LValue
	// Source and Line are where the program was. Line is 0 if it had returned.
	Source string
	Line   int
}

func (m *Machine) errorOf(L *lua.LState, cause any) *Error {
	err := &Error{Stopped: m.stopped}
	if err.Source, err.Line = position(L, 0); err.Line == 0 {
		err.Source, err.Line = position(L, 1)
	}
	if raised, ok := cause.(*lua.ApiError); ok {
		err.Value = reworded(raised.Object)
	} else { // gopher-lua's call stack is full, or it has met a state that it does not expect
		err.Value = reworded(lua.LString(fmt.Sprintf("%s:%d: %v", err.Source, err.Line, cause)))
	}
	return err
}

// position returns where the function at a level of the stack is. The line is 0 unless that is Lua code.
func position(L *lua.LState, level int) (source string, line int) {
	if frame, ok := L.GetStack(level); ok {
		if _, err := L.GetInfo("Sl", frame, nil); err == nil && frame.CurrentLine > 0 {
			return frame.Source, frame.CurrentLine
		}
	}
	return "", 0
}

// Raise raises a value as it is. It does not return; its result is for a function to end with.
func Raise(L *lua.LState, value lua.LValue) int {
	L.Error(value, 0)
	return 0
}

// Raisef raises a message that starts with the caller's position.
func Raisef(L *lua.LState, format string, args ...any) int {
	return raiseAt(L, 1, lua.LString(fmt.Sprintf(format, args...)))
}

func raiseAt(L *lua.LState, level int, value lua.LValue) int {
	if text, ok := ToString(value); ok && level > 0 {
		if source, line := position(L, level); line > 0 {
			text = fmt.Sprintf("%s:%d: %s", source, line, text)
		}
		value = lua.LString(text)
	}
	return Raise(L, value)
}

// rewordings turn the errors of gopher-lua's instructions into Lua's, short of the variable's name.
var rewordings = []struct {
	theirs *regexp.Regexp
	ours   string
}{
	{regexp.MustCompile(`(?s)attempt to index a non-table object\((\w+)\) with key '.*'$`), "attempt to index a $1 value"},
	{regexp.MustCompile(`cannot perform \w+ operation between (?:number and (\w+)|(\w+) and \w+)$`), "attempt to perform arithmetic on a $1$2 value"},
	{regexp.MustCompile(`__unm undefined$`), "attempt to perform arithmetic on a value that is no number"},
	{regexp.MustCompile(`attempt to call a non-function object$`), "attempt to call a value that is no function"},
	{regexp.MustCompile(`attempt to compare (?:(nil) with nil|(table) with table|(boolean) with boolean|(function) with function)$`), "attempt to compare two $1$2$3$4 values"},
	{regexp.MustCompile(`for statement init must`), "'for' initial value must"},
	{regexp.MustCompile(`for statement (limit|step) must`), "'for' $1 must"},
	{regexp.MustCompile(`(?:lua callstack|registry) overflow$`), "stack overflow"},
	{regexp.MustCompile(`too many recursions in (\w+)$`), "loop in $1"},
}

// maxReworded is the longest message that is looked at.
const maxReworded = 1024

func reworded(value lua.LValue) lua.LValue {
	text, ok := value.(lua.LString)
	if !ok || len(text) > maxReworded {
		return value
	}
	for _, r := range rewordings {
		if r.theirs.MatchString(string(text)) {
			return lua.LString(strings.TrimPrefix(r.theirs.ReplaceAllString(string(text), r.ours), " "))
		}
	}
	return value
}
